//! Calling off an operation that was admitted.

use reeve_contracts::{OperationId, OperationState, Status};

use crate::{Actor, Environment, Error, Permission, audit::audit_record, job::Job, now};

/// The audit action by which recovery knows that an interrupted operation is not to be finished.
pub(crate) const CANCEL: &str = "cancel";

impl Environment {
    /// Asks an operation to start nothing new and to settle what is in flight. Returns its status as it is now.
    pub async fn cancel(&self, actor: &Actor, id: OperationId) -> Result<Status, Error> {
        self.authorize(actor, Permission::Submit, CANCEL).await?;
        let record = self.record(id).await?;
        let environment = self.on_record().await?;
        let Some(environment) = environment.filter(|_| !record.status.state.is_terminal()) else {
            return Ok(record.status);
        };
        self.require_ownership()?;
        if let Ok(job) = Job::of(&record) {
            self.may_cancel(actor, &job).await?;
        }
        let mut audit = audit_record(Some(actor), Some(&self.name), CANCEL, None);
        audit.operation_id = Some(id);
        self.store().audit(audit).await?;
        let lane = self.lane();
        lane.cancel(record.number);
        // One that is still queued need not wait for its turn to be cancelled.
        let lease = lane.lease(&environment);
        if self.store().leave_queue(&lease, record.number, OperationState::Cancelled, now()).await?.is_some() {
            lane.take_draft(id);
            lane.committed();
        }
        Ok(self.record(id).await?.status)
    }
}
