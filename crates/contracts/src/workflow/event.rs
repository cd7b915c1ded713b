use serde_json::Value;

use super::StepOutcome;
use crate::{Details, Timestamp, WrittenTime, record::record};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum WorkflowEventType {
        WorkflowStarted = "workflow_started",
        StepStarted = "step_started",
        StepCompleted = "step_completed",
        SwitchCaseSelected = "switch_case_selected",
        CallStarted = "call_started",
        CallCompleted = "call_completed",
        BranchEntered = "branch_entered",
        BranchConverged = "branch_converged",
        WorkflowCompleted = "workflow_completed",
        WorkflowFailed = "workflow_failed",
        WorkflowCancelled = "workflow_cancelled",
        WorkflowTimedOut = "workflow_timed_out",
        CompensationRegistered = "compensation_registered",
        CompensationStarted = "compensation_started",
        CompensationWorkflowStarted = "compensation_workflow_started",
        CompensationWorkflowCompleted = "compensation_workflow_completed",
        CompensationWorkflowFailed = "compensation_workflow_failed",
        CompensationCompleted = "compensation_completed",
        CompensationFailed = "compensation_failed",
    }
}

impl WorkflowEventType {
    /// Whether it ends the workflow. Compensation may still follow.
    pub const fn is_terminal(self) -> bool {
        matches!(
            self,
            Self::WorkflowCompleted | Self::WorkflowFailed | Self::WorkflowCancelled | Self::WorkflowTimedOut
        )
    }

    pub fn is_compensation(self) -> bool {
        self.as_str().starts_with("compensation_")
    }
}

record! {
    /// One item of a `workflow-history-event-stream-v1`.
    pub struct WorkflowEvent {
        pub event_type: WorkflowEventType,
        pub timestamp: WrittenTime,
        pub step_name: Option<String>,
        pub branch_name: Option<String>,
        pub join_step: Option<String>,
        pub outcome: Option<StepOutcome>,
        #[serde(default)]
        pub details: Details,
    }
}

impl WorkflowEvent {
    pub fn new(event_type: WorkflowEventType, at: Timestamp) -> Self {
        Self {
            event_type,
            timestamp: at.into(),
            step_name: None,
            branch_name: None,
            join_step: None,
            outcome: None,
            details: Details::new(),
        }
    }

    #[must_use]
    pub fn with_step(self, step_name: impl Into<String>) -> Self {
        Self { step_name: Some(step_name.into()), ..self }
    }

    #[must_use]
    pub fn with_branch(self, branch_name: impl Into<String>, join_step: impl Into<String>) -> Self {
        Self { branch_name: Some(branch_name.into()), join_step: Some(join_step.into()), ..self }
    }

    #[must_use]
    pub fn with_outcome(self, outcome: StepOutcome) -> Self {
        Self { outcome: Some(outcome), ..self }
    }

    #[must_use]
    pub fn with_detail(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}
