//! An operator's routes to agents: beginning and controlling episodes, and reading what was done in them.

use axum::{Json, extract::State};
use reeve_wire::agents::{
    AgentInfo, AgentQuery, AgentStats, Agents, CallQuery, Calls, Checkpoints, Control, Controlled, Decision, Inbox,
    InboxItem, InboxQuery, Join, Joined, Workspace,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::{Document, OptionalDocument, Path, Query},
    mutation::Mutation,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("agents")
        .get("/agents", list, "list_agents", "List each agent's latest episode")
        .at_owner()
        .get("/agent-stats", stats, "get_agent_stats", "Count agents, and what they have spent")
        .at_owner()
        .get("/agents/{agent}", show, "get_agent", "Show an agent's latest episode")
        .at_owner()
        .delete("/agents/{agent}", dismiss, "dismiss_agent", "End an agent's episode, whatever hooks would say")
        .at_owner()
        .post(
            "/agents/{agent}/join",
            join,
            "join_agent",
            "Begin an agent's episode unless one is live, and get its token",
        )
        .at_owner()
        .may_fail(&[409])
        .post("/agents/{agent}/control", control, "control_agent", "Pause, resume, abort, steer, checkpoint or restore")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .get("/agents/{agent}/calls", calls, "list_calls", "List an agent's calls")
        .at_owner()
        .get("/agents/{agent}/checkpoints", checkpoints, "list_checkpoints", "List an agent's checkpoints")
        .at_owner()
        .get("/agents/{agent}/workspace", workspace, "get_workspace", "Show where an agent works")
        .at_owner()
        .may_fail(&[409])
        .get("/inbox", inbox, "list_inbox", "List what agents wait for a person to decide")
        .at_owner()
        .post("/inbox/{item}", decide, "decide_inbox_item", "Answer a question, or approve or deny a call")
        .at_owner()
        .may_fail(&[409])
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// Its name in the scenario, or its participant address.
    pub(super) agent: String,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    item: String,
}

async fn list(
    State(server): State<Server>,
    by: Caller<may::Read>,
    Query(query): Query<AgentQuery>,
) -> Answer<Json<Agents>> {
    Ok(Json(server.gateway.agents(&by.actor, &by.environment, query).await?))
}

async fn stats(State(server): State<Server>, by: Caller<may::Read>) -> Answer<Json<AgentStats>> {
    Ok(Json(server.gateway.stats(&by.actor, &by.environment).await?))
}

async fn show(State(server): State<Server>, by: Caller<may::Read>, Path(it): Path<Named>) -> Answer<Json<AgentInfo>> {
    Ok(Json(server.gateway.describe(&by.actor, &by.environment, &it.agent).await?))
}

async fn dismiss(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
) -> Answer<Json<AgentInfo>> {
    Ok(Json(server.gateway.dismiss(&by.actor, &by.environment, &it.agent).await?))
}

async fn join(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
    OptionalDocument(join): OptionalDocument<Join>,
) -> Answer<Json<Joined>> {
    let agent = server.gateway.join(&by.actor, &by.environment, &it.agent, join).await?;
    Ok(Json(Joined { token: agent.token(), agent: agent.info() }))
}

async fn control(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    how: Mutation,
    Path(it): Path<Named>,
    Document(control): Document<Control>,
) -> Answer<Json<Controlled>> {
    Ok(Json(server.gateway.control(&by.actor, &by.environment, &it.agent, control, how.key()).await?))
}

async fn calls(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
    Query(query): Query<CallQuery>,
) -> Answer<Json<Calls>> {
    Ok(Json(server.gateway.calls(&by.actor, &by.environment, &it.agent, &query).await?))
}

async fn checkpoints(
    State(server): State<Server>,
    by: Caller<may::Read>,
    Path(it): Path<Named>,
) -> Answer<Json<Checkpoints>> {
    Ok(Json(server.gateway.checkpoints(&by.actor, &by.environment, &it.agent).await?))
}

async fn workspace(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
) -> Answer<Json<Workspace>> {
    Ok(Json(server.gateway.workspace(&by.actor, &by.environment, &it.agent).await?))
}

async fn inbox(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Query(query): Query<InboxQuery>,
) -> Answer<Json<Inbox>> {
    Ok(Json(server.gateway.inbox(&by.actor, &by.environment, query).await?))
}

async fn decide(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(Item { item }): Path<Item>,
    Document(decision): Document<Decision>,
) -> Answer<Json<InboxItem>> {
    Ok(Json(server.gateway.decide(&by.actor, &by.environment, &item, decision).await?))
}
