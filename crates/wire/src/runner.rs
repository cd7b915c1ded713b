//! Starting the runner, and what it records.

use reeve_contracts::{Timestamp, episode::TerminalReason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The body of `POST /agents/{agent}/run`. What it leaves out comes from the side file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunnerStart {
    /// A `[model]` table of the side file, or else the name of a model at the usual endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Serves in place of every `[model]` table. It needs an operator's token with no environment and no quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<ModelEndpoint>,
    /// Answer mail, and do not start on the task.
    pub listen: bool,
    /// Follows the brief.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

/// Where a model is served, for a request that does not take it from the side file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelEndpoint {
    #[serde(default)]
    pub api: ModelApi,
    pub base_url: String,
    /// The variable, in the engine's environment, that holds the key.
    pub key_env: Option<String>,
    pub context_tokens: Option<u64>,
    pub prices: Option<ModelPrices>,
}

/// The protocol that an endpoint speaks, whoever serves it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum ModelApi {
    #[default]
    OpenAi,
    Anthropic,
}

/// Millionths of a dollar for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelPrices {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
}

/// Which page of which episode's transcript to read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TranscriptQuery {
    /// The agent id of an episode. By default the latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Only entries with a higher `sequence`.
    pub after: u64,
    /// If there is none yet, wait up to 25 seconds for one.
    pub wait: bool,
}

impl TranscriptQuery {
    /// From the start of the episode that has this agent id.
    pub fn of(agent: &str, wait: bool) -> Self {
        Self { agent: Some(agent.to_owned()), after: 0, wait }
    }
}

/// A page of `GET /agents/{agent}/transcript`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Transcript {
    pub episode_id: String,
    pub entries: Vec<TranscriptEntry>,
    /// Whether the episode has ended, and no entry follows these.
    pub is_whole: bool,
}

/// A turn, with its place in the episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TranscriptEntry {
    /// Rises within an episode.
    pub sequence: u64,
    pub at: Timestamp,
    /// Whom the conversation is with, for a runner that listens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    #[serde(flatten)]
    pub turn: Turn,
}

/// One thing that happened in a conversation. Texts are the true ones, even where the model saw them anonymised.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Turn {
    /// The runner took the episode on.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Started {
        model: String,
    },
    /// A conversation began, with these parts for its system prompt.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Opened {
        parts: Vec<ContextPart>,
    },
    /// The tools that the model is offered from here on.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Tools {
        tools: Vec<ToolOffer>,
    },
    /// What the model was told.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Message {
        source: MessageSource,
        text: String,
        /// Of mail or steering: how far its queue has now been read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cursor: Option<u64>,
    },
    Reply(ModelReply),
    /// What the gateway answered to a call of the last reply.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Result {
        call_id: String,
        tool: String,
        is_error: bool,
        result: Value,
    },
    /// The model sees less from here on. The numbers are those of entries.
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Trimmed {
        blanked_through: u64,
        dropped_through: u64,
        /// The tokens that are left of each output or mail that remains.
        clipped_to: Option<u64>,
        summary: Option<String>,
    },
    Review(Review),
    /// A listening runner's answer was sent to its contact.
    Delivered,
    /// The entries so far are those of the episode whose checkpoint this one began from.
    Restored,
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Ended {
        reason: TerminalReason,
        detail: String,
        submission: Option<Value>,
    },
    /// A kind that is newer than this crate.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Turn {
    #[doc(hidden)]
    pub fn message(source: MessageSource, text: impl Into<String>) -> Self {
        Self::Message { source, text: text.into(), cursor: None }
    }
}

/// One piece of a system prompt, and where it came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ContextPart {
    /// Such as `system_prompt` or `skill:triage`.
    pub source: String,
    /// An estimate.
    pub tokens: u64,
    pub text: String,
}

/// A tool, as the model was told of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ToolOffer {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// Where a message to the model came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum MessageSource {
    Task,
    Mail,
    Steering,
    Pattern,
    Reviewer,
    /// Such as a refused submission, or a restored checkpoint.
    Runner,
}

