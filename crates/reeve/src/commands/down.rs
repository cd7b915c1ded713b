//! `reeve down`.

use std::time::{Duration, Instant};

use reeve_contracts::OperationState;
use serde_json::json;

use crate::{
    cli::{self, Format, Place, Report},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    progress::{self, Followed},
    terminal::{self, style::Paint, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Down {
    /// Give each delete this long, and then remove the environment as a whole [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = cli::duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(place: &Place, Down { timeout, report }: Down, interrupt: &Interrupt) -> Outcome {
    let started = Instant::now();
    let (name, followed) = take_down(place, timeout, interrupt).await?.unzip();
    if report.format == Format::Json {
        terminal::document(&json!({ "operation": followed.as_ref().map(|followed| &followed.status) }))?;
    }
    if let Some(followed) = followed.as_ref().filter(|followed| followed.status.state != OperationState::Succeeded) {
        let hint = format!("`{}` removes what is left", place.command("down", ""));
        return Err(followed.failure("not all was removed", None).with_hint(hint));
    }
    match (name.flatten(), followed.and_then(|followed| followed.tally.summary())) {
        (None, None) => {
            let session = place.connect_if_used().await?;
            super::say_nothing_is_up(place, session.as_ref().map(|session| &session.client)).await;
            if let Some(session) = session {
                session.close().await;
            }
        }
        _ if report.format == Format::Json => {}
        (name, summary) => {
            let name = words::harmless(&name.unwrap_or_else(|| place.env.to_string()));
            let (summary, took) =
                (summary.unwrap_or_else(|| "nothing to delete".into()), words::duration(started.elapsed()));
            terminal::result(format_args!("{} is down: {summary}, {took}.", name.bold()))?;
        }
    }
    Ok(Exit::Done)
}

/// Returns the name of the scenario that was up, and the operation; nothing if the environment never had one.
async fn take_down(
    place: &Place,
    timeout: Option<Duration>,
    interrupt: &Interrupt,
) -> Result<Option<(Option<String>, Followed)>, Failure> {
    if place.server.is_none() {
        crate::engine::reserve::spend_if_short(&place.state);
    }
    let Some(session) = place.connect_if_used().await? else { return Ok(None) };
    let standing = awaiting("the engine", session.client.standing()).await?;
    let mut followed = None;
    if standing.backend.is_some() {
        let interrupted = interrupt.defer();
        let request = async {
            match timeout {
                Some(timeout) => session.client.down_within(crate::directions::milliseconds(timeout)).await,
                None => session.client.down().await,
            }
        };
        let receipt = progress::admitted("the engine", request, interrupted).await?;
        followed = Some(progress::follow(&session.client, receipt, interrupted).await?);
    }
    // Whoever looks after `down`, or deletes the state directory, should find no process of ours.
    session.close().await;
    Ok(followed.map(|followed| (standing.scenario_name, followed)))
}
