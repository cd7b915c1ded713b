//! Review before apply.

use axum::Json;
use reeve_wire::SavedPlan;

use crate::{
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::{Document, ScenarioBody},
    mutation::{Admitted, Mutation},
    route::Routes,
    translate,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("scenarios")
        .post("/saved-plans", save, "save_plan", "Record what building a scenario would do, for review")
        .at_owner()
        .may_fail(&[409])
        .may_fail(BACKEND_FAILURES)
        .post("/saved-plans/apply", apply, "apply_plan", "Carry out a saved plan, unless it is stale")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
}

async fn save(caller: Caller<may::Plan>, ScenarioBody(scenario): ScenarioBody) -> Answer<Json<SavedPlan>> {
    Ok(Json(caller.environment.save_plan(&caller.actor, translate::order(scenario)).await?))
}

async fn apply(caller: Caller<may::Submit>, how: Mutation, Document(saved): Document<SavedPlan>) -> Answer<Admitted> {
    let receipt = caller.environment.apply(&caller.actor, &saved, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}
