//! The bodies of the four episode routes. Each default is the request with no body.

use serde_json::{Value, json};

use super::TerminalReason;
use crate::record::record;

/// A move that is asked of one participant.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Request {
    Initialize(Initialize),
    Reset(Reset),
    Restart(Restart),
    Terminate(Terminate),
}

record! {
    /// Begins a participant's first episode.
    #[derive(Default)]
    #[schemars(rename = "InitializeEpisode")]
    pub struct Initialize {
        /// By default `PARTICIPANT-episode-N`.
        pub episode_id: Option<String>,
    }

    /// Replaces an episode that is going on.
    #[schemars(rename = "ResetEpisode")]
    pub struct Reset {
        pub episode_id: Option<String>,
        #[serde(default = "reset")]
        pub reason: String,
    }

    /// Begins an episode after one that has ended.
    #[schemars(rename = "RestartEpisode")]
    pub struct Restart {
        pub episode_id: Option<String>,
        #[serde(default = "restarted")]
        pub reason: String,
    }

    /// Ends the episode that is going on.
    #[schemars(rename = "TerminateEpisode")]
    pub struct Terminate {
        #[serde(default)]
        pub terminal_reason: TerminalReason,
        #[serde(default = "terminated")]
        pub detail: String,
    }
}

fn reset() -> String {
    "reset by operator".into()
}

fn restarted() -> String {
    "restarted by operator".into()
}

fn terminated() -> String {
    "terminated by operator".into()
}

impl Default for Reset {
    fn default() -> Self {
        Self { episode_id: None, reason: reset() }
    }
}

impl Default for Restart {
    fn default() -> Self {
        Self { episode_id: None, reason: restarted() }
    }
}

impl Default for Terminate {
    fn default() -> Self {
        Self::new(TerminalReason::default(), terminated())
    }
}

impl Terminate {
    pub fn new(terminal_reason: TerminalReason, detail: impl Into<String>) -> Self {
        Self { terminal_reason, detail: detail.into() }
    }
}

impl Request {
    /// The last segment of its route.
    pub const fn verb(&self) -> &'static str {
        match self {
            Self::Initialize(_) => "initialize",
            Self::Reset(_) => "reset",
            Self::Restart(_) => "restart",
            Self::Terminate(_) => "terminate",
        }
    }

    /// The body of its route.
    pub fn body(&self) -> Value {
        json!(self)[self.verb()].take()
    }

    /// What the [request commitment](crate::request_commitment) covers.
    pub fn committed(&self, participant: &str) -> Value {
        let mut request = self.body();
        request["participant_address"] = participant.into();
        request
    }
}
