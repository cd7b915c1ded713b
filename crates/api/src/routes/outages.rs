//! Taking a node or a link down on purpose, and bringing it back.

use reeve_engine::{Position, Switch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::exec::Node;
use crate::{
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::Path,
    mutation::{Admitted, Mutation},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("nodes")
        .post("/nodes/{node}/stop", stop, "stop_node", "Stop a node, or one instance, until it is started")
        .may_fail(BACKEND_FAILURES)
        .post("/nodes/{node}/start", start, "start_node", "Start a node, or one instance, that was stopped")
        .may_fail(BACKEND_FAILURES)
        .post("/nodes/{node}/links/{network}/down", link_down, "take_link_down", "Cut a node off from a network")
        .may_fail(BACKEND_FAILURES)
        .post("/nodes/{node}/links/{network}/up", link_up, "bring_link_up", "Bring back a link that was taken down")
        .may_fail(BACKEND_FAILURES)
}

#[derive(Deserialize, JsonSchema)]
struct Link {
    node: String,
    network: String,
}

async fn stop(caller: Caller<may::Plan>, how: Mutation, Path(Node { node }): Path<Node>) -> Answer<Admitted> {
    admit(caller, how, Switch::node(node, Position::Down)).await
}

async fn start(caller: Caller<may::Plan>, how: Mutation, Path(Node { node }): Path<Node>) -> Answer<Admitted> {
    admit(caller, how, Switch::node(node, Position::Up)).await
}

async fn link_down(caller: Caller<may::Plan>, how: Mutation, Path(link): Path<Link>) -> Answer<Admitted> {
    admit(caller, how, Switch::link(link.node, link.network, Position::Down)).await
}

async fn link_up(caller: Caller<may::Plan>, how: Mutation, Path(link): Path<Link>) -> Answer<Admitted> {
    admit(caller, how, Switch::link(link.node, link.network, Position::Up)).await
}

async fn admit(caller: Caller<may::Plan>, how: Mutation, switch: Switch) -> Answer<Admitted> {
    let receipt = caller.environment.switch(&caller.actor, switch, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}
