use std::collections::BTreeMap;

use super::{Attempt, WorkflowEventType};
use crate::{
    Details, InvalidDocument, Timestamp, WrittenTime,
    record::record,
    strict::{Checked, all_distinct, require, require_filled},
    vocabulary::constant,
};

constant!(pub(super) Version = "workflow-step-state/v1");

crate::vocabulary! {
    /// Where a workflow stands. Its [compensation](CompensationStatus) may go on after it has ended.
    #[non_exhaustive]
    pub enum WorkflowStatus {
        Pending = "pending",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
        TimedOut = "timed_out",
    }
}

impl WorkflowStatus {
    /// The event with which a workflow comes to this status, if it is an end.
    pub const fn terminal_event(self) -> Option<WorkflowEventType> {
        match self {
            Self::Pending | Self::Running => None,
            Self::Succeeded => Some(WorkflowEventType::WorkflowCompleted),
            Self::Failed => Some(WorkflowEventType::WorkflowFailed),
            Self::Cancelled => Some(WorkflowEventType::WorkflowCancelled),
            Self::TimedOut => Some(WorkflowEventType::WorkflowTimedOut),
        }
    }

    pub const fn is_terminal(self) -> bool {
        self.terminal_event().is_some()
    }
}

crate::vocabulary! {
    /// How far the undoing of a workflow's steps has come.
    #[non_exhaustive]
    pub enum CompensationStatus {
        NotRequired = "not_required",
        Pending = "pending",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
    }
}

crate::vocabulary! {
    /// A step that is `completed` may have failed: see its [`StepOutcome`].
    #[derive(Default)]
    #[non_exhaustive]
    pub enum StepLifecycle {
        #[default]
        Pending = "pending",
        Running = "running",
        Completed = "completed",
    }
}

crate::vocabulary! {
    /// How a step ended. `exhausted` is that of a retry whose attempts are used up.
    #[non_exhaustive]
    pub enum StepOutcome { Succeeded = "succeeded", Failed = "failed", Exhausted = "exhausted" }
}

record! {
    /// Where one observable step stands. The default is a step that has not begun.
    #[derive(Default)]
    pub struct StepState where validate {
        pub lifecycle: StepLifecycle,
        // It may be null, and not missing.
        #[serde(deserialize_with = "Option::deserialize")]
        pub outcome: Option<StepOutcome>,
        pub attempts: u64,
        #[serde(default)]
        pub attempt_provenance: Vec<Attempt>,
    }

    /// Where the latest run of one workflow stands (`workflow-result-envelope-v1`).
    pub struct WorkflowResult where validate {
        state_schema_version: Version,
        pub workflow_status: WorkflowStatus,
        pub run_id: String,
        pub started_at: WrittenTime,
        pub updated_at: WrittenTime,
        pub terminal_reason: Option<String>,
        pub compensation_status: CompensationStatus,
        pub compensation_started_at: Option<WrittenTime>,
        pub compensation_updated_at: Option<WrittenTime>,
        pub compensation_failures: Vec<Details>,
        pub steps: BTreeMap<String, StepState>,
    }
}

impl StepState {
    fn validate(&self) -> Checked {
        let completed = self.lifecycle == StepLifecycle::Completed;
        require(completed || self.outcome.is_none(), "outcome", "only a completed step has an outcome")?;
        require(self.lifecycle != StepLifecycle::Pending || self.attempts == 0, "attempts", "a pending step has none")?;
        let (at, records) = ("attempt_provenance", &self.attempt_provenance);
        require(records.len() as u64 <= self.attempts, at, "there are more records than attempts")?;
        require(all_distinct(records.iter().map(|record| &record.attempt_id)), at, "an id is repeated")?;
        records.iter().try_for_each(Attempt::validate).map_err(|error| error.within(at))
    }
}

impl WorkflowResult {
    /// A workflow that has not begun, with its observable steps.
    pub fn pending(run_id: impl Into<String>, at: Timestamp, steps: impl IntoIterator<Item = String>) -> Self {
        Self {
            state_schema_version: Version::Only,
            workflow_status: WorkflowStatus::Pending,
            run_id: run_id.into(),
            started_at: at.into(),
            updated_at: at.into(),
            terminal_reason: None,
            compensation_status: CompensationStatus::NotRequired,
            compensation_started_at: None,
            compensation_updated_at: None,
            compensation_failures: Vec::new(),
            steps: steps.into_iter().map(|name| (name, StepState::default())).collect(),
        }
    }

    /// Checks the rules that need nothing but this result. One that was read has passed them.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        require_filled(&[("run_id", &self.run_id)])?;
        let ended = self.workflow_status.is_terminal();
        require(
            ended == self.terminal_reason.is_some(),
            "terminal_reason",
            "a finished workflow has one, and no other",
        )?;
        let (started, at) = (self.compensation_started_at.is_some(), "compensation_status");
        if self.compensation_status == CompensationStatus::NotRequired {
            let traces = started || self.compensation_updated_at.is_some() || !self.compensation_failures.is_empty();
            require(!traces, at, "compensation that is not required has no times and no failures")?;
        } else {
            require(ended, at, "only a finished workflow is compensated")?;
            let running = self.compensation_status == CompensationStatus::Running;
            require(started || !running, at, "running compensation needs its start time")?;
        }
        let mut steps = self.steps.iter();
        steps.try_for_each(|(name, step)| step.validate().map_err(|error| error.within(format_args!("steps.{name}"))))
    }
}
