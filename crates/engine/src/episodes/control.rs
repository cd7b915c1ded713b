//! RAES's control of participants and of their execution services. Reeve drives neither, so it checks and refuses.

use reeve_contracts::{
    Diagnostic, OperationKind, Receipt,
    participant::{
        control::ControlIntent,
        execution::{ExecutionControl, ExecutionService},
    },
};
use reeve_store::RecordField;

use crate::{Actor, Environment, Error, Permission, error::decode};

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error("runtime.control-plane.rejected", "runtime", "", format!("this environment cannot {what}"))
}

impl Environment {
    /// Takes an intent from the participant's controller: the holder of a token that is bound to it.
    pub async fn control_participant(
        &self,
        actor: &Actor,
        participant: &str,
        intent: &ControlIntent,
    ) -> Result<Receipt, Error> {
        const ACTION: &str = "control-participant";
        self.authorize(actor, Permission::Submit, ACTION).await?;
        if actor.controller_of(participant).is_none() {
            let why = "this token is not bound to that participant";
            self.engine.record_denial(Some(actor), Some(&self.name), ACTION, why).await?;
            return Err(Error::Denied(why.into()));
        }
        let generation = self.desired_generation().await?;
        let mut specifications = generation.iter().flat_map(|it| it.scenario().behavior_specifications.values());
        if !specifications.any(|specification| specification.mixed_control.is_some()) {
            return Err(Error::Conflict("the environment's scenario has no `mixed_control` policy".into()));
        }
        let asked = (OperationKind::ParticipantControl, intent.committed());
        self.turn_away(actor, ACTION, asked, unsupported("apply a `mixed_control` policy")).await
    }

    pub async fn control_execution(
        &self,
        actor: &Actor,
        scope: &str,
        control: &ExecutionControl,
    ) -> Result<Receipt, Error> {
        const ACTION: &str = "control-participant-execution";
        self.authorize(actor, Permission::Submit, ACTION).await?;
        let asked = (OperationKind::ParticipantAction, control.committed(scope));
        self.turn_away(actor, ACTION, asked, unsupported("control a participant's execution")).await
    }

    /// The state of an execution service, and the latest revision before it was read.
    pub async fn execution_service(&self, scope: &str) -> Result<(u64, ExecutionService), Error> {
        let revision = self.revision().await?;
        let state = self.store().result(self.name.as_str(), RecordField::ExecutionService, scope).await?;
        let state = state.ok_or_else(|| Error::NotFound("there is no such participant execution".into()))?;
        Ok((revision, decode(&state, "execution service")?))
    }
}
