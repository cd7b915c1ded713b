//! Mail to and from agents, and what played their parts.

use axum::{Json, extract::State};
use reeve_contracts::participant::implementation::{ImplementationManifest, ImplementationProvenance};
use reeve_wire::mail::{Envelope, Letter, Mail, MailQuery};

use super::agents::Named;
use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{Document, Path, Query},
    mutation::Mutation,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("agents")
        .post("/agents/{agent}/mail", send, "send_mail", "Put a message in an agent's mailbox")
        .at_owner()
        .get("/agents/{agent}/mail", read, "read_mail", "Read an agent's mailbox, or that of `human` or `reviewer`")
        .at_owner()
        .get("/agents/{agent}/manifest", manifest, "get_agent_manifest", "Read the manifest of what plays an agent")
        .get(
            "/agent-provenance",
            provenance,
            "get_agent_provenance",
            "Read what played each agent, and what it was given",
        )
        .at_owner()
}

async fn send(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    how: Mutation,
    Path(it): Path<Named>,
    Document(letter): Document<Letter>,
) -> Answer<Json<Envelope>> {
    Ok(Json(server.gateway.mail(&by.actor, &by.environment, &it.agent, letter, how.key()).await?))
}

async fn read(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
    Query(query): Query<MailQuery>,
) -> Answer<Json<Mail>> {
    Ok(Json(server.gateway.mailbox(&by.actor, &by.environment, &it.agent, query).await?))
}

async fn manifest(
    State(server): State<Server>,
    by: Caller<may::Read>,
    Path(it): Path<Named>,
) -> Answer<Json<ImplementationManifest>> {
    Ok(Json(server.gateway.manifest(&by.actor, &by.environment, &it.agent).await?))
}

async fn provenance(State(server): State<Server>, by: Caller<may::Read>) -> Answer<Json<ImplementationProvenance>> {
    Ok(Json(server.gateway.provenance(&by.actor, &by.environment).await?))
}
