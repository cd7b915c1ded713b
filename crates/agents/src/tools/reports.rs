//! `progress` and `critique`. They do nothing but be in the log of calls, from which a run's report shows them.

use reeve_wire::gateway::Refusal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::check_size;
use crate::{Agent, Builtin, Call, Failure, Shell};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    InProgress,
    Complete,
    Blocked,
}

/// Report a milestone to whoever watches your work. It does not end your episode.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Progress {
    status: Status,
    summary: String,
    /// A short name for what this is about.
    milestone: Option<String>,
    next_steps: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// Put on record what is wrong or doubtful in a hypothesis, yours or another's.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Critique {
    hypothesis: String,
    /// The kind of flaw, such as `untested` or `contradicted`.
    category: String,
    severity: Severity,
    /// What you saw that bears on it.
    evidence: String,
    /// What you now make of it.
    judgement: Option<String>,
}

macro_rules! report {
    ($($type:ty = $name:literal),+) => {$(
        impl Builtin for $type {
            const NAME: &str = $name;
            const IS_ATOMIC: bool = true;

            fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
                check_size(agent, "a report", self).map(|()| None)
            }

            async fn run(self, _: &mut Call) -> Result<Value, Failure> {
                Ok(json!({"recorded": true}))
            }
        }
    )+};
}

report!(Progress = "progress", Critique = "critique");
