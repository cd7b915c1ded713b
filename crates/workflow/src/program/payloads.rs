//! Reading a [`Program`] from the payloads of orchestration and evaluation plans.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{
    Address, Resource, ResourceType,
    workflow::{ExecutionMode, StepOutcome, WorkflowStatus},
};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use super::{Edges, Event, Inject, Objective, Predicate, Program, Pursuit, Script, Span, Step, Story, Terms, Workflow};
use crate::Action;

/// A payload that is not as the planner writes it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the payload of {0} cannot be read")]
pub struct Unreadable(Address);

/// The parser's message is dropped, since it could quote a secret.
pub(crate) fn read<T: DeserializeOwned>(resource: &Resource) -> Result<T, Unreadable> {
    resource.payload.parse().map_err(|_| Unreadable(resource.address.clone()))
}

impl Program {
    /// `terms` tells which actions there are. A step or an inject that has none does nothing.
    pub fn read(resources: &[Resource], terms: impl Fn(&Action) -> Option<Terms>) -> Result<Self, Unreadable> {
        let of = |kind| resources.iter().filter(move |resource| resource.resource_type == kind);
        let mut program = Self::default();
        for resource in of(ResourceType::Workflow) {
            let terms = |step: &str| terms(&Action::Step { workflow: resource.address.clone(), step: step.into() });
            let workflow = read::<WorkflowPayload>(resource)?.workflow(terms);
            program.workflows.insert(resource.address.clone(), workflow.ok_or(Unreadable(resource.address.clone()))?);
        }
        for resource in of(ResourceType::Inject) {
            let action = terms(&Action::Inject(resource.address.clone()));
            program.injects.insert(resource.address.clone(), Inject { name: read::<Named>(resource)?.name, action });
        }
        for resource in of(ResourceType::Event) {
            program.events.insert(resource.address.clone(), read::<Event>(resource)?);
        }
        for resource in of(ResourceType::Script) {
            program.scripts.insert(resource.address.clone(), read::<ScriptPayload>(resource)?.script(&program.events));
        }
        for resource in of(ResourceType::Story) {
            let StoryPayload { spec, script_addresses } = read(resource)?;
            program.stories.insert(resource.address.clone(), Story { speed: spec.speed, scripts: script_addresses });
        }
        let mut invariants = BTreeSet::new();
        for resource in of(ResourceType::Assertion) {
            invariants.extend((read::<AssertionPayload>(resource)?.role == "invariant").then_some(&resource.address));
        }
        for resource in of(ResourceType::Objective) {
            let objective = read::<ObjectivePayload>(resource)?.objective(&invariants, &program);
            program.objectives.insert(resource.address.clone(), objective);
        }
        Ok(program)
    }
}

/// Plans write an absent name as an empty one.
fn unless_empty<'de, D: Deserializer<'de>, T: TryFrom<String>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Some(String::deserialize(deserializer)?).filter(|text| !text.is_empty()).and_then(|text| text.try_into().ok()))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct AssertionPayload {
    role: String,
}

#[derive(Deserialize)]
struct WorkflowPayload {
    name: String,
    start_step: String,
    control_steps: BTreeMap<String, StepPayload>,
    execution_contract: ExecutionContract,
}

#[derive(Deserialize)]
struct ExecutionContract {
    timeout_seconds: Option<u64>,
    compensation_mode: String,
    compensation_triggers: Vec<WorkflowStatus>,
    compensation_failure_policy: String,
}

#[derive(Deserialize)]
struct StepPayload {
    step_type: String,
    execution_mode: ExecutionMode,
    #[serde(deserialize_with = "unless_empty")]
    objective_address: Option<Address>,
    #[serde(deserialize_with = "unless_empty")]
    called_workflow_address: Option<Address>,
    #[serde(deserialize_with = "unless_empty")]
    compensation_workflow_address: Option<Address>,
    max_attempts: Option<u64>,
    predicate: Option<Predicate>,
    switch_cases: Vec<Case>,
    branches: Vec<String>,
    on_success: String,
    #[serde(deserialize_with = "unless_empty")]
    on_failure: Option<String>,
    #[serde(deserialize_with = "unless_empty")]
    on_exhausted: Option<String>,
    next_step: String,
    then_step: String,
    else_step: String,
    default_step: String,
    join_step: String,
}

#[derive(Deserialize)]
struct Case {
    predicate: Predicate,
    next_step: String,
}

impl WorkflowPayload {
    fn workflow(self, terms: impl Fn(&str) -> Option<Terms>) -> Option<Workflow> {
        let contract = self.execution_contract;
        let steps = self.control_steps.into_iter().map(|(name, step)| Some((name.clone(), step.step(terms(&name))?)));
        let is_automatic = contract.compensation_mode == "automatic";
        Some(Workflow {
            name: self.name,
            start: self.start_step,
            timeout_seconds: contract.timeout_seconds,
            compensate_on: if is_automatic { contract.compensation_triggers } else { Vec::new() },
            compensation_persists: contract.compensation_failure_policy == "record_and_continue",
            steps: steps.collect::<Option<_>>()?,
        })
    }
}

