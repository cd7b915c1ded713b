//! How control moves through a workflow's steps.

use reeve_contracts::{
    Address,
    run::{Finding, RunHappening},
    truth::Truth,
    workflow::{StepLifecycle, StepOutcome, WorkflowEvent, WorkflowEventType as Kind, WorkflowStatus},
};

use super::{
    Context, Move, Wait, Workflows,
    instance::{Active, Branch, Caller, Exit, Visit},
};
use crate::{
    desk::Phase,
    evaluation::evidence_of,
    program::{Predicate, Pursuit, Span, Step},
};

impl Workflows {
    pub(super) fn arrive(&mut self, cx: &mut Context<'_>, workflow: &Address, name: String, branch: Option<Branch>) {
        if let Some(branch) = branch.as_ref().filter(|branch| join_of(cx, workflow, branch) == Some(&name)) {
            let converged =
                |event: WorkflowEvent| event.with_step(&branch.parallel).with_branch(&branch.first_step, name.as_str());
            self.running(workflow).note(cx.desk, Kind::BranchConverged, converged);
            return self.end_branch(cx, workflow, branch);
        }
        let instance = self.running(workflow);
        match instance.visits.get_mut(&name) {
            Some(Visit::Active(active)) => return active.arrivals.push(branch),
            Some(Visit::Done(exit)) => {
                let exit = exit.clone();
                return self.agenda.push_back((workflow.clone(), Move::Leave(name, exit, branch)));
            }
            None => {}
        }
        instance.visits.insert(name.clone(), Visit::Active(Active { arrivals: vec![branch], ..Active::default() }));
        if cx.step(workflow, &name).is_some_and(Step::is_observable) {
            let state = instance.step(cx.desk, &name);
            (state.lifecycle, state.attempts) = (StepLifecycle::Running, 1);
            instance.note(cx.desk, Kind::StepStarted, |event| event.with_step(&name));
        }
        cx.desk.set_phase(Span::Step(workflow.clone(), name.clone()), Phase::Open);
        self.agenda.push_back((workflow.clone(), Move::Work(name)));
    }

    pub(super) fn work(&mut self, cx: &mut Context<'_>, workflow: &Address, name: &str) {
        match cx.step(workflow, name) {
            Some(Step::Pursue(_)) => self.attempt(cx, workflow, name),
            Some(Step::Call { workflow: called, .. }) => {
                let started = |event: WorkflowEvent| event.with_step(name).with_detail(CALLED, called.as_str());
                self.running(workflow).note(cx.desk, Kind::CallStarted, started);
                self.request(cx, called, Caller::Step(workflow.clone(), name.into()));
            }
            Some(Step::Parallel { branches, join, .. }) => {
                self.running(workflow).active(name).into_iter().for_each(|it| it.open_branches = branches.len());
                for first in branches {
                    let entered = |event: WorkflowEvent| event.with_step(name).with_branch(first, join);
                    self.running(workflow).note(cx.desk, Kind::BranchEntered, entered);
                    let branch = Branch { parallel: name.into(), first_step: first.clone() };
                    self.agenda.push_back((workflow.clone(), Move::Arrive(first.clone(), Some(branch))));
                }
            }
            Some(Step::Join { next }) => self.exit(cx, workflow, name, Exit::To(next.clone())),
            Some(step @ (Step::Decision { .. } | Step::Switch { .. })) => match assertions_of(cx, step) {
                none if none.is_empty() => self.choose(cx, workflow, name, &[]),
                assertions => self.wait(workflow, cx.desk.judge(workflow, assertions), Wait::Predicates(name.into())),
            },
            Some(Step::End) => {
                self.end(cx, workflow, WorkflowStatus::Succeeded, "workflow completed", |event| event.with_step(name))
            }
            Some(Step::Fail { reason }) => {
                self.end(cx, workflow, WorkflowStatus::Failed, reason, |event| event.with_step(name))
            }
            None => self.exit(cx, workflow, name, Exit::Stuck),
        }
    }

    /// Takes one arrival on from a step that has ended.
    pub(super) fn leave(
        &mut self,
        cx: &mut Context<'_>,
        workflow: &Address,
        name: &str,
        exit: Exit,
        by: Option<Branch>,
    ) {
        match (exit, by) {
            (Exit::To(next), branch) => self.arrive(cx, workflow, next, branch),
            (Exit::Stuck, Some(branch)) => {
                self.running(workflow).active(&branch.parallel).into_iter().for_each(|it| it.lost_a_branch = true);
                self.end_branch(cx, workflow, &branch);
            }
            (Exit::Stuck, None) => {
                let reason = format!("step `{name}` did not succeed");
                self.end(cx, workflow, WorkflowStatus::Failed, &reason, |event| event.with_step(name));
            }
        }
    }

