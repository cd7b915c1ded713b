//! Participants' episodes. Each move is an [act](crate::act), and the store is the only counter.

mod mediation;
mod readiness;
mod runtime;
mod services;
mod views;

use std::collections::BTreeSet;

use reeve_contracts::{
    Address, Diagnostic, Json, OperationKind, OperationState, Receipt,
    episode::{self, Episode, Rejected, Request, Transition},
};
use reeve_store::{Conclusion, HistoryField, RecordField, ResultWrite};
use serde::{Deserialize, Serialize};

pub(crate) use self::mediation::Motion;
pub use self::mediation::Wish;
use crate::{
    Actor, Environment, Error,
    act::{Act, Petition},
    execution::Turn,
    now,
};

const REJECTED: &str = "runtime.participant-runtime.rejected";
/// A request's id and reason are repeated in the snapshot.
const MAX_REQUEST_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Move {
    participant: Address,
    request: Request,
}

impl Environment {
    /// Begins, replaces or ends a participant's episode. A move that is not legal is admitted, and then fails.
    pub async fn move_episode(
        &self,
        actor: &Actor,
        participant: Address,
        request: Request,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        let action = match request {
            Request::Initialize(_) => "initialize-episode",
            Request::Reset(_) => "reset-episode",
            Request::Restart(_) => "restart-episode",
            _ => "terminate-episode",
        };
        let (committed, size) = (request.committed(participant.as_str()), Json::new(&request).as_str().len());
        let act = Act::Episode(Move { participant, request });
        let is_small = async {
            let too_long = || Error::Malformed("an episode's id and reason may take 64 KiB in all".into());
            (size <= MAX_REQUEST_BYTES).then_some(None).ok_or_else(too_long)
        };
        self.petition(actor, Petition::new(act, action, OperationKind::ParticipantAction, committed), key, is_small)
            .await
    }

    /// A participant's current episode, which may have ended.
    pub async fn episode(&self, participant: &Address) -> Result<Option<Episode>, Error> {
        let (_, mut snapshot) = self.store().participant(self.name.as_str(), participant.as_str(), None).await?;
        Ok(snapshot.participant_episode_results.remove(participant.as_str()))
    }
}

impl Move {
    pub(crate) async fn perform(&self, turn: &Turn<'_>) -> Result<Conclusion, Error> {
        let Transition { episode, events, .. } = match self.advance(turn.environment).await? {
            Ok(transition) => transition,
            Err(rejected) => return Ok(failed(rejected.diagnostic(&self.participant))),
        };
        let substrate = turn.environment.current_substrate().await?;
        let has_runtime = substrate.runs_episodes();
        if has_runtime && turn.was_interrupted() {
            return Ok(runtime::unobservable(&self.participant));
        }
        if episode.is_live()
            && let Some(why) = readiness::lack(turn.environment, &substrate, &self.participant).await?
        {
            return Ok(failed(Diagnostic::error(REJECTED, "runtime", &self.participant, why)));
        }
        if has_runtime {
            return runtime::perform(turn, &substrate, self, &episode).await;
        }
        Ok(self.succeeded(Json::new(&episode), events.iter().map(Json::new)))
    }

    /// The store is asked only about the id that is chosen, so a move costs the same however many came before.
    async fn advance(&self, environment: &Environment) -> Result<Result<Transition, Rejected>, Error> {
        let Self { participant, request } = self;
        let (current, mut used) = (environment.episode(participant).await?, BTreeSet::<String>::new());
        loop {
            match episode::advance(participant, current.as_ref(), request, now(), &|id| used.contains(id)) {
                Ok(Transition { episode, .. })
                    if episode.is_live() && environment.has_had(participant, &episode.episode_id).await? =>
                {
                    used.insert(episode.episode_id);
                }
                decided => return Ok(decided),
            }
        }
    }

    fn succeeded(&self, episode: Json, events: impl Iterator<Item = Json>) -> Conclusion {
        let key = || self.participant.to_string();
        let mut writes = vec![ResultWrite::Put(RecordField::Episode, key(), episode)];
        writes.extend(events.map(|event| ResultWrite::Append(HistoryField::Episode, key(), event)));
        Conclusion::succeeded(vec![self.participant.clone()], writes)
    }
}

impl Environment {
    async fn has_had(&self, participant: &Address, episode: &str) -> Result<bool, Error> {
        let (_, snapshot) = self.store().participant(self.name.as_str(), participant.as_str(), Some(episode)).await?;
        Ok(!snapshot.participant_episode_history.is_empty())
    }
}

fn failed(why: Diagnostic) -> Conclusion {
    Conclusion::unchanged(OperationState::Failed, vec![why])
}
