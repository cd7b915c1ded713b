//! A step that is an agent's: it waits for the agent's episode, and ends the episode if its workflow ends first.

use reeve_contracts::{
    Address,
    episode::{Episode, Request, TerminalReason, Terminate},
};
use reeve_workflow::{Acted, Cause};

use crate::{Actor, Environment, Error};

pub(super) async fn await_episode(environment: &Environment, participant: &Address) -> Acted {
    let (mut progress, mut was_live) = (environment.lane().progress(), false);
    let name = participant.as_str().trim_start_matches("participant.behavior.");
    let problem = loop {
        progress.mark_unchanged();
        match environment.episode(participant).await {
            Ok(Some(episode)) if episode.is_live() => was_live = true,
            Ok(_) if was_live => break None,
            Ok(episode) => {
                let state = match ending_in_this_run(environment, episode).await {
                    Some(reason) => {
                        format!("the episode of `{name}` had already ended ({})", reason.as_str().replace('_', " "))
                    }
                    None => format!("the agent `{name}` has no live episode"),
                };
                break Some(format!("{state}, so the step only checks"));
            }
            Err(error) => break Some(format!("the episode of `{name}` cannot be read: {error}")),
        }
        // The lane outlives its environment's tasks, so this does not fail.
        let _ = progress.changed().await;
    };
    Acted { problem, ..Acted::default() }
}

/// The latest episode may be an earlier run's.
async fn ending_in_this_run(environment: &Environment, episode: Option<Episode>) -> Option<TerminalReason> {
    let episode = episode?;
    let ended_at = episode.terminated_at.as_ref()?.instant()?;
    let run = environment.runs(None, Some(1)).await.ok()?.runs.pop()?;
    episode.terminal_reason.filter(|_| ended_at >= run.started_at)
}

/// It is an operation like any other move of an episode, so it is only asked for here.
pub(super) fn end_episode(environment: &Environment, participant: Address, cause: Cause) {
    let mut terminate = Terminate::default();
    (terminate.terminal_reason, terminate.detail) = match cause {
        Cause::Timeout => (TerminalReason::TimedOut, "its workflow timed out".into()),
        Cause::Other => (TerminalReason::Interrupted, "its workflow was cancelled".into()),
    };
    let environment = environment.clone();
    environment.clone().spawn(async move {
        let ask = async {
            if is_live(&environment, &participant).await? {
                environment.move_episode(&Actor::runner(), participant, Request::Terminate(terminate), None).await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = ask.await {
            tracing::warn!(environment = %environment.name, "cannot end an episode: {error}");
        }
    });
}

async fn is_live(environment: &Environment, participant: &Address) -> Result<bool, Error> {
    Ok(environment.episode(participant).await?.is_some_and(|episode| episode.is_live()))
}
