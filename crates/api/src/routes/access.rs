//! Tokens, and the audit trail.

use axum::{Json, extract::State};
use reeve_wire::{AuditQuery, AuditTrail, Identity, NewToken, Token, TokenInfo, Tokens};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Server,
    auth::{AnyCaller, Caller, ServerCaller, may},
    error::Answer,
    extract::{Document, Path, Query},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("access").get("/audit", audit, "list_audit", "Page through the environment's mutations and denials")
}

pub(super) fn server_routes() -> Routes {
    Routes::tagged("access")
        .get("/whoami", whoami, "get_identity", "Say whose the token is, and what role it has")
        .post("/tokens", create, "create_token", "Issue a token")
        .get("/tokens", list, "list_tokens", "List the tokens that were issued, without their secrets")
        .delete("/tokens/{id}", revoke, "revoke_token", "Revoke a token")
        .get("/server/audit", whole_audit, "list_server_audit", "Page through all mutations and denials")
}

async fn whoami(AnyCaller(actor): AnyCaller) -> Json<Identity> {
    Json(Identity { name: actor.id().into(), role: actor.role(), environment: actor.confinement().map(Into::into) })
}

async fn create(
    State(server): State<Server>,
    caller: ServerCaller<may::Administer>,
    Document(wanted): Document<NewToken>,
) -> Answer<Json<Token>> {
    Ok(Json(server.engine.create_token(&caller.actor, wanted).await?))
}

async fn list(State(server): State<Server>, caller: ServerCaller<may::Administer>) -> Answer<Json<Tokens>> {
    Ok(Json(Tokens { tokens: server.engine.tokens(&caller.actor).await? }))
}

#[derive(Deserialize, JsonSchema)]
struct TokenId {
    id: String,
}

async fn revoke(
    State(server): State<Server>,
    caller: ServerCaller<may::Administer>,
    Path(TokenId { id }): Path<TokenId>,
) -> Answer<Json<TokenInfo>> {
    Ok(Json(server.engine.revoke_token(&caller.actor, &id).await?))
}

async fn audit(
    State(server): State<Server>,
    caller: Caller<may::Read>,
    Query(query): Query<AuditQuery>,
) -> Answer<Json<AuditTrail>> {
    Ok(Json(server.engine.audit(Some(caller.environment.name()), &query).await?))
}

async fn whole_audit(
    State(server): State<Server>,
    _: ServerCaller<may::Read>,
    Query(query): Query<AuditQuery>,
) -> Answer<Json<AuditTrail>> {
    Ok(Json(server.engine.audit(None, &query).await?))
}
