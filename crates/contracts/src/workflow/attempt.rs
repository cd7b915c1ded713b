use super::StepOutcome;
use crate::{
    record::record,
    strict::{Checked, require, require_filled, require_name_sets},
};

crate::vocabulary! {
    /// How much of a step's procedure its author prescribed.
    #[non_exhaustive]
    pub enum ExecutionMode { Scripted = "scripted", Objective = "objective", Scaffolded = "scaffolded" }
}

crate::vocabulary! {
    #[derive(Default)]
    #[non_exhaustive]
    pub enum AttemptOutcome {
        #[default]
        Undecided = "",
        Succeeded = "succeeded",
        Failed = "failed",
        Exhausted = "exhausted",
    }
}

impl From<StepOutcome> for AttemptOutcome {
    fn from(outcome: StepOutcome) -> Self {
        match outcome {
            StepOutcome::Succeeded => Self::Succeeded,
            StepOutcome::Failed => Self::Failed,
            StepOutcome::Exhausted => Self::Exhausted,
        }
    }
}

record! {
    /// The provenance of one attempt at a step. An empty string means that there is none.
    pub struct Attempt where validate {
        pub step_name: String,
        pub execution_mode: ExecutionMode,
        pub attempt_id: String,
        #[serde(default)]
        pub objective_address: String,
        #[serde(default)]
        pub procedure_ref: String,
        #[serde(default)]
        pub exposed_scaffold_refs: Vec<String>,
        #[serde(default)]
        pub allowed_action_families: Vec<String>,
        #[serde(default)]
        pub selected_action_family: String,
        #[serde(default)]
        pub selected_tool_ref: String,
        #[serde(default)]
        pub selected_affordance_ref: String,
        #[serde(default)]
        pub fact_versions: Vec<String>,
        #[serde(default)]
        pub outcome: AttemptOutcome,
        #[serde(default)]
        pub evidence_refs: Vec<String>,
        #[serde(default)]
        pub assertion_truth_refs: Vec<String>,
        /// What the participant said. It decides nothing.
        #[serde(default)]
        pub participant_report: String,
    }
}

impl Attempt {
    /// An attempt with no outcome yet.
    pub fn new(step_name: impl Into<String>, execution_mode: ExecutionMode, attempt_id: impl Into<String>) -> Self {
        Self {
            step_name: step_name.into(),
            execution_mode,
            attempt_id: attempt_id.into(),
            objective_address: String::new(),
            procedure_ref: String::new(),
            exposed_scaffold_refs: Vec::new(),
            allowed_action_families: Vec::new(),
            selected_action_family: String::new(),
            selected_tool_ref: String::new(),
            selected_affordance_ref: String::new(),
            fact_versions: Vec::new(),
            outcome: AttemptOutcome::Undecided,
            evidence_refs: Vec::new(),
            assertion_truth_refs: Vec::new(),
            participant_report: String::new(),
        }
    }

    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("step_name", self.step_name.trim()), ("attempt_id", self.attempt_id.trim())])?;
        require_name_sets(&[
            ("exposed_scaffold_refs", &self.exposed_scaffold_refs),
            ("allowed_action_families", &self.allowed_action_families),
            ("fact_versions", &self.fact_versions),
            ("evidence_refs", &self.evidence_refs),
            ("assertion_truth_refs", &self.assertion_truth_refs),
        ])?;
        let shown = !self.evidence_refs.is_empty() && !self.assertion_truth_refs.is_empty();
        require(
            self.outcome != AttemptOutcome::Succeeded || shown,
            "outcome",
            "success needs evidence and truth results",
        )
    }
}
