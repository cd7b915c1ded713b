//! What a backend may bring beside its provisioner. Without them, the engine does this work itself.
//!
//! RAES hands a component the whole snapshot and takes back another. Here each returns only [`Report`]s on what it was
//! asked about, and the engine checks them before they are published.

use std::collections::BTreeMap;

use async_trait::async_trait;
use reeve_contracts::{
    Address, Json,
    plan::{EvaluationPlan, OrchestrationPlan},
};
use serde::{Deserialize, Serialize};

use crate::{Error, Scope};

/// Where one workflow, objective, condition binding, assertion or participant stands, in RAES's contracts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// A `workflow-result-envelope-v1`, an `evaluation-result-envelope-v1`, a `proposition-truth-result-v1` or a
    /// `participant-episode-state-envelope-v1`.
    pub result: Json,
    /// All of its events so far, oldest first. An assertion has none.
    #[serde(default)]
    pub history: Vec<Json>,
}

impl Report {
    /// A report whose `history` is whole, and not just what is new since the last one.
    pub fn new(result: Json, history: Vec<Json>) -> Self {
        Self { result, history }
    }
}

/// The reports of one call. One on an address that the call did not name fails the operation.
pub type Reports = BTreeMap<Address, Report>;

/// Runs a scenario's injects, events, scripts, stories and workflows, in place of the engine.
///
/// Offer it from [`Backend::orchestrator`](crate::Backend::orchestrator).
#[async_trait]
pub trait Orchestrator: Send + Sync {
    /// Loads what the plan creates or updates and stops what it deletes. Reports on each workflow that it loaded.
    ///
    /// It may be called again with the same plan, if the engine died before the answer was stored.
    async fn start(&self, scope: &Scope, plan: &OrchestrationPlan) -> Result<Reports, Error>;

    /// Where these workflows stand now. It changes nothing, and leaves out one that it has no news of.
    async fn reports(&self, scope: &Scope, workflows: &[Address]) -> Result<Reports, Error>;
}

/// Judges a scenario's conditions, propositions, assertions and objectives, in place of the engine's probes.
///
/// Offer it from [`Backend::evaluator`](crate::Backend::evaluator).
#[async_trait]
pub trait Evaluator: Send + Sync {
    /// Loads what the plan creates or updates and forgets what it deletes. Reports on each objective and condition
    /// binding that it loaded, and on any such assertion.
    ///
    /// It may be called again with the same plan, if the engine died before the answer was stored.
    async fn start(&self, scope: &Scope, plan: &EvaluationPlan) -> Result<Reports, Error>;

    /// Where these stand now. It changes nothing, and leaves out one that it has no news of.
    async fn reports(&self, scope: &Scope, addresses: &[Address]) -> Result<Reports, Error>;
}

/// A move in a participant's episodes. The engine chooses each id, so no runtime needs a counter that survives it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EpisodeMove {
    /// Begins the first episode.
    Initialize { episode_id: String },
    /// Leaves a running episode for a new one.
    Reset { episode_id: String, reason: String },
    /// Follows a terminated episode with a new one.
    Restart { episode_id: String, reason: String },
    /// Ends the running episode. `terminal_reason` is `completed`, `timed_out`, `truncated` or `interrupted`.
    Terminate { terminal_reason: String, detail: String },
}

/// Gives episodes an effect in the backend's world. Without one, an episode is only the engine's record.
///
/// Offer it from [`Backend::participant_runtime`](crate::Backend::participant_runtime).
#[async_trait]
pub trait ParticipantRuntime: Send + Sync {
    /// Makes the move, and reports the participant's current episode and the events of all its episodes.
    ///
    /// The move is legal after `before`, which is the report that the engine last published. Go on from that and not
    /// from memory: episodes outlast `down`, and a report may have been lost on its way.
    async fn control(
        &self,
        scope: &Scope,
        participant: &Address,
        request: &EpisodeMove,
        before: Option<&Report>,
    ) -> Result<Report, Error>;
}
