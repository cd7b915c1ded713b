//! Conditions, propositions, assertions and objectives.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use reeve_contracts::{Address, ResourceType};
use reeve_sdl::{
    Scenario,
    model::{Objective, ObjectiveWindow, Proposition, PropositionBasis},
};
use serde::Serialize;

use super::{Output, bindings, depend, subjects::Subjects};
use crate::address;

/// The time domain in which observed state is judged.
pub(crate) const OBSERVED_TIME_DOMAIN: &str = "scenario_time";
const STATE_SCHEMA: &str = "evaluation-result-state/v1";

pub(super) fn compile(scenario: &Scenario, output: &mut Output<'_>) {
    conditions(scenario, output);
    propositions(scenario, output);
    for (name, assertion) in &scenario.assertions {
        let proposition = address::proposition(&assertion.proposition);
        let payload = object! {
            name: name,
            spec: assertion,
            proposition_address: &proposition,
            role: assertion.role,
            polarity: assertion.polarity,
        };
        let resource = output.add(&["assertions", name], address::assertion(name), ResourceType::Assertion, &payload);
        depend(resource, [proposition]);
    }
    for (name, declaration) in &scenario.objectives {
        objective(name, declaration, output);
    }
}

fn conditions(scenario: &Scenario, output: &mut Output<'_>) {
    let kind = ResourceType::ConditionBinding;
    for (node, name, role) in bindings(scenario, |node| &node.conditions) {
        let Some(condition) = scenario.conditions.get(name) else { continue };
        let host = address::node(node);
        let proposition = (!condition.proposition.is_empty()).then(|| address::proposition(&condition.proposition));
        let payload = object! {
            name: name,
            spec: object! { binding: object! { node: node, role: role }, template: condition },
            node_name: node,
            node_address: &host,
            condition_name: name,
            template_address: address::template("condition", name),
            role_name: role,
            proposition_address: proposition.as_ref().map_or("", Address::as_str),
            result_contract: result_contract(kind),
            execution_contract: execution_contract(kind),
        };
        let resource = output.add(&["nodes", node, "conditions", name], address::condition(node, name), kind, &payload);
        depend(resource, proposition);
        resource.refresh_dependencies.insert(0, host);
    }
}

/// The channels of the evidence that a proposition cites, and the cited requirements that name no channel.
pub(crate) fn evidence_channels<'a>(
    scenario: &'a Scenario,
    proposition: &'a Proposition,
) -> (BTreeSet<&'a str>, Vec<&'a str>) {
    let (mut channels, mut unresolved) = (BTreeSet::new(), Vec::new());
    for name in &proposition.evidence_requirements {
        match scenario.evidence_requirements.get(name).and_then(|requirement| requirement.channel.as_ref()) {
            Some(channel) => channels.extend([channel.as_str()]),
            None => unresolved.push(name.as_str()),
        }
    }
    (channels, unresolved)
}

fn propositions(scenario: &Scenario, output: &mut Output<'_>) {
    let named = scenario.propositions.values().flat_map(|proposition| &proposition.subjects);
    let subjects = Subjects::of(scenario, named.map(String::as_str));
    for (name, proposition) in &scenario.propositions {
        let (channels, unresolved) = evidence_channels(scenario, proposition);
        let observed = proposition.basis == PropositionBasis::ObservedState;
        let payload = object! {
            name: name,
            spec: proposition,
            subject_addresses: address::distinct(proposition.subjects.iter().filter_map(|it| subjects.address(it))),
            predicate_kind: proposition.predicate.kind(),
            quantifier: proposition.quantifier,
            evaluation_basis: proposition.basis,
            evidence_requirement_refs: &proposition.evidence_requirements,
            evidence_channels: channels,
            unresolved_evidence_channel_refs: unresolved,
            required_time_domain: if observed { OBSERVED_TIME_DOMAIN } else { "" },
        };
        output.add(&["propositions", name], address::proposition(name), ResourceType::Proposition, &payload);
    }
}

fn objective(name: &str, objective: &Objective, output: &mut Output<'_>) {
    let kind = ResourceType::Objective;
    let success = address::each(&objective.success.assertions, address::assertion);
    let earlier = address::each(&objective.depends_on, address::objective);
    let window = objective.window.as_ref().map(Window::new).unwrap_or_default();
    let payload = ObjectivePayload {
        common: object! {
            name: name,
            spec: objective,
            success_addresses: &success,
            objective_dependencies: &earlier,
            result_contract: result_contract(kind),
            execution_contract: execution_contract(kind),
        },
        actor: Actor::of(objective),
        window: &window,
    };
    let resource = output.add(&["objectives", name], address::objective(name), kind, &payload);
    depend(resource, success.into_iter().chain(earlier));
    let Window { window_story_addresses, window_script_addresses, window_event_addresses, .. } = window;
    let watched =
        [window_story_addresses, window_script_addresses, window_event_addresses, window.window_workflow_addresses];
    resource.refresh_dependencies.extend(watched.into_iter().flatten());
}

