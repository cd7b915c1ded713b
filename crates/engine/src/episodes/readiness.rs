//! Whether the world is ready for a declared agent to begin. An address that no scenario declares needs nothing.

use std::collections::BTreeSet;

use reeve_backend::Presence;
use reeve_contracts::Address;
use reeve_sdl::{Scenario, model::Agent};

use crate::{Environment, Error, runs, substrate::Substrate};

pub(super) const AGENTS: &str = "participant.behavior.";

/// What is missing, if anything is.
pub(super) async fn lack(
    environment: &Environment,
    substrate: &Substrate,
    participant: &Address,
) -> Result<Option<String>, Error> {
    let Some(name) = participant.as_str().strip_prefix(AGENTS) else { return Ok(None) };
    let Some(generation) = environment.desired_generation().await? else { return Ok(None) };
    let Some(agent) = generation.scenario().agents.get(name) else { return Ok(None) };

    let mut nodes = nodes_of(agent, generation.scenario());
    if !nodes.is_empty() {
        let resources = environment.status().await?.resources;
        for ready in resources.iter().filter(|resource| matches!(resource.presence, Presence::Present(_))) {
            nodes.remove(ready.address.as_str());
        }
    }
    if let Some(node) = nodes.first() {
        return Ok(Some(format!("the agent's node {node} is not ready; bring the environment up first")));
    }
    // A backend that evaluates by itself has no call that judges an assertion afresh.
    if agent.starting_assertions.is_empty() || substrate.evaluates() {
        return Ok(None);
    }
    let assertions = agent.starting_assertions.iter().flat_map(|name| format!("evaluation.assertion.{name}").parse());
    let untrue = runs::first_untrue(environment, participant, assertions.collect()).await?;
    Ok(untrue.map(|why| format!("the agent's starting assertion {why}")))
}

fn nodes_of(agent: &Agent, scenario: &Scenario) -> BTreeSet<String> {
    let entered = agent.interactive_access.values().map(|access| match access.target_ref.as_str() {
        node if scenario.nodes.contains_key(node) => node,
        qualified => qualified.strip_prefix("nodes.").unwrap_or(qualified),
    });
    let homes = agent.starting_accounts.iter().filter_map(|name| Some(scenario.accounts.get(name)?.node.as_str()));
    let nodes = entered.chain(homes).filter(|node| scenario.nodes.get(*node).is_some_and(|node| !node.is_switch()));
    nodes.map(|node| format!("provision.node.{node}")).collect()
}
