//! What a participant runtime offers to the participants that it drives itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::SupportLevel;

/// An action that one implementation can take, on exactly these targets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ExecutionBinding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<String>,
    pub binding_id: String,
    pub action_contract_address: String,
    pub participant_implementation_ref: String,
    pub target_addresses: Vec<String>,
    pub max_action_attempts: i64,
    pub max_in_flight: i64,
    pub max_retries: i64,
    pub timeout_seconds: Value,
    pub constraint_refs: Vec<String>,
    pub evidence_refs: Vec<String>,
}

/// The budgets that a participant runtime can enforce. A resource kind is a term, or pins a domain profile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BudgetSupport {
    pub support_strength: SupportLevel,
    pub supported_owner_kinds: Vec<String>,
    pub supported_resource_kinds: Vec<Value>,
    pub supported_accounting_modes: Vec<String>,
    pub supported_reset_modes: Vec<String>,
    pub supported_fairness_policies: Vec<String>,
    pub supported_isolation_strengths: Vec<String>,
    pub realization_contract_ids: Vec<String>,
    pub configured_pools: Vec<ResourcePool>,
    #[serde(default)]
    pub cross_range_pool_refs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain_profile_context: Option<Value>,
}

/// How much of one resource an owner has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ResourcePool {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<String>,
    pub pool_ref: String,
    pub owner_kind: String,
    pub owner_ref: String,
    pub resource_kind: Value,
    pub unit: String,
    pub accounting_mode: String,
    pub meter_profile_ref: String,
    pub capacity: i64,
    pub protected_capacity: i64,
    pub fairness_policy: String,
    pub priority_classes: Vec<String>,
    pub borrowing: String,
    pub reclaim: String,
    pub max_queue_ticks: i64,
    pub starvation_bound_ticks: i64,
    pub tenant_isolation: String,
    pub configuration_digest: String,
    pub evidence_contract_ids: Vec<String>,
}