    /// Takes the first case that holds. `findings` cover the predicates of all of them.
    pub(super) fn choose(&mut self, cx: &mut Context<'_>, workflow: &Address, name: &str, findings: &[Finding]) {
        let (next, case) = match cx.step(workflow, name) {
            Some(Step::Decision { when, then, otherwise }) => {
                (if self.holds(cx, workflow, when, findings) { then } else { otherwise }, None)
            }
            Some(Step::Switch { cases, default }) => {
                let index = cases.iter().position(|(when, _)| self.holds(cx, workflow, when, findings));
                (index.map_or(default, |index| &cases[index].1), Some(index))
            }
            _ => return,
        };
        if let Some(index) = case {
            self.running(workflow).note(cx.desk, Kind::SwitchCaseSelected, |event| {
                event.with_step(name).with_detail("case_index", index).with_detail("next_step", next.as_str())
            });
        }
        cx.desk.tell(RunHappening::Choice {
            workflow: cx.program.workflows[workflow].name.clone(),
            step: name.into(),
            next: next.clone(),
            evidence: evidence_of(findings),
        });
        self.exit(cx, workflow, name, Exit::To(next.clone()));
    }

    /// Completes an observable step.
    pub(super) fn complete(&mut self, cx: &mut Context<'_>, workflow: &Address, name: &str, outcome: StepOutcome) {
        let (instance, succeeded) = (self.running(workflow), outcome == StepOutcome::Succeeded);
        let state = instance.step(cx.desk, name);
        (state.lifecycle, state.outcome) = (StepLifecycle::Completed, Some(outcome));
        instance.note(cx.desk, Kind::StepCompleted, |event| event.with_step(name).with_outcome(outcome));
        let step = cx.step(workflow, name);
        let undo = step.and_then(Step::undo).filter(|_| succeeded);
        instance.undoable.extend(undo.map(|undo| (name.to_owned(), undo.clone())));
        let next = match step {
            Some(Step::Pursue(Pursuit { edges, .. }) | Step::Call { edges, .. }) => {
                if succeeded {
                    Some(&edges.on_success)
                } else {
                    edges.on_failure.as_ref()
                }
            }
            Some(Step::Parallel { join, on_failure, .. }) => {
                if succeeded {
                    Some(join)
                } else {
                    on_failure.as_ref()
                }
            }
            _ => None,
        };
        self.exit(cx, workflow, name, next.cloned().map_or(Exit::Stuck, Exit::To));
    }

    fn exit(&mut self, cx: &mut Context<'_>, workflow: &Address, name: &str, exit: Exit) {
        cx.desk.end(Span::Step(workflow.clone(), name.into()));
        let visit = self.running(workflow).visits.insert(name.into(), Visit::Done(exit.clone()));
        let Some(Visit::Active(Active { arrivals, .. })) = visit else { return };
        let leave = |branch| (workflow.clone(), Move::Leave(name.into(), exit.clone(), branch));
        self.agenda.extend(arrivals.into_iter().map(leave));
    }

    fn end_branch(&mut self, cx: &mut Context<'_>, workflow: &Address, branch: &Branch) {
        let Some(parallel) = self.running(workflow).active(&branch.parallel) else { return };
        parallel.open_branches -= 1;
        if parallel.open_branches == 0 {
            let outcome = if parallel.lost_a_branch { StepOutcome::Failed } else { StepOutcome::Succeeded };
            self.complete(cx, workflow, &branch.parallel, outcome);
        }
    }

    fn holds(&self, cx: &mut Context<'_>, workflow: &Address, predicate: &Predicate, findings: &[Finding]) -> bool {
        let states = &self.instances[workflow].result.steps;
        let is_true =
            |assertion: &Address| findings.iter().any(|it| it.assertion == *assertion && it.truth == Truth::True);
        predicate.steps.iter().all(|wanted| {
            states.get(&wanted.step_name).is_some_and(|state| {
                state.outcome.is_some_and(|outcome| wanted.outcomes.contains(&outcome))
                    && state.attempts >= wanted.min_attempts.unwrap_or(0)
            })
        }) && predicate.assertions.iter().all(is_true)
            && (predicate.objectives.iter())
                .all(|objective| cx.scoring.weigh(cx.program, cx.desk, objective, findings).truth == Truth::True)
    }
}

/// The detail that names a called or a compensating workflow.
pub(super) const CALLED: &str = "workflow_address";

fn join_of<'a>(cx: &Context<'a>, workflow: &Address, branch: &Branch) -> Option<&'a String> {
    if let Step::Parallel { join, .. } = cx.step(workflow, &branch.parallel)? { Some(join) } else { None }
}

/// All that a decision or a switch needs to have judged.
fn assertions_of(cx: &Context<'_>, step: &Step) -> Vec<Address> {
    let predicates: Vec<_> = match step {
        Step::Decision { when, .. } => vec![when],
        Step::Switch { cases, .. } => cases.iter().map(|(when, _)| when).collect(),
        _ => Vec::new(),
    };
    let mut assertions = Vec::new();
    for predicate in predicates {
        let of_objectives = predicate.objectives.iter().flat_map(|objective| cx.assertions(objective));
        assertions.extend(predicate.assertions.iter().chain(of_objectives).cloned());
    }
    assertions.sort();
    assertions.dedup();
    assertions
}
