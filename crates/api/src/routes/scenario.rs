//! Planning a scenario, making it the desired one, and taking it down.

use std::path::Path;

use reeve_client::wire::{Preview, PreviewDetail, Scenario};
use reeve_engine::{Config, EnvironmentName, Plans};
use serde::Deserialize;

use super::{
    mutation::{Admitted, Mutation},
    views::AtRevision,
};
use crate::{
    auth::{Caller, may},
    error::{Answer, ApiError},
    extract::{Query, ScenarioBody},
    translate,
};

pub(super) async fn record_plans(
    caller: Caller<may::Plan>,
    ScenarioBody(scenario): ScenarioBody,
) -> Answer<AtRevision<Plans>> {
    let plans = caller.environment.record_plans(&caller.actor, translate::desired(scenario)).await?;
    Ok(AtRevision(plans.revision(), plans))
}

pub(super) async fn up(
    caller: Caller<may::Plan>,
    how: Mutation,
    ScenarioBody(scenario): ScenarioBody,
) -> Answer<Admitted> {
    let base_revision = scenario.base_revision;
    let receipt = caller.environment.up(&caller.actor, translate::desired(scenario), base_revision, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

pub(super) async fn down(caller: Caller<may::Plan>, how: Mutation) -> Answer<Admitted> {
    let receipt = caller.environment.down(&caller.actor, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PreviewQuery {
    #[serde(default)]
    detail: PreviewDetail,
}

pub(super) async fn preview(
    caller: Caller<may::Plan>,
    Query(query): Query<PreviewQuery>,
    ScenarioBody(scenario): ScenarioBody,
) -> Answer<AtRevision<Preview>> {
    let preview = caller.environment.preview(&caller.actor, translate::desired(scenario)).await?;
    Ok(AtRevision(preview.revision, translate::preview(preview, query.detail)))
}

/// What `POST /scenario/preview` would answer if `state` had an engine, for a caller who must not create one.
pub async fn preview_without_state(
    config: &Config,
    state: &Path,
    environment: &EnvironmentName,
    scenario: Scenario,
    detail: PreviewDetail,
) -> Result<Preview, reeve_client::Error> {
    let preview = reeve_engine::preview(config, state, environment, translate::desired(scenario)).await;
    Ok(translate::preview(preview.map_err(ApiError::from)?, detail))
}
