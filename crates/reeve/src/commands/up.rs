//! `reeve up`.

use std::time::{Duration, Instant};

use reeve_backend::Outage;
use reeve_client::{
    Client,
    wire::{Preview, PreviewDetail, Standing},
};
use reeve_contracts::{OperationState, Receipt};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::operating::upkeep;
use crate::{
    backend,
    build::{self, Request},
    cli::{self, Build, Format, Place, Report},
    directions::{Aim, Patience},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    progress::{self, Followed},
    source::Source,
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
    waivers,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Up {
    #[command(flatten)]
    pub(super) build: Build,
    #[command(flatten)]
    aim: Aim,
    #[command(flatten)]
    patience: Patience,
    /// Delete and replace without asking
    #[arg(long, short)]
    yes: bool,
    /// Stay, apply each edit of the files as it is saved, and have drift repaired
    #[arg(long, conflicts_with = "replace")]
    pub(super) watch: bool,
    /// Take the lab down after this long, such as `90m` or `2d`; `reeve env ttl` changes it
    #[arg(long, value_name = "TIME", value_parser = cli::lifetime)]
    ttl: Option<Duration>,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(place: &Place, args: &Up, interrupt: &Interrupt) -> Outcome {
    let mut request = Request::gather(&args.build)?;
    request.check_buildable()?;
    request.scenario.directions = args.aim.directions(&args.patience);
    let choice = args.build.backend.choice(place)?;
    let session = place.connect().await?;
    request.scenario.backend = choice.name_for(place, &session.client).await?;
    if !args.yes && terminal::is_attended() {
        request.scenario.base_revision = consent(&session.client, &request).await?;
    }

    let is_told = args.report.format == Format::Text && request.has_rules();
    let has_only_new_rules = is_told && changes_only_rules(&session.client, &request).await?;

    let (started, interrupted) = (Instant::now(), interrupt.defer());
    let receipt = progress::admitted("the plan", session.client.up(&request.scenario), interrupted).await;
    let receipt = receipt.map_err(|error| request.explain_refusal(error, "nothing was changed"))?;
    // It is set before the build, since a lab that fails halfway is the likeliest to be forgotten.
    if receipt.accepted {
        upkeep::set_ttl(&session.client, args.ttl).await?;
    }
    let goal = Goal {
        name: &request.loaded.name,
        source: Some(&request.source),
        is_targeted: !request.scenario.directions.targets.is_empty(),
        format: args.report.format,
        started,
        on_failure: "running the same command again does only what is left",
    };
    let exit = see_through(place, &session.client, receipt, interrupted, goal).await?;
    if has_only_new_rules {
        terminal::say(
            "No resource differed, but the files or options did. They are in force for later runs and episodes; \
             a live episode keeps its old rules.",
        );
    }
    Ok(exit)
}

/// If the request is refused, that is for `up` itself to explain.
async fn changes_only_rules(client: &Client, request: &Request) -> Result<bool, Failure> {
    if client.standing().await?.scenario_name.is_none() {
        return Ok(false);
    }
    let preview = awaiting("the plan", client.preview(&request.scenario, PreviewDetail::Changes)).await;
    Ok(preview.is_ok_and(|preview| build::changes_only_rules(&preview)))
}

/// The scenario that an operation is to make ready, and how to tell of it.
pub(super) struct Goal<'a> {
    pub(super) name: &'a str,
    pub(super) source: Option<&'a Source>,
    /// Whether only a part of it is to be built.
    pub(super) is_targeted: bool,
    pub(super) format: Format,
    pub(super) started: Instant,
    /// A hint.
    pub(super) on_failure: &'a str,
}

/// Follows an operation to its end, and says whether its scenario is ready.
pub(super) async fn see_through(
    place: &Place,
    client: &Client,
    receipt: Receipt,
    interrupted: &CancellationToken,
    goal: Goal<'_>,
) -> Outcome {
    let followed = progress::follow(client, receipt, interrupted).await?;
    let standing = client.standing().await?;
    if goal.format == Format::Json {
        let Standing { revision, not_realized, .. } = &standing;
        terminal::document(
            &json!({ "operation": followed.status, "revision": revision, "not_realized": not_realized }),
        )?;
    }
    if followed.status.state != OperationState::Succeeded {
        return Err(followed.failure(&format!("{} is not ready", goal.name), goal.source).with_hint(goal.on_failure));
    }
    if goal.format == Format::Text {
        announce(place, &goal, &followed, &standing)?;
    }
    Ok(Exit::Done)
}

/// Asks before anything is destroyed. If it asked, it returns the revision that the answer holds for.
async fn consent(client: &Client, request: &Request) -> Result<Option<u64>, Failure> {
    if client.standing().await?.backend.is_none() {
        return Ok(None);
    }
    consent_to(&awaiting("the plan", client.preview(&request.scenario, PreviewDetail::Changes)).await?).await
}

pub(super) async fn consent_to(preview: &Preview) -> Result<Option<u64>, Failure> {
    let doomed = preview.changes.iter().filter(|change| build::is_destructive(change)).count();
    if doomed == 0 || !preview.obstacles.is_empty() {
        return Ok(None);
    }
    terminal::say(build::describe(preview));
    if terminal::confirm(&format!("This deletes or replaces {}. Go on?", words::count(doomed, "resource"))).await {
        return Ok(Some(preview.revision));
    }
    terminal::say("Nothing was changed.");
    Err(Failure::explained(Exit::Refused))
}

fn announce(place: &Place, goal: &Goal<'_>, followed: &Followed, standing: &Standing) -> Result<(), Failure> {
    if let Some(waivers) = waivers::summarize(&standing.not_realized, &place.command("status", "")) {
        terminal::say(waivers);
    }
    let simulated = standing.backend.as_deref() == Some(backend::SIM);
    let verdict = if goal.is_targeted {
        "built as far as targeted".paint(style::GOOD)
    } else if standing.not_realized.iter().any(|waiver| waiver.concern == Outage::CONCERN) {
        "partly down on purpose".paint(style::NOTICE)
    } else if followed.unseen().next().is_some() {
        "not known to be ready".paint(style::NOTICE)
    } else {
        "ready".paint(style::GOOD)
    };
    terminal::result(format_args!(
        "{} is {verdict}{}: {}, revision {}, {}.",
        goal.name.bold(),
        if simulated { " (simulated)" } else { "" },
        followed.tally.summary().unwrap_or_else(|| "no change".into()),
        standing.revision,
        words::duration(goal.started.elapsed()),
    ))?;
    // Nothing here says whether a remote backend runs commands.
    let is_remote = standing.backend.as_deref().is_some_and(|name| name.starts_with(reeve_backend_remote::PREFIX));
    if let Some(node) = followed.tally.created_node.as_ref().filter(|_| !simulated && !is_remote) {
        terminal::hint(format_args!("try `{}`", place.command("exec", &format!("{node} -- uname -n"))));
    }
    Ok(())
}
