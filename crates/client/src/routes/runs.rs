use reeve_contracts::{
    Address, Digest, OperationId, Receipt,
    run::{Evidence, RunReport, RunSummary},
    workflow::CancellationRequest,
};

use crate::{
    Client, Error,
    call::{WAIT_SECONDS, segment},
    wire::{NewRun, RunBasis, RunEvents, Runs, StopRun},
};

/// # Runs and their evidence
impl Client {
    /// Admits the short operation that starts every story and root workflow, once the builds before it have ended.
    ///
    /// When it has succeeded, [`run_started_by`](Self::run_started_by) finds the run.
    pub async fn start_run(&self, run: &NewRun) -> Result<Receipt, Error> {
        self.post("/runs").body(run).reply().await
    }

    /// The run that an operation of [`start_run`](Self::start_run) began; `None` until it has.
    pub async fn run_started_by(&self, operation: OperationId) -> Result<Option<RunSummary>, Error> {
        Ok(self.get("/runs").query([("operation", operation)]).reply::<Runs>().await?.runs.pop())
    }

    /// Up to `limit` runs, newest first. `before` is the [`Runs::next`] of the page that precedes.
    pub async fn runs(&self, before: Option<u64>, limit: u32) -> Result<Runs, Error> {
        self.get("/runs").query([("before", before), ("limit", Some(limit.into()))]).reply().await
    }

    /// The report of the run with this [number](RunSummary::number), as it stands or as it ended.
    pub async fn run(&self, run: u64) -> Result<RunReport, Error> {
        self.get(format!("/runs/{run}")).reply().await
    }

    /// What a run that has ended ran on. It holds the scenario's text, so it needs the operator role.
    pub async fn run_basis(&self, run: u64) -> Result<RunBasis, Error> {
        self.get(format!("/runs/{run}/basis")).reply().await
    }

    /// A run's events after the one numbered `after`. It waits a while for the first, and may return none.
    pub async fn run_events(&self, run: u64, after: u64) -> Result<RunEvents, Error> {
        self.get(format!("/runs/{run}/events")).query([("after", after), ("wait", WAIT_SECONDS)]).reply().await
    }

    /// [`run_events`](Self::run_events), without waiting.
    pub async fn run_events_so_far(&self, run: u64, after: u64) -> Result<RunEvents, Error> {
        self.get(format!("/runs/{run}/events")).query([("after", after), ("wait", 0)]).reply().await
    }

    /// Ends a run early. Unless that is at once, the run goes on compensating and judging after the operation.
    pub async fn stop_run(&self, run: u64, how: &StopRun) -> Result<Receipt, Error> {
        self.post(format!("/runs/{run}/stop")).body(how).reply().await
    }

    /// Stops the scenario's clock.
    pub async fn pause_run(&self, run: u64) -> Result<Receipt, Error> {
        self.post(format!("/runs/{run}/pause")).reply().await
    }

    /// Lets the scenario's clock go on after [`pause_run`](Self::pause_run).
    pub async fn resume_run(&self, run: u64) -> Result<Receipt, Error> {
        self.post(format!("/runs/{run}/resume")).reply().await
    }

    /// Fires an inject by its name. The operation ends once it is under way; the run's events say how it went.
    pub async fn fire_inject(&self, run: u64, inject: &str) -> Result<Receipt, Error> {
        self.post(format!("/runs/{run}/injects/{}/fire", segment(inject))).reply().await
    }

    /// The record that a result cites by this digest. It holds a node's output, so it needs the operator role.
    pub async fn evidence(&self, digest: Digest) -> Result<Evidence, Error> {
        self.get(format!("/evidence/{digest}")).reply().await
    }

    /// Admits the operation that cancels one workflow, by RAES's route. [`stop_run`](Self::stop_run) ends them all.
    pub async fn cancel_workflow(&self, workflow: &Address, request: &CancellationRequest) -> Result<Receipt, Error> {
        self.post(format!("/workflows/{workflow}/cancel")).body(request).reply().await
    }

    /// Times out the workflows that are overdue. The engine does so by itself, too.
    pub async fn reconcile_timeouts(&self) -> Result<Receipt, Error> {
        self.post("/workflows/reconcile-timeouts").reply().await
    }
}
