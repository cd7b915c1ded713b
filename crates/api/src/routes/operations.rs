//! Submitting plans, and following operations.

use std::time::Duration;

use axum::{Json, extract::State};
use reeve_contracts::{
    OperationId, Status,
    plan::{EvaluationPlan, OrchestrationPlan, ProvisioningPlan},
};
use reeve_wire::{Events, History, OperationQuery};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{Path, Query},
    mutation::{Admitted, Mutation},
    plan_body::{PlanBody, PlanContract},
    reply::AtRevision,
    route::Routes,
    translate,
};

const MAX_WAIT_SECONDS: u64 = 60;

pub(super) fn routes() -> Routes {
    Routes::tagged("operations")
        .post(
            "/operations/provisioning",
            submit::<ProvisioningPlan>,
            "submit_provisioning",
            "Submit a provisioning plan",
        )
        .post(
            "/operations/orchestration",
            submit::<OrchestrationPlan>,
            "submit_orchestration",
            "Submit an orchestration plan",
        )
        .post("/operations/evaluation", submit::<EvaluationPlan>, "submit_evaluation", "Submit an evaluation plan")
        .get("/operations", history, "list_operations", "List operations, newest first")
        .get("/operations/{id}", status, "get_operation", "Read an operation's status")
        .get("/operations/{id}/events", events, "get_operation_events", "Wait for the next events of an operation")
        .post("/operations/{id}/cancel", cancel, "cancel_operation", "Ask an operation to start nothing new")
        .at_owner()
}

/// The path of the routes under `/operations/{id}`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Operation {
    pub(super) id: OperationId,
}

async fn submit<C: PlanContract>(
    caller: Caller<may::Submit>,
    how: Mutation,
    PlanBody(plan, _): PlanBody<C>,
) -> Answer<Admitted> {
    let receipt = caller.environment.submit(&caller.actor, plan, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

/// RAES ignores a query here, so what is not known is no error.
#[derive(Deserialize, JsonSchema)]
struct StatusQuery {
    /// Hold the answer until the operation has ended, for at most this many seconds, and at most 60.
    wait: Option<u64>,
}

async fn status(
    State(server): State<Server>,
    caller: Caller<may::Read>,
    Path(Operation { id }): Path<Operation>,
    Query(StatusQuery { wait }): Query<StatusQuery>,
) -> Answer<Json<Status>> {
    if let Some(patience) = wait.map(|seconds| Duration::from_secs(seconds.min(MAX_WAIT_SECONDS)))
        && let Some(ended) = server.within(patience, caller.environment.wait(id)).await
    {
        return Ok(Json(ended?));
    }
    Ok(Json(caller.environment.operation(id).await?.status))
}

async fn cancel(caller: Caller<may::Submit>, Path(Operation { id }): Path<Operation>) -> Answer<Json<Status>> {
    Ok(Json(caller.environment.cancel(&caller.actor, id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EventsQuery {
    #[serde(default)]
    pub(super) after: u64,
    /// How many seconds to wait if there is no such event yet.
    wait: Option<u64>,
}

impl EventsQuery {
    pub(super) fn patience(&self) -> Duration {
        Duration::from_secs(self.wait.unwrap_or(MAX_WAIT_SECONDS / 2).clamp(1, MAX_WAIT_SECONDS))
    }
}

async fn events(
    State(server): State<Server>,
    caller: Caller<may::Read>,
    Path(Operation { id }): Path<Operation>,
    Query(query): Query<EventsQuery>,
) -> Answer<Json<Events>> {
    let (after, patience) = (query.after, query.patience());
    let events = match server.within(patience, caller.environment.events(id, after)).await {
        Some(page) => translate::events(page?, after),
        None => Events { events: Vec::new(), next: after, ended: false },
    };
    Ok(Json(events))
}

async fn history(caller: Caller<may::Read>, Query(query): Query<OperationQuery>) -> Answer<AtRevision<History>> {
    Ok(AtRevision(caller.environment.revision().await?, caller.environment.operations(&query).await?))
}
