//! Whose a lab is, and what `run` may therefore do to it.
//!
//! The history says whether a lab was built for one run, so a command that was killed leaves no marker to clear.

use reeve_client::{
    Client,
    wire::{Cause, Change, Effect, HistoryEntry, OperationQuery, Preview, PreviewDetail, Request as Verb},
};
use reeve_contracts::{
    ChangeAction, OperationId, OperationKind, OperationState,
    run::{RunState, RunSummary},
};

use super::{past::Past, run::Args, turn::Turn};
use crate::{
    build::Request,
    cast::Cast,
    cli::Place,
    commands::up,
    exit::{Exit, Failure},
    patience::awaiting,
    terminal::{self, words},
};

const HISTORY_PAGE: u64 = 100;

/// What has to happen before there is a run to follow.
#[derive(Debug)]
pub(super) enum Footing {
    /// It has begun already.
    Join(RunSummary),
    /// The lab stands. `built_by` is known if that was for this very run.
    Start { built_by: Option<OperationId> },
    /// With `for_run`, nobody else has a claim on the lab.
    Build { for_run: bool, base_revision: Option<u64> },
    /// An earlier run has used the lab, and failed to take it down.
    Rebuild,
}

/// Whether the last word on what the environment should be was that of a `run` without `--keep`.
pub(crate) async fn is_for_one_run(client: &Client) -> Result<bool, Failure> {
    Ok(last_word(client).await?.is_some_and(|entry| entry.request == Verb::Run))
}

async fn last_word(client: &Client) -> Result<Option<HistoryEntry>, Failure> {
    let decides = |entry: &HistoryEntry| {
        matches!(entry.request, Verb::Up | Verb::Run | Verb::Apply | Verb::Rollback | Verb::Raes | Verb::Down)
    };
    latest(client, decides).await
}

/// The latest provisioning operation that `is_it`.
pub(crate) async fn latest(
    client: &Client,
    is_it: impl Fn(&HistoryEntry) -> bool,
) -> Result<Option<HistoryEntry>, Failure> {
    let mut query = OperationQuery::page(None, HISTORY_PAGE);
    query.kind = Some(OperationKind::Provisioning);
    loop {
        let page = client.operations(&query).await?;
        let found = page.operations.into_iter().find(&is_it);
        if found.is_some() || page.next.is_none() {
            return Ok(found);
        }
        query.before = page.next;
    }
}

