//! Planning a scenario, making it the desired one, and taking it down.

use std::path::Path;

use reeve_engine::{Config, EnvironmentName, Plans};
use reeve_wire::{Preview, PreviewDetail, RecordedPlans, Scenario};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    auth::{Caller, may},
    error::{Answer, ApiError, BACKEND_FAILURES},
    extract::{Query, ScenarioBody},
    mutation::{Admitted, Mutation},
    reply::AtRevision,
    route::Routes,
    translate,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("scenarios")
        .put("/scenario", up, "up", "Make a scenario the desired one, and build it")
        .may_fail(BACKEND_FAILURES)
        .delete("/scenario", down, "down", "Cancel what is under way, and remove everything")
        .post("/scenario/preview", preview, "preview", "Say what building a scenario would do")
        .at_owner()
        .may_fail(&[409])
        .may_fail(BACKEND_FAILURES)
        .post("/plans", record_plans, "record_plans", "Record a scenario's three plans, so that each may be submitted")
        .at_owner()
        .may_fail(&[409])
        .may_fail(BACKEND_FAILURES)
}

/// The three plans, written as they are compiled: they may be many megabytes.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
struct Streamed(#[schemars(with = "RecordedPlans")] Plans);

async fn record_plans(caller: Caller<may::Plan>, ScenarioBody(scenario): ScenarioBody) -> Answer<AtRevision<Streamed>> {
    if !scenario.directions.is_empty() {
        return Err(ApiError::unprocessable("RAES's plans have no place for `directions`; use PUT /scenario"));
    }
    let plans = caller.environment.record_plans(&caller.actor, translate::desired(scenario)).await?;
    Ok(AtRevision(plans.revision(), Streamed(plans)))
}

async fn up(caller: Caller<may::Plan>, how: Mutation, ScenarioBody(scenario): ScenarioBody) -> Answer<Admitted> {
    let base_revision = scenario.base_revision;
    let receipt = caller.environment.up(&caller.actor, translate::order(scenario), base_revision, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DownQuery {
    /// How long each delete may take before the backend is released as a whole.
    timeout_ms: Option<u64>,
}

async fn down(caller: Caller<may::Plan>, how: Mutation, Query(query): Query<DownQuery>) -> Answer<Admitted> {
    let receipt = caller.environment.down_within(&caller.actor, query.timeout_ms, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PreviewQuery {
    #[serde(default)]
    detail: PreviewDetail,
}

async fn preview(
    caller: Caller<may::Plan>,
    Query(query): Query<PreviewQuery>,
    ScenarioBody(scenario): ScenarioBody,
) -> Answer<AtRevision<Preview>> {
    let preview = caller.environment.preview(&caller.actor, translate::order(scenario)).await?;
    Ok(AtRevision(preview.revision, preview.in_detail(query.detail)))
}

/// What `POST /scenario/preview` would answer if `state` had an engine, for a caller who must not create one.
pub async fn preview_without_state(
    config: &Config,
    state: &Path,
    environment: &EnvironmentName,
    scenario: Scenario,
    detail: PreviewDetail,
) -> Result<Preview, reeve_client::Error> {
    let preview = reeve_engine::preview(config, state, environment, translate::order(scenario)).await;
    Ok(preview.map_err(ApiError::from)?.in_detail(detail))
}
