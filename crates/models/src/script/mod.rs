//! A model that follows a script, served over both protocols.
//!
//! The server keeps no sessions. A request's own history says which turn it is due, so any number of conversations
//! may go on at once, start again, or be taken up after a crash.

mod anthropic;
mod heard;
mod openai;
mod performance;
mod server;

use std::num::NonZeroU64;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::server::{Exchange, serve};
use crate::{Speech, Usage};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// The key that every request must carry.
    key: Option<String>,
    /// The window that every request, with its `max_tokens`, must fit.
    context_tokens: Option<u64>,
    #[serde(deserialize_with = "one_or_more")]
    forbid: Vec<String>,
    /// Those of the conversation that serves when no other does.
    #[serde(rename = "turn")]
    turns: Vec<Turn>,
    #[serde(rename = "conversation")]
    conversations: Vec<Conversation>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Conversation {
    /// It serves a request whose system prompt and user messages have all of these.
    #[serde(deserialize_with = "one_or_more")]
    when: Vec<String>,
    #[serde(rename = "turn")]
    turns: Vec<Turn>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Turn {
    #[serde(deserialize_with = "one_or_more")]
    expect: Vec<String>,
    /// Expected after the model's last message.
    #[serde(deserialize_with = "one_or_more")]
    expect_new: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    expect_tools: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    forbid: Vec<String>,
    /// What the first attempts get, one each.
    faults: Vec<Fault>,
    retry_after: Option<u32>,
    delay_ms: u64,
    thinking: Option<String>,
    text: String,
    calls: Vec<Call>,
    usage: Option<Usage>,
    omit_usage: bool,
    cut_short: bool,
    repeat: Option<NonZeroU64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    tool: String,
    /// A text is sent as it is, however malformed.
    #[serde(default = "no_arguments")]
    arguments: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
enum Fault {
    Status(u16),
    Cut,
    BadJson,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadScript(String);

impl Script {
    pub fn from_toml(text: &str) -> Result<Self, BadScript> {
        let script: Self = toml::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| BadScript(error.to_string().trim_end().to_owned()))?;
        if script.turns.is_empty() && script.conversations.is_empty() {
            return Err(BadScript("it has no [[turn]] and no [[conversation]]".into()));
        }
        Ok(script)
    }

    /// Adds a conversation that says again what a model once said. With `when` empty, it serves when no other does.
    pub fn replay(&mut self, when: Vec<String>, replies: impl IntoIterator<Item = (Speech, Option<Usage>)>) {
        let turn = |(speech, usage): (Speech, Option<Usage>)| Turn {
            thinking: Some(speech.thinking()).filter(|it| !it.is_empty()),
            text: speech.text,
            calls: speech.calls.into_iter().map(|it| Call { tool: it.tool, arguments: it.arguments }).collect(),
            usage,
            omit_usage: usage.is_none(),
            ..Turn::default()
        };
        let turns = replies.into_iter().map(turn).collect();
        if when.is_empty() { self.turns = turns } else { self.conversations.push(Conversation { when, turns }) }
    }

    #[must_use]
    pub fn without_key(self) -> Self {
        Self { key: None, ..self }
    }

    pub fn context_tokens(&self) -> Option<u64> {
        self.context_tokens
    }
}

impl TryFrom<Value> for Fault {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match (word.as_str(), word.parse()) {
            ("cut", _) => Ok(Self::Cut),
            ("bad-json", _) => Ok(Self::BadJson),
            (_, Ok(status @ 400..600)) => Ok(Self::Status(status)),
            _ => Err("a fault is an HTTP status from 400 to 599, \"cut\" or \"bad-json\""),
        }
    }
}

fn no_arguments() -> Value {
    Value::Object(serde_json::Map::new())
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "write a text, or a list of texts")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    })
}
