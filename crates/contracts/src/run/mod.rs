//! Reeve's record of a run. RAES has no such document, but the results inside it are RAES's.

mod event;
mod evidence;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    event::{RunEvent, RunHappening},
    evidence::{CommandEvidence, Evidence, Excerpt},
};
use crate::{
    Address, Digest, OperationId, Timestamp,
    truth::{Truth, TruthResult},
    workflow::{WorkflowEvent, WorkflowResult},
};

crate::vocabulary! {
    /// Whether a run goes on. How it went is its [`RunOutcome`].
    #[non_exhaustive]
    pub enum RunState {
        Running = "running",
        /// The scenario's clock stands still. Workflows and probes go on.
        Paused = "paused",
        /// It was told to stop, and is compensating and judging.
        Stopping = "stopping",
        Finished = "finished",
        /// It was ended early.
        Stopped = "stopped",
    }
}

impl RunState {
    pub const fn has_ended(self) -> bool {
        matches!(self, Self::Finished | Self::Stopped)
    }
}

crate::vocabulary! {
    /// The verdict on a whole run.
    pub enum RunOutcome {
        Passed = "passed",
        /// An objective is false, or a root workflow did not succeed.
        Failed = "failed",
        /// An objective or a step had no verdict, an inject failed, or the run was stopped.
        NoVerdict = "no_verdict",
    }
}

/// A run in a list: when it ran, and how it ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunSummary {
    /// Counts from 1 in each environment. The `run_id` of its results is `run-NUMBER`.
    pub number: u64,
    /// The operation that started it.
    pub operation_id: OperationId,
    pub scenario_name: String,
    pub state: RunState,
    /// How many times faster than written the scenario's clock goes.
    pub speed: f64,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Set once it has ended.
    pub outcome: Option<RunOutcome>,
}

/// All that is known of a run. It outlives the environment's resources.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunReport {
    pub summary: RunSummary,
    /// What kept it from passing, a sentence each. Empty until it has ended.
    pub reasons: Vec<String>,
    /// By address.
    pub workflows: Vec<WorkflowReport>,
    /// By due time. An event that two scripts list is here twice.
    pub events: Vec<Firing>,
    /// The injects that were fired by hand.
    pub by_hand: Vec<Firing>,
    /// By address.
    pub objectives: Vec<ObjectiveReport>,
}

/// A workflow's latest run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct WorkflowReport {
    pub name: String,
    pub address: Address,
    /// Whether the run started it, and not a call or a compensation.
    pub root: bool,
    pub result: WorkflowResult,
    pub history: Vec<WorkflowEvent>,
}

crate::vocabulary! {
    /// In a run that has ended, it is one of the last three.
    #[non_exhaustive]
    pub enum FiringState {
        Pending = "pending",
        /// It is due, and its assertions are not all true.
        Waiting = "waiting",
        Firing = "firing",
        Fired = "fired",
        Skipped = "skipped",
        Failed = "failed",
    }
}

/// One event of a script, or one inject fired by hand.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Firing {
    pub name: String,
    /// `None` if it was fired by hand.
    pub script: Option<String>,
    pub state: FiringState,
    /// Seconds since the run's start, pauses left out.
    pub due: f64,
    /// When it began to fire, on the same clock.
    pub actual: Option<f64>,
    pub fired_at: Option<Timestamp>,
    /// Why it waits, was skipped or failed.
    pub why: Option<String>,
    pub evidence: Vec<Digest>,
}

impl Firing {
    pub fn pending(name: &str, script: Option<&str>, due: f64) -> Self {
        let (name, script, state) = (name.to_owned(), script.map(str::to_owned), FiringState::Pending);
        Self { name, script, state, due, actual: None, fired_at: None, why: None, evidence: Vec::new() }
    }
}

/// The verdict on one objective, and what was found of its assertions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ObjectiveReport {
    pub name: String,
    pub address: Address,
    /// When its window opened.
    pub opened_at: Option<Timestamp>,
    pub judged_at: Option<Timestamp>,
    /// `None` until it is judged. Only `true` and `false` are verdicts.
    pub truth: Option<Truth>,
    pub why: Option<String>,
    pub findings: Vec<Finding>,
}

/// What was found of one assertion. It never quotes a node's output: that is in the evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Finding {
    pub assertion: Address,
    pub truth: Truth,
    /// A sentence that begins with the assertion's name.
    pub why: String,
    pub evidence: Vec<Digest>,
    /// Whether a probe ran on a node where an agent is root.
    pub forgeable: bool,
    /// `None` if the plan does not have the assertion.
    pub result: Option<TruthResult>,
}