#[derive(Serialize)]
struct ObjectivePayload<'a, T> {
    #[serde(flatten)]
    common: T,
    #[serde(flatten)]
    actor: Actor<'a>,
    #[serde(flatten)]
    window: &'a Window<'a>,
}

/// Whose objective it is, in the words of the RAES whose spelling the file has.
#[derive(Serialize)]
#[serde(untagged)]
enum Actor<'a> {
    Raes5 { actor_type: &'static str, actor_name: &'a str },
    Raes8 { owner_name: &'a str, assigned_participant_name: &'a str, assigned_participant_address: String },
}

impl<'a> Actor<'a> {
    fn of(objective: &'a Objective) -> Self {
        let (agent, entity) = (objective.agent_name(), objective.entity_name().unwrap_or_default());
        let behavior = |name| address::of(&["participant", "behavior", name]).to_string();
        match agent {
            _ if objective.has_newer_spelling() => Self::Raes8 {
                owner_name: entity,
                assigned_participant_name: agent.unwrap_or_default(),
                assigned_participant_address: agent.map(behavior).unwrap_or_default(),
            },
            Some(agent) => Self::Raes5 { actor_type: "agent", actor_name: agent },
            None => Self::Raes5 { actor_type: "entity", actor_name: entity },
        }
    }
}

/// When an objective is judged.
#[derive(Default, Serialize)]
struct Window<'a> {
    window_story_addresses: Vec<Address>,
    window_script_addresses: Vec<Address>,
    window_event_addresses: Vec<Address>,
    window_workflow_addresses: Vec<Address>,
    window_step_refs: IndexSet<&'a String>,
    window_step_workflow_addresses: Vec<Address>,
    window_references: Vec<WindowReference<'a>>,
}

impl<'a> Window<'a> {
    fn new(window: &'a ObjectiveWindow) -> Self {
        let kinds = [
            ("story", &window.stories),
            ("script", &window.scripts),
            ("event", &window.events),
            ("workflow", &window.workflows),
            ("workflow_step", &window.steps),
        ];
        let references: IndexSet<(&str, &String)> =
            kinds.into_iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name))).collect();
        Self {
            window_story_addresses: address::each(&window.stories, address::story),
            window_script_addresses: address::each(&window.scripts, address::script),
            window_event_addresses: address::each(&window.events, address::event),
            window_workflow_addresses: address::each(&window.workflows, address::workflow),
            window_step_refs: window.steps.iter().collect(),
            // A step's workflow must be one of the window's.
            window_step_workflow_addresses: address::each(&window.workflows, address::workflow),
            window_references: references.into_iter().map(|(kind, name)| WindowReference::new(kind, name)).collect(),
        }
    }
}

#[derive(Serialize)]
struct WindowReference<'a> {
    raw: &'a str,
    canonical_name: &'a str,
    reference_kind: &'static str,
    dependency_roles: [&'static str; 1],
    workflow_name: &'a str,
    step_name: &'a str,
    namespace_path: [&'static str; 0],
}

impl<'a> WindowReference<'a> {
    fn new(reference_kind: &'static str, name: &'a str) -> Self {
        let (workflow_name, step_name) = match reference_kind {
            "workflow" => (name, ""),
            "workflow_step" => name.rsplit_once('.').unwrap_or_default(),
            _ => ("", ""),
        };
        Self {
            raw: name,
            canonical_name: name,
            reference_kind,
            dependency_roles: ["refresh"],
            workflow_name,
            step_name,
            namespace_path: [],
        }
    }
}

fn result_contract(kind: ResourceType) -> impl Serialize {
    object! {
        state_schema_version: STATE_SCHEMA,
        resource_type: kind,
        supports_passed: true,
        supports_score: false,
        fixed_max_score: (),
    }
}

fn execution_contract(kind: ResourceType) -> impl Serialize {
    object! {
        state_schema_version: STATE_SCHEMA,
        resource_type: kind,
        allowed_statuses: ["pending", "running", "ready", "failed"],
        history_event_types: ["evaluation_started", "evaluation_updated", "evaluation_ready", "evaluation_failed"],
        requires_start_event: true,
    }
}
