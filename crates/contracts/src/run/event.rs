use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Firing, RunState};
use crate::{Digest, Timestamp, truth::Truth, workflow::WorkflowEvent};

/// One line of a run's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunEvent {
    /// Counts from 1 in each run.
    pub sequence: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub happening: RunHappening,
}

/// Workflows, injects and objectives go by their names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RunHappening {
    /// The run entered a state. `reason` says why it stops.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Entered { state: RunState, reason: Option<String> },
    /// A new engine has taken it up.
    Recovered,
    /// A workflow's history grew.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Workflow { workflow: String, event: WorkflowEvent },
    /// An attempt of a step ended. `note` is what went wrong with its action, which decides nothing.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Attempt {
        workflow: String,
        step: String,
        attempt: u64,
        truth: Truth,
        why: String,
        note: Option<String>,
        evidence: Vec<Digest>,
    },
    /// A decision or a switch chose `next`.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Choice { workflow: String, step: String, next: String, evidence: Vec<Digest> },
    /// An event, or an inject fired by hand, changed its state.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Firing { firing: Firing },
    /// An inject ended, on all its nodes.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Inject { inject: String, problem: Option<String>, evidence: Vec<Digest> },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    WindowOpened { objective: String },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Verdict { objective: String, truth: Truth, why: String },
    /// A kind that is newer than this crate.
    #[serde(other)]
    Other,
}
