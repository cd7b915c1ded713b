//! `reeve up`.

use std::time::Instant;

use reeve_client::{
    Client,
    wire::{PreviewDetail, Standing},
};
use reeve_contracts::OperationState;
use serde_json::json;

use super::operating::upkeep;
use crate::{
    backend,
    build::{self, Request},
    cli::{Format, Place, Up},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    progress::{self, Followed},
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
    waivers,
};

pub(crate) async fn run(place: &Place, args: &Up, interrupt: &Interrupt) -> Outcome {
    let mut request = Request::gather(&args.build)?;
    if request.warnings().stops_build() {
        return Err(Failure::new(Exit::Refused, "the scenario cannot be built as it is; nothing was changed"));
    }
    let choice = args.build.backend.choice(place)?;
    let session = place.connect().await?;
    request.scenario.backend = choice.name_for(place, &session.client).await?;
    if !args.yes && terminal::is_attended() {
        request.scenario.base_revision = consent(&session.client, &request).await?;
    }

    let (started, interrupted) = (Instant::now(), interrupt.defer());
    let receipt = awaiting("the plan", session.client.up(&request.scenario)).await.map_err(|error| match error {
        reeve_client::Error::Refused { problem, .. } if !problem.obstacles.is_empty() => {
            request.explain_obstacles(&format!("{}; nothing was changed", problem.detail), &problem.obstacles)
        }
        other => other.into(),
    })?;
    // It is set before the build, since a lab that fails halfway is the likeliest to be forgotten.
    if args.ttl.is_some() && receipt.accepted {
        let expires_at = awaiting("the engine", session.client.set_ttl(args.ttl)).await?.expires_at;
        expires_at.map(upkeep::expiry).into_iter().for_each(terminal::say);
    }
    let followed = progress::follow(&session.client, receipt, interrupted).await?;
    let standing = session.client.standing().await?;
    if args.report.format == Format::Json {
        let Standing { revision, not_realized, .. } = &standing;
        terminal::document(
            &json!({ "operation": followed.status, "revision": revision, "not_realized": not_realized }),
        )?;
    }
    if followed.status.state != OperationState::Succeeded {
        let failure = followed.failure(&format!("{} is not ready", request.loaded.name), Some(&request.source));
        return Err(failure.with_hint("running the same command again does only what is left"));
    }
    if args.report.format == Format::Text {
        announce(place, &request, &followed, &standing, started)?;
    }
    Ok(Exit::Done)
}

/// Asks before anything is destroyed. If it asked, it returns the revision that the answer holds for.
async fn consent(client: &Client, request: &Request) -> Result<Option<u64>, Failure> {
    if client.standing().await?.backend.is_none() {
        return Ok(None);
    }
    let preview = awaiting("the plan", client.preview(&request.scenario, PreviewDetail::Changes)).await?;
    let doomed = preview.changes.iter().filter(|change| build::is_destructive(change)).count();
    if doomed == 0 || !preview.obstacles.is_empty() {
        return Ok(None);
    }
    terminal::say(build::describe(&preview));
    if terminal::confirm(&format!("This deletes or replaces {}. Go on?", words::count(doomed, "resource"))).await {
        return Ok(Some(preview.revision));
    }
    terminal::say("Nothing was changed.");
    Err(Failure::explained(Exit::Refused))
}

fn announce(
    place: &Place,
    request: &Request,
    followed: &Followed,
    standing: &Standing,
    started: Instant,
) -> Result<(), Failure> {
    if let Some(waivers) = waivers::summarize(&standing.not_realized, &place.command("status", "")) {
        terminal::say(waivers);
    }
    let simulated = standing.backend.as_deref() == Some(backend::SIM);
    terminal::result(format_args!(
        "{} is {}{}: {}, revision {}, {}.",
        request.loaded.name.bold(),
        "ready".paint(style::GOOD),
        if simulated { " (simulated)" } else { "" },
        followed.tally.summary().unwrap_or_else(|| "no change".into()),
        standing.revision,
        words::duration(started.elapsed()),
    ))?;
    if let Some(node) = followed.tally.created_node.as_ref().filter(|_| !simulated) {
        terminal::hint(format_args!("try `{}`", place.command("exec", &format!("{node} -- uname -n"))));
    }
    Ok(())
}
