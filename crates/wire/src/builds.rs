//! Contract builds: what one should match, its plan, its ledger and its files.

use std::{collections::BTreeMap, fmt};

use reeve_contracts::{ChangeAction, Digest, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runner::ModelEndpoint;

/// The body of `PUT /builds/{name}` and of `POST /builds/{name}/preview`. The server opens no path.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BuildSpec {
    /// The text of each JSON file of contracts or edges, by the name that messages give it.
    pub contracts: BTreeMap<String, String>,
    /// The text of `build.reeve.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side_file: Option<String>,
    /// The texts of the project's files, by their paths from the side file's folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    /// What the output folder holds, by path, wherever a person has written it and not Reeve.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub edits: BTreeMap<String, String>,
}

/// Texts may hold secrets, so they are left out.
impl fmt::Debug for BuildSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BuildSpec").finish_non_exhaustive()
    }
}

/// Each contract after those that it depends on, and then the deletes, dependents first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildPlan {
    pub steps: Vec<BuildStep>,
}

/// What an apply would do about one contract.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildStep {
    pub id: String,
    pub action: ChangeAction,
    /// Whether this is an update that only runs the tests again, unless they fail.
    pub refresh: bool,
    /// Only an update has one.
    pub reason: Option<String>,
}

/// The body of `POST /builds/{name}/apply`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ApplyBuild {
    /// Only the contracts with this `stage`, and what they depend on.
    pub stage: Option<String>,
    /// How many contracts are worked on at once: from 1 to 64, and by default 4.
    pub jobs: Option<u32>,
    /// Whether an agent may replace what a person has written.
    pub force: bool,
    /// A `[model]` table of the side file, or else the name of a model at the usual endpoint.
    pub model: Option<String>,
    /// Serves in place of every `[model]` table. It needs an operator's token with no environment and no quota.
    pub endpoint: Option<ModelEndpoint>,
    /// What the nodes are built on. By default the server's.
    pub backend: Option<String>,
    pub backend_options: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct BuildQuery {
    /// While an apply is going on, wait up to 25 seconds for a `revision` above this.
    pub after: Option<u64>,
}

/// The answer to `GET /builds/{name}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildStatus {
    pub name: String,
    /// Rises with every change.
    pub revision: u64,
    /// In the plan's order.
    pub contracts: Vec<ContractStatus>,
    /// Every file in the ledger, those of contracts that are still to be deleted included.
    pub files: Vec<BuiltFile>,
    /// The latest.
    pub apply: Option<BuildProgress>,
}

reeve_contracts::vocabulary! {
    /// How far the work on a contract has come.
    #[non_exhaustive]
    pub enum ContractState {
        Pending = "pending",
        Building = "building",
        Built = "built",
        /// It is built, and the test contracts that name it pass.
        Verified = "verified",
        Failed = "failed",
        /// Something that it depends on has failed.
        Blocked = "blocked",
    }
}

/// One contract of a build, as the ledger has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ContractStatus {
    pub id: String,
    pub stage: Option<String>,
    pub digest: Digest,
    pub state: ContractState,
    /// Why it is pending, failed or blocked. It may quote a model or a test: treat it as hostile.
    pub reason: Option<String>,
    /// What its test author proposed, if it declares no exports.
    pub realized_exports: Vec<String>,
    /// The run in which an agent last wrote its files.
    pub written_by: Option<BuildRun>,
    /// What was last done about it.
    pub latest: Option<ContractOutcome>,
}

reeve_contracts::vocabulary! {
    /// How an apply's work on a contract ended.
    #[non_exhaustive]
    pub enum ContractResult {
        /// An agent wrote it, and its tests pass.
        Built = "built",
        /// Its tests passed again, with no model called.
        Retested = "retested",
        /// An agent changed it, so that a test contract passes.
        Repaired = "repaired",
        Failed = "failed",
    }
}

/// What one apply did about a contract.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ContractOutcome {
    /// The `number` of the apply.
    pub apply: u64,
    pub result: ContractResult,
    /// None if it failed before any run.
    pub run: Option<BuildRun>,
}

/// A pipeline run, and what it cost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildRun {
    /// The environment that has its history.
    pub environment: String,
    pub id: String,
    pub models: Vec<String>,
    pub tokens: u64,
    /// Millionths of a dollar; 0 without prices.
    pub micro_usd: u64,
}

/// A file of the output folder, and the contract that owns it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuiltFile {
    pub path: String,
    pub contract: String,
    pub digest: Digest,
    /// Whether this is a person's text, which passed the tests.
    pub edited: bool,
}

reeve_contracts::vocabulary! {
    /// All but the first are ends.
    #[non_exhaustive]
    pub enum ApplyState {
        Running = "running",
        Succeeded = "succeeded",
        /// A contract that it was to build is failed, blocked or still pending.
        Failed = "failed",
        Cancelled = "cancelled",
        /// The model, the backend or the engine failed, which is no verdict on any contract.
        Interrupted = "interrupted",
    }
}

/// One apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildProgress {
    /// Counts a build's applies, from 1.
    pub number: u64,
    pub state: ApplyState,
    /// What interrupted it.
    pub problem: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub jobs: u32,
    /// The contracts that are being worked on.
    pub building: Vec<String>,
    pub deleted: Vec<String>,
    /// The paths at which `force` has replaced a person's text.
    pub overwritten: Vec<String>,
    pub tokens: u64,
    pub micro_usd: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct BuildFilesQuery {
    /// Only the files of this contract.
    pub contract: Option<String>,
}

/// The answer to `GET /builds/{name}/files`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct BuildFiles {
    /// Each text, by its path from the output folder.
    pub files: BTreeMap<String, String>,
}
