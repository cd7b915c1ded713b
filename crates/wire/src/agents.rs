//! What an operator sees of agents, and asks of them.

use reeve_contracts::{
    Digest, OperationId, Timestamp, episode::TerminalReason, participant::implementation::ImplementationManifest,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gateway::Answer;

reeve_contracts::vocabulary! {
    /// Who plays an agent: a program that calls the gateway, or Reeve's own runner.
    #[non_exhaustive]
    pub enum Driver { External = "external", Runner = "runner" }
}

/// The body of `POST /agents/{agent}/join`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Join {
    /// By default the side file's.
    pub driver: Option<Driver>,
    /// The name and version of the program that plays the part.
    pub name: Option<String>,
    pub version: Option<String>,
    /// Its own account of itself, in place of one made from its name and version.
    pub manifest: Option<ImplementationManifest>,
    /// Where it says that it is. This is shown, and never dialled.
    pub host: Option<String>,
    pub port: Option<u16>,
    /// Nobody watches the inbox, so questions are answered and approvals denied at once.
    pub unattended: bool,
    /// For the runner, if it plays this agent or its delegates. It starts at `POST /agents/{agent}/run`.
    pub runner: Option<crate::runner::RunnerStart>,
}

/// The answer to `POST /agents/{agent}/join`.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Joined {
    /// It opens only `/gateway`, and only while the episode lasts.
    pub token: String,
    #[serde(flatten)]
    pub agent: AgentInfo,
}

impl std::fmt::Debug for Joined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Joined").field("agent", &self.agent).finish_non_exhaustive()
    }
}

reeve_contracts::vocabulary! {
    /// A live agent is `unhealthy` after a silence of the side file's `healthy_seconds`.
    #[non_exhaustive]
    pub enum AgentStatus { Healthy = "healthy", Unhealthy = "unhealthy", Paused = "paused", Ended = "ended" }
}

/// One episode of one of the scenario's agents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AgentInfo {
    /// `agent-` and 8 hexadecimal digits.
    pub id: String,
    /// Its name in the scenario.
    pub participant: String,
    pub episode_id: String,
    pub driver: Driver,
    pub status: AgentStatus,
    /// The participant that delegated to it.
    pub parent: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub joined_at: Timestamp,
    pub seen_at: Timestamp,
    /// Its own, without its delegates'.
    pub usage: Usage,
    pub ending: Option<Ending>,
}

/// What an episode has spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Usage {
    pub calls: u64,
    pub model_calls: u64,
    pub tokens: u64,
    /// Millionths of a dollar.
    pub micro_usd: u64,
    /// Pauses are left out.
    pub seconds: f64,
}

/// Why an episode ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ending {
    pub reason: TerminalReason,
    /// Reeve's words or an operator's. The snapshot repeats them.
    pub detail: String,
    pub at: Timestamp,
    /// What the agent said that it did. It is no evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<Value>,
    /// Reeve or a model's provider failed, and not the agent. So a run that is going on stops, and judges nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_verdict: bool,
}

impl Ending {
    pub fn new(reason: TerminalReason, detail: impl Into<String>, at: Timestamp) -> Self {
        Self { reason, detail: detail.into(), at, submission: None, no_verdict: false }
    }
}

/// Which episodes to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AgentQuery {
    pub healthy_only: bool,
    /// Every episode that was live then or later, and not only each agent's latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
}

/// The answer of `GET /agents`: the latest episode of each agent that has had one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Agents {
    pub agents: Vec<AgentInfo>,
}

/// The answer of `GET /agent-stats`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AgentStats {
    /// Agents, by the status of their latest episode.
    pub healthy: u64,
    pub unhealthy: u64,
    pub paused: u64,
    pub ended: u64,
    /// Over all episodes.
    pub episodes: u64,
    pub calls: u64,
    pub model_calls: u64,
    pub tokens: u64,
    pub micro_usd: u64,
}

/// Where an agent works.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Workspace {
    pub id: String,
    pub node: String,
    pub user: String,
    pub directory: String,
    pub backend: String,
    /// What the backend calls the node's instance.
    pub handle: Option<String>,
    pub image: Option<String>,
    pub created_at: Timestamp,
}

/// Which of an agent's calls to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CallQuery {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Only the calls of the episode with this agent id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Only calls with a higher `number`.
    pub since: u64,
    /// 100 by default, and at most 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
}

/// One entry of the log of calls. The scenario's secrets are masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CallInfo {
    pub number: u64,
    pub id: String,
    pub agent: String,
    pub tool: String,
    pub arguments: Value,
    pub started_at: Timestamp,
    /// `None` while it runs.
    pub answer: Option<Answer>,
}

