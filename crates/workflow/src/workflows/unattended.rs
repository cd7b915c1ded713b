//! Ending a workflow that no run carries: one that is still pending, or that a backend's own orchestrator runs.

use std::time::Duration;

use reeve_contracts::{
    Address, Timestamp,
    workflow::{
        CompensationStatus, StepOutcome, WorkflowEvent, WorkflowEventType as Kind, WorkflowResult, WorkflowStatus,
    },
};

use super::lifecycle::{TIMED_OUT, failure};
use crate::Program;

/// A workflow's stored result, and the latest event of its history.
#[derive(Debug)]
pub struct Unattended<'a> {
    pub program: &'a Program,
    pub address: &'a Address,
    pub result: &'a mut WorkflowResult,
    pub latest: Option<&'a WorkflowEvent>,
}

impl Unattended<'_> {
    /// Returns the events that its history gains, which are none if it had ended.
    pub fn cancel(self, now: Timestamp, reason: &str) -> Vec<WorkflowEvent> {
        self.end(now, WorkflowStatus::Cancelled, reason, |event| event.with_detail("reason", reason))
    }

    /// Likewise, and none if it is not overdue.
    pub fn time_out(self, now: Timestamp) -> Vec<WorkflowEvent> {
        let limit = self.program.workflows.get(self.address).and_then(|workflow| workflow.timeout_seconds);
        let started =
            self.result.started_at.instant().filter(|_| self.result.workflow_status == WorkflowStatus::Running);
        match (limit, started) {
            (Some(seconds), Some(started))
                if now.saturating_duration_since(started) >= Duration::from_secs(seconds) =>
            {
                self.end(now, WorkflowStatus::TimedOut, TIMED_OUT, |it| it.with_detail("timeout_seconds", seconds))
            }
            _ => Vec::new(),
        }
    }

    fn end(
        self,
        now: Timestamp,
        status: WorkflowStatus,
        reason: &str,
        describe: impl FnOnce(WorkflowEvent) -> WorkflowEvent,
    ) -> Vec<WorkflowEvent> {
        let Self { program, address, result, latest } = self;
        let kind = status.terminal_event().filter(|_| !result.workflow_status.is_terminal());
        let (Some(workflow), Some(kind)) = (program.workflows.get(address), kind) else { return Vec::new() };
        let now = latest.and_then(|event| event.timestamp.instant()).map_or(now, |latest| latest.max(now));
        let event = |kind| WorkflowEvent::new(kind, now);
        let mut events =
            Vec::from_iter(latest.is_none().then(|| event(Kind::WorkflowStarted).with_step(&workflow.start)));
        events.push(describe(event(kind)));
        if result.workflow_status == WorkflowStatus::Pending {
            result.started_at = now.into();
        }
        (result.workflow_status, result.terminal_reason, result.updated_at) = (status, Some(reason.into()), now.into());

        let succeeded = result.steps.iter().filter(|(_, state)| state.outcome == Some(StepOutcome::Succeeded));
        let owed = succeeded.filter_map(|(step, _)| Some((step, workflow.steps.get(step)?.undo()?)));
        let owed = owed.filter(|_| workflow.compensate_on.contains(&status));
        result.compensation_failures = owed.map(|(step, undo)| failure(step, undo, "Reeve does not run it")).collect();
        if !result.compensation_failures.is_empty() {
            result.compensation_status = CompensationStatus::Failed;
            (result.compensation_started_at, result.compensation_updated_at) = (Some(now.into()), Some(now.into()));
            events.push(event(Kind::CompensationStarted).with_detail("trigger", status.as_str()));
            events.push(event(Kind::CompensationFailed));
        }
        events
    }
}
