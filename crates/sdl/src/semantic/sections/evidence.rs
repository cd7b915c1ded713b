//! What evidence requirements refer to.

use std::{cell::LazyCell, collections::BTreeSet};

use serde_json::Value;

use super::items;
use crate::{
    model::{EvidenceSource, ObservationRule},
    semantic::Checker,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    let dump = LazyCell::new(|| serde_json::json!(document));
    for (name, requirement) in &document.evidence_requirements {
        let place = format!("/evidence_requirements/{name}");
        let lists = [
            ("source_refs", &requirement.source_refs),
            ("scope_refs", &requirement.scope_refs),
            ("channel_refs", &requirement.channel_refs),
        ];
        for (place, reference) in lists.into_iter().flat_map(|(field, list)| items(&place, field, list)) {
            checker.resolve_target(reference, format_args!("{place}"));
        }
        for (field, reference) in
            [("trigger_ref", &requirement.trigger_ref), ("boundary_ref", &requirement.boundary_ref)]
        {
            if !reference.is_empty() {
                checker.resolve_target(reference, format_args!("{place}/{field}"));
            }
        }
        if let Some(rule) = &requirement.observation_demand {
            scopes(checker, rule, &dump, &format!("{place}/observation_demand"));
        }
    }
    apparatus(checker);
}

/// A scope may name a field that was left at its default, so it is looked up in the dump and not in the text.
fn scopes(checker: &mut Checker<'_>, rule: &ObservationRule, dump: &Value, place: &str) {
    let mut scopes = vec![(format!("{place}/scope"), rule.scope.as_str())];
    if let Some(selector) = &rule.selector {
        scopes.push((format!("{place}/selector/semantic_scope"), &selector.semantic_scope));
        scopes.extend(items(place, "selector/excluded_scopes", &selector.excluded_scopes));
        for (place, component) in items(place, "selector/component_refs", &selector.component_refs) {
            checker.resolve_target(component, format_args!("{place}"));
        }
    }
    for (place, scope) in scopes {
        checker.require(dump.pointer(scope).is_some(), &place, "the scenario has nothing at this pointer");
    }
}

/// A forwarding agent is part of the measurement exactly when evidence is said to come from it as apparatus.
fn apparatus(checker: &mut Checker<'_>) {
    let document = checker.document;
    let requirements = document.evidence_requirements.values();
    let from_apparatus = requirements.filter(|it| it.source_class == Some(EvidenceSource::Apparatus.into()));
    let measuring: BTreeSet<_> = from_apparatus.flat_map(|it| checker.meanings(&it.source_refs, |_| true)).collect();

    let on_nodes = document.nodes.iter().filter_map(|(name, node)| {
        let agents = &node.runtime.as_ref()?.forwarding_agents;
        Some((format!("/nodes/{name}/runtime/forwarding_agents"), agents))
    });
    for (list, agents) in on_nodes.chain([("/forwarding_agents".to_owned(), &document.forwarding_agents)]) {
        for (index, agent) in agents.iter().enumerate() {
            let address = format!("{}.{}", list[1..].replace('/', "."), agent.forwarding_agent_id);
            let message = match (agent.ownership_role.as_str(), measuring.contains(address.as_str())) {
                ("measurement_apparatus", false) => {
                    "an evidence requirement with `source_class: apparatus` must name this agent"
                }
                ("system_under_test", true) => "evidence takes this agent for apparatus, so it is not under test",
                _ => continue,
            };
            checker.refuse(&format!("{list}/{index}/ownership_role"), message);
        }
    }
}
