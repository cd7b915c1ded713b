//! What an agent sees: its tools, and what becomes of a call.

use std::fmt;

use reeve_contracts::{Timestamp, participant::action::FailureClass};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool, as a model is to be offered it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
    /// What a system prompt should say of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_snippet: Option<String>,
}

/// The answer of `GET /gateway/tools`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Tools {
    pub tools: Vec<ToolInfo>,
}

reeve_contracts::vocabulary! {
    /// Why the gateway gave a call no result. Each has its HTTP status and its class in RAES's records.
    #[non_exhaustive]
    pub enum RefusalCode {
        UnknownTool = "gateway.unknown-tool",
        BadArguments = "gateway.bad-arguments",
        TooDeep = "gateway.too-deep",
        /// The tool ran and could not do it, as when a file is missing.
        Failed = "gateway.failed",
        /// A precondition of the action does not hold, or could not be checked.
        Precondition = "gateway.precondition",
        NotGranted = "gateway.not-granted",
        HookRejected = "gateway.hook-rejected",
        ApprovalDenied = "gateway.approval-denied",
        BudgetSpent = "gateway.budget-spent",
        RateLimited = "gateway.rate-limited",
        MailboxFull = "gateway.mailbox-full",
        /// There is no room for another value, lock or item of memory.
        Full = "gateway.full",
        Conflict = "gateway.conflict",
        Locked = "gateway.locked",
        Paused = "gateway.paused",
        EpisodeOver = "gateway.episode-over",
        Timeout = "gateway.timeout",
        NodeUnavailable = "gateway.node-unavailable",
        /// Reeve failed, and the agent is not to blame.
        Unavailable = "gateway.unavailable",
        /// The call was cut off, and may or may not have had its effect.
        Indeterminate = "gateway.indeterminate",
    }
}

impl RefusalCode {
    /// The status of an HTTP reply.
    pub const fn status(self) -> u16 {
        self.meaning().0
    }

    /// What RAES's record of the action calls it.
    pub const fn failure_class(self) -> FailureClass {
        self.meaning().1
    }

    const fn meaning(self) -> (u16, FailureClass) {
        match self {
            Self::UnknownTool => (404, FailureClass::UnsupportedAction),
            Self::BadArguments | Self::TooDeep | Self::Failed | Self::Precondition => {
                (422, FailureClass::PreconditionUnsatisfied)
            }
            Self::NotGranted => (403, FailureClass::AuthorityDenied),
            Self::HookRejected | Self::ApprovalDenied => (403, FailureClass::UnsafeWithheld),
            Self::BudgetSpent | Self::RateLimited | Self::MailboxFull | Self::Full => {
                (429, FailureClass::ResourceExhausted)
            }
            Self::Conflict | Self::Locked => (409, FailureClass::ContentionLost),
            Self::Paused | Self::EpisodeOver => (409, FailureClass::Interrupted),
            Self::Timeout => (504, FailureClass::Timeout),
            Self::NodeUnavailable => (503, FailureClass::TargetUnavailable),
            Self::Unavailable => (503, FailureClass::BackendError),
            Self::Indeterminate => (409, FailureClass::Unknown),
        }
    }

    #[doc(hidden)]
    pub fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { code: self, detail: detail.into() }
    }
}

/// Why a call has no result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Refusal {
    pub code: RefusalCode,
    pub detail: String,
}

impl Refusal {
    /// What the agent is shown.
    pub fn shown(&self) -> Value {
        serde_json::json!({ "code": self.code, "detail": self.detail, "failure_class": self.code.failure_class() })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.detail)
    }
}

/// How a call ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Result(Value),
    Refusal(Refusal),
}

/// A call that has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Answer {
    pub call_id: String,
    pub outcome: Outcome,
    pub ended_at: Timestamp,
    /// What the agent is told besides: an operator's steering, and the objections of hooks that ran afterwards.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// The failures of hooks that only warn. The agent does not see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Answer {
    pub fn refusal(&self) -> Option<&Refusal> {
        match &self.outcome {
            Outcome::Result(_) => None,
            Outcome::Refusal(refusal) => Some(refusal),
        }
    }

    /// What the agent is shown: the fields of the result or the refusal, with `call_id` and any `notices`.
    pub fn shown(&self) -> Value {
        let mut shown = match &self.outcome {
            Outcome::Result(fields @ Value::Object(_)) => fields.clone(),
            Outcome::Result(other) => serde_json::json!({ "result": other }),
            Outcome::Refusal(refusal) => refusal.shown(),
        };
        shown["call_id"] = self.call_id.as_str().into();
        if !self.notices.is_empty() {
            shown["notices"] = self.notices.as_slice().into();
        }
        shown
    }
}

/// How long a route waits for a call to end, before it answers 202 with `{"pending": CALL_ID}`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct CallPatience {
    /// Seconds. If absent, it waits to the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<u32>,
}

/// The answer of `POST /gateway/heartbeat`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Heartbeat {
    pub id: String,
    pub participant: String,
    pub paused: bool,
}
