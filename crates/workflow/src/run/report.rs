//! What a run shows: RAES's results, and Reeve's report.

use reeve_contracts::{
    Address, ResourceType,
    evaluation::{EvaluationEvent, EvaluationResult},
    run::{ObjectiveReport, RunOutcome, RunReport, WorkflowReport},
    truth::{Truth, TruthResult},
    workflow::{WorkflowEvent, WorkflowResult, WorkflowStatus},
};

use super::Run;
use crate::evaluation::evidence_of;

/// The result of one address, as a snapshot is to hold it.
///
/// A history only grows for as long as its `epoch` stays the same.
#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    Workflow { result: WorkflowResult, history: Vec<WorkflowEvent>, epoch: u64 },
    Objective { result: EvaluationResult, history: Vec<EvaluationEvent> },
    Truth(TruthResult),
}

impl Run {
    /// The results that have changed since this was last called.
    pub fn take_updates(&mut self) -> Vec<(Address, Update)> {
        let changed = std::mem::take(&mut self.desk.changed);
        changed.into_iter().filter_map(|address| Some((address.clone(), self.update(&address)?))).collect()
    }

    pub fn has_updates(&self) -> bool {
        !self.desk.changed.is_empty()
    }

    /// The status of a workflow's latest run, if it has had one in this run.
    pub fn status_of(&self, workflow: &Address) -> Option<WorkflowStatus> {
        Some(self.workflows.instance(workflow)?.result.workflow_status)
    }

    pub fn report(&self) -> RunReport {
        let workflows = self.program.workflows.iter().map(|(address, workflow)| {
            let (result, history, _) = self.workflow(address);
            let (name, root) = (workflow.name.clone(), self.roots.contains(address));
            WorkflowReport { name, address: address.clone(), root, result, history }
        });
        let objectives = self.program.objectives.iter().map(|(address, objective)| {
            let standing = self.scoring.standing(address);
            let (judged_at, verdict) = standing.and_then(|standing| standing.verdict()).unzip();
            ObjectiveReport {
                name: objective.name.clone(),
                address: address.clone(),
                opened_at: standing.and_then(|standing| standing.opened_at),
                judged_at,
                truth: verdict.map(|verdict| verdict.truth),
                why: verdict.map(|verdict| verdict.why.clone()),
                findings: verdict.map(|verdict| verdict.findings.clone()).unwrap_or_default(),
            }
        });
        let (events, by_hand) = self.timeline.firings().into_iter().partition(|firing| firing.script.is_some());
        RunReport {
            summary: self.summary.clone(),
            reasons: if self.summary.state.has_ended() { self.outcome().1 } else { Vec::new() },
            workflows: workflows.collect(),
            events,
            by_hand,
            objectives: objectives.collect(),
        }
    }

    /// The outcome, and all that kept it from being a pass.
    pub(super) fn outcome(&self) -> (RunOutcome, Vec<String>) {
        let mut undecided: Vec<_> = self.stop.iter().map(|reason| format!("the run was stopped: {reason}")).collect();
        undecided.extend(self.was_amended.then(|| "a plan changed what it was running".into()));
        let mut failures = Vec::new();
        for (address, objective) in &self.program.objectives {
            let Some((_, verdict)) = self.scoring.standing(address).and_then(|it| it.verdict()) else { continue };
            match verdict.truth {
                Truth::True => {}
                Truth::False => failures.push(format!("objective `{}` failed: {}", objective.name, verdict.why)),
                _ => undecided.push(format!("objective `{}` has no verdict: {}", objective.name, verdict.why)),
            }
        }
        let steps = self.workflows.undecided.iter();
        undecided.extend(steps.map(|(step, why)| format!("step `{step}` had no verdict: {why}")));
        let firings = self.timeline.failures();
        undecided.extend(firings.map(|it| format!("`{}` failed: {}", it.name, it.why.as_deref().unwrap_or_default())));
        for (address, workflow) in self.program.workflows.iter().filter(|(address, _)| self.roots.contains(*address)) {
            if let Some(status) = self.status_of(address).filter(|status| *status != WorkflowStatus::Succeeded) {
                failures.push(format!("workflow `{}` ended as {status}", workflow.name));
            }
        }
        let outcome = match (undecided.is_empty(), failures.is_empty()) {
            (false, _) => RunOutcome::NoVerdict,
            (true, false) => RunOutcome::Failed,
            (true, true) => RunOutcome::Passed,
        };
        undecided.append(&mut failures);
        (outcome, undecided)
    }

    fn update(&self, address: &Address) -> Option<Update> {
        if self.program.workflows.contains_key(address) {
            let (result, history, epoch) = self.workflow(address);
            return Some(Update::Workflow { result, history, epoch });
        }
        let Some(standing) = self.scoring.standing(address) else {
            return self.scoring.truths.get(address)?.result.clone().map(Update::Truth);
        };
        let mut history = Vec::from_iter(standing.opened_at.map(EvaluationEvent::started));
        if let Some((at, verdict)) = standing.verdict() {
            let event = match verdict.truth {
                Truth::True | Truth::False => {
                    EvaluationEvent::ready(at, verdict.truth == Truth::True).with_detail(&verdict.why)
                }
                undecided => EvaluationEvent::failed(at, format!("{undecided}: {}", verdict.why)),
            };
            // A history must begin so, even if the window never opened.
            history.extend(history.is_empty().then(|| EvaluationEvent::started(at)));
            history.push(event.with_evidence(evidence_of(&verdict.findings).iter().map(ToString::to_string).collect()));
        }
        let mut result = EvaluationResult::pending(ResourceType::Objective, &self.desk.run_id, self.summary.started_at);
        history.iter().for_each(|event| result.apply(event));
        Some(Update::Objective { result, history })
    }

    fn workflow(&self, address: &Address) -> (WorkflowResult, Vec<WorkflowEvent>, u64) {
        match self.workflows.instance(address) {
            Some(instance) => (instance.result.clone(), instance.history.clone(), instance.serial),
            None => {
                (self.program.workflows[address].pending(&self.desk.run_id, self.summary.started_at), Vec::new(), 0)
            }
        }
    }
}
