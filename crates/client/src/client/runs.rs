//! Runs, their evidence, and RAES's two workflow routes.

use http::Method;
use reeve_contracts::{
    Address, Digest, OperationId, Receipt,
    run::{Evidence, RunReport, RunSummary},
    workflow::CancellationRequest,
};

use super::{Client, EVENT_WAIT_SECONDS, escaped, with_body, without_body};
use crate::{
    Error,
    wire::{NewRun, RunEvents, Runs, StopRun},
};

impl Client {
    /// Admits the short operation that starts every story and root workflow, once the builds before it have ended.
    ///
    /// When it has succeeded, [`run_started_by`](Self::run_started_by) finds the run.
    pub async fn start_run(&self, run: &NewRun) -> Result<Receipt, Error> {
        self.call(with_body(self.mutation(Method::POST, "/runs"), run)?).await
    }

    pub async fn run_started_by(&self, operation: OperationId) -> Result<Option<RunSummary>, Error> {
        Ok(self.get::<Runs>(&format!("/runs?operation={operation}")).await?.runs.pop())
    }

    /// Up to `limit` runs, newest first. `before` is the [`Runs::next`] of the page that precedes.
    pub async fn runs(&self, before: Option<u64>, limit: u32) -> Result<Runs, Error> {
        let before = before.map(|cursor| format!("&before={cursor}")).unwrap_or_default();
        self.get(&format!("/runs?limit={limit}{before}")).await
    }

    pub async fn run(&self, run: u64) -> Result<RunReport, Error> {
        self.get(&format!("/runs/{run}")).await
    }

    /// A run's events after the one numbered `after`. It waits a while for the first, and may return none.
    pub async fn run_events(&self, run: u64, after: u64) -> Result<RunEvents, Error> {
        self.get(&format!("/runs/{run}/events?after={after}&wait={EVENT_WAIT_SECONDS}")).await
    }

    /// Ends a run early. Unless that is at once, the run goes on compensating and judging after the operation.
    pub async fn stop_run(&self, run: u64, how: &StopRun) -> Result<Receipt, Error> {
        self.call(with_body(self.mutation(Method::POST, &format!("/runs/{run}/stop")), how)?).await
    }

    /// Stops the scenario's clock.
    pub async fn pause_run(&self, run: u64) -> Result<Receipt, Error> {
        self.call(without_body(self.mutation(Method::POST, &format!("/runs/{run}/pause")))?).await
    }

    pub async fn resume_run(&self, run: u64) -> Result<Receipt, Error> {
        self.call(without_body(self.mutation(Method::POST, &format!("/runs/{run}/resume")))?).await
    }

    /// Fires an inject by its name. The operation ends once it is under way; the run's events say how it went.
    pub async fn fire_inject(&self, run: u64, inject: &str) -> Result<Receipt, Error> {
        let path = format!("/runs/{run}/injects/{}/fire", escaped(inject));
        self.call(without_body(self.mutation(Method::POST, &path))?).await
    }

    /// It holds a node's output, so it needs the operator role.
    pub async fn evidence(&self, digest: Digest) -> Result<Evidence, Error> {
        self.get(&format!("/evidence/{digest}")).await
    }

    pub async fn cancel_workflow(&self, workflow: &Address, request: &CancellationRequest) -> Result<Receipt, Error> {
        self.call(with_body(self.mutation(Method::POST, &format!("/workflows/{workflow}/cancel")), request)?).await
    }

    /// Times out the workflows that are overdue. The engine does so by itself, too.
    pub async fn reconcile_timeouts(&self) -> Result<Receipt, Error> {
        self.call(without_body(self.mutation(Method::POST, "/workflows/reconcile-timeouts"))?).await
    }
}
