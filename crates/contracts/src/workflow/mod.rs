//! What a workflow did: its result (`workflow-result-envelope-v1`) and its history.

mod attempt;
mod contract;
mod event;
mod result;

pub use self::{
    attempt::{Attempt, AttemptOutcome, ExecutionMode},
    contract::{Contract, ExecutionContract, ResultContract, StepContract},
    event::{WorkflowEvent, WorkflowEventType},
    result::{CompensationStatus, StepLifecycle, StepOutcome, StepState, WorkflowResult, WorkflowStatus},
};
use crate::{record::record, vocabulary::constant};

constant!(CancellationVersion = "workflow-cancellation-request/v1");

record! {
    /// Asks that a workflow stop (`workflow-cancellation-request-v1`). The route names the workflow.
    pub struct CancellationRequest {
        #[serde(default)]
        schema_version: CancellationVersion,
        /// Cancel only if this is the workflow's run.
        pub run_id: Option<String>,
        #[serde(default = "by_operator")]
        pub reason: String,
    }
}

fn by_operator() -> String {
    "cancelled by operator".into()
}

impl Default for CancellationRequest {
    fn default() -> Self {
        Self { schema_version: CancellationVersion::Only, run_id: None, reason: by_operator() }
    }
}

impl CancellationRequest {
    /// What the [request commitment](crate::request_commitment) covers.
    pub fn committed(&self, workflow: &str) -> serde_json::Value {
        serde_json::json!({ "workflow_address": workflow, "run_id": self.run_id, "reason": self.reason })
    }
}