/// What one call of a model gave.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ModelReply {
    /// For a review or a summary, which is no turn of the conversation: the first line of its prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aside: Option<String>,
    /// Empty for an outside agent, whose model Reeve cannot see.
    pub model: String,
    /// The reasoning blocks, exactly as the model gave them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning: Vec<Value>,
    pub text: String,
    pub calls: Vec<ModelCall>,
    /// Whether `max_tokens` ended it.
    pub is_cut_short: bool,
    /// The size of its prompt, by Reeve's own count.
    pub context_tokens: u64,
    pub usage: Option<ModelUsage>,
    /// That of a `post_model` hook, which the model is told once the reply's calls are made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
    /// The failures of hooks that only warn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl ModelReply {
    /// As much of the reasoning as can be read.
    pub fn thinking(&self) -> String {
        self.reasoning.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n\n")
    }
}

/// A call of a tool that a model asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ModelCall {
    pub id: String,
    pub tool: String,
    /// An object, or else what the model wrote in place of one.
    pub arguments: Value,
}

/// The tokens of one call of a model, each counted under one head only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ModelUsage {
    pub input: u64,
    pub cached: u64,
    pub cache_write: u64,
    pub output: u64,
    /// Whether the counts are Reeve's, since the provider gave none.
    pub is_estimated: bool,
    /// None if the model has no prices.
    pub micro_usd: Option<u64>,
}

impl ModelUsage {
    /// All that the model read, from its cache or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.cache_write)
    }
}

/// A reviewer's judgement of the agent's work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Review {
    /// From 1.
    pub cycle_iteration: u32,
    pub accepted: bool,
    pub rationale: String,
    pub required_artifacts: Vec<String>,
    pub exhaustion_mode: ExhaustionMode,
}

/// Why, as the reviewer sees it, the agent stopped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum ExhaustionMode {
    #[default]
    None,
    ContextSaturation,
    RetryDepletion,
    ToolBackpressure,
    LlmStop,
    TestFailure,
    HypothesisExhausted,
    PredictedExhaustion,
}

/// What the runner is doing, as it does it. The transcript is the record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AgentEvent {
    pub participant: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<String>,
    /// Of the model call or tool call that it tells of.
    pub id: String,
    /// A tool call's is its model call's id, and a model call's is its episode's.
    pub parent_id: String,
    #[serde(flatten)]
    pub activity: Activity,
}

/// What an agent's event says, by its `event`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Activity {
    #[serde(rename = "agent.token")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Token { text: String },
    #[serde(rename = "agent.thinking")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Thinking { text: String },
    /// A milestone of the agent's, or a retry, which voids the tokens of that model call so far.
    #[serde(rename = "agent.progress")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Progress { text: String },
    #[serde(rename = "agent.model")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    Model { model: String, text: String, usage: Option<ModelUsage> },
    #[serde(rename = "agent.tool_start")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    ToolStart { tool: String, arguments: Value },
    #[serde(rename = "agent.tool_complete")]
    #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
    ToolComplete { tool: String, is_error: bool },
    /// A kind that is newer than this crate.
    #[serde(other, rename = "other")]
    #[schemars(skip)]
    Other,
}

/// The answer of `GET /agents/{agent}/conversations`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Conversations {
    pub conversations: Vec<ConversationSummary>,
}

/// The size and the times of one conversation of a transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ConversationSummary {
    /// None for the work on the task.
    pub contact: Option<String>,
    pub entries: u64,
    pub began_at: Timestamp,
    pub last_at: Timestamp,
}

/// The answer of `GET /models`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Models {
    pub models: Vec<ModelStatus>,
}

/// One `[model]` table of the side file, and whether its endpoint answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ModelStatus {
    /// Of its table.
    pub name: String,
    pub api: ModelApi,
    pub base_url: String,
    pub model: String,
    /// None if it answers.
    pub problem: Option<String>,
}
