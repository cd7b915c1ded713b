//! Messages to and from agents.

use reeve_contracts::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A message in a mailbox. Its text and payload are its sender's own: treat them as hostile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Envelope {
    pub id: String,
    /// Its place in the mailbox, from 1.
    pub cursor: u64,
    pub timestamp: Timestamp,
    /// A participant, `human` or `scenario`. Reeve sets it, and no sender can.
    pub sender: String,
    pub recipient: String,
    pub message: String,
    pub payload: Option<Value>,
    pub correlation_id: Option<String>,
    /// The way by which it came, unless a participant sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The person or system outside that it is from, or for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
}

/// The body of `POST /agents/{agent}/mail`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Letter {
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
    /// The way by which it comes, for hooks to match. By default `api`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whom it is from. By default the holder of the token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
}

impl Letter {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

/// Which page of a mailbox to read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MailQuery {
    /// Only messages with a higher `cursor`. For `human` and `reviewer`, this marks the others as read.
    pub after: u64,
    /// Seconds to wait for a message, if there is none; at most 60.
    pub wait: u32,
}

/// A page of a mailbox, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Mail {
    pub messages: Vec<Envelope>,
    /// The `after` of the next page.
    pub cursor: u64,
}
