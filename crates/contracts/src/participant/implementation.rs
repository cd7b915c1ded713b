//! What plays a participant's part: what it can do, and what it was given in one run.

use std::collections::BTreeMap;

use crate::{
    Details, Digest, Names, NonEmpty, SomeNames, Text,
    manifest::{ConceptBinding, ConfigurationRegistry, Identity, terms::Terms},
    record::record,
    strict::{Checked, all_distinct, require},
    vocabulary::constant,
};

constant!(ManifestVersion = "participant-implementation-manifest/v1");
constant!(ProvenanceVersion = "participant-implementation-provenance/v1");

const KINDS: Terms = Terms::Extensible("agent policy script human-control-proxy");
const MODES: Terms = Terms::Extensible(
    "autonomous scripted policy-directed replayed human-supervised human-control-proxy mixed-control",
);
const TOOLS: Terms =
    Terms::Extensible("shell file-system http-api browser network-access credential-store human-approval");
const EXPOSURES: Terms = Terms::Extensible("task-statement observation-stream tool-affordance hidden-truth");
const PARTICIPANT_CONTRACTS: Terms = Terms::Closed(
    "participant-implementation-manifest-v1 participant-implementation-provenance-v1 participant-decision-surface-v2 \
     participant-episode-state-envelope-v1 participant-episode-history-event-stream-v1 \
     participant-behavior-history-event-stream-v1",
);
const CONFIGURATION_CONTRACTS: Terms =
    Terms::Closed("experiment-binding-descriptors-v1 participant-configuration-result-v1");
const BINDING_SCOPES: Terms = Terms::Closed(
    "implementation_kind capabilities.supported_participant_contracts capabilities.supported_decision_surface_modes \
     capabilities.tool_affordance_expectations capabilities.exposure_policy_kinds",
);

record! {
    /// `participant-implementation-manifest-v1`.
    pub struct ImplementationManifest where validate {
        #[serde(default)]
        schema_version: ManifestVersion,
        pub identity: Identity,
        pub implementation_kind: Text,
        pub supported_contract_versions: SomeNames,
        pub compatibility: Hosts,
        pub concept_bindings: Vec<ConceptBinding>,
        #[serde(default)]
        pub constraints: BTreeMap<String, String>,
        pub capabilities: Abilities,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub configuration_registry: Option<ConfigurationRegistry>,
    }

    /// What an implementation runs with.
    pub struct Hosts where validate {
        #[serde(default)]
        pub participant_runtimes: Names,
        #[serde(default)]
        pub processors: Names,
        #[serde(default)]
        pub backends: Names,
    }

    pub struct Abilities where validate {
        pub supported_participant_contracts: SomeNames,
        pub supported_decision_surface_modes: SomeNames,
        pub tool_affordance_expectations: SomeNames,
        pub exposure_policy_kinds: SomeNames,
    }

    /// `participant-implementation-provenance-v1`.
    pub struct ImplementationProvenance where validate {
        #[serde(default)]
        schema_version: ProvenanceVersion,
        pub run_id: Text,
        pub participant_implementations: NonEmpty<Selection>,
        pub processor_manifest_ref: Option<Text>,
        pub backend_manifest_ref: Option<Text>,
        #[serde(default)]
        pub metadata: Details,
    }

    /// The implementation that played one participant.
    pub struct Selection where validate {
        pub participant_address: Text,
        pub implementation_identity: Identity,
        pub manifest_ref: Text,
        pub manifest_digest: Digest,
        pub configuration_ref: Option<Text>,
        pub configuration_digest: Option<Digest>,
        pub selected_decision_surface_mode: Text,
        pub participant_contract_versions: SomeNames,
        pub exposure_policy: ExposurePolicy,
    }

    /// What an implementation was shown, and what was kept from it.
    pub struct ExposurePolicy where validate {
        pub policy_id: Text,
        pub policy_version: Option<Text>,
        pub policy_digest: Option<Digest>,
        pub exposure_policy_kinds: SomeNames,
        #[serde(default)]
        pub disclosed_refs: Names,
        #[serde(default)]
        pub withheld_refs: Names,
        #[serde(default)]
        pub tool_affordance_refs: Names,
        #[serde(default)]
        pub visibility_scope_refs: Names,
        #[serde(default)]
        pub constraints: BTreeMap<String, String>,
    }
}

fn check_contracts(at: &str, contracts: &[Text]) -> Checked {
    PARTICIPANT_CONTRACTS.check(at, contracts.iter().filter(|id| !CONFIGURATION_CONTRACTS.contains(id)))
}

impl ImplementationManifest {
    fn validate(&self) -> Checked {
        let (at, contracts) = ("supported_contract_versions", &self.supported_contract_versions);
        self.identity.validate().map_err(|error| error.within("identity"))?;
        KINDS.check("implementation_kind", [&self.implementation_kind])?;
        check_contracts(at, contracts)?;
        let claimed = self.capabilities.supported_participant_contracts.iter().all(|id| contracts.contains(id));
        require(claimed, at, "a contract among the capabilities is missing")?;
        let configurable = CONFIGURATION_CONTRACTS.words().all(|id| contracts.iter().any(|ours| **ours == *id));
        require(configurable || self.configuration_registry.is_none(), at, "the registry's contracts are missing")?;
        ConceptBinding::validate_all(&self.concept_bindings, &|scope| BINDING_SCOPES.contains(scope))
    }
}

impl Hosts {
    fn validate(&self) -> Checked {
        let named = self.participant_runtimes.len() + self.processors.len() + self.backends.len();
        require(named > 0, "", "expected a participant runtime, a processor or a backend")
    }
}

impl Abilities {
    fn validate(&self) -> Checked {
        PARTICIPANT_CONTRACTS.check("supported_participant_contracts", &*self.supported_participant_contracts)?;
        MODES.check("supported_decision_surface_modes", &*self.supported_decision_surface_modes)?;
        TOOLS.check("tool_affordance_expectations", &*self.tool_affordance_expectations)?;
        EXPOSURES.check("exposure_policy_kinds", &*self.exposure_policy_kinds)
    }
}

impl ImplementationProvenance {
    fn validate(&self) -> Checked {
        let participants = self.participant_implementations.iter().map(|selection| &selection.participant_address);
        require(all_distinct(participants), "participant_implementations", "a participant is repeated")
    }
}

impl Selection {
    fn validate(&self) -> Checked {
        self.implementation_identity.validate().map_err(|error| error.within("implementation_identity"))?;
        let pinned = self.configuration_ref.is_some() == self.configuration_digest.is_some();
        require(pinned, "configuration_ref", "this and `configuration_digest` come together")?;
        check_contracts("participant_contract_versions", &self.participant_contract_versions)?;
        MODES.check("selected_decision_surface_mode", [&self.selected_decision_surface_mode])
    }
}

impl ExposurePolicy {
    fn validate(&self) -> Checked {
        EXPOSURES.check("exposure_policy_kinds", &*self.exposure_policy_kinds)?;
        let lists =
            [&self.disclosed_refs, &self.withheld_refs, &self.tool_affordance_refs, &self.visibility_scope_refs];
        require(lists.iter().any(|list| !list.is_empty()), "", "the policy discloses, withholds and affords nothing")
    }
}