/// The answer of `GET /agents/{agent}/calls`, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Calls {
    pub calls: Vec<CallInfo>,
    /// The `since` of the next page, if there may be one.
    pub next: Option<u64>,
}

/// The body of `POST /agents/{agent}/control`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Control {
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Pause {},
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Resume {},
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Abort {
        #[serde(default)]
        reason: Option<String>,
        /// The agent is not to blame, so a run that is going on stops, and judges nothing.
        #[serde(default)]
        no_verdict: bool,
    },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Steer { text: String },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Checkpoint {},
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Restore { checkpoint: String },
}

impl Control {
    /// The calls in flight finish, and no other begins until the agent is [resumed](Self::resume).
    pub const fn pause() -> Self {
        Self::Pause {}
    }

    /// Ends a [pause](Self::pause).
    pub const fn resume() -> Self {
        Self::Resume {}
    }

    /// Ends the episode.
    pub const fn abort(reason: Option<String>) -> Self {
        Self::Abort { reason, no_verdict: false }
    }

    /// Ends the episode for what is not the agent's fault, so a run that is going on stops, and judges nothing.
    pub const fn abort_without_verdict(reason: Option<String>) -> Self {
        Self::Abort { reason, no_verdict: true }
    }

    /// Tells the agent something as it works. An outside one finds it among the [notices](Answer::notices) of a call.
    pub fn steer(text: impl Into<String>) -> Self {
        Self::Steer { text: text.into() }
    }

    /// Takes a [`Checkpoint`], which comes back in [`Controlled::checkpoint`].
    pub const fn checkpoint() -> Self {
        Self::Checkpoint {}
    }

    /// Begins a new episode from the checkpoint that has this [id](Checkpoint::id).
    pub fn restore(checkpoint: impl Into<String>) -> Self {
        Self::Restore { checkpoint: checkpoint.into() }
    }

    /// Its `action` on the wire.
    pub const fn action(&self) -> &'static str {
        match self {
            Self::Pause {} => "pause",
            Self::Resume {} => "resume",
            Self::Abort { .. } => "abort",
            Self::Steer { .. } => "steer",
            Self::Checkpoint {} => "checkpoint",
            Self::Restore { .. } => "restore",
        }
    }
}

/// What a control has done. A retry has only the first two fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Controlled {
    pub operation_id: OperationId,
    /// After a restore, the new episode. Joining gives its token.
    pub agent: AgentInfo,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Checkpoint>,
    /// What hooks said, and what a restore did not rewind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A point of an episode from which a new one can begin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Checkpoint {
    pub id: String,
    pub episode_id: String,
    pub taken_at: Timestamp,
    /// `None` for an agent that has no shell.
    pub archive: Option<Archive>,
}

/// A tar archive of a working directory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Archive {
    pub node: String,
    pub directory: String,
    pub bytes: u64,
    pub checksum: Digest,
}

/// The answer of `GET /agents/{agent}/checkpoints`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Checkpoints {
    pub checkpoints: Vec<Checkpoint>,
}

/// What an agent waits for a person to decide. Its texts are the agent's own: treat them as hostile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Question {
    /// The approval covers exactly the arguments that have this digest.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Approval { tool: String, arguments: Value, digest: Digest },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Escalation { error_type: String, description: String, recovery_attempts: Vec<String>, is_fatal: bool },
    /// A kind that is newer than this crate.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

/// The body of `POST /inbox/{id}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Decision {
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Answer { text: String },
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Approve {},
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Deny {
        #[serde(default)]
        reason: Option<String>,
    },
}

impl Decision {
    /// For a [`Question::Escalation`].
    pub fn answer(text: impl Into<String>) -> Self {
        Self::Answer { text: text.into() }
    }

    /// For a [`Question::Approval`]: the call goes ahead.
    pub const fn approve() -> Self {
        Self::Approve {}
    }

    /// For a [`Question::Approval`]: the call is refused, and the agent is told the reason.
    pub const fn deny(reason: Option<String>) -> Self {
        Self::Deny { reason }
    }
}

/// A question of an agent's, and its decision once it has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct InboxItem {
    pub id: String,
    pub participant: String,
    pub agent: String,
    pub call_id: String,
    pub question: Question,
    pub opened_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    /// Both are `None` in an item that closed with nobody's answer.
    pub decision: Option<Decision>,
    pub decided_by: Option<String>,
}

/// Which items to list. By default, those that are open.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InboxQuery {
    /// Also the latest 1,000 items that are closed.
    pub all: bool,
}

/// The answer of `GET /inbox`, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Inbox {
    pub items: Vec<InboxItem>,
}
