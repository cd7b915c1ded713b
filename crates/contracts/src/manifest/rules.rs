//! What makes a well-shaped manifest a valid one.

use serde_json::Value;

use super::{terms::*, *};
use crate::{
    InvalidDocument, RealizationEnvelope,
    strict::{Checked, all_distinct, require},
};

impl BackendManifest {
    pub(crate) fn validate(&self, envelope: Option<&RealizationEnvelope>) -> Checked {
        let paired = self.realization_envelope.as_ref() == envelope.map(RealizationEnvelope::identity);
        require(paired, "realization_envelope", "planning needs the envelope itself, which a manifest only names")?;
        SUBSTRATES.check("realization_envelope.compute-substrate", envelope.map(RealizationEnvelope::substrate))?;
        let Identity { name, version } = &self.identity;
        require(!name.is_empty() && !version.is_empty(), "identity", "expected a name and a version")?;
        require(is_filled(&self.compatibility.processors), "compatibility.processors", "expected a processor")?;
        require(!self.realization_support.is_empty(), "realization_support", "expected a declaration")?;
        self.realization_support.iter().try_for_each(|s| s.validate().map_err(within("realization_support")))?;
        self.validate_contracts()?;
        self.validate_bindings()?;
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
        let mut offers = can.observation.iter().flat_map(|capture| &capture.capture_offers);
        require(
            offers.all(|offer| has(contracts, &offer.output_contract)),
            at,
            "a capture offer's contract is missing",
        )?;
        let registry_allowed = has(contracts, "experiment-binding-descriptors-v1");
        require(self.configuration_registry.is_none() || registry_allowed, at, "the registry's contract is missing")
    }

    fn validate_bindings(&self) -> Checked {
        let (at, bindings) = ("concept_bindings", &self.concept_bindings);
        require(!bindings.is_empty(), at, "expected a binding")?;
        require(all_distinct(bindings.iter().map(|binding| &binding.scope)), at, "a scope is bound twice")?;
        CONCEPT_FAMILIES.check("concept_bindings.family", bindings.iter().map(|binding| &binding.family))?;
        let declared = |scope: &str| BINDING_SCOPES.contains(scope) && self.capabilities.has_component_of(scope);
        let bound = bindings.iter().all(|binding| binding.scope.strip_prefix("capabilities.").is_some_and(declared));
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
            DISTRIBUTIONS.check(at, [&row.distribution])?;
            require(is_supported(&row.family), at, "a row's family is not supported")?;
            let belongs = family_of(&row.distribution).is_none_or(|family| family == row.family);
            require(belongs, at, "a distribution is of another family")?;
            require(is_filled(&row.versions) && all_distinct(&row.versions), at, "expected distinct versions")
        })
    }
}

impl Orchestrator {
    fn validate(&self) -> Checked {
        let (features, predicates) = (&self.supported_workflow_features, &self.supported_workflow_state_predicates);
        ORCHESTRATOR_SECTIONS.check_some("supported_sections", &self.supported_sections)?;
        WORKFLOW_FEATURES.check("supported_workflow_features", features)?;
        STATE_PREDICATES.check("supported_workflow_state_predicates", predicates)?;
        let agree = self.supports_workflows == has(&self.supported_sections, "workflows")
            && self.supports_workflows != features.is_empty()
            && (self.supports_workflows || predicates.is_empty());
        require(agree, "supports_workflows", "workflows, their section and their features go together")
    }
}

impl Evaluator {
    fn validate(&self) -> Checked {
        let sections = &self.supported_sections;
        EVALUATOR_SECTIONS.check_some("supported_sections", sections)?;
        require(self.supports_scoring || self.supports_objectives, "", "expected scoring or objectives")?;
        let propositions = has(sections, "propositions");
        require(propositions == has(sections, "assertions"), "supported_sections", "assertions need propositions")?;
        if !propositions {
            return Ok(());
        }
        let outcomes = &self.supported_truth_outcomes;
        let all_four = outcomes.len() == 4 && TRUTH_OUTCOMES.words().all(|outcome| has(outcomes, outcome));
        require(all_four, "supported_truth_outcomes", "propositions need all four outcomes")?;
        let dimensions = [
            &self.supported_predicate_families,
            &self.supported_quantifiers,
            &self.supported_evidence_channels,
            &self.supported_time_domains,
        ];
        let described = dimensions.iter().all(|terms| is_filled(terms) && all_distinct(*terms));
        require(described, "", "propositions need predicate families, quantifiers, channels and time domains")?;
        require(self.preserves_binding_provenance, "preserves_binding_provenance", "propositions need this")
    }
}

