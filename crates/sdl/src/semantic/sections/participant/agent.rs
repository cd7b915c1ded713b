use std::collections::{HashMap, HashSet};

use super::{items, literals};
use crate::{
    Section,
    model::{Agent, Document, InitialKnowledge, Profiled, Var},
    name::is_variable,
    semantic::Checker,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    spelling(checker);
    if document.agents.is_empty() {
        return;
    }
    let scopes = scope_spellings(document);
    let services = document.nodes.values().flat_map(|node| &node.services).map(|service| service.name.as_str());
    let services: HashSet<_> = services.filter(|name| !name.is_empty()).collect();
    for (name, agent) in &document.agents {
        let place = format!("/agents/{name}");
        references(checker, agent, &place);
        access(checker, agent, &place);
        if let Some(known) = &agent.initial_knowledge {
            knowledge(checker, known, &services, &format!("{place}/initial_knowledge"));
        }
        for (place, scope) in literals(&place, "operating_scope", &agent.operating_scope) {
            match scopes.get(scope) {
                Some(1) => {}
                Some(_) => {
                    _ = checker
                        .refuse(&place, format!("`{scope}` names more than one thing"))
                        .hint("put its section first")
                }
                None => {
                    _ = checker
                        .refuse(&place, format!("`{scope}` is not a compute node, a network, a service or content"))
                }
            }
        }
    }
}

/// A scenario is spelt for RAES 5.0.0 or for 8.1.0 throughout. Only the latter has agents that belong to no entity.
fn spelling(checker: &mut Checker<'_>) {
    let document = checker.document;
    let first_written = |of_agents: &[&str], of_objectives: &[&str]| {
        let agents = document.agents.keys().map(|name| ("agents", name, of_agents));
        let owners = agents.chain(document.objectives.keys().map(|name| ("objectives", name, of_objectives)));
        let mut places =
            owners.flat_map(|(section, name, fields)| fields.iter().map(move |it| format!("/{section}/{name}/{it}")));
        places.find(|place| checker.wrote(place))
    };
    let older = first_written(&["entity"], &["agent", "entity"]);
    match (first_written(&["affiliations", "role"], &["assigned_participant", "owner"]), older) {
        (Some(newer), Some(older)) => {
            let older = checker.span(&older);
            checker
                .refuse(&newer, "this is spelt for RAES 8.1.0, and other parts of the scenario for 5.0.0")
                .also(older, "spelt for 5.0.0")
                .hint("8.1.0 gives an agent `affiliations`, and an objective `assigned_participant` and `owner`");
        }
        (Some(_), None) => {}
        (None, _) => {
            for (name, _) in document.agents.iter().filter(|(_, agent)| agent.entity.is_empty()) {
                checker.refuse(
                    &format!("/agents/{name}/entity"),
                    format!("agent `{name}` needs `entity` or `affiliations`"),
                );
            }
        }
    }
}

fn references(checker: &mut Checker<'_>, agent: &Agent, place: &str) {
    if !agent.entity.is_empty() {
        checker.declared(Section::Entities, &agent.entity, format_args!("{place}/entity"));
    }
    // In a scenario with no action contracts, actions are free text.
    let actions = if checker.document.action_contracts.is_empty() { &[][..] } else { &agent.actions };
    for (section, field, names) in [
        (Section::Entities, "affiliations", &agent.affiliations[..]),
        (Section::ActionContracts, "actions", actions),
        (Section::Accounts, "starting_accounts", &agent.starting_accounts),
        (Section::ObservationBoundaries, "observation_boundaries", &agent.observation_boundaries),
    ] {
        checker.all_declared(section, names, format_args!("{place}/{field}"));
    }
    for (place, subnet) in items(place, "allowed_subnets", &agent.allowed_subnets) {
        checker.network(subnet, format_args!("{place}"));
    }
    for (place, anchor) in items(place, "authority_anchors", &agent.authority_anchors) {
        checker.resolve(anchor, format_args!("{place}"));
    }
}

fn knowledge(checker: &mut Checker<'_>, known: &InitialKnowledge, services: &HashSet<&str>, place: &str) {
    for (place, host) in items(place, "hosts", &known.hosts) {
        checker.host(host, format_args!("{place}"));
    }
    for (place, subnet) in items(place, "subnets", &known.subnets) {
        checker.network(subnet, format_args!("{place}"));
    }
    for (place, service) in literals(place, "services", &known.services).filter(|(_, name)| !services.contains(name)) {
        checker.refuse(&place, format!("no node has a service called `{service}`"));
    }
    checker.all_declared(Section::Accounts, &known.accounts, format_args!("{place}/accounts"));
}

fn access(checker: &mut Checker<'_>, agent: &Agent, place: &str) {
    let (document, mut endpoints) = (checker.document, HashSet::new());
    for (id, access) in &agent.interactive_access {
        let place = format!("{place}/interactive_access/{id}");
        let node = checker.compute_node(&access.target_ref, &format!("{place}/target_ref"));
        let channel = match &access.channel {
            Profiled::Word(Var::Variable(_)) => None,
            Profiled::Word(word) => Some(serde_json::json!(word)),
            Profiled::Binding(binding) => Some(serde_json::json!(binding.coordinate)),
        };
        if let Some(endpoint) = node.zip(channel) {
            checker.require(endpoints.insert(endpoint), &place, "the agent already has this channel to this node");
        }
        let place = format!("{place}/account_ref");
        let account =
            access.account_ref.as_ref().and_then(|it| checker.find(Section::Accounts, &document.accounts, it, &place));
        let Some((name, account)) = account else { continue };
        let is_there = node.zip(document.node_name(&account.node)).is_none_or(|(target, home)| target == home);
        checker.require(is_there, &place, "this account is on another node");
        let is_held = agent.starting_accounts.iter().any(|held| held == name || is_variable(held));
        checker.require(is_held, &place, "this account must be among the agent's `starting_accounts`");
    }
}

/// For each way to spell an operating scope, how many things it may mean.
fn scope_spellings(document: &Document) -> HashMap<String, usize> {
    let mut spellings = HashMap::new();
    let mut add = |parent: &str, name: &str| {
        for spelling in [name.to_owned(), format!("{parent}.{name}")] {
            *spellings.entry(spelling).or_default() += 1;
        }
    };
    for (name, node) in &document.nodes {
        if !node.is_switch() {
            add("nodes", name);
        } else if document.infrastructure.contains_key(name) {
            add("infrastructure", name);
        }
        let services = node.services.iter().filter(|service| !service.name.is_empty());
        services.for_each(|service| add(&format!("nodes.{name}.services"), &service.name));
    }
    for (name, content) in &document.content {
        add("content", name);
        content.items.iter().for_each(|item| add(&format!("content.{name}.items"), &item.name));
    }
    spellings
}
