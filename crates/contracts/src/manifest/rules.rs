//! What makes a well-shaped manifest a valid one.

use serde_json::Value;

use super::{terms::*, *};
use crate::{
    InvalidDocument,
    participant::budget::ProfileCoordinate,
    strict::{Checked, all_distinct, require, require_filled},
};

impl BackendManifest {
    /// Checks the rules that tie its fields together. A [`Target`](crate::Target) holds one that has passed them.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        self.identity.validate().map_err(within("identity"))?;
        require(is_filled(&self.compatibility.processors), "compatibility.processors", "expected a processor")?;
        require(!self.realization_support.is_empty(), "realization_support", "expected a declaration")?;
        self.realization_support.iter().try_for_each(|s| s.validate().map_err(within("realization_support")))?;
        self.validate_contracts()?;
        let declared = |scope: &str| BINDING_SCOPES.contains(scope) && self.capabilities.has_component_of(scope);
        ConceptBinding::validate_all(&self.concept_bindings, &|scope| {
            scope.strip_prefix("capabilities.").is_some_and(declared)
        })?;
        self.capabilities.validate().map_err(within("capabilities"))
    }

    fn validate_contracts(&self) -> Checked {
        let (at, contracts) = ("supported_contract_versions", &self.supported_contract_versions);
        CONTRACTS.check_some(at, contracts)?;
        require(all_distinct(contracts), at, "a contract is repeated")?;
        let can = &self.capabilities;
        let agrees = |family: Terms, declared: bool| family.words().all(|id| has(contracts, id) == declared);
        let envelope = Terms::Closed("realization-envelope-v1");
        require(agrees(envelope, self.realization_envelope.is_some()), at, "an envelope and its contract go together")?;
        require(agrees(CLEANUP_CONTRACTS, can.cleanup.is_some()), at, "cleanup and its contracts go together")?;
        require(agrees(TIME_CONTRACTS, can.time.is_some()), at, "time and its contracts go together")?;
        let mut kept_time = can.time.iter().flat_map(|time| &time.supported_contract_versions);
        require(kept_time.all(|id| has(contracts, id)), at, "a contract of the time component is missing")?;
        let mut guards = can.participant_runtime.iter().flat_map(|it| &it.feature_support).filter(|it| it.is_guard());
        let backed = guards.all(|guard| features::contracts_behind(&guard.feature).all(|id| has(contracts, id)));
        require(backed, at, "a contract behind a participant feature is missing")?;
        let mut offers = can.observation.iter().flat_map(|capture| &capture.capture_offers);
        require(
            offers.all(|offer| has(contracts, &offer.output_contract)),
            at,
            "a capture offer's contract is missing",
        )?;
        let registry_allowed = has(contracts, "experiment-binding-descriptors-v1");
        require(self.configuration_registry.is_none() || registry_allowed, at, "the registry's contract is missing")
    }
}

impl Identity {
    pub(crate) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name), ("version", &self.version)])
    }
}

impl ConceptBinding {
    pub(crate) fn validate_all(bindings: &[Self], is_declared: &dyn Fn(&str) -> bool) -> Checked {
        let at = "concept_bindings";
        require(!bindings.is_empty(), at, "expected a binding")?;
        require(all_distinct(bindings.iter().map(|binding| &binding.scope)), at, "a scope is bound twice")?;
        CONCEPT_FAMILIES.check("concept_bindings.family", bindings.iter().map(|binding| &binding.family))?;
        let bound = bindings.iter().all(|binding| is_declared(&binding.scope));
        require(bound, "concept_bindings.scope", "expected a list of terms that this manifest declares")
    }
}

impl RealizationSupport {
    fn validate(&self) -> Checked {
        let constrains = !self.supported_constraint_kinds.is_empty();
        require(!self.domain.is_empty(), "domain", "expected a name")?;
        require(is_filled(&self.disclosure_kinds), "disclosure_kinds", "expected a kind")?;
        require(constrains || !self.supported_exact_requirement_kinds.is_empty(), "", "nothing is supported")?;
        let consistent = !constrains || self.support_mode != SupportMode::ExactOnly;
        require(consistent, "support_mode", "exact-only support has no constraint kinds")?;
        let seen = self.observation_capabilities.values().all(|c| c.observation_strength != ObservationStrength::None);
        require(seen, "observation_capabilities", "a strength of `none` is no capability")?;
        let kinds = self.supported_constraint_kinds.iter().chain(&self.supported_exact_requirement_kinds);
        require(kinds.chain(self.observation_capabilities.keys()).all(|kind| !kind.is_empty()), "", "a kind is empty")?;
        ArtifactSupport::validate_all(&self.artifact_mechanisms).map_err(within("artifact_mechanisms"))?;
        ProcessLimitCapability::validate_all(&self.process_resource_limits)
    }
}

impl ProcessLimitCapability {
    pub(crate) fn validate_all(limits: &[Self]) -> Checked {
        let at = "process_resource_limits";
        require(all_distinct(limits.iter().map(|limit| &limit.resource)), at, "a resource is repeated")?;
        limits.iter().try_for_each(|limit| {
            PROCESS_LIMITS.check(at, [&limit.resource])?;
            PROCESS_LIMIT_SCOPES.check_some(at, &limit.scopes)?;
            require(all_distinct(&limit.scopes), at, "a scope is repeated")?;
            require(limit.maximum.is_none_or(|most| most >= limit.minimum), at, "the maximum is below the minimum")
        })
    }
}

