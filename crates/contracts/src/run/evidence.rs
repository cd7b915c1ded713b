use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Address, Digest, Timestamp, canonical};

/// What a result rests on. Secrets are masked before it is digested.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// A probe, a step's action or an inject.
    Command(CommandEvidence),
    /// A property of a resource as it is planned. `payload` is the digest of its snapshot entry's payload.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Declaration { subject: Address, property: String, payload: Digest },
    /// Work that has records of its own, such as a pipeline's run. `references` are their ids.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Work { subject: String, finding: String, references: Vec<String> },
}

/// A command that ran in a node, and what it wrote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CommandEvidence {
    pub node: String,
    pub user: String,
    pub command: Vec<String>,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    /// `None` unless it exited by itself.
    pub exit_code: Option<i32>,
    /// How it ended, in words: "exited 1", "timed out", "could not run: …".
    pub ending: String,
    pub stdout: Excerpt,
    pub stderr: Excerpt,
}

/// What a command wrote to one stream.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Excerpt {
    /// Bytes that are not UTF-8 are replaced.
    pub text: String,
    /// How many bytes it wrote in all.
    pub bytes: u64,
    /// Whether `text` lacks the middle, where it has a mark instead.
    pub cut: bool,
}

impl Evidence {
    /// What results cite it by: the SHA-256 of its RFC 8785 form.
    pub fn digest(&self) -> Result<Digest, canonical::NotCanonical> {
        canonical::digest(&serde_json::to_value(self)?)
    }
}
