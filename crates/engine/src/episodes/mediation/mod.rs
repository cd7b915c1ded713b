//! Control of a participant under the scenario's `mixed_control` policy. Each occurrence is an [act](crate::act), so
//! they are judged one at a time, each against all that came before it.

mod judging;
mod past;
mod policy;
mod wish;

use reeve_contracts::{
    Address, Diagnostic, Json, OperationKind, OperationState, Receipt, participant::control::ControlIntent,
};
use reeve_sdl::Scenario;
use reeve_store::{Conclusion, HistoryField, ResultWrite};
use serde::{Deserialize, Serialize};
pub use wish::Wish;

use self::{
    judging::{Case, Stamp},
    past::Past,
    policy::Policy,
};
use super::MAX_REQUEST_BYTES;
use crate::{
    Actor, Environment, Error, Permission,
    act::{Act, Petition},
    error::decode,
    execution::Turn,
    generation::Generation,
    now,
};

const ACTION: &str = "control-participant";
/// What is left of a context's 256 characters after `run:`.
const MAX_EPISODE_CHARACTERS: usize = 252;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Motion {
    participant: Address,
    controller: String,
    intent: Box<ControlIntent>,
}

impl Environment {
    /// Takes an intent from the participant's controller: the holder of a token that is bound to it.
    ///
    /// One that names a transition is recorded, and its operation fails if the policy rejects it.
    pub async fn control_participant(
        &self,
        actor: &Actor,
        participant: &str,
        intent: &ControlIntent,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        self.authorize(actor, Permission::Submit, ACTION).await?;
        let (Some(controller), Ok(participant)) = (actor.controller_of(participant), participant.parse()) else {
            let why = "this token is not bound to that participant";
            return Err(self.deny(actor, ACTION, Error::Denied(why.into())).await);
        };
        if Json::new(intent).as_str().len() > MAX_REQUEST_BYTES
            || intent.episode_id.chars().count() > MAX_EPISODE_CHARACTERS
        {
            return Err(Error::Malformed("an intent may take 64 KiB, and its `episode_id` 252 characters".into()));
        }
        self.propose(actor, Motion { participant, controller: controller.into(), intent: intent.clone().into() }, key)
            .await
    }

    /// Records a wish about a participant's episode as the next transition of its `mixed_control` policy, if it has one.
    ///
    /// # Errors
    /// [`Error::Conflict`] if the policy does not allow it now.
    pub async fn mediate(
        &self,
        actor: &Actor,
        scenario: &Scenario,
        (participant, episode): (&Address, &str),
        wish: &Wish,
    ) -> Result<(), Error> {
        let Some(policy) = Policy::all_of(scenario, participant.as_str()).next() else { return Ok(()) };
        let past = self.past(participant, episode).await?;
        let id = format!("{participant}.control.{}", past.controls.len() + 1);
        let (controller, intent) = wish.intent(policy, &past, &id, actor.id())?;
        if actor.controller_of(participant.as_str()).is_some_and(|bound| bound != controller) {
            let why = "another controller has the participant now";
            return Err(self.deny(actor, ACTION, Error::Denied(why.into())).await);
        }
        let receipt = self
            .propose(actor, Motion { participant: participant.clone(), controller, intent: intent.into() }, None)
            .await?;
        let diagnostics =
            if receipt.accepted { self.wait(receipt.operation_id).await?.diagnostics } else { receipt.diagnostics };
        diagnostics.into_iter().next().map_or(Ok(()), |why| Err(Error::Conflict(why.message)))
    }

    async fn propose(&self, actor: &Actor, motion: Motion, key: Option<&str>) -> Result<Receipt, Error> {
        let act = Act::Control(motion.clone());
        let mut petition = Petition::new(act, ACTION, OperationKind::ParticipantControl, motion.intent.committed());
        petition.run_id =
            Some(motion.intent.episode_id.as_str()).filter(|id| id.chars().count() <= MAX_EPISODE_CHARACTERS);
        self.petition(actor, petition, key, async { motion.conclude(self, "trial").await.map(|_| None) }).await
    }

    async fn past(&self, participant: &Address, episode: &str) -> Result<Past, Error> {
        let (name, key) = (self.name.as_str(), participant.as_str());
        let controls = self.store().result_history(name, HistoryField::Control, key, 0, u64::MAX).await?;
        let controls =
            controls.iter().map(|event| decode(&event.document, "control occurrence")).collect::<Result<_, _>>()?;
        let (_, mut snapshot) = self.store().participant(name, key, Some(episode)).await?;
        let behavior = snapshot.participant_behavior_history.remove(key).unwrap_or_default();
        Ok(Past { controls, behavior, episode: episode.into() })
    }
}

impl Motion {
    pub(crate) async fn perform(&self, turn: &Turn<'_>) -> Result<Conclusion, Error> {
        self.conclude(turn.environment, &turn.record.status.operation_id.to_string()).await
    }

    async fn conclude(&self, environment: &Environment, id: &str) -> Result<Conclusion, Error> {
        let Self { participant, controller, intent } = self;
        let generation = environment.desired_generation().await?;
        let no_policy = || Error::Conflict("the environment has no scenario, and so no `mixed_control` policy".into());
        let scenario = generation.as_ref().map(Generation::scenario).ok_or_else(no_policy)?;
        let policy = Policy::of(scenario, participant.as_str(), controller)?;
        let past = environment.past(participant, &intent.episode_id).await?;
        let case = Case::new(policy, controller, intent, &past)?;

        let (id, environment) = (format!("participant-control.{id}"), environment.name.as_str());
        let event = case.occurrence(&Stamp { id, environment, participant: participant.as_str(), at: now() })?;
        let record = ResultWrite::Append(HistoryField::Control, participant.to_string(), Json::new(&event));
        let mut conclusion = Conclusion::succeeded(vec![participant.clone()], vec![record]);
        if let Some((reason, why)) = case.rejection() {
            let why = Diagnostic::error(&format!("runtime.participant-control.{reason}"), "runtime", participant, why);
            (conclusion.state, conclusion.diagnostics) = (OperationState::Failed, vec![why]);
        }
        Ok(conclusion)
    }
}