impl Capabilities {
    fn validate(&self) -> Checked {
        self.provisioner.validate().map_err(within("provisioner"))?;
        self.orchestrator.iter().try_for_each(Orchestrator::validate).map_err(within("orchestrator"))?;
        self.evaluator.iter().try_for_each(Evaluator::validate).map_err(within("evaluator"))?;
        self.participant_runtime
            .iter()
            .try_for_each(ParticipantRuntime::validate)
            .map_err(within("participant_runtime"))?;
        self.observation.iter().try_for_each(Capture::validate).map_err(within("observation"))?;
        self.cleanup.iter().try_for_each(Cleanup::validate).map_err(within("cleanup"))?;
        let resets_participants = self.time.as_ref().is_some_and(|time| time.supports_coordinated_participant_reset);
        require(
            !resets_participants || self.participant_runtime.is_some(),
            "time",
            "there are no participants to reset",
        )?;
        self.time.iter().try_for_each(Time::validate).map_err(within("time"))
    }

    fn has_component_of(&self, scope: &str) -> bool {
        match scope.split('.').next() {
            Some("orchestrator") => self.orchestrator.is_some(),
            Some("evaluator") => self.evaluator.is_some(),
            Some("participant_runtime") => self.participant_runtime.is_some(),
            Some("observation") => self.observation.is_some(),
            Some("time") => self.time.is_some(),
            _ => true,
        }
    }
}

impl Provisioner {
    fn validate(&self) -> Checked {
        require(!self.name.trim().is_empty(), "name", "expected a name")?;
        NODE_TYPES.check_some("supported_node_types", &self.supported_node_types)?;
        OS_FAMILIES.check_some("supported_os_families", &self.supported_os_families)?;
        ARCHITECTURES.check("supported_node_architectures", &self.supported_node_architectures)?;
        CONTENT_TYPES.check("supported_content_types", &self.supported_content_types)?;
        ACCOUNT_FEATURES.check("supported_account_features", &self.supported_account_features)?;
        DOMAIN_PROFILES.check("supported_domain_profiles", words(&self.supported_domain_profiles))?;
        let service_profiles = words(&self.supported_service_materialization_profiles);
        SERVICE_PROFILES.check("supported_service_materialization_profiles", service_profiles)?;
        let lists = [
            &self.supported_domain_profiles,
            &self.supported_service_materialization_profiles,
            &self.supported_generated_artifact_kinds,
        ];
        let is_pin = |entry: &Value| serde_json::from_value::<ProfileCoordinate>(entry.clone()).is_ok();
        let pinned = lists.into_iter().flatten().all(|entry| entry.is_string() || is_pin(entry));
        require(pinned, "", "a profile or a kind of artifact is a term, or pins a domain profile")?;
        let accounts_agree = self.supports_accounts != self.supported_account_features.is_empty();
        require(accounts_agree, "supports_accounts", "accounts and their features go together")?;
        OperatingSystem::validate_all(&self.operating_systems, &|family| has(&self.supported_os_families, family))?;
        self.validate_artifacts()
    }

    fn validate_artifacts(&self) -> Checked {
        let (kinds, modes) =
            (&self.supported_generated_artifact_kinds, &self.supported_generated_artifact_delivery_modes);
        let scopes = &self.supported_regeneration_scopes;
        ARTIFACT_KINDS.check("supported_generated_artifact_kinds", words(kinds))?;
        DELIVERY_MODES.check("supported_generated_artifact_delivery_modes", modes)?;
        REGENERATION_SCOPES.check("supported_regeneration_scopes", scopes)?;
        let distinct = all_distinct(kinds.iter().map(Value::to_string)) && all_distinct(modes) && all_distinct(scopes);
        require(distinct, "", "a kind, a delivery mode or a regeneration scope is repeated")?;
        let agree = if self.supports_generated_artifacts { !kinds.is_empty() } else { kinds.len() + modes.len() == 0 };
        require(agree, "supports_generated_artifacts", "generated artifacts and their kinds go together")?;
        let random = words(kinds).any(|kind| kind == "random_value");
        require(random != scopes.is_empty(), "supported_regeneration_scopes", "these and `random_value` go together")
    }
}

impl OperatingSystem {
    pub(crate) fn validate_all(rows: &[Self], is_supported: &dyn Fn(&str) -> bool) -> Checked {
        let at = "operating_systems";
        require(all_distinct(rows.iter().map(|row| (&row.family, &row.distribution))), at, "a row is repeated")?;
        rows.iter().try_for_each(|row| {
            require(is_supported(&row.family), at, "a row's family is not supported")?;
            let listed = (1..=128).contains(&row.versions.len()) && all_distinct(&row.versions);
            require(listed, at, "expected 1 to 128 distinct versions")?;
            row.versions
                .iter()
                .try_for_each(|version| Self::validate_release(at, &row.family, &row.distribution, version))
        })
    }

    pub(crate) fn validate_release(at: &str, family: &str, distribution: &str, version: &str) -> Checked {
        OS_FAMILIES.check(at, [family])?;
        DISTRIBUTIONS.check(at, [distribution])?;
        require(family_of(distribution).is_none_or(|own| own == family), at, "a distribution is of another family")?;
        let printable = version.trim() == version && version.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        require(printable && (1..=128).contains(&version.len()), at, "a version is 1 to 128 printable ASCII characters")
    }
}

pub(super) fn within(parent: &str) -> impl FnOnce(InvalidDocument) -> InvalidDocument {
    move |error| error.within(parent)
}

pub(super) fn has(terms: &[String], term: &str) -> bool {
    terms.iter().any(|listed| listed == term)
}

pub(super) fn is_filled(terms: &[String]) -> bool {
    !terms.is_empty() && terms.iter().all(|term| !term.trim().is_empty())
}

/// The plain terms of a list that may also pin domain profiles.
fn words(entries: &[Value]) -> impl Iterator<Item = &str> {
    entries.iter().filter_map(Value::as_str)
}
