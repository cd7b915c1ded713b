//! An operator's word on an operation whose outcome is unknown. The operation itself never changes.

use reeve_contracts::{Json, OperationId, OperationKind, OperationState, Receipt};
use reeve_store::Conclusion;
use reeve_wire::Resolution;
use serde_json::json;

use crate::{
    Actor, Environment, Error, Permission,
    act::{Act, Petition},
    error::rejected,
    execution::Turn,
    job::Job,
};

impl Environment {
    /// Records, as a child of an `indeterminate` operation, that the snapshot stands. What is owed stays owed.
    pub async fn resolve(
        &self,
        actor: &Actor,
        id: OperationId,
        resolution: Resolution,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        const ACTION: &str = "resolve";
        self.authorize(actor, Permission::Plan, ACTION).await?;
        let status = self.record(id).await?.status;
        if status.state != OperationState::Indeterminate {
            return Err(Error::Conflict(format!("the operation is {}, and needs no resolution", status.state)));
        }
        let key = key.ok_or_else(|| Error::Conflict("a resolution needs an idempotency key of its own".into()))?;
        let petition = Petition {
            permission: Permission::Plan,
            run_id: status.context.run_scope.strip_prefix("run:"),
            parent: Some(id),
            ..Petition::new(Act::Resolve { id }, ACTION, OperationKind::IndeterminateResolution, json!(resolution))
        };
        let unresolved =
            async { self.resolver_of(id).await?.map_or(Ok(None), |by| Err(Error::Conflict(resolved(by)))) };
        self.petition(actor, petition, Some(key), unresolved).await
    }

    async fn resolver_of(&self, id: OperationId) -> Result<Option<OperationId>, Error> {
        let (parent, job) = (self.record(id).await?.number, Json::new(&Job::Act(Act::Resolve { id })));
        Ok(self.store().first_with_job(self.name.as_str(), parent, &job).await?)
    }
}

/// Of two resolutions that were admitted together, the first stands.
pub(super) async fn perform(turn: &Turn<'_>, id: OperationId) -> Result<Conclusion, Error> {
    Ok(match turn.environment.resolver_of(id).await?.filter(|first| *first != turn.record.status.operation_id) {
        None => Conclusion::unchanged(OperationState::Succeeded, Vec::new()),
        Some(first) => Conclusion::unchanged(OperationState::Failed, vec![rejected("", resolved(first))]),
    })
}

fn resolved(by: OperationId) -> String {
    format!("the operation is already resolved, by {by}")
}