impl ParticipantRuntime {
    fn validate(&self) -> Checked {
        let (behaviors, interactions) = (&self.supported_behavior_features, &self.supported_interaction_features);
        PARTICIPANT_ROLES.check_some("supported_participant_roles", &self.supported_participant_roles)?;
        BEHAVIOR_FEATURES.check_some("supported_behavior_features", behaviors)?;
        INTERACTION_FEATURES.check_some("supported_interaction_features", interactions)?;
        let autonomy_agrees = self.supports_autonomous_execution == has(behaviors, "autonomous_execution");
        require(autonomy_agrees, "supports_autonomous_execution", "this and its behavior feature go together")?;
        let at = "feature_support";
        require(all_distinct(self.feature_support.iter().map(|entry| &entry.feature)), at, "a feature is repeated")?;
        self.feature_support.iter().try_for_each(
            |FeatureSupport { feature, support_level, disclosure_refs, .. }| {
                let known = BEHAVIOR_FEATURES.contains(feature) || INTERACTION_FEATURES.contains(feature);
                require(known, at, "expected a behavior or interaction feature")?;
                let disclosed = *support_level == SupportLevel::Exact || !disclosure_refs.is_empty();
                require(disclosed, at, "support below `exact` needs a disclosure")?;
                let listed = has(behaviors, feature) || has(interactions, feature);
                require(
                    !listed || *support_level != SupportLevel::Unsupported,
                    at,
                    "a supported feature is `unsupported`",
                )
            },
        )
    }
}

impl Capture {
    fn validate(&self) -> Checked {
        CAPTURE_KINDS.check_some("supported_capture_kinds", &self.supported_capture_kinds)?;
        CHANNEL_KINDS.check_some("supported_channel_kinds", &self.supported_channel_kinds)?;
        SEALING_MODES.check_some("supported_sealing_modes", &self.supported_sealing_modes)?;
        CONTRACTS.check_some("supported_evidence_contracts", &self.supported_evidence_contracts)?;
        require(is_filled(&self.supported_media_types), "supported_media_types", "expected a media type")?;
        let offers = &self.capture_offers;
        require(all_distinct(offers.iter().map(|offer| &offer.offer_id)), "capture_offers", "an id is repeated")?;
        offers.iter().try_for_each(|offer| self.validate_offer(offer)).map_err(within("capture_offers"))
    }

    fn validate_offer(&self, offer: &CaptureOffer) -> Checked {
        AVAILABILITIES.check("availability", [&offer.availability])?;
        FIDELITIES.check("fidelity", [&offer.fidelity])?;
        DISCLOSURES.check("disclosure", [&offer.disclosure])?;
        EXPORT_POLICIES.check("export_policy", [&offer.export_policy])?;
        let supported = has(&self.supported_capture_kinds, &offer.capture_kind)
            && offer.channel_kinds.iter().all(|kind| has(&self.supported_channel_kinds, kind))
            && offer.media_types.iter().all(|kind| has(&self.supported_media_types, kind));
        require(supported, "", "an offer's capture kind, channels and media types must be supported")?;
        require(offer.channel_kinds.len() + offer.channel_refs.len() > 0, "channel_kinds", "expected a channel")?;
        require(!has(&offer.scope_refs, "*"), "scope_refs", "expected exact targets")?;
        let policy_agrees = (offer.disclosure == "full") == offer.redaction_policy.is_none();
        require(policy_agrees, "redaction_policy", "a policy goes with a disclosure that is not `full`")
    }
}

impl Time {
    fn validate(&self) -> Checked {
        TIME_DOMAINS.check_some("supported_domain_kinds", &self.supported_domain_kinds)?;
        TIME_AUTHORITIES.check_some("supported_authority_kinds", &self.supported_authority_kinds)?;
        TIME_ADVANCEMENT.check_some("supported_advancement_modes", &self.supported_advancement_modes)?;
        TIME_SYNCHRONIZATION.check_some("supported_synchronization_modes", &self.supported_synchronization_modes)?;
        TIME_MAPPINGS.check("supported_mapping_kinds", &self.supported_mapping_kinds)?;
        TIME_CONSTRAINTS.check("supported_constraint_kinds", &self.supported_constraint_kinds)?;
        TIME_RESETS.check_some("supported_reset_behaviors", &self.supported_reset_behaviors)?;
        TIME_REPLAYS.check_some("supported_replay_behaviors", &self.supported_replay_behaviors)?;
        let exact = self.supported_mapping_kinds.is_empty() || self.supports_exact_rational_mappings;
        require(exact, "supports_exact_rational_mappings", "mappings need this")
    }
}

fn within(parent: &str) -> impl FnOnce(InvalidDocument) -> InvalidDocument {
    move |error| error.within(parent)
}

fn has(terms: &[String], term: &str) -> bool {
    terms.iter().any(|listed| listed == term)
}

fn is_filled(terms: &[String]) -> bool {
    !terms.is_empty() && terms.iter().all(|term| !term.trim().is_empty())
}

/// The plain terms of a list that may also pin domain profiles.
fn words(entries: &[Value]) -> impl Iterator<Item = &str> {
    entries.iter().filter_map(Value::as_str)
}
