//! What a workflow's steps name, and how workflows call each other.

mod flow;
mod guidance;

use std::collections::HashSet;

use super::{Checker, narrative::check_preconditions};
use crate::{
    decode::listed,
    graph, limits,
    model::{StepState, StepType, Workflow, WorkflowStep},
    name::{given, is_variable},
    reference::Section,
    report::Code,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    for (name, workflow) in &checker.document.workflows {
        let errors = checker.findings.errors();
        if workflow.steps.len() > limits::WORKFLOW_STEPS {
            let message = format!("a workflow has at most {} steps", limits::WORKFLOW_STEPS);
            checker.findings.error(Code::Limit, checker.span(&format!("/workflows/{name}/steps")), message);
        }
        let what = format_args!("a step of `{name}`");
        checker.member(&workflow.steps, &workflow.start, what, format_args!("/workflows/{name}/start"));
        for (step_name, step) in &workflow.steps {
            let place = format_args!("/workflows/{name}/steps/{step_name}");
            for (field, next) in step.transitions().into_iter().chain(given(&step.join).map(|it| ("join".into(), it))) {
                checker.member(&workflow.steps, next, what, format_args!("{place}/{field}"));
            }
            for (field, predicate) in step.predicates() {
                for (index, state) in predicate.steps.iter().enumerate() {
                    check_state(checker, workflow, state, &format!("{place}/{field}/steps/{index}"));
                }
            }
        }
        // The shape of the graph means nothing while an edge is broken.
        if checker.findings.errors() == errors {
            flow::check(checker, name, workflow);
        }
        for (step_name, step) in &workflow.steps {
            check_references(checker, step, &format!("/workflows/{name}/steps/{step_name}"));
        }
    }
    check_calls(checker);
}

fn check_state(checker: &mut Checker<'_>, workflow: &Workflow, state: &StepState, place: &str) {
    let what = format_args!("a step of this workflow");
    let Some(step) = checker.member(&workflow.steps, &state.step, what, format_args!("{place}/step")) else { return };
    let possible = step.r#type.outcomes();
    if possible.is_empty() {
        checker.refuse(&format!("{place}/step"), format!("a step of type `{}` has no outcome", step.r#type));
    } else if !state.outcomes.iter().all(|outcome| possible.contains(outcome)) {
        let possible = listed(possible.iter().map(|outcome| outcome.as_str()), "or");
        checker.refuse(&format!("{place}/outcomes"), format!("`{}` can only end as {possible}", state.step));
    }
}

fn check_references(checker: &mut Checker<'_>, step: &WorkflowStep, place: &str) {
    if matches!(step.r#type, StepType::Objective | StepType::Retry) {
        checker.declared(Section::Objectives, &step.objective, format_args!("{place}/objective"));
        guidance::check(checker, step, place);
    }
    for (field, name) in callees(step) {
        checker.declared(Section::Workflows, name, format_args!("{place}/{field}"));
    }
    for (field, predicate) in step.predicates() {
        check_preconditions(checker, &predicate.assertions, &format!("{place}/{field}/assertions"));
        checker.all_declared(Section::Objectives, &predicate.objectives, format_args!("{place}/{field}/objectives"));
    }
}

/// The workflows that a step may start, after the fields that name them.
fn callees(step: &WorkflowStep) -> impl Iterator<Item = (&'static str, &str)> {
    let called = (step.r#type == StepType::Call).then_some(("workflow", &*step.workflow));
    called.into_iter().chain(given(&step.compensate_with).map(|name| ("compensate_with", name)))
}

fn check_calls(checker: &mut Checker<'_>) {
    let workflows = &checker.document.workflows;
    let steps = || workflows.iter().flat_map(|(name, it)| it.steps.iter().map(move |(step, it)| (&**name, step, it)));
    let edges = steps().flat_map(|(name, _, step)| callees(step).map(move |(_, callee)| (name, callee)));
    if let Some(cycle) = graph::cycle(edges.filter(|(_, callee)| !is_variable(callee))) {
        checker.refuse(&format!("/workflows/{}", cycle.first()), format!("workflows start each other: {cycle}"));
    }
    let compensated = || steps().filter(|(.., step)| !step.compensate_with.is_empty());
    let compensating: HashSet<_> = compensated().map(|(name, ..)| name).collect();
    for (name, step_name, step) in compensated().filter(|(.., step)| compensating.contains(&*step.compensate_with)) {
        let message = format!("`{}` has compensation of its own, so it cannot compensate", step.compensate_with);
        checker.refuse(&format!("/workflows/{name}/steps/{step_name}/compensate_with"), message);
    }
}
