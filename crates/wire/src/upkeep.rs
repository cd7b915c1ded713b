//! Keeping an environment as it was built: drift, repair, expiry, orphans and retention.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{Address, OperationId, OperationState, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HistoryEntry, ResourceStatus};

reeve_contracts::vocabulary! {
    /// What the reconciler does about drift.
    #[non_exhaustive]
    pub enum RepairPolicy {
        Repair = "repair",
        /// It is recorded and logged, and left as it is.
        Report = "report",
        /// Nobody looks for it.
        Off = "off",
    }
}

reeve_contracts::vocabulary! {
    /// Why drift that has been noticed is left as it is.
    #[non_exhaustive]
    pub enum Restraint {
        Policy = "policy",
        Paused = "paused",
        /// The last operation was cancelled, and repair has not been resumed since.
        Cancelled = "cancelled",
        /// A run is in progress, and the side file does not ask for repair.
        Run = "run",
        /// An agent's episode is live, and the side file does not ask for repair.
        Episode = "episode",
        /// Mending it takes a delete or an edit.
        TakesRequest = "takes-request",
    }
}

impl Restraint {
    /// Completes "drift is left as it is, because …".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Policy => "the policy is only to report it",
            Self::Paused => "repair is paused",
            Self::Cancelled => "the last operation was cancelled",
            Self::Run => "a run is in progress, and the side file does not ask for repair",
            Self::Episode => "an agent's episode is live, and the side file does not ask for repair",
            Self::TakesRequest => "mending it takes a delete or an edit, which only `up` makes",
        }
    }
}

/// The answer of `GET /upkeep`: how an environment is being kept. No backend is asked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Upkeep {
    /// The one that is in force now.
    pub policy: RepairPolicy,
    /// The one that was set for this environment, if any.
    pub own_policy: Option<RepairPolicy>,
    pub paused: bool,
    /// When it is taken down.
    pub expires_at: Option<Timestamp>,
    pub restraint: Option<Restraint>,
    pub setback: Option<Setback>,
    /// The latest that this engine has made.
    pub last_repair: Option<Repair>,
}

/// Repair that is backing off.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Setback {
    pub attempts: u32,
    pub reason: String,
    pub retry_at: Timestamp,
}

/// A repair that has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Repair {
    pub operation_id: OperationId,
    pub state: OperationState,
    /// What it was for, and how each differed.
    pub drifted: BTreeMap<Address, String>,
}

/// The answer of `GET /drift`: what the backend sees now that is not as the desired scenario has it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Drift {
    /// None if nothing is desired.
    pub scenario_name: Option<String>,
    /// How many resources were looked at.
    pub resources: usize,
    /// Those that are missing or differ.
    pub drifted: Vec<ResourceStatus>,
    /// Those that could not be seen, which is not drift.
    pub unknown: Vec<ResourceStatus>,
    /// The operations that have not ended, whose unfinished work looks like drift.
    pub operations: Vec<HistoryEntry>,
    /// The latest 100 spells of drift that the reconciler has noticed, newest first.
    pub recorded: Vec<DriftSpell>,
}

/// A time for which one resource was not as it should be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DriftSpell {
    pub address: Address,
    /// How it differed when it was noticed.
    pub note: String,
    pub noticed_at: Timestamp,
    /// None while it lasts.
    pub ended_at: Option<Timestamp>,
}

/// The body of `PUT /upkeep/policy`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PolicyChoice {
    /// None leaves it to the server.
    pub policy: Option<RepairPolicy>,
}

impl PolicyChoice {
    pub fn new(policy: Option<RepairPolicy>) -> Self {
        Self { policy }
    }
}

/// The body of `PUT /upkeep/ttl` and of `PUT /server/retention`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Period {
    pub seconds: u64,
}

impl From<std::time::Duration> for Period {
    /// A part of a second counts as a whole one.
    fn from(time: std::time::Duration) -> Self {
        Self { seconds: time.as_secs().saturating_add((time.subsec_nanos() > 0).into()) }
    }
}

/// How long operations, plans, idempotency keys and audit records are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Retention {
    pub seconds: u64,
    /// How many operations this request has deleted.
    pub forgotten: u64,
}

/// The answer of `GET /orphans`, and the body of `POST /orphans/collect`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Orphans {
    /// What carries the environment's labels, and no operation is known to have made.
    pub addresses: BTreeSet<Address>,
}

impl Orphans {
    pub fn new(addresses: BTreeSet<Address>) -> Self {
        Self { addresses }
    }
}

/// The answer of `DELETE /record`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Removed {
    pub environment: String,
}
