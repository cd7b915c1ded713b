//! A scenario's `mixed_control` policy, by the addresses that RAES compiles it to.

use reeve_sdl::{
    Declaration, Scenario, Section,
    model::{ControlTransition, ControllerState, MixedControl},
};

use crate::Error;

#[derive(Clone, Copy)]
pub(super) struct Policy<'a> {
    scenario: &'a Scenario,
    /// Of its behavior specification.
    name: &'a str,
    pub(super) rules: &'a MixedControl,
}

/// A transition, and the state that it leaves.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) id: &'a str,
    pub(super) transition: &'a ControlTransition,
    pub(super) from: &'a ControllerState,
}

impl<'a> Policy<'a> {
    /// The policies that govern a participant.
    pub(super) fn all_of(scenario: &'a Scenario, participant: &str) -> impl Iterator<Item = Self> {
        let specifications = scenario.behavior_specifications.iter();
        let policies = specifications
            .filter_map(move |(name, it)| Some(Self { scenario, name, rules: it.mixed_control.as_ref()? }));
        policies.filter(move |policy| agent_address(&policy.rules.participant_ref) == participant)
    }

    /// The one policy of a participant in which `controller` has a part.
    pub(super) fn of(scenario: &'a Scenario, participant: &str, controller: &str) -> Result<Self, Error> {
        let mut policies = Self::all_of(scenario, participant).filter(|policy| {
            policy.rules.controller_states.values().any(|state| policy.controller(state) == controller)
        });
        match (policies.next(), policies.next()) {
            (Some(policy), None) => Ok(policy),
            (None, _) => {
                Err(Error::Conflict(format!("no `mixed_control` policy lets {controller} control {participant}")))
            }
            _ => Err(Error::Conflict(format!("{controller} controls {participant} under more than one policy"))),
        }
    }

    pub(super) fn address(self) -> String {
        format!("participant.behavior-specification.{}", self.name)
    }

    pub(super) fn state_address(self, id: &str) -> String {
        format!("{}.controller-state.{id}", self.address())
    }

    pub(super) fn step_address(self, id: &str) -> String {
        format!("{}.control-transition.{id}", self.address())
    }

    pub(super) fn steps(self) -> impl Iterator<Item = Step<'a>> {
        self.rules.transitions.iter().filter_map(|(id, transition)| {
            Some(Step { id, transition, from: self.rules.controller_states.get(&transition.from_state_ref)? })
        })
    }

    pub(super) fn step(self, address: &str) -> Option<Step<'a>> {
        self.steps().find(|step| self.step_address(step.id) == address)
    }

    pub(super) fn controller(self, state: &ControllerState) -> String {
        agent_address(if state.controller_ref == "self" { &self.rules.participant_ref } else { &state.controller_ref })
    }

    /// The addresses of those references that have one or, if none has, the references as they were written.
    pub(super) fn addresses(self, references: &[String]) -> Vec<String> {
        let mut found = Vec::new();
        for reference in references {
            let meanings = self.scenario.declarations().resolve(reference).filter_map(|it| self.runtime_address(it));
            let mut meanings: Vec<_> = meanings.collect();
            meanings.dedup();
            found.extend(meanings.pop().filter(|address| meanings.is_empty() && !found.contains(address)));
        }
        if found.is_empty() { references.to_vec() } else { found }
    }

    fn runtime_address(self, declaration: &Declaration) -> Option<String> {
        let name = declaration.name();
        let part = declaration.part().map(|part| part.split_once('.').unwrap_or((part, "")));
        let root = match (declaration.section(), part) {
            (Section::Nodes, Some(("services", service))) => {
                return Some(format!("provision.node.{name}.service.{service}"));
            }
            (Section::Content, Some(("items", item))) => return Some(format!("provision.content.{name}.items.{item}")),
            (_, Some(_)) => return None,
            (Section::Nodes | Section::Infrastructure, _) if self.scenario.nodes.get(name)?.is_switch() => {
                "provision.network"
            }
            (Section::Nodes | Section::Infrastructure, _) => "provision.node",
            (Section::Content, _) => "provision.content",
            (Section::Accounts, _) => "provision.account",
            (Section::Conditions, _) => "template.condition",
            (Section::Features, _) => "template.feature",
            (Section::ActionContracts, _) => "participant.action-contract",
            (Section::ObservationBoundaries, _) => "participant.observation-boundary",
            (Section::OutcomeInterpretationRules, _) => "participant.outcome-interpretation-rule",
            (Section::BehaviorSpecifications, _) => "participant.behavior-specification",
            _ => return None,
        };
        Some(format!("{root}.{name}"))
    }
}

fn agent_address(name: &str) -> String {
    format!("{}{name}", crate::episodes::readiness::AGENTS)
}
