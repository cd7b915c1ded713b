//! What references such as the subjects of a proposition stand for at run time.

use std::collections::HashMap;

use reeve_contracts::Address;
use reeve_sdl::Scenario;

use crate::address;

/// The address behind each of some references.
pub(crate) struct Subjects<'a>(HashMap<&'a str, Meaning>);

enum Meaning {
    /// What has no address, such as an entity.
    Nothing,
    One(Address),
    Ambiguous,
}

impl<'a> Subjects<'a> {
    pub(crate) fn of(scenario: &Scenario, references: impl IntoIterator<Item = &'a str>) -> Self {
        let mut subjects = Self(references.into_iter().map(|reference| (reference, Meaning::Nothing)).collect());
        if !subjects.0.is_empty() {
            subjects.learn(scenario);
        }
        subjects
    }

    /// `None` unless the reference is one of those given, and means exactly one thing that has an address.
    pub(crate) fn address(&self, reference: &str) -> Option<Address> {
        match self.0.get(reference)? {
            Meaning::One(address) => Some(address.clone()),
            Meaning::Nothing | Meaning::Ambiguous => None,
        }
    }

    fn learn(&mut self, scenario: &Scenario) {
        for (name, node) in &scenario.nodes {
            let address = address::node_or_network(scenario, name);
            self.declare("nodes", name, &address);
            if node.is_switch() || scenario.infrastructure.contains_key(name) {
                self.spell(&format!("infrastructure.{name}"), &address);
            }
            for service in node.services.iter().map(|service| &service.name).filter(|service| !service.is_empty()) {
                let address = address::service(name, service);
                self.declare(&format!("nodes.{name}.services"), service, &address);
            }
        }
        for (name, content) in &scenario.content {
            self.declare("content", name, &address::content(name));
            for item in &content.items {
                let address = address::of(&["provision", "content", name, "items", &item.name]);
                self.declare(&format!("content.{name}.items"), &item.name, &address);
            }
        }
        self.section("accounts", scenario.accounts.keys(), ["provision", "account"]);
        self.section("conditions", scenario.conditions.keys(), ["template", "condition"]);
        self.section("features", scenario.features.keys(), ["template", "feature"]);
        self.section("action_contracts", scenario.action_contracts.keys(), ["participant", "action-contract"]);
        let boundaries = scenario.observation_boundaries.keys();
        self.section("observation_boundaries", boundaries, ["participant", "observation-boundary"]);
        let rules = scenario.outcome_interpretation_rules.keys();
        self.section("outcome_interpretation_rules", rules, ["participant", "outcome-interpretation-rule"]);
        let behaviors = scenario.behavior_specifications.keys();
        self.section("behavior_specifications", behaviors, ["participant", "behavior-specification"]);
    }

    fn section<'n>(&mut self, section: &str, names: impl Iterator<Item = &'n String>, [root, kind]: [&str; 2]) {
        names.for_each(|name| self.declare(section, name, &address::of(&[root, kind, name])));
    }

    /// Both `NAME` and `PARENT.NAME` mean `address`.
    fn declare(&mut self, parent: &str, name: &str, address: &Address) {
        self.spell(name, address);
        self.spell(&format!("{parent}.{name}"), address);
    }

    fn spell(&mut self, reference: &str, address: &Address) {
        match self.0.get_mut(reference) {
            Some(meaning @ Meaning::Nothing) => *meaning = Meaning::One(address.clone()),
            Some(Meaning::One(known)) if known == address => {}
            Some(meaning) => *meaning = Meaning::Ambiguous,
            None => {}
        }
    }
}
