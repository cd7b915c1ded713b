//! A move on a backend that has its own participant runtime. The engine has found it legal, and has chosen its id.

use std::time::Duration;

use reeve_backend::{EpisodeMove, Report};
use reeve_contracts::{
    Address, Diagnostic, Json, OperationState,
    episode::{Episode, Request},
};
use reeve_planner::gate;
use reeve_store::{Conclusion, HistoryField};

use super::{Move, failed};
use crate::{
    Error, Failure,
    execution::{Turn, Verdict},
    secrets::Secrets,
    substrate::Substrate,
};

/// Every later act of the environment waits for this one.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A runtime has no call that shows what became of a move.
pub(super) fn unobservable(participant: &Address) -> Conclusion {
    Conclusion::unchanged(OperationState::Indeterminate, vec![Verdict::Unobservable.diagnostic(participant)])
}

pub(super) async fn perform(
    turn: &Turn<'_>,
    substrate: &Substrate,
    asked: &Move,
    expected: &Episode,
) -> Result<Conclusion, Error> {
    let (environment, participant) = (turn.environment, &asked.participant);
    let name = environment.name.as_str();
    let known = environment.store().result_history(name, HistoryField::Episode, participant.as_str(), 0, u64::MAX);
    let known: Vec<Json> = known.await?.into_iter().map(|event| event.document).collect();
    let generation = environment.desired_generation().await?;
    let none = Secrets::of(std::iter::empty());
    let secrets = generation.as_ref().map_or(&none, |generation| generation.secrets());

    let request = episode_move(&asked.request, expected);
    let before = environment.episode(participant).await?.map(|episode| Report::new(Json::new(&episode), known.clone()));
    let call = tokio::time::timeout(TIME_LIMIT, substrate.move_episode(participant, &request, before.as_ref()));
    let Report { result, history, .. } = match turn.stop().or(call).await {
        Some(Ok(Ok(report))) => report,
        Some(Ok(Err(error))) => {
            let message = secrets.mask(&error.to_string());
            return Ok(failed(Diagnostic::error(Failure::CALL_FAILED, "runtime", participant, message)));
        }
        Some(Err(_)) | None => return Ok(unobservable(participant)),
    };
    // What is stored was masked, so the same events compare equal only once they are.
    let history: Vec<_> = history.iter().map(|event| secrets.mask_prose(event)).collect();
    Ok(match gate::judge_episode(participant, expected, &known, &result, &history) {
        Ok(gate::Reported { result, history, .. }) => asked.succeeded(result, history.into_iter().skip(known.len())),
        Err(breach) => failed(breach),
    })
}

fn episode_move(request: &Request, expected: &Episode) -> EpisodeMove {
    let episode_id = expected.episode_id.clone();
    match request {
        Request::Reset(reset) => EpisodeMove::Reset { episode_id, reason: reset.reason.clone() },
        Request::Restart(restart) => EpisodeMove::Restart { episode_id, reason: restart.reason.clone() },
        Request::Terminate(end) => {
            EpisodeMove::Terminate { terminal_reason: end.terminal_reason.to_string(), detail: end.detail.clone() }
        }
        _ => EpisodeMove::Initialize { episode_id },
    }
}
