//! The components that a manifest may declare beside its provisioner.

use std::{collections::BTreeMap, num::NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BudgetSupport, ExecutionBinding};

use crate::authority::yes;

crate::vocabulary! {
    /// How fully a participant feature is supported, from least to most.
    #[non_exhaustive]
    pub enum SupportLevel {
        Unsupported = "unsupported",
        DisclosedWeak = "disclosed_weak",
        Bounded = "bounded",
        Exact = "exact",
    }
}

/// What runs injects, timelines and workflows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Orchestrator {
    pub name: String,
    pub supported_sections: Vec<String>,
    #[serde(default)]
    pub supports_workflows: bool,
    #[serde(default = "yes")]
    pub supports_assertion_refs: bool,
    #[serde(default = "yes")]
    pub supports_inject_bindings: bool,
    #[serde(default)]
    pub supported_workflow_features: Vec<String>,
    #[serde(default)]
    pub supported_workflow_state_predicates: Vec<String>,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// What judges conditions, propositions and objectives.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Evaluator {
    pub name: String,
    pub supported_sections: Vec<String>,
    #[serde(default = "yes")]
    pub supports_scoring: bool,
    #[serde(default = "yes")]
    pub supports_objectives: bool,
    #[serde(default)]
    pub supported_predicate_families: Vec<String>,
    #[serde(default)]
    pub supported_quantifiers: Vec<String>,
    #[serde(default)]
    pub supported_truth_outcomes: Vec<String>,
    #[serde(default)]
    pub supported_evidence_channels: Vec<String>,
    #[serde(default)]
    pub supported_time_domains: Vec<String>,
    #[serde(default)]
    pub preserves_binding_provenance: bool,
    #[serde(default)]
    pub supports_deferred_expected_comparison: bool,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// What hosts participants.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ParticipantRuntime {
    pub name: String,
    pub supported_participant_roles: Vec<String>,
    pub supported_behavior_features: Vec<String>,
    pub supported_interaction_features: Vec<String>,
    #[serde(default)]
    pub feature_support: Vec<FeatureSupport>,
    #[serde(default)]
    pub supports_autonomous_execution: bool,
    #[serde(default)]
    pub supported_autonomous_selection_strategies: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_action_contracts: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_observation_boundaries: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_target_addresses: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_policy_profiles: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_activity_features: Vec<String>,
    #[serde(default)]
    pub supported_autonomous_random_stream_profiles: Vec<String>,
    pub max_autonomous_participants: Option<NonZeroU64>,
    pub max_autonomous_action_attempts: Option<NonZeroU64>,
    pub max_autonomous_in_flight: Option<NonZeroU64>,
    pub max_autonomous_occurrences: Option<NonZeroU64>,
    pub max_autonomous_retries_per_occurrence: Option<NonZeroU64>,
    pub max_autonomous_burst_size: Option<NonZeroU64>,
    #[serde(default)]
    pub execution_bindings: Vec<ExecutionBinding>,
    #[serde(default)]
    pub supports_execution_control: bool,
    #[serde(default)]
    pub supported_execution_control_actions: Vec<String>,
    #[serde(default)]
    pub supports_bounded_concurrency: bool,
    pub max_execution_services: Option<NonZeroU64>,
    pub max_concurrent_actions: Option<NonZeroU64>,
    pub resource_budgets: Option<BudgetSupport>,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// The level at which one participant feature is supported, and where that is documented.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FeatureSupport {
    pub feature: String,
    pub support_level: SupportLevel,
    #[serde(default)]
    pub constraint_refs: Vec<String>,
    #[serde(default)]
    pub limitation_refs: Vec<String>,
    #[serde(default)]
    pub disclosure_refs: Vec<String>,
    #[serde(default)]
    pub evidence_refs: Vec<String>,
}

/// What captures evidence: the `observation` component.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Capture {
    pub name: String,
    pub supported_capture_kinds: Vec<String>,
    pub supported_channel_kinds: Vec<String>,
    pub supported_evidence_contracts: Vec<String>,
    pub supported_media_types: Vec<String>,
    pub supported_sealing_modes: Vec<String>,
    #[serde(default)]
    pub supports_redaction: bool,
    #[serde(default)]
    pub supports_loss_disclosure: bool,
    #[serde(default)]
    pub supports_chain_of_custody: bool,
    #[serde(default)]
    pub capture_offers: Vec<CaptureOffer>,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// One kind of evidence that a backend can capture.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CaptureOffer {
    pub offer_id: String,
    pub offer_version: String,
    pub output_contract: String,
    pub field_selectors: Vec<String>,
    pub artifact_roles: Vec<String>,
    pub media_types: Vec<String>,
    pub capture_kind: String,
    pub source_classes: Vec<String>,
    #[serde(default)]
    pub source_refs: Vec<String>,
    pub scopes: Vec<String>,
    #[serde(default)]
    pub scope_refs: Vec<String>,
    #[serde(default)]
    pub channel_kinds: Vec<String>,
    #[serde(default)]
    pub channel_refs: Vec<String>,
    pub window_kinds: Vec<String>,
    pub integrity_modes: Vec<String>,
    pub sensitivity: String,
    pub availability: String,
    pub fidelity: String,
    pub disclosure: String,
    #[serde(default)]
    pub retention_policy_refs: Vec<String>,
    pub export_policy: String,
    pub redaction_policy: Option<String>,
}

/// What cleans up between trials.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cleanup {
    pub name: String,
    pub supported_contract_versions: Vec<String>,
    pub supported_action_kinds: Vec<String>,
    pub supported_verification_methods: Vec<String>,
    #[serde(default)]
    pub supports_reusable_state: bool,
    #[serde(default)]
    pub supports_residual_state_disclosure: bool,
}

/// What keeps the clocks of a time model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Time {
    pub name: String,
    pub supported_contract_versions: Vec<String>,
    pub supported_domain_kinds: Vec<String>,
    pub supported_authority_kinds: Vec<String>,
    pub supported_advancement_modes: Vec<String>,
    pub supported_synchronization_modes: Vec<String>,
    #[serde(default)]
    pub supported_mapping_kinds: Vec<String>,
    #[serde(default)]
    pub supported_constraint_kinds: Vec<String>,
    pub supported_reset_behaviors: Vec<String>,
    pub supported_replay_behaviors: Vec<String>,
    pub max_time_domains: Option<NonZeroU64>,
    pub max_clocks: Option<NonZeroU64>,
    #[serde(default)]
    pub supports_pause: bool,
    #[serde(default)]
    pub supports_jump: bool,
    #[serde(default)]
    pub supports_exact_rational_mappings: bool,
    #[serde(default)]
    pub supports_append_only_history: bool,
    #[serde(default)]
    pub supports_run_provenance: bool,
    #[serde(default)]
    pub supports_coordinated_participant_reset: bool,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}
