//! What exists in an environment (`runtime-snapshot-v1`).

mod participants;
mod rules;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Address, Details, Diagnostic, Domain, EnvelopeIdentity, Json, Provenance, Resource, ResourceType,
    clock::TimeState,
    disclosure::ObservationDisclosure,
    episode::{ClosureRecord, Episode, EpisodeEvent},
    evaluation::{EvaluationEvent, EvaluationResult},
    participant::{
        behavior::BehaviorEvent,
        budget::{BudgetEvent, BudgetState, PoolState},
        concurrency::{JointAction, TimeManagement},
        control::ControlOccurrence,
        crossing::CrossingOccurrence,
        execution::{AutonomousState, ExecutionService},
        information::InformationState,
        shared_state::SharedState,
    },
    truth::TruthResult,
    workflow::{WorkflowEvent, WorkflowResult},
};

crate::vocabulary! {
    #[derive(Default)]
    enum SchemaVersion {
        #[default]
        V1 = "runtime-snapshot/v1",
    }
}

/// One resource in a snapshot. Its payload is the planned one without secrets, never what a backend learnt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SnapshotEntry {
    pub address: Address,
    pub domain: Domain,
    pub resource_type: ResourceType,
    #[serde(default = "Json::empty_object")]
    pub payload: Json,
    #[serde(default)]
    pub ordering_dependencies: Vec<Address>,
    #[serde(default)]
    pub refresh_dependencies: Vec<Address>,
    #[serde(default = "ready")]
    pub status: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profile_bindings: Vec<Json>,
}

fn ready() -> String {
    "ready".into()
}

impl SnapshotEntry {
    pub fn new(resource: Resource, status: impl Into<String>) -> Self {
        Self {
            domain: resource.domain(),
            address: resource.address,
            resource_type: resource.resource_type,
            payload: resource.payload,
            ordering_dependencies: resource.ordering_dependencies,
            refresh_dependencies: resource.refresh_dependencies,
            status: status.into(),
            profile_bindings: Vec::new(),
        }
    }
}

impl From<SnapshotEntry> for Resource {
    fn from(entry: SnapshotEntry) -> Self {
        Self::new(entry.address, entry.resource_type, entry.payload)
            .with_dependencies(entry.ordering_dependencies, entry.refresh_dependencies)
    }
}

/// One published revision of an environment. Every field is written, empty or not.
///
/// Reading one checks each record by itself; [`violations`](Self::violations) checks them against one another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RuntimeSnapshot {
    schema_version: SchemaVersion,
    pub entries: BTreeMap<Address, SnapshotEntry>,
    pub orchestration_results: BTreeMap<Address, WorkflowResult>,
    pub orchestration_history: BTreeMap<Address, Vec<WorkflowEvent>>,
    pub evaluation_results: BTreeMap<Address, EvaluationResult>,
    pub evaluation_history: BTreeMap<Address, Vec<EvaluationEvent>>,
    pub proposition_truth_results: BTreeMap<Address, TruthResult>,
    pub participant_episode_results: BTreeMap<String, Episode>,
    pub participant_episode_history: BTreeMap<String, Vec<EpisodeEvent>>,
    pub participant_episode_closure_records: BTreeMap<String, Vec<ClosureRecord>>,
    pub participant_behavior_history: BTreeMap<String, Vec<BehaviorEvent>>,
    pub participant_control_history: BTreeMap<String, Vec<ControlOccurrence>>,
    pub participant_crossing_history: BTreeMap<String, Vec<CrossingOccurrence>>,
    pub information_state_history: BTreeMap<String, Vec<InformationState>>,
    pub participant_autonomous_execution_states: BTreeMap<String, AutonomousState>,
    pub participant_execution_services: BTreeMap<String, ExecutionService>,
    pub participant_resource_budget_states: BTreeMap<String, BudgetState>,
    pub participant_resource_pool_states: BTreeMap<String, PoolState>,
    pub participant_resource_budget_events: BTreeMap<String, BudgetEvent>,
    pub shared_state_records: BTreeMap<String, SharedState>,
    pub shared_state_history: BTreeMap<String, Vec<SharedState>>,
    pub joint_action_records: BTreeMap<String, JointAction>,
    pub time_management_contexts: BTreeMap<String, TimeManagement>,
    pub time_model_state: Option<TimeState>,
    pub realization_provenance: Vec<Provenance>,
    pub realization_observations: Vec<ObservationDisclosure>,
    /// The identity of the envelope that the latest provisioning plan named.
    pub realization_envelope: Option<EnvelopeIdentity>,
    pub metadata: BTreeMap<String, Json>,
}

/// What a RAES backend returns for a plan: the whole snapshot as it then is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ApplyResult {
    pub success: bool,
    pub snapshot: RuntimeSnapshot,
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    #[serde(default)]
    pub changed_addresses: crate::Distinct<Address>,
    #[serde(default)]
    pub details: Details,
    #[serde(default)]
    pub operational_realization_observations: Vec<ObservationDisclosure>,
}
