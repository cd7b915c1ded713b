//! What makes a component of a manifest valid, other than the provisioner and the participant runtime.

use super::{
    Capture, CaptureOffer, Cleanup, Evaluator, Orchestrator, Time,
    rules::{has, is_filled, within},
    terms::*,
};
use crate::strict::{Checked, all_distinct, require, require_filled, require_name_sets};

impl Orchestrator {
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name)])?;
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
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name)])?;
        let sections = &self.supported_sections;
        EVALUATOR_SECTIONS.check_some("supported_sections", sections)?;
        require(self.supports_scoring || self.supports_objectives, "", "expected scoring or objectives")?;
        let propositions = has(sections, "propositions");
        require(propositions == has(sections, "assertions"), "supported_sections", "assertions need propositions")?;
        require_name_sets(&[
            ("supported_predicate_families", &self.supported_predicate_families),
            ("supported_quantifiers", &self.supported_quantifiers),
            ("supported_truth_outcomes", &self.supported_truth_outcomes),
            ("supported_evidence_channels", &self.supported_evidence_channels),
            ("supported_time_domains", &self.supported_time_domains),
        ])?;
        if !propositions {
            return Ok(());
        }
        let outcomes = &self.supported_truth_outcomes;
        let all_four = are_exactly(outcomes, TRUTH_OUTCOMES.words().collect());
        require(all_four, "supported_truth_outcomes", "propositions need all four outcomes")?;
        let dimensions = [
            &self.supported_predicate_families,
            &self.supported_quantifiers,
            &self.supported_evidence_channels,
            &self.supported_time_domains,
        ];
        let described = dimensions.iter().all(|terms| is_filled(terms));
        require(described, "", "propositions need predicate families, quantifiers, channels and time domains")?;
        require(self.preserves_binding_provenance, "preserves_binding_provenance", "propositions need this")
    }
}

impl Capture {
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name)])?;
        CAPTURE_KINDS.check_some("supported_capture_kinds", &self.supported_capture_kinds)?;
        CHANNEL_KINDS.check_some("supported_channel_kinds", &self.supported_channel_kinds)?;
        SEALING_MODES.check_some("supported_sealing_modes", &self.supported_sealing_modes)?;
        CONTRACTS.check_some("supported_evidence_contracts", &self.supported_evidence_contracts)?;
        require(is_filled(&self.supported_media_types), "supported_media_types", "expected a media type")?;
        let evidence = self.supported_evidence_contracts.iter().all(|id| id.starts_with("experiment-"));
        require(evidence, "supported_evidence_contracts", "expected contracts of experiments")?;
        require_name_sets(&[
            ("supported_capture_kinds", &self.supported_capture_kinds),
            ("supported_channel_kinds", &self.supported_channel_kinds),
            ("supported_sealing_modes", &self.supported_sealing_modes),
            ("supported_evidence_contracts", &self.supported_evidence_contracts),
            ("supported_media_types", &self.supported_media_types),
        ])?;
        let offers = &self.capture_offers;
        require(all_distinct(offers.iter().map(|offer| &offer.offer_id)), "capture_offers", "an id is repeated")?;
        offers.iter().try_for_each(|offer| self.validate_offer(offer)).map_err(within("capture_offers"))
    }

    fn validate_offer(&self, offer: &CaptureOffer) -> Checked {
        require_filled(&[
            ("offer_id", &offer.offer_id),
            ("offer_version", &offer.offer_version),
            ("sensitivity", &offer.sensitivity),
        ])?;
        let needed = [
            ("artifact_roles", &offer.artifact_roles),
            ("media_types", &offer.media_types),
            ("source_classes", &offer.source_classes),
            ("scopes", &offer.scopes),
            ("window_kinds", &offer.window_kinds),
            ("integrity_modes", &offer.integrity_modes),
        ];
        needed.iter().try_for_each(|(at, names)| require(!names.is_empty(), at, "expected a name"))?;
        require_name_sets(&needed)?;
        require_name_sets(&[
            ("source_refs", &offer.source_refs),
            ("scope_refs", &offer.scope_refs),
            ("channel_kinds", &offer.channel_kinds),
            ("channel_refs", &offer.channel_refs),
            ("retention_policy_refs", &offer.retention_policy_refs),
        ])?;
        let selectors = &offer.field_selectors;
        let pointers = all_distinct(selectors) && selectors.iter().all(|it| jsonptr::Pointer::parse(it).is_ok());
        require(pointers && !selectors.is_empty(), "field_selectors", "expected distinct JSON Pointers")?;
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
        let policy_agrees = (offer.disclosure == "full") == offer.redaction_policy.is_none()
            && offer.redaction_policy.as_deref() != Some("");
        require(policy_agrees, "redaction_policy", "a policy goes with a disclosure that is not `full`")
    }
}

impl Time {
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name)])?;
        let contracts = TIME_CONTRACTS.words().chain(["runtime-snapshot-v1", "experiment-run-v1"]).collect();
        let complete = are_exactly(&self.supported_contract_versions, contracts);
        require(complete, "supported_contract_versions", "expected the three of time, the snapshot and the run")?;
        let lists = [
            (TIME_DOMAINS, "supported_domain_kinds", &self.supported_domain_kinds, 1),
            (TIME_AUTHORITIES, "supported_authority_kinds", &self.supported_authority_kinds, 1),
            (TIME_ADVANCEMENT, "supported_advancement_modes", &self.supported_advancement_modes, 1),
            (TIME_SYNCHRONIZATION, "supported_synchronization_modes", &self.supported_synchronization_modes, 1),
            (TIME_MAPPINGS, "supported_mapping_kinds", &self.supported_mapping_kinds, 0),
            (TIME_CONSTRAINTS, "supported_constraint_kinds", &self.supported_constraint_kinds, 0),
            (TIME_RESETS, "supported_reset_behaviors", &self.supported_reset_behaviors, 1),
            (TIME_REPLAYS, "supported_replay_behaviors", &self.supported_replay_behaviors, 1),
        ];
        lists.into_iter().try_for_each(|(terms, at, listed, least)| terms.check_set(at, listed, least))?;
        let exact = self.supported_mapping_kinds.is_empty() || self.supports_exact_rational_mappings;
        require(exact, "supports_exact_rational_mappings", "mappings need this")
    }
}

impl Cleanup {
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("name", &self.name)])?;
        let contracts = CLEANUP_CONTRACTS.words().collect();
        require(
            are_exactly(&self.supported_contract_versions, contracts),
            "supported_contract_versions",
            "expected the plan and the receipt",
        )?;
        let (actions, methods) = (&self.supported_action_kinds, &self.supported_verification_methods);
        CLEANUP_ACTIONS.check_some("supported_action_kinds", actions)?;
        require(!methods.is_empty(), "supported_verification_methods", "expected a method")?;
        require_name_sets(&[("supported_action_kinds", actions), ("supported_verification_methods", methods)])?;
        let disclosed = !self.supports_reusable_state || self.supports_residual_state_disclosure;
        require(disclosed, "supports_residual_state_disclosure", "reusable state needs this")
    }
}

fn are_exactly(listed: &[String], expected: Vec<&str>) -> bool {
    listed.len() == expected.len() && expected.iter().all(|id| has(listed, id))
}
