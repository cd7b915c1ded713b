//! What concerns a server as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Obstacle;

/// The body of every error.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    pub detail: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Each reason why a scenario was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Obstacle>,
}

impl Problem {
    pub fn new(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), hint: None, obstacles: Vec::new() }
    }
}

reeve_contracts::vocabulary! {
    /// `live` says that the server runs, and `ready` that it can take work.
    #[non_exhaustive]
    pub enum HealthStatus {
        Live = "live",
        Ready = "ready",
        Unready = "unready",
    }
}

/// The answer of `GET /health/live` and `GET /health/ready`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Health {
    pub status: HealthStatus,
    pub reasons: Vec<String>,
}

/// The answer of `GET /environments`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Environments {
    pub environments: Vec<EnvironmentSummary>,
}

/// What is on record about one environment. No backend is asked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct EnvironmentSummary {
    pub name: String,
    pub backend: String,
    /// The scenario that it should match; none once it is taken down.
    pub scenario_name: Option<String>,
    pub revision: u64,
    /// How many entries its snapshot has.
    pub resources: u64,
}
