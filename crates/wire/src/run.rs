//! Starting, steering and following runs. The record of a run is in [`reeve_contracts::run`].

use reeve_contracts::run::{RunEvent, RunSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of `POST /runs`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NewRun {
    /// How many times faster than written the scenario's clock goes. Timeouts and probe intervals keep their pace.
    pub speed: f64,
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
