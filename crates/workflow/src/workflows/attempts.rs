//! The attempts of an `objective` or a `retry` step: act, and then judge afresh.

use reeve_contracts::{
    Address,
    run::{Finding, RunHappening},
    truth::Truth,
    workflow::{Attempt, StepOutcome},
};

use super::{Context, Wait, Workflows};
use crate::{
    Acted, Action,
    evaluation::evidence_of,
    program::{Pursuit, Step},
};

/// A step's result keeps the provenance of this many attempts, the latest. The run's log has them all.
const KEPT_ATTEMPTS: usize = 100;

fn pursuit<'a>(cx: &Context<'a>, workflow: &Address, step: &str) -> Option<&'a Pursuit> {
    if let Step::Pursue(pursuit) = cx.step(workflow, step)? { Some(pursuit) } else { None }
}

impl Workflows {
    pub(super) fn attempt(&mut self, cx: &mut Context<'_>, workflow: &Address, step: &str) {
        let Some(terms) = pursuit(cx, workflow, step).and_then(|pursuit| pursuit.action) else {
            return self.check(cx, workflow, step, Acted::default());
        };
        let attempt = self.running(workflow).step(cx.desk, step).attempts;
        let ticket = cx.desk.act(Action::Step { workflow: workflow.clone(), step: step.into() }, attempt, terms);
        self.wait(workflow, ticket, Wait::Action(step.into()));
    }

    pub(super) fn try_again(&mut self, cx: &mut Context<'_>, workflow: &Address, step: &str) {
        self.running(workflow).step(cx.desk, step).attempts += 1;
        self.attempt(cx, workflow, step);
    }

    pub(super) fn check(&mut self, cx: &mut Context<'_>, workflow: &Address, step: &str, acted: Acted) {
        let (Some(pursuit), Some(active)) = (pursuit(cx, workflow, step), self.running(workflow).active(step)) else {
            return;
        };
        active.acted = acted;
        let ticket = cx.desk.judge(workflow, cx.assertions(&pursuit.objective).to_vec());
        self.wait(workflow, ticket, Wait::Verdict(step.into()));
    }

    pub(super) fn end_attempt(&mut self, cx: &mut Context<'_>, workflow: &Address, step: &str, findings: &[Finding]) {
        let Some(pursuit) = pursuit(cx, workflow, step) else { return };
        let verdict = cx.scoring.weigh(cx.program, cx.desk, &pursuit.objective, findings);
        let (instance, name) = (self.running(workflow), &cx.program.workflows[workflow].name);
        let acted = instance.active(step).map(|active| std::mem::take(&mut active.acted)).unwrap_or_default();
        let mut evidence = acted.evidence;
        evidence.extend(evidence_of(&verdict.findings));

        let (serial, state) = (instance.serial, instance.step(cx.desk, step));
        let (attempt, is_last) = (state.attempts, acted.is_final || state.attempts >= pursuit.max_attempts);
        let outcome = match verdict.truth {
            Truth::True => StepOutcome::Succeeded,
            _ if is_last => pursuit.defeat,
            _ => StepOutcome::Failed,
        };
        let mut record =
            Attempt::new(step, pursuit.mode, format!("{}/{name}.{serial}/{step}.{attempt}", cx.desk.run_id));
        record.objective_address = pursuit.objective.to_string();
        record.outcome = outcome.into();
        record.evidence_refs = evidence.iter().map(ToString::to_string).collect();
        let truths = verdict.findings.iter().filter_map(|finding| finding.result.as_ref());
        record.assertion_truth_refs = truths.map(|result| result.result_id.clone()).collect();
        if state.attempt_provenance.len() == KEPT_ATTEMPTS {
            state.attempt_provenance.remove(0);
        }
        state.attempt_provenance.push(record);

        let (truth, why, note) = (verdict.truth, verdict.why, acted.problem);
        if is_last && !truth.is_decided() {
            self.undecided.insert(format!("{name}.{step}"), why.clone());
        }
        let (workflow_name, step_name) = (name.clone(), step.to_owned());
        cx.desk.tell(RunHappening::Attempt {
            workflow: workflow_name,
            step: step_name,
            attempt,
            truth,
            why,
            note,
            evidence,
        });
        if is_last || truth == Truth::True {
            self.complete(cx, workflow, step, outcome);
        } else {
            let pause = cx.desk.alarm(pursuit.action.unwrap_or_default().pause_after(attempt));
            self.wait(workflow, pause, Wait::Pause(step.into()));
        }
    }
}
