//! A conversation, in no protocol's words.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// The tools are described, as earlier calls need, but none may be called.
    pub forbids_calls: bool,
    pub max_tokens: u32,
    pub temperature: Option<f64>,
    /// Asks for a JSON object, where the protocol can.
    pub json: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
    },
    Assistant(Speech),
    /// The result of a call in the last assistant message.
    Tool {
        call: String,
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

impl Tool {
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), schema }
    }
}

/// What a model says in one turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Speech {
    pub reasoning: Vec<Reasoning>,
    pub text: String,
    pub calls: Vec<Call>,
}

impl Speech {
    /// As much of the reasoning as can be read.
    pub fn thinking(&self) -> String {
        let texts = self.reasoning.iter().filter_map(|it| match it {
            Reasoning::Text { text, .. } => Some(text.as_str()),
            Reasoning::Opaque { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

/// It has to go back to the model exactly as it came.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Reasoning {
    Text { text: String, signature: Option<String> },
    Opaque { block: Value },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// An object, or else what the model wrote in place of one.
    pub arguments: Value,
}

impl Call {
    pub fn new(id: impl Into<String>, tool: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), tool: tool.into(), arguments }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub speech: Speech,
    /// `None` if the provider gave no count.
    pub usage: Option<Usage>,
    /// Whether `max_tokens` ended it.
    pub is_cut_short: bool,
}

/// Tokens. Each is counted under one head only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// Neither read from a cache nor written to one.
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}
