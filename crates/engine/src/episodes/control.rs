//! RAES's control of participants and of their execution services. Reeve drives neither, so it checks and refuses.

use reeve_contracts::{
    Diagnostic, OperationKind, Receipt,
    participant::execution::{ExecutionControl, ExecutionService},
};
use reeve_store::RecordField;

use crate::{Actor, Environment, Error, Permission, error::decode};

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error("runtime.control-plane.rejected", "runtime", "", format!("this environment cannot {what}"))
}

impl Environment {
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
