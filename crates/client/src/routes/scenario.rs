use reeve_contracts::Receipt;

use crate::{
    Client, Error,
    wire::{Preview, PreviewDetail, RecordedPlans, SavedPlan, Scenario},
};

impl Client {
    /// What [`up`](Self::up) would do now. Nothing is recorded.
    pub async fn preview(&self, scenario: &Scenario, detail: PreviewDetail) -> Result<Preview, Error> {
        self.post("/scenario/preview").query([("detail", detail)]).body(scenario).reply().await
    }

    /// Makes a scenario the desired one, and admits the operation that builds it.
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
}
