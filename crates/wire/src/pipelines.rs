//! Starting pipelines, and the records of their runs.

use std::collections::BTreeSet;

use reeve_contracts::{Receipt, Timestamp, run::WorkflowReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runner::ModelEndpoint;

/// The body of `POST /pipeline-runs`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NewPipelineRun {
    /// One of the project of the scenario that is up.
    pub pipeline: String,
    /// A text or a map.
    #[serde(default)]
    pub input: Value,
    /// It may be left out if the scenario has one compute node.
    pub node: Option<String>,
    /// By default root.
    pub user: Option<String>,
    /// The workspace, which is made if it is missing. By default `/workspace`.
    pub directory: Option<String>,
    /// A `[model]` table of the side file, or else the name of a model, for every agent.
    pub model: Option<String>,
    /// Serves in place of every `[model]` table. It needs an operator's token with no environment and no quota.
    pub endpoint: Option<ModelEndpoint>,
}

impl NewPipelineRun {
    /// The `directory` of a run that names none.
    pub const WORKSPACE: &str = "/workspace";

    pub fn new(pipeline: impl Into<String>, input: Value) -> Self {
        Self { pipeline: pipeline.into(), input, node: None, user: None, directory: None, model: None, endpoint: None }
    }
}

/// The body of `POST /pipeline-runs/{id}/resume`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ResumePipelineRun {
    /// A stage or a group that runs again even if it succeeded, with all that follows it.
    pub from: Option<String>,
    /// With neither of these, the models are chosen as for the earlier run.
    pub model: Option<String>,
    pub endpoint: Option<ModelEndpoint>,
}

/// The answer to starting a pipeline, or to resuming a run of one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineReceipt {
    pub run_id: String,
    /// Of the short operation that started it.
    pub receipt: Receipt,
}

reeve_contracts::vocabulary! {
    /// Of a run or a stage. Only a stage is ever `pending` or `skipped`.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum PipelineStatus {
        #[default]
        Pending = "pending",
        Running = "running",
        Success = "success",
        Failed = "failed",
        Rejected = "rejected",
        Skipped = "skipped",
        Cancelled = "cancelled",
    }
}

reeve_contracts::vocabulary! {
    /// Why a run or a stage failed.
    #[non_exhaustive]
    pub enum PipelineError {
        Configuration = "pipeline.configuration",
        ValidationFailed = "pipeline.validation-failed",
        AttemptsExhausted = "pipeline.attempts-exhausted",
        AgentFailed = "pipeline.agent-failed",
        ToolFailed = "pipeline.tool-failed",
        ProviderError = "pipeline.provider-error",
        StageFailed = "pipeline.stage-failed",
        Failed = "pipeline.failed",
    }
}

impl PipelineError {
    /// Whether it is the failure of Reeve, a node, a provider or the setup, and so says nothing of the work.
    pub const fn is_fault(self) -> bool {
        matches!(self, Self::Configuration | Self::ProviderError | Self::Failed)
    }
}

/// What a run or an attempt has spent on models, with what its child runs have.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineUsage {
    pub models: BTreeSet<String>,
    pub model_calls: u64,
    pub tokens: u64,
    /// Millionths of a dollar.
    pub micro_usd: u64,
}

impl PipelineUsage {
    #[doc(hidden)]
    pub fn add(&mut self, more: &Self) {
        self.models.extend(more.models.iter().cloned());
        self.model_calls = self.model_calls.saturating_add(more.model_calls);
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.micro_usd = self.micro_usd.saturating_add(more.micro_usd);
    }
}

/// A pipeline run in a list. It has nothing that a model or a node said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineSummary {
    /// `pipe-` and 12 hexadecimal digits.
    pub id: String,
    pub pipeline: String,
    pub parent_run_id: Option<String>,
    /// The run whose finished stages it reuses.
    pub resumes: Option<String>,
    pub status: PipelineStatus,
    /// Set exactly when it has failed.
    pub error: Option<PipelineError>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub usage: PipelineUsage,
}

