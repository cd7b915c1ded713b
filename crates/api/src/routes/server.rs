//! The routes that concern no one environment.

use axum::{Json, extract::State, http::StatusCode};
use reeve_client::wire::{Environments, Health, HealthStatus, NewToken, Token};

use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::Document,
    translate,
};

pub(super) async fn live() -> Json<Health> {
    Json(Health { status: HealthStatus::Live, reasons: Vec::new() })
}

pub(super) async fn ready(State(server): State<Server>) -> (StatusCode, Json<Health>) {
    let reason = if server.engine.is_shutting_down() {
        "shutting-down"
    } else if server.engine.environment(Default::default()).revision().await.is_err() {
        "store-unavailable"
    } else {
        return (StatusCode::OK, Json(Health { status: HealthStatus::Ready, reasons: Vec::new() }));
    };
    (StatusCode::SERVICE_UNAVAILABLE, Json(Health { status: HealthStatus::Unready, reasons: vec![reason.into()] }))
}

pub(super) async fn environments(State(server): State<Server>, _: Caller<may::Read>) -> Answer<Json<Environments>> {
    let environments = server.engine.environments().await?.into_iter().map(translate::listing).collect();
    Ok(Json(Environments { environments }))
}

pub(super) async fn create_token(
    State(server): State<Server>,
    caller: Caller<may::Administer>,
    Document(NewToken { role, name, .. }): Document<NewToken>,
) -> Answer<Json<Token>> {
    Ok(Json(Token { token: server.engine.create_token(&caller.actor, role, name.as_deref()).await?, role }))
}
