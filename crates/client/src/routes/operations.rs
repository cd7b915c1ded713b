use reeve_contracts::{Domain, OperationId, Receipt, Status};
use serde::Serialize;

use crate::{
    Client, Error,
    call::WAIT_SECONDS,
    wire::{Events, History, OperationQuery, Resolution},
};

/// # Operations
impl Client {
    /// Submits one of the plans that [`record_plans`](Self::record_plans) returned, as a RAES client does.
    pub async fn submit(&self, domain: Domain, plan: &impl Serialize) -> Result<Receipt, Error> {
        self.post(format!("/operations/{domain}")).body(plan).reply().await
    }

    /// Where an operation stands now. To await its end, use [`wait`](Self::wait).
    pub async fn operation(&self, id: OperationId) -> Result<Status, Error> {
        self.get(format!("/operations/{id}")).reply().await
    }

    /// An operation's events after the one numbered `after`. It waits a while for the first, and may return none.
    pub async fn events(&self, id: OperationId, after: u64) -> Result<Events, Error> {
        self.get(format!("/operations/{id}/events")).query([("after", after), ("wait", WAIT_SECONDS)]).reply().await
    }

    /// Waits for an operation to end, for however long that takes.
    ///
    /// An operation that fails is no error: see [`Status::state`]. Dropping the future leaves the operation running.
    pub async fn wait(&self, id: OperationId) -> Result<Status, Error> {
        loop {
            let status: Status = self.get(format!("/operations/{id}")).query([("wait", WAIT_SECONDS)]).reply().await?;
            if status.state.is_terminal() {
                return Ok(status);
            }
        }
    }

    /// Asks an operation to start nothing new. It ends once what is in flight has settled.
    pub async fn cancel(&self, id: OperationId) -> Result<Status, Error> {
        self.post(format!("/operations/{id}/cancel")).reply().await
    }

    /// Up to `limit` operations, newest first. `before` is the [`History::next`] of the page that precedes.
    pub async fn history(&self, before: Option<u64>, limit: u32) -> Result<History, Error> {
        self.operations(&OperationQuery::page(before, limit.into())).await
    }

    /// A page of the operations that match, newest first.
    pub async fn operations(&self, query: &OperationQuery) -> Result<History, Error> {
        self.get("/operations").query(query).reply().await
    }

    /// Settles an `indeterminate` operation by a child of it. It needs [a key](Self::with_key).
    pub async fn resolve(&self, id: OperationId, resolution: Resolution) -> Result<Receipt, Error> {
        self.post(format!("/operations/{id}/resolution")).body(&resolution).reply().await
    }
}
