use reeve_contracts::Receipt;

use crate::{
    Client, Error,
    wire::{Preview, PreviewDetail, RecordedPlans, Rollback, SavedPlan, Scenario},
};

/// # Building and removing a scenario
impl Client {
    /// What [`up`](Self::up) would do now. Nothing is recorded.
    pub async fn preview(&self, scenario: &Scenario, detail: PreviewDetail) -> Result<Preview, Error> {
        self.post("/scenario/preview").query([("detail", detail)]).body(scenario).reply().await
    }

    /// Makes a scenario the desired one, and admits the operation that builds it. Follow that with
    /// [`wait`](Self::wait).
    ///
    /// If the scenario cannot be built, the [`Error::Refused`] has its [obstacles](crate::wire::Problem::obstacles).
    pub async fn up(&self, scenario: &Scenario) -> Result<Receipt, Error> {
        self.put("/scenario").body(scenario).reply().await
    }

    /// Cancels whatever is under way, and admits the operation that removes everything.
    pub async fn down(&self) -> Result<Receipt, Error> {
        self.delete("/scenario").reply().await
    }

    /// Records what [`up`](Self::up) would do now, so that it may be [applied](Self::apply) once it is reviewed.
    pub async fn save_plan(&self, scenario: &Scenario) -> Result<SavedPlan, Error> {
        self.post("/saved-plans").body(scenario).reply().await
    }

    /// Admits the operation that carries out a saved plan. The receipt is a refusal if the plan is stale.
    pub async fn apply(&self, plan: &SavedPlan) -> Result<Receipt, Error> {
        self.post("/saved-plans/apply").body(plan).reply().await
    }

    /// Has a scenario's three plans recorded, so that each may be [submitted](Self::submit).
    pub async fn record_plans(&self, scenario: &Scenario) -> Result<RecordedPlans, Error> {
        self.post("/plans").body(scenario).reply().await
    }

    /// [`down`](Self::down), giving each delete this long before the backend is released as a whole.
    pub async fn down_within(&self, timeout_ms: u64) -> Result<Receipt, Error> {
        self.delete("/scenario").query([("timeout_ms", timeout_ms)]).reply().await
    }

    /// Makes the scenario of an earlier revision the desired one again.
    pub async fn rollback(&self, rollback: &Rollback) -> Result<Receipt, Error> {
        self.post("/scenario/rollback").body(rollback).reply().await
    }

    /// What [`rollback`](Self::rollback) would do now. Nothing is recorded.
    pub async fn preview_rollback(&self, rollback: &Rollback) -> Result<Preview, Error> {
        self.post("/scenario/rollback/preview").body(rollback).reply().await
    }
}