/// Also gives what a reader of the result should know of the lab, a sentence each.
pub(super) async fn survey(
    place: &Place,
    client: &Client,
    request: &Request,
    cast: &Cast,
    args: &Args,
    turn: &Turn,
) -> Result<(Footing, Vec<String>), Failure> {
    let fresh = |footing| Ok((footing, Vec::new()));
    let (standing, last) = (client.standing().await?, last_word(client).await?);
    let is_coming = |entry: &HistoryEntry| entry.request != Verb::Down && !entry.status.state.is_terminal();
    let Some(last) = last.filter(|last| standing.scenario_name.is_some() || is_coming(last)) else {
        return fresh(Footing::Build { for_run: !args.keep, base_revision: None });
    };
    let preview = awaiting("the plan", client.preview(&request.scenario, PreviewDetail::Changes)).await?;
    let is_left_over = last.request == Verb::Run;
    let stands = preview.is_desired
        && last.status.state == OperationState::Succeeded
        && !args.aim.is_given()
        && preview.changes.iter().all(is_slight);

    let latest = client.runs(None, 1).await?.runs.pop();
    let its_run = latest.filter(|run| !run.state.has_ended() || run.started_at >= last.status.submitted_at);
    let is_unreported = |run: &RunSummary| (is_left_over && !args.keep) || turn.unreported_run() == Some(run.number);
    let past = if request.loaded.agents.is_empty() { Past::default() } else { Past::read(client).await? };
    let take_up = |run: RunSummary| match cast.episodes_in(&past.0, run.started_at) {
        Ok(own) => {
            let others = past.others_at_work(&own).filter(|_| !cast.is_empty());
            Ok((Footing::Join(run), others.as_deref().map(inherited).into_iter().collect()))
        }
        Err(name) => Err(played_otherwise(place, &run, name)),
    };
    // In a scenario with no workflow, a command that was killed leaves episodes and no run.
    let own: Vec<_> = past.live().filter(|it| cast.plays(it)).collect();
    let others = past.others_at_work(&own);
    let is_anothers = others.is_some() || past.live().any(|it| it.parent.is_none() && !cast.plays(it));
    match its_run.map(|run| (run.state, run)) {
        Some((RunState::Running | RunState::Paused, run)) if preview.is_desired => return take_up(run),
        Some((RunState::Finished, run))
            if preview.is_desired
                && is_unreported(&run)
                && (is_left_over || cast.episodes_in(&past.0, run.started_at).is_ok()) =>
        {
            return take_up(run);
        }
        Some((RunState::Stopping, _)) if is_left_over => return fresh(Footing::Rebuild),
        Some((state, run)) if !state.has_ended() => return Err(in_the_way(place, &run)),
        Some(_) if is_left_over => return fresh(Footing::Rebuild),
        None if is_left_over && is_anothers => return fresh(Footing::Rebuild),
        None if is_left_over && stands && !args.keep => {
            return fresh(Footing::Start { built_by: Some(last.status.operation_id) });
        }
        None if is_left_over => return fresh(Footing::Build { for_run: !args.keep, base_revision: None }),
        _ => {}
    }

    let other = standing.scenario_name.or(last.scenario_name).filter(|name| *name != request.loaded.name);
    if let Some(other) = other.filter(|_| !args.yes) {
        return Err(Failure::new(
            Exit::Refused,
            format!("`{other}` is up in {}; nothing was changed", place.whereabouts()),
        )
        .with_hint("run this beside it with --env NAME, or in its place with --yes"));
    }
    let mut caveats = Vec::new();
    match others {
        Some(names) if !cast.is_empty() && !args.as_is => return Err(already_worked_in(place, &names)),
        Some(names) => caveats.push(inherited(&names)),
        None if !cast.is_empty() => caveats.push("The lab was up already, and was not built afresh.".into()),
        None => {}
    }
    if stands && !request.renews_with_each_run() {
        caveats.extend(note_drift(place, &preview));
        return Ok((Footing::Start { built_by: None }, caveats));
    }
    let base_revision = if !args.yes && terminal::is_attended() { up::consent_to(&preview).await? } else { None };
    Ok((Footing::Build { for_run: false, base_revision }, caveats))
}

/// Whether it is what somebody did inside a node. A run is there to judge that, so it must not repair it first.
fn is_slight(change: &Change) -> bool {
    let is_foundation = matches!(words::kind_and_name(change.address.as_str()), Some(("node" | "network", _)));
    change.action == ChangeAction::Update
        && !matches!(change.cause, Some(Cause::Edited { .. }))
        && !(is_foundation && matches!(change.effect, Effect::Create | Effect::Replace))
}

/// Says so at once, and gives the caveat.
fn note_drift(place: &Place, preview: &Preview) -> Option<String> {
    preview.changes.iter().find(|change| matches!(change.cause, Some(Cause::Owed { .. })))?;
    terminal::say(format_args!("The lab has drifted, and is run as it is. `{}` says how.", place.command("drift", "")));
    Some("The lab had drifted, and was run as it was.".into())
}

fn inherited(names: &str) -> String {
    format!("Earlier episodes had acted in the lab, and the result counts their work: {names}.")
}

fn already_worked_in(place: &Place, names: &str) -> Failure {
    let (lab, down) = (place.whereabouts(), place.command("down", ""));
    let why = format!("earlier episodes of {names} have acted in {lab}, and would count towards the score");
    Failure::new(Exit::Refused, format!("{why}; nothing was changed"))
        .with_hint(format!("`{down}` or --env NAME gives a fresh lab, and --as-is runs in this one all the same"))
}

fn played_otherwise(place: &Place, run: &RunSummary, name: &str) -> Failure {
    let why = format!("run {} was begun earlier, and not with this player and model for `{name}`", run.number);
    Failure::new(Exit::Refused, format!("{why}; nothing was changed")).with_hint(format!(
        "the options that began it take it up, `{}` discards it with its lab, and --env NAME runs this beside it",
        place.command("down", "")
    ))
}

fn in_the_way(place: &Place, run: &RunSummary) -> Failure {
    let (follow, cancel) = (place.command("runs follow", ""), place.command("runs cancel", ""));
    Failure::new(
        Exit::Refused,
        format!("run {} of `{}` is still going on; nothing was changed", run.number, run.scenario_name),
    )
    .with_hint(format!("`{follow}` waits for it, `{cancel}` ends it, and --env NAME runs this beside it"))
}
