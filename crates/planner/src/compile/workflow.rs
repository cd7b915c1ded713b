//! Workflows: their control graphs, and the contracts that a run of one is held to.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use reeve_contracts::{Address, ResourceType};
use reeve_sdl::model::{
    CompensationMode, ExecutionMode, StepOutcome, StepType, Workflow, WorkflowPredicate, WorkflowStep as Step,
};
use serde::Serialize;

use super::Output;
use crate::address;

const STATE_SCHEMA: &str = "workflow-step-state/v1";

/// What a workflow needs of an orchestrator.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) features: BTreeSet<&'static str>,
    pub(crate) state_predicates: BTreeSet<&'static str>,
    pub(crate) assertions: bool,
}

impl Needs {
    pub(crate) fn of<'a>(workflows: impl IntoIterator<Item = &'a Workflow>) -> Self {
        let mut needs = Self::default();
        for workflow in workflows {
            let compensates = workflow.compensation.as_ref().is_some_and(|it| it.mode != CompensationMode::Disabled);
            needs.features.extend(workflow.timeout.is_some().then_some("timeouts"));
            needs.features.extend(compensates.then_some("compensation"));
            workflow.steps.values().for_each(|step| needs.add(step));
        }
        needs
    }

    fn add(&mut self, step: &Step) {
        let features = [
            (step.r#type == StepType::Decision, "decision"),
            (step.r#type == StepType::Switch, "switch"),
            (step.r#type == StepType::Parallel, "parallel-barrier"),
            (step.r#type == StepType::Retry, "retry"),
            (step.r#type == StepType::Call, "call"),
            (step.execution_mode == ExecutionMode::Objective, "objective-steps"),
            (step.execution_mode == ExecutionMode::Scaffolded, "scaffolded-steps"),
            (!step.compensate_with.is_empty(), "compensation"),
            (!step.on_failure.is_empty() || !step.on_exhausted.is_empty(), "failure-transitions"),
        ];
        self.features.extend(features.into_iter().filter_map(|(needed, feature)| needed.then_some(feature)));
        self.assertions |= predicates(step).any(|predicate| !predicate.assertions.is_empty());
        for state in predicates(step).flat_map(|predicate| &predicate.steps) {
            self.state_predicates.insert("outcome-matching");
            self.state_predicates.extend(state.min_attempts.is_some().then_some("attempt-counts"));
        }
    }
}

pub(super) fn compile(name: &str, workflow: &Workflow, output: &mut Output<'_>) {
    let needs = Needs::of([workflow]);
    let join_owners: IndexMap<&str, &str> = (workflow.steps.iter())
        .filter(|(_, step)| step.r#type == StepType::Parallel && !step.join.is_empty())
        .map(|(owner, step)| (step.join.as_str(), owner.as_str()))
        .collect();
    let objectives = address::each(workflow.steps.values().flat_map(objectives), address::objective);
    // A decision is listed even where it names nothing; a switch is not.
    let listed = |step: &Step, named: Vec<Address>| (step.when.is_some() || !named.is_empty()).then_some(named);
    let assertions = by_step(workflow, |step| {
        listed(step, address::each(predicates(step).flat_map(|predicate| &predicate.assertions), address::assertion))
    });
    let judged = by_step(workflow, |step| listed(step, address::distinct(predicates(step).flat_map(named_by))));
    let observable = by_step(workflow, |step| Some(StateContract::of(step)).filter(|state| state.state_observable));
    let control_steps: IndexMap<_, _> = (workflow.steps.iter())
        .map(|(name, step)| (name, control_step(name, step, join_owners.get(name.as_str()).unwrap_or(&""))))
        .collect();
    let payload = object! {
        name: name,
        spec: workflow,
        start_step: &workflow.start,
        referenced_objective_addresses: &objectives,
        control_steps: control_steps,
        control_edges: by_step(workflow, |step| Some(edges(step))),
        join_owners: &join_owners,
        step_assertion_addresses: assertions,
        step_predicate_addresses: &judged,
        required_features: needs.features,
        required_state_predicate_features: needs.state_predicates,
        result_contract: object! { state_schema_version: STATE_SCHEMA, observable_steps: &observable },
        execution_contract: execution_contract(workflow, &join_owners, observable.keys().copied().collect()),
        state_schema_version: STATE_SCHEMA,
    };
    let resource = output.add(&["workflows", name], address::workflow(name), ResourceType::Workflow, &payload);
    resource.refresh_dependencies = address::distinct(objectives.iter().chain(judged.values().flatten()).cloned());
}

fn execution_contract<'a>(
    workflow: &'a Workflow,
    join_owners: &'a IndexMap<&str, &str>,
    observable_steps: BTreeSet<&'a str>,
) -> impl Serialize {
    let compensation = workflow.compensation.as_ref();
    object! {
        state_schema_version: STATE_SCHEMA,
        start_step: &workflow.start,
        timeout_seconds: workflow.timeout.as_ref().map(|timeout| &timeout.seconds),
        steps: by_step(workflow, |step| Some(StateContract::of(step))),
        step_types: by_step(workflow, |step| Some(step.r#type)),
        control_edges: by_step(workflow, |step| Some(edges(step))),
        join_owners: join_owners,
        call_steps: by_step(workflow, |step| if_named(&step.workflow, address::workflow)),
        compensation_mode: compensation.map_or("disabled", |it| it.mode.as_str()),
        compensation_triggers: compensation.map_or(&[][..], |it| &it.on),
        compensation_targets: by_step(workflow, |step| if_named(&step.compensate_with, address::workflow)),
        compensation_ordering: compensation.map_or("reverse_completion", |it| &it.order),
        compensation_failure_policy: compensation.map_or("fail_workflow", |it| it.failure_policy.as_str()),
        observable_steps: observable_steps,
    }
}

fn control_step<'a>(name: &'a str, step: &'a Step, owner: &'a str) -> impl Serialize + use<'a> {
    let or_empty = |name: &str, address| if_named(name, address).map(|address| address.to_string()).unwrap_or_default();
    let cases = step.cases.iter().enumerate().map(|(index, case)| {
        object! { case_index: index, predicate: predicate(&case.when), next_step: &case.next_step }
    });
    object! {
        name: name,
        step_type: step.r#type,
        execution_mode: step.execution_mode,
        objective_address: or_empty(&step.objective, address::objective),
        procedure_ref: &step.procedure_ref,
        scaffold_refs: &step.scaffold_refs,
        allowed_action_families: &step.allowed_action_families,
        tool_affordance_refs: &step.tool_affordance_refs,
        capability_refs: &step.capability_refs,
        fact_binding_refs: &step.fact_binding_refs,
        predicate: step.when.as_ref().map(predicate),
        next_step: &step.next,
        on_success: &step.on_success,
        on_failure: &step.on_failure,
        on_exhausted: &step.on_exhausted,
        then_step: &step.then_step,
        else_step: &step.else_step,
        switch_cases: cases.collect::<Vec<_>>(),
        default_step: &step.default_step,
        branches: &step.branches,
        join_step: &step.join,
        owning_parallel_step: owner,
        called_workflow_address: or_empty(&step.workflow, address::workflow),
        compensation_workflow_address: or_empty(&step.compensate_with, address::workflow),
        max_attempts: &step.max_attempts,
        state_contract: StateContract::of(step),
    }
}

fn predicate(predicate: &WorkflowPredicate) -> impl Serialize {
    let states = predicate.steps.iter().map(|state| {
        object! { step_name: &state.step, outcomes: &state.outcomes, min_attempts: &state.min_attempts }
    });
    object! {
        assertion_addresses: address::each(&predicate.assertions, address::assertion),
        objective_addresses: address::each(&predicate.objectives, address::objective),
        step_state_predicates: states.collect::<Vec<_>>(),
    }
}

/// What can be known of a step once it has run.
#[derive(Serialize)]
struct StateContract {
    step_type: StepType,
    state_observable: bool,
    observable_outcomes: &'static [StepOutcome],
    supports_attempt_counts: bool,
    fixed_attempts: Option<u8>,
}

impl StateContract {
    fn of(step: &Step) -> Self {
        let observable_outcomes = step.r#type.outcomes();
        let observable = !observable_outcomes.is_empty();
        Self {
            step_type: step.r#type,
            state_observable: observable,
            observable_outcomes,
            supports_attempt_counts: observable,
            fixed_attempts: (observable && step.r#type != StepType::Retry).then_some(1),
        }
    }
}

/// The steps that can follow this one.
fn edges(step: &Step) -> IndexSet<&String> {
    let next: Vec<&String> = match step.r#type {
        StepType::Objective | StepType::Call => vec![&step.on_success, &step.on_failure],
        StepType::Decision => vec![&step.then_step, &step.else_step],
        StepType::Switch => step.cases.iter().map(|case| &case.next_step).chain([&step.default_step]).collect(),
        StepType::Parallel => step.branches.iter().chain([&step.on_failure]).collect(),
        StepType::Join => vec![&step.next],
        StepType::Retry => vec![&step.on_success, &step.on_exhausted],
        _ => Vec::new(),
    };
    next.into_iter().filter(|name| !name.is_empty()).collect()
}

fn predicates(step: &Step) -> impl Iterator<Item = &WorkflowPredicate> {
    step.when.iter().chain(step.cases.iter().map(|case| &case.when))
}

fn objectives(step: &Step) -> impl Iterator<Item = &String> {
    let own = Some(&step.objective).filter(|name| !name.is_empty());
    own.into_iter().chain(predicates(step).flat_map(|predicate| &predicate.objectives))
}

fn named_by(predicate: &WorkflowPredicate) -> impl Iterator<Item = Address> {
    let assertions = predicate.assertions.iter().map(|name| address::assertion(name));
    assertions.chain(predicate.objectives.iter().map(|name| address::objective(name)))
}

fn by_step<'a, T>(workflow: &'a Workflow, value: impl Fn(&'a Step) -> Option<T>) -> IndexMap<&'a str, T> {
    workflow.steps.iter().filter_map(|(name, step)| Some((name.as_str(), value(step)?))).collect()
}

fn if_named(name: &str, address: fn(&str) -> Address) -> Option<Address> {
    (!name.is_empty()).then(|| address(name))
}
