//! What concerns a server as a whole.

use std::fmt;

use reeve_contracts::Role;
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

/// The body of `POST /tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewToken {
    pub role: Role,
    /// Who holds it, as operations and the audit trail will say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl NewToken {
    pub fn new(role: Role, name: Option<String>) -> Self {
        Self { role, name }
    }
}

/// The answer to `POST /tokens`. The server keeps only a digest, so it is never shown again.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Token {
    pub token: String,
    pub role: Role,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("role", &self.role).finish_non_exhaustive()
    }
}

/// The answer of `GET /environments`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Environments {
    pub environments: Vec<EnvironmentSummary>,
}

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