/// The answer of `GET /pipeline-runs`, newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineRuns {
    pub runs: Vec<PipelineSummary>,
    /// The `before` of the next page, if there may be one.
    pub next: Option<u64>,
}

/// Which pipeline runs to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PipelineRunQuery {
    /// The `next` of the page that precedes.
    pub before: Option<u64>,
    /// 100 by default, and at most 1,000.
    pub limit: Option<u64>,
    /// The children of this run, in place of the runs that have no parent.
    pub parent: Option<String>,
}

/// The answer of `GET /pipeline-runs/{id}`. Its texts are those of models and nodes: treat them as hostile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineRun {
    #[serde(flatten)]
    pub summary: PipelineSummary,
    /// Why it did not succeed.
    pub reason: Option<String>,
    pub node: String,
    pub directory: Option<String>,
    pub input: Value,
    /// That of the last stage that has one.
    pub output: Value,
    /// In order. A group's are here once for each iteration that began.
    pub stages: Vec<StageReport>,
}

impl PipelineRun {
    /// The report of a stage, from the latest iteration that reached it.
    pub fn stage(&self, name: &str) -> Option<&StageReport> {
        self.stages.iter().rfind(|stage| stage.name == name && stage.status != PipelineStatus::Pending)
    }
}

/// One stage, in one iteration of its group.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StageReport {
    pub name: String,
    pub group: Option<String>,
    /// From 1.
    pub iteration: u64,
    pub status: PipelineStatus,
    pub error: Option<PipelineError>,
    /// Why it failed, was rejected or was skipped.
    pub reason: Option<String>,
    /// Those of a rejection.
    pub details: Value,
    pub output: Value,
    /// Whether its output is an earlier run's.
    pub is_reused: bool,
    /// Whether its group has run again since, so that nothing sees its output.
    pub is_superseded: bool,
    pub attempts: Vec<AttemptReport>,
}

/// One try at a stage.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AttemptReport {
    /// None if it succeeded.
    pub problems: Vec<String>,
    /// The name under which `/agents` has its episode, with its calls and its transcript.
    pub agent: Option<String>,
    /// The child runs.
    pub runs: Vec<String>,
    pub usage: PipelineUsage,
}

reeve_contracts::vocabulary! {
    /// What a line of a pipeline run's log tells of.
    #[non_exhaustive]
    pub enum PipelineEventKind {
        PipelineStart = "pipeline.start",
        PipelineComplete = "pipeline.complete",
        /// It failed, was rejected or was cancelled.
        PipelineFailed = "pipeline.failed",
        PipelineRecovered = "pipeline.recovered",
        StageStart = "stage.start",
        StageComplete = "stage.complete",
        /// It failed or was rejected.
        StageFailed = "stage.failed",
        StageSkipped = "stage.skipped",
        StageRetry = "stage.retry",
        GroupIteration = "group.iteration",
        Warning = "warning",
    }
}

/// One line of a run's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineEvent {
    /// Counts from 1 in each run.
    pub sequence: u64,
    pub at: Timestamp,
    pub kind: PipelineEventKind,
    /// Or the group.
    pub stage: Option<String>,
    pub text: Option<String>,
}

/// The answer of `GET /pipeline-runs/{id}/events`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineEvents {
    pub events: Vec<PipelineEvent>,
    /// The `after` of the next request.
    pub next: u64,
    /// Whether the run has ended, and no event follows these.
    pub ended: bool,
}

/// The answer of `GET /pipeline-runs/{id}/history`: the run as RAES's workflow states and histories.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineHistory {
    /// The pipeline's own, and one for each iteration of a sequential group.
    pub workflows: Vec<PipelineWorkflow>,
}

/// One of the workflows that a pipeline is compiled to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PipelineWorkflow {
    #[serde(flatten)]
    pub report: WorkflowReport,
    /// Its `result_contract` and `execution_contract`, as the payload of a planned workflow has them.
    pub contracts: Value,
}
