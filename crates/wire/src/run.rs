//! Starting, steering and following runs. The record of a run is in [`reeve_contracts::run`].

use std::collections::BTreeMap;

use reeve_contracts::{
    Json, RuntimeSnapshot, Waiver,
    run::{RunEvent, RunSummary},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::HistoryEntry;

/// The body of `POST /runs`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewRun {
    /// How many times faster than written the scenario's clock goes. Timeouts and probe intervals keep their pace.
    pub speed: f64,
}

impl NewRun {
    /// Slower, no script would end; faster, the clock could not tell its events apart.
    pub const SPEEDS: std::ops::RangeInclusive<f64> = 0.001..=1_000_000.0;
}

impl Default for NewRun {
    fn default() -> Self {
        Self { speed: 1.0 }
    }
}

/// The body of `POST /runs/{run}/stop`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StopRun {
    /// Neither compensate nor judge.
    pub at_once: bool,
}

/// The answer of `GET /runs`, newest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Runs {
    pub runs: Vec<RunSummary>,
    /// The `before` of the next page, if there may be one.
    pub next: Option<u64>,
}

/// The answer of `GET /runs/{run}/events`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunEvents {
    pub events: Vec<RunEvent>,
    /// The `after` of the next request.
    pub next: u64,
    /// Whether the run has ended, and no event follows these.
    pub ended: bool,
}

/// The answer of `GET /runs/{run}/basis`: what a run that has ended ran on. Every secret in it is masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunBasis {
    pub backend: String,
    /// The scenario, its imports and its side file, by their paths. Empty if a secret cannot be taken out of them.
    pub files: BTreeMap<String, String>,
    /// The values that its variables were given. Empty whenever `files` is.
    pub parameters: Map<String, Value>,
    /// The three plans that build it from nothing, by domain.
    pub plans: BTreeMap<String, Json>,
    /// The revision that `snapshot` is, which is the one at the run's end.
    pub revision: u64,
    pub snapshot: RuntimeSnapshot,
    pub not_realized: Vec<Waiver>,
    /// Those since the environment was last down, oldest first; at most the latest 1,000.
    pub operations: Vec<HistoryEntry>,
}
