//! Forwarding agents, on nodes and at the top of a scenario, and the relationships that name them.

use std::collections::HashMap;

use super::{Checker, Host, concrete, has_service};
use crate::{
    model::runtime::{ForwardingAgent, ForwardingEdge, ForwardingProtocol, ShipTarget},
    reference::Section,
};

pub(super) fn check(checker: &mut Checker<'_>, hosts: &[Host<'_>]) {
    let document = checker.document;
    let hosted =
        hosts.iter().map(|host| (host.place("forwarding_agents"), Some(host.name), &host.runtime.forwarding_agents));
    let mut agents: HashMap<&str, (String, &ForwardingAgent)> = HashMap::new();
    for (list, home, members) in
        [("/forwarding_agents".to_owned(), None, &document.forwarding_agents)].into_iter().chain(hosted)
    {
        for (at, agent) in members.iter().enumerate() {
            for (index, target) in agent.ship_targets.iter().enumerate() {
                check_target(checker, &format!("{list}/{at}/ship_targets/{index}"), home, target);
            }
            let place = format!("{list}/{at}/forwarding_agent_id");
            if let Some((first, _)) = agents.insert(&agent.forwarding_agent_id, (place.clone(), agent)) {
                let first = checker.span(&first);
                checker.refuse(&place, "another forwarding agent has this id").also(first, "first here");
            }
        }
    }
    for (name, relationship) in &document.relationships {
        let Some(edge) = &relationship.forwarding_edge else { continue };
        let Some(forwarder) = concrete(&edge.forwarder_ref) else { continue };
        let place = |field| format!("/relationships/{name}/forwarding_edge/{field}");
        match agents.get(forwarder) {
            None => _ = checker.refuse(&place("forwarder_ref"), format!("`{forwarder}` is not a forwarding agent")),
            Some((_, agent)) if rules_out(agent, edge) => {
                checker.refuse(&place("protocol"), format!("no ship target of `{forwarder}` has this `protocol`"));
            }
            Some(_) => {}
        }
    }
}

fn check_target(checker: &mut Checker<'_>, place: &str, home: Option<&str>, target: &ShipTarget) {
    let named = concrete(&target.target_node_ref);
    if named.is_some_and(|node| !checker.declared(Section::Nodes, node, format_args!("{place}/target_node_ref"))) {
        return;
    }
    let Some(service) = concrete(&target.target_service_ref) else { return };
    let message = match named.or(home) {
        Some(node) if !has_service(checker.document, node, service) => {
            format!("node `{node}` has no service `{service}`")
        }
        None if target.target_node_ref.is_empty() => "an agent that is on no node needs `target_node_ref`".to_owned(),
        _ => return,
    };
    checker.refuse(&format!("{place}/target_service_ref"), message);
}

/// Whether all of the agent's targets are known to speak something else than the edge does.
fn rules_out(agent: &ForwardingAgent, edge: &ForwardingEdge) -> bool {
    let Some(protocol) = concrete(&edge.protocol).filter(|protocol| *protocol != "unknown") else { return false };
    let mut spoken = agent.ship_targets.iter().map(|target| &target.protocol);
    spoken.len() > 0
        && spoken.all(|each| !each.is_variable() && *each != ForwardingProtocol::Unknown && each.as_str() != protocol)
}
