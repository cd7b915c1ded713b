//! An operation's progress, and the list of operations.

use reeve_contracts::{Address, ChangeAction, OperationId, OperationKind, OperationState, Status, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect;

/// The answer of `GET /operations/{id}/events`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Events {
    pub events: Vec<Event>,
    /// The `after` of the next request.
    pub next: u64,
    /// Whether the operation has ended, and no event follows these.
    pub ended: bool,
}

/// The `data` of a server-sent event of `GET /events`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct EnvironmentEvent {
    pub operation_id: OperationId,
    #[serde(flatten)]
    pub event: Event,
}

/// One record of an operation's journal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Event {
    /// Rises in commit order within an environment.
    pub sequence: u64,
    pub at: Timestamp,
    /// The resource that it concerns, if it concerns one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
    #[serde(flatten)]
    pub happening: Happening,
}

/// What an event says, by its `kind`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Happening {
    /// The operation entered a state.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Entered { state: OperationState },
    /// This many resources will end as settled, failed or skipped.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Planned { changes: usize },
    /// The backend is about to be called.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Begun { stage: Stage, action: ChangeAction, effect: Effect },
    /// A node is made, and waits for what is placed on it.
    Made,
    /// `note` completes "waiting …".
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Waiting { note: String },
    /// Its call failed as `reason` says, and is made again after a pause, for the `retry`th time of at most `of`.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Retrying { retry: u32, of: u32, pause_ms: u64, reason: String },
    /// The resource is as planned.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Settled { action: ChangeAction, effect: Effect },
    /// With no address, the whole operation could not go on.
    Failed(Fault),
    /// The resource was left undone, because of a failure or, with none, because the operation stopped.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Skipped { because: Option<Address> },
    /// A kind that is newer than this crate.
    #[serde(other)]
    Other,
}

reeve_contracts::vocabulary! {
    /// A backend call.
    #[non_exhaustive]
    pub enum Stage {
        Apply = "apply",
        Start = "start",
        Delete = "delete",
    }
}

/// Why a resource, or a whole operation, failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Fault {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// Where the scenario declares the resource, as `FILE:LINE:COLUMN`.
    pub place: Option<String>,
    /// Whether the host is at fault, and not the scenario.
    pub host_lacks: bool,
}

/// Which page of a list to read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PageQuery {
    /// The `next` of the page that precedes.
    pub before: Option<u64>,
    /// 50 by default, and at most 1,000.
    pub limit: Option<u64>,
}

impl PageQuery {
    pub fn new(before: Option<u64>, limit: u64) -> Self {
        Self { before, limit: Some(limit) }
    }
}

/// Which operations to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OperationQuery {
    pub state: Option<OperationState>,
    pub kind: Option<OperationKind>,
    pub actor: Option<String>,
    /// The `next` of the page that precedes.
    pub before: Option<u64>,
    /// 50 by default, and at most 1,000.
    pub limit: Option<u64>,
}

impl OperationQuery {
    /// One page of all operations.
    pub fn page(before: Option<u64>, limit: u64) -> Self {
        Self { before, limit: Some(limit), ..Self::default() }
    }
}

/// The answer of `GET /operations`, newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct History {
    pub operations: Vec<HistoryEntry>,
    /// The `before` of the next page, if there is one.
    pub next: Option<u64>,
}

/// One operation, with what it was for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct HistoryEntry {
    /// Its place in the order of admission.
    pub number: u64,
    /// What was asked for.
    ///
    /// - `up`, `down`: a scenario was set, or taken down. `run` is an `up` for the sake of one run, and `apply` that of
    ///   a saved plan.
    /// - `rollback`, `reset`: a return to an earlier revision; a node made anew.
    /// - `stop`, `start`, `link-down`, `link-up`: an outage, or its end.
    /// - `repair`, `gc`, `resolve`: the mending of drift; the removal of orphans; the settling of an indeterminate
    ///   operation.
    /// - `start-run`, `stop-run`, `pause-run`, `resume-run`, `fire-inject`: a run was started or steered.
    /// - `start-pipeline`, `resume-pipeline`, `cancel-pipeline`: the same for a pipeline.
    /// - `set-build`, `apply-build`, `build-contract`: a build's contracts were set; an apply began; a contract had its
    ///   outcome.
    /// - `episode`, `control`: a participant's episode began or ended; a participant was controlled.
    /// - `raes`: a plan, or any other request to RAES's routes. The status has its `operation_kind`.
    pub request: Request,
    /// The scenario that it builds or changes. A `down` has none, nor has what builds nothing, such as `start-run`.
    pub scenario_name: Option<String>,
    /// What was taken down or brought back: `NODE`, or `NODE NETWORK`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The snapshot revision that it published, if it changed anything.
    pub revision: Option<u64>,
    pub status: Status,
}

reeve_contracts::vocabulary! {
    /// What a caller asked of an operation.
    #[non_exhaustive]
    pub enum Request {
        Up = "up",
        /// An `up` for the sake of one run.
        Run = "run",
        /// A saved plan.
        Apply = "apply",
        Down = "down",
        Reset = "reset",
        Rollback = "rollback",
        Stop = "stop",
        Start = "start",
        LinkDown = "link-down",
        LinkUp = "link-up",
        /// The reconciler's, to mend drift.
        Repair = "repair",
        /// The removal of orphans.
        Gc = "gc",
        Resolve = "resolve",
        StartRun = "start-run",
        StopRun = "stop-run",
        PauseRun = "pause-run",
        ResumeRun = "resume-run",
        FireInject = "fire-inject",
        StartPipeline = "start-pipeline",
        ResumePipeline = "resume-pipeline",
        CancelPipeline = "cancel-pipeline",
        SetBuild = "set-build",
        ApplyBuild = "apply-build",
        /// The outcome of one contract.
        BuildContract = "build-contract",
        /// A move of a participant's episode, by any route.
        Episode = "episode",
        /// The control of an agent or another participant, by any route.
        Control = "control",
        /// Anything else that came through RAES's routes; the status has its kind.
        Raes = "raes",
    }
}
