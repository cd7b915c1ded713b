//! How a workflow starts and ends: calls, timeouts, cancellation and compensation.

use std::{collections::VecDeque, time::Duration};

use reeve_contracts::{
    Address, Details,
    workflow::{CompensationStatus, StepOutcome, WorkflowEvent, WorkflowEventType as Kind, WorkflowStatus},
};

use super::{Context, Instance, Move, Wait, Workflows, instance::Caller, steps::CALLED};
use crate::{Cause, desk::Phase, program::Span};

pub(super) const TIMED_OUT: &str = "workflow timed out";

impl Workflows {
    /// Runs a workflow for a caller, now or when its turn comes.
    pub(super) fn request(&mut self, cx: &mut Context<'_>, workflow: &Address, caller: Caller) {
        if let Some(calling) = caller.workflow() {
            self.running(calling).calls.insert((workflow.clone(), caller.clone()));
        }
        let Some(definition) = cx.program.workflows.get(workflow) else {
            return self.report_back(cx, workflow, caller, Err("it is not in the plan".into()));
        };
        if self.is_busy(workflow) {
            return self.queues.entry(workflow.clone()).or_default().push_back(caller);
        }
        (self.started, self.busy) = (self.started + 1, self.busy + 1);
        self.instances.insert(workflow.clone(), Instance::start(cx.desk, workflow, definition, self.started, caller));
        cx.desk.set_phase(Span::Workflow(workflow.clone()), Phase::Open);
        if let Some(seconds) = definition.timeout_seconds {
            self.wait(workflow, cx.desk.alarm(Duration::from_secs(seconds)), Wait::Timeout);
        }
        self.agenda.push_back((workflow.clone(), Move::Arrive(definition.start.clone(), None)));
    }

    /// One that has not started is started first, since a history must begin so. One that has ended stays as it is.
    pub(crate) fn cancel(&mut self, cx: &mut Context<'_>, workflow: &Address, reason: &str) {
        if !self.instances.contains_key(workflow) {
            self.request(cx, workflow, Caller::Run);
        }
        if self.instances.get(workflow).is_some_and(|instance| !instance.has_ended()) {
            self.end(cx, workflow, WorkflowStatus::Cancelled, reason, |event| event.with_detail("reason", reason));
        }
    }

    /// Cancels what the run itself started, and so all that is running but compensation.
    pub(crate) fn cancel_roots(&mut self, cx: &mut Context<'_>, reason: &str) {
        self.queues.values_mut().for_each(|queue| queue.retain(|caller| *caller != Caller::Run));
        let roots = self.instances.iter().filter(|(_, instance)| instance.caller == Some(Caller::Run));
        let roots: Vec<_> = roots.map(|(workflow, _)| workflow.clone()).collect();
        roots.iter().for_each(|workflow| self.cancel(cx, workflow, reason));
    }

    /// Ends every workflow here and now.
    pub(crate) fn abort_all(&mut self, cx: &mut Context<'_>, reason: &str) {
        self.cancel_roots(cx, reason);
        self.queues.clear();
        let all: Vec<_> = self.instances.keys().cloned().collect();
        // Compensation is given up only once all have ended, so that none takes another's end for its step's.
        all.iter().for_each(|workflow| self.cancel(cx, workflow, reason));
        all.iter().for_each(|workflow| _ = self.give_up(cx, workflow, reason));
    }

    /// Ends a workflow here and now, and records the compensation that is owed as failed. Returns its caller.
    pub(super) fn give_up(&mut self, cx: &mut Context<'_>, workflow: &Address, reason: &str) -> Option<Caller> {
        self.cancel(cx, workflow, reason);
        self.agenda.retain(|(its, _)| its != workflow);
        for called in self.recall(workflow) {
            self.cancel(cx, &called, reason);
        }
        let instance = self.running(workflow);
        if instance.result.compensation_status == CompensationStatus::Running {
            let begun = std::mem::take(&mut instance.calls).into_iter().filter_map(|(undo, caller)| match caller {
                Caller::Compensation(_, step) => Some((step, undo)),
                _ => None,
            });
            let owed: Vec<_> = begun.chain(instance.undoable.drain(..).rev()).collect();
            instance.result.compensation_failures.extend(owed.iter().map(|(step, undo)| failure(step, undo, reason)));
            end_compensation(cx, instance);
        }
        instance.calls.clear();
        instance.caller.take().inspect(|_| self.busy -= 1)
    }

    pub(super) fn time_out(&mut self, cx: &mut Context<'_>, workflow: &Address) {
        let seconds = cx.program.workflows[workflow].timeout_seconds;
        let described = |event: WorkflowEvent| event.with_detail("timeout_seconds", seconds);
        self.end(cx, workflow, WorkflowStatus::TimedOut, TIMED_OUT, described);
    }

    /// Gives a workflow its terminal status, and cancels all that it has called. Steps keep the state they have.
    pub(super) fn end(
        &mut self,
        cx: &mut Context<'_>,
        workflow: &Address,
        status: WorkflowStatus,
        reason: &str,
        describe: impl FnOnce(WorkflowEvent) -> WorkflowEvent,
    ) {
        let mut called = VecDeque::from(self.end_one(cx, workflow, status, reason, describe));
        let reason = format!("`{}` ended: {reason}", cx.program.workflows[workflow].name);
        while let Some(next) = called.pop_front() {
            let described = |event: WorkflowEvent| event.with_detail("reason", reason.as_str());
            called.extend(self.end_one(cx, &next, WorkflowStatus::Cancelled, &reason, described));
        }
    }

