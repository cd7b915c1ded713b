//! Submitting plans, and following operations.

use std::time::Duration;

use axum::{Json, extract::State};
use reeve_client::wire::{Events, History};
use reeve_contracts::{Domain, OperationId, Plan, Status};
use serde::Deserialize;

use super::{
    mutation::{Admitted, Mutation},
    views::AtRevision,
};
use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{Body, Path, Query},
    translate,
};

const DEFAULT_PAGE: u64 = 50;
const MAX_PAGE: u64 = 1000;
const MAX_WAIT_SECONDS: u64 = 60;

#[derive(Deserialize)]
pub(super) struct Operation {
    id: OperationId,
}

pub(super) async fn submit_provisioning(caller: Caller<may::Submit>, how: Mutation, plan: Body) -> Answer<Admitted> {
    submit(Domain::Provisioning, caller, how, plan).await
}

pub(super) async fn submit_orchestration(caller: Caller<may::Submit>, how: Mutation, plan: Body) -> Answer<Admitted> {
    submit(Domain::Orchestration, caller, how, plan).await
}

pub(super) async fn submit_evaluation(caller: Caller<may::Submit>, how: Mutation, plan: Body) -> Answer<Admitted> {
    submit(Domain::Evaluation, caller, how, plan).await
}

async fn submit(domain: Domain, caller: Caller<may::Submit>, how: Mutation, plan: Body) -> Answer<Admitted> {
    let plan = plan.parse(move |bytes| Plan::from_json(domain, bytes)).await?;
    let receipt = caller.environment.submit(&caller.actor, plan, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

pub(super) async fn status(caller: Caller<may::Read>, Path(Operation { id }): Path<Operation>) -> Answer<Json<Status>> {
    Ok(Json(caller.environment.operation(id).await?.status))
}

pub(super) async fn cancel(
    caller: Caller<may::Submit>,
    Path(Operation { id }): Path<Operation>,
) -> Answer<Json<Status>> {
    Ok(Json(caller.environment.cancel(&caller.actor, id).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventsQuery {
    #[serde(default)]
    after: u64,
    /// How many seconds to wait if there is no such event yet.
    wait: Option<u64>,
}

pub(super) async fn events(
    State(server): State<Server>,
    caller: Caller<may::Read>,
    Path(Operation { id }): Path<Operation>,
    Query(EventsQuery { after, wait }): Query<EventsQuery>,
) -> Answer<Json<Events>> {
    let patience = Duration::from_secs(wait.unwrap_or(MAX_WAIT_SECONDS / 2).clamp(1, MAX_WAIT_SECONDS));
    let events = match server.within(patience, caller.environment.events(id, after)).await {
        Some(page) => translate::events(page?, after),
        None => Events { events: Vec::new(), next: after, ended: false },
    };
    Ok(Json(events))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HistoryQuery {
    before: Option<u64>,
    limit: Option<u64>,
}

pub(super) async fn history(
    caller: Caller<may::Read>,
    Query(query): Query<HistoryQuery>,
) -> Answer<AtRevision<History>> {
    let limit = query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
    let revision = caller.environment.revision().await?;
    let entries = caller.environment.history(query.before, limit).await?;
    let next = entries.last().filter(|_| entries.len() as u64 == limit).map(|oldest| oldest.number);
    Ok(AtRevision(revision, History { operations: entries.into_iter().map(translate::history_entry).collect(), next }))
}
