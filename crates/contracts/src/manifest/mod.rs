//! `backend-manifest-v2`: what a backend says that it can do.

mod artifacts;
mod autonomy;
mod component_rules;
mod components;
mod configuration;
mod features;
mod participant_rules;
mod rules;
pub(crate) mod terms;

use std::{collections::BTreeMap, num::NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    artifacts::*,
    autonomy::*,
    components::*,
    configuration::*,
    features::{is_participant_feature, is_published_contract},
};
use crate::{Digest, EnvelopeIdentity, ObservationStrength, VerificationScope};

crate::vocabulary! {
    #[derive(Default)]
    #[non_exhaustive]
    pub enum ManifestVersion {
        #[default]
        V2 = "backend-manifest/v2",
    }
}

crate::vocabulary! {
    /// The loosest kind of demand that a backend takes.
    #[non_exhaustive]
    pub enum SupportMode {
        ExactOnly = "exact-only",
        Constrained = "constrained",
        OpenRealization = "open-realization",
    }
}

/// A manifest. [`Target`](crate::Target) holds one whose rules have been checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BackendManifest {
    #[serde(default)]
    pub schema_version: ManifestVersion,
    pub identity: Identity,
    pub supported_contract_versions: Vec<String>,
    pub compatibility: Compatibility,
    pub realization_support: Vec<RealizationSupport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub realization_envelope: Option<EnvelopeIdentity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain_profile_context_digest: Option<Digest>,
    pub concept_bindings: Vec<ConceptBinding>,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
    pub capabilities: Capabilities,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration_registry: Option<ConfigurationRegistry>,
}

/// The name and version of a backend, or of what plays a participant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ApparatusIdentity")]
#[non_exhaustive]
pub struct Identity {
    pub name: String,
    pub version: String,
}

/// The planners whose plans a backend takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Compatibility {
    pub processors: Vec<String>,
}

/// Ties a list of terms in the manifest to a family of concepts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ConceptBinding {
    pub scope: String,
    pub family: String,
}

/// Which demands a backend meets, and how well it can show that it did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RealizationSupport {
    pub domain: String,
    pub support_mode: SupportMode,
    #[serde(default)]
    pub supported_constraint_kinds: Vec<String>,
    #[serde(default)]
    pub supported_exact_requirement_kinds: Vec<String>,
    pub disclosure_kinds: Vec<String>,
    #[serde(default)]
    pub observation_capabilities: BTreeMap<String, ObservationCapability>,
    #[serde(default)]
    pub process_resource_limits: Vec<ProcessLimitCapability>,
    #[serde(default)]
    pub artifact_mechanisms: Vec<ArtifactSupport>,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// How closely one concern can be, or was, looked at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ObservationCapability {
    pub verification_scope: VerificationScope,
    pub observation_strength: ObservationStrength,
}

/// The values that a backend can give one per-process limit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ProcessLimitCapability {
    pub resource: String,
    pub scopes: Vec<String>,
    #[serde(default)]
    pub minimum: u64,
    pub maximum: Option<u64>,
    #[serde(default)]
    pub supports_unlimited: bool,
}

/// The components of a backend.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Capabilities {
    pub provisioner: Provisioner,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orchestrator: Option<Orchestrator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluator: Option<Evaluator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub participant_runtime: Option<ParticipantRuntime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observation: Option<Capture>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleanup: Option<Cleanup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
}

/// What a backend builds. A profile or an artifact kind is a term, or an object that pins a domain profile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Provisioner {
    pub name: String,
    pub supported_node_types: Vec<String>,
    pub supported_os_families: Vec<String>,
    #[serde(default)]
    pub operating_systems: Vec<OperatingSystem>,
    #[serde(default)]
    pub supported_node_architectures: Vec<String>,
    #[serde(default)]
    pub supported_content_types: Vec<String>,
    #[serde(default)]
    pub supported_account_features: Vec<String>,
    #[serde(default)]
    pub supported_domain_profiles: Vec<Value>,
    #[serde(default)]
    pub supported_service_materialization_profiles: Vec<Value>,
    pub max_total_nodes: Option<NonZeroU64>,
    #[serde(default)]
    pub supports_acls: bool,
    #[serde(default)]
    pub supports_accounts: bool,
    #[serde(default)]
    pub supports_generated_artifacts: bool,
    #[serde(default)]
    pub supported_generated_artifact_kinds: Vec<Value>,
    #[serde(default)]
    pub supported_generated_artifact_delivery_modes: Vec<String>,
    #[serde(default)]
    pub supported_regeneration_scopes: Vec<String>,
    #[serde(default)]
    pub supports_persistent_volumes: bool,
    #[serde(default)]
    pub constraints: BTreeMap<String, String>,
}

/// The releases of one distribution that a backend can give a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OperatingSystem {
    pub family: String,
    pub distribution: String,
    pub versions: Vec<String>,
}

impl RealizationSupport {
    /// The exact requirement kind without which a backend meets no exact demand.
    pub const EXACT_MATCH: &str = "declared-capability-match";

    pub fn meets_exact(&self, kind: &str) -> bool {
        self.supported_exact_requirement_kinds.iter().any(|supported| supported == kind)
    }

    pub fn meets_constraint(&self, kind: &str) -> bool {
        self.supported_constraint_kinds.iter().any(|supported| supported == kind)
    }
}

impl ObservationCapability {
    pub const fn new(verification_scope: VerificationScope, observation_strength: ObservationStrength) -> Self {
        Self { verification_scope, observation_strength }
    }

    /// Whether this is evidence enough. A strength that is asked for must match; a driver's word is never the default.
    pub fn satisfies(&self, scope: Option<VerificationScope>, strength: Option<ObservationStrength>) -> bool {
        let independent = self.observation_strength >= ObservationStrength::DaemonObserved;
        scope.is_none_or(|scope| self.verification_scope >= scope)
            && strength.map_or(independent, |strength| self.observation_strength == strength)
    }
}
