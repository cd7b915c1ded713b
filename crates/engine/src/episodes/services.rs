//! RAES's execution services, which a layer above the engine provides and controls.

use reeve_contracts::{OperationKind, Receipt, participant::execution::ExecutionService};
use reeve_store::RecordField;
use serde_json::Value;

use crate::{
    Actor, Environment, Error,
    error::{decode, rejected},
};

impl Environment {
    /// The answer to a control of a service that nothing provides.
    pub async fn refuse_execution_control(
        &self,
        actor: &Actor,
        (action, kind, request): (&'static str, OperationKind, Value),
    ) -> Result<Receipt, Error> {
        let why = "this environment has no such execution service";
        self.turn_away(actor, action, (kind, request), rejected("", why)).await
    }

    /// The state of an execution service, and the latest revision before it was read.
    pub async fn execution_service(&self, scope: &str) -> Result<(u64, ExecutionService), Error> {
        let revision = self.revision().await?;
        let state = self.store().result(self.name.as_str(), RecordField::ExecutionService, scope).await?;
        let state = state.ok_or_else(|| Error::NotFound("there is no such participant execution".into()))?;
        Ok((revision, decode(&state, "execution service")?))
    }
}