    /// Returns the workflows that are running for it.
    fn end_one(
        &mut self,
        cx: &mut Context<'_>,
        workflow: &Address,
        status: WorkflowStatus,
        reason: &str,
        describe: impl FnOnce(WorkflowEvent) -> WorkflowEvent,
    ) -> Vec<Address> {
        let (definition, instance) = (&cx.program.workflows[workflow], self.running(workflow));
        let Some(kind) = status.terminal_event().filter(|_| !instance.has_ended()) else { return Vec::new() };
        (instance.result.workflow_status, instance.result.terminal_reason) = (status, Some(reason.into()));
        instance.note(cx.desk, kind, describe);
        if !definition.compensate_on.contains(&status) {
            instance.undoable.clear();
        }
        if !instance.undoable.is_empty() {
            instance.result.compensation_status = CompensationStatus::Running;
            instance.result.compensation_started_at = Some(cx.desk.now.into());
            instance.note(cx.desk, Kind::CompensationStarted, |event| event.with_detail("trigger", status.as_str()));
        }
        for ticket in std::mem::take(&mut instance.tickets) {
            cx.desk.abandon_for(ticket, if status == WorkflowStatus::TimedOut { Cause::Timeout } else { Cause::Other });
            self.waits.remove(&ticket);
        }
        definition.steps.keys().for_each(|step| cx.desk.end(Span::Step(workflow.clone(), step.clone())));
        cx.desk.end(Span::Workflow(workflow.clone()));
        self.agenda.retain(|(its, _)| its != workflow);
        self.agenda.push_back((workflow.clone(), Move::Conclude));
        self.recall(workflow)
    }

    /// Withdraws a workflow's calls that still wait for their turn, and returns the workflows that run for it.
    fn recall(&mut self, workflow: &Address) -> Vec<Address> {
        let mut running = Vec::new();
        for call in self.running(workflow).calls.clone() {
            let (called, caller) = &call;
            if self.instances.get(called).is_some_and(|instance| instance.caller.as_ref() == Some(caller)) {
                running.push(called.clone());
            } else {
                self.queues.entry(called.clone()).or_default().retain(|waiting| waiting != caller);
                if matches!(caller, Caller::Step(..)) {
                    self.running(workflow).calls.remove(&call);
                }
            }
        }
        running
    }

    /// Undoes the latest step that is still to be undone or, with none, hands the workflow's end to its caller.
    pub(super) fn conclude(&mut self, cx: &mut Context<'_>, workflow: &Address) {
        let instance = self.running(workflow);
        if let Some((step, undo)) = instance.undoable.pop() {
            for kind in [Kind::CompensationRegistered, Kind::CompensationWorkflowStarted] {
                instance.note(cx.desk, kind, |event| event.with_step(&step).with_detail(CALLED, undo.as_str()));
            }
            self.agenda.push_back((workflow.clone(), Move::Conclude));
            return self.request(cx, &undo, Caller::Compensation(workflow.clone(), step));
        }
        if instance.result.compensation_status == CompensationStatus::Running {
            end_compensation(cx, instance);
        }
        let ending = match instance.result.workflow_status {
            WorkflowStatus::Succeeded => Ok(()),
            _ => Err(instance.result.terminal_reason.clone().unwrap_or_default()),
        };
        if let Some(caller) = instance.caller.take() {
            self.busy -= 1;
            self.report_back(cx, workflow, caller, ending);
        }
        if let Some(next) = self.queues.get_mut(workflow).and_then(VecDeque::pop_front) {
            self.request(cx, workflow, next);
        }
    }

    /// `ending` has the reason why `called` did not succeed, if it did not.
    pub(super) fn report_back(
        &mut self,
        cx: &mut Context<'_>,
        called: &Address,
        caller: Caller,
        ending: Result<(), String>,
    ) {
        let (Caller::Step(workflow, step) | Caller::Compensation(workflow, step)) = &caller else { return };
        let Some(instance) = self.instances.get_mut(workflow) else { return };
        if !instance.calls.remove(&(called.clone(), caller.clone())) {
            return;
        }
        let about = |event: WorkflowEvent| event.with_step(step).with_detail(CALLED, called.as_str());
        match (&caller, ending) {
            (Caller::Compensation(..), Ok(())) => instance.note(cx.desk, Kind::CompensationWorkflowCompleted, about),
            (Caller::Compensation(..), Err(reason)) => {
                instance.note(cx.desk, Kind::CompensationWorkflowFailed, about);
                instance.result.compensation_failures.push(failure(step, called, &reason));
                if !cx.program.workflows[workflow].compensation_persists {
                    instance.undoable.clear();
                }
            }
            _ if instance.has_ended() => {}
            (_, ending) => {
                let outcome = if ending.is_ok() { StepOutcome::Succeeded } else { StepOutcome::Failed };
                instance.note(cx.desk, Kind::CallCompleted, |event| about(event).with_outcome(outcome));
                self.complete(cx, workflow, step, outcome);
            }
        }
    }

    fn is_busy(&self, workflow: &Address) -> bool {
        self.instances.get(workflow).is_some_and(|instance| instance.caller.is_some())
    }
}

fn end_compensation(cx: &mut Context<'_>, instance: &mut Instance) {
    let (status, kind) = if instance.result.compensation_failures.is_empty() {
        (CompensationStatus::Succeeded, Kind::CompensationCompleted)
    } else {
        (CompensationStatus::Failed, Kind::CompensationFailed)
    };
    instance.result.compensation_status = status;
    instance.note(cx.desk, kind, |event| event);
}

pub(super) fn failure(step: &str, undo: &Address, reason: &str) -> Details {
    let members = [("step_name", step), (CALLED, undo.as_str()), ("reason", reason)];
    members.into_iter().map(|(name, text)| (name.to_owned(), text.into())).collect()
}