impl StepPayload {
    fn step(self, action: Option<Terms>) -> Option<Step> {
        let (on_success, undo) = (self.on_success, self.compensation_workflow_address);
        Some(match self.step_type.as_str() {
            kind @ ("objective" | "retry") => Step::Pursue(Pursuit {
                objective: self.objective_address?,
                max_attempts: self.max_attempts.unwrap_or(1),
                defeat: if kind == "retry" { StepOutcome::Exhausted } else { StepOutcome::Failed },
                mode: self.execution_mode,
                action,
                edges: Edges { on_success, on_failure: self.on_failure.or(self.on_exhausted) },
                undo,
            }),
            "call" => Step::Call {
                workflow: self.called_workflow_address?,
                edges: Edges { on_success, on_failure: self.on_failure },
                undo,
            },
            "parallel" => Step::Parallel { branches: self.branches, join: self.join_step, on_failure: self.on_failure },
            "join" => Step::Join { next: self.next_step },
            "decision" => Step::Decision { when: self.predicate?, then: self.then_step, otherwise: self.else_step },
            "switch" => Step::Switch {
                cases: self.switch_cases.into_iter().map(|case| (case.predicate, case.next_step)).collect(),
                default: self.default_step,
            },
            "end" => Step::End,
            _ => return None,
        })
    }
}

#[derive(Deserialize)]
struct StoryPayload {
    spec: StorySpec,
    script_addresses: Vec<Address>,
}

#[derive(Deserialize)]
struct StorySpec {
    speed: f64,
}

#[derive(Deserialize)]
struct ScriptPayload {
    name: String,
    spec: ScriptSpec,
    event_addresses: Vec<Address>,
}

#[derive(Deserialize)]
struct ScriptSpec {
    speed: f64,
    start_time: f64,
    end_time: f64,
    events: BTreeMap<String, f64>,
}

impl ScriptPayload {
    fn script(self, events: &BTreeMap<Address, Event>) -> Script {
        let ScriptSpec { speed, start_time, end_time, events: times } = self.spec;
        let timed = |address: Address| Some((address.clone(), *times.get(&events.get(&address)?.name)?));
        let events = self.event_addresses.into_iter().filter_map(timed).collect();
        Script { name: self.name, speed, start: start_time, end: end_time, events }
    }
}

#[derive(Deserialize)]
struct ObjectivePayload {
    name: String,
    spec: ObjectiveSpec,
    success_addresses: Vec<Address>,
    window_story_addresses: Vec<Address>,
    window_script_addresses: Vec<Address>,
    window_event_addresses: Vec<Address>,
    window_workflow_addresses: Vec<Address>,
    window_step_refs: Vec<String>,
}

#[derive(Deserialize)]
struct ObjectiveSpec {
    success: Success,
}

#[derive(Deserialize)]
struct Success {
    mode: String,
    threshold: Option<usize>,
}

impl ObjectivePayload {
    fn objective(self, invariants: &BTreeSet<&Address>, program: &Program) -> Objective {
        let (mut window, all) = (self.on_timeline(program), self.success_addresses.len());
        window.extend(self.in_workflows(program));
        let names_any = [&self.window_story_addresses, &self.window_script_addresses, &self.window_event_addresses];
        if names_any.iter().all(|named| named.is_empty()) && self.window_workflow_addresses.is_empty() {
            window.push(Span::Run);
        }
        let Success { mode, threshold } = self.spec.success;
        Objective {
            name: self.name,
            invariants: self.success_addresses.iter().filter(|it| invariants.contains(it)).cloned().collect(),
            assertions: self.success_addresses,
            needed: if mode == "any_of" { 1 } else { threshold.map_or(all, |threshold| threshold.min(all)) },
            window,
        }
    }

    /// Events before scripts before stories.
    fn on_timeline(&self, program: &Program) -> Vec<Span> {
        let (scripts, events) = (&self.window_script_addresses, &self.window_event_addresses);
        if events.is_empty() {
            let (named, span): (_, fn(Address) -> Span) =
                if scripts.is_empty() { (&self.window_story_addresses, Span::Story) } else { (scripts, Span::Script) };
            return named.iter().cloned().map(span).collect();
        }
        let mut firings = Vec::new();
        for (script, it) in program.scripts.iter().filter(|(script, _)| scripts.is_empty() || scripts.contains(script))
        {
            let held = events.iter().filter(|event| it.events.contains_key(*event));
            firings.extend(held.map(|event| Span::Firing { script: script.clone(), event: event.clone() }));
        }
        firings
    }

    /// Steps before workflows.
    fn in_workflows(&self, program: &Program) -> Vec<Span> {
        let workflows = &self.window_workflow_addresses;
        if self.window_step_refs.is_empty() {
            return workflows.iter().cloned().map(Span::Workflow).collect();
        }
        let step = |reference: &String| {
            let (name, step) = reference.rsplit_once('.')?;
            let is_named = |address: &&Address| program.workflows.get(*address).is_some_and(|it| it.name == name);
            Some(Span::Step(workflows.iter().find(is_named)?.clone(), step.into()))
        };
        self.window_step_refs.iter().filter_map(step).collect()
    }
}
