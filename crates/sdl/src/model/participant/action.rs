use std::collections::HashSet;

use super::{ActionArgument, TemporalContract, TimingDisclosure};
use crate::model::prelude::*;

words! {
    pub enum LifecycleState { Draft = "draft", Active = "active", Deprecated = "deprecated" }

    pub enum ActionGranularity { Atomic = "atomic", Procedure = "procedure", Aggregate = "aggregate" }

    pub enum PreconditionClass {
        Authority = "authority", Capability = "capability", Target = "target", Knowledge = "knowledge",
        Resource = "resource", Temporal = "temporal", Interaction = "interaction", Realization = "realization",
    }

    pub enum EffectClass {
        Intended = "intended_effect", Side = "side_effect", Observation = "observation_effect",
        Visibility = "visibility_effect", Detection = "detection_effect", Evidence = "evidence_effect",
        None = "no_effect", Unknown = "unknown_effect",
    }

    pub enum FailureClass {
        PreconditionUnsatisfied = "precondition_unsatisfied", UnsupportedAction = "unsupported_action",
        TargetUnavailable = "target_unavailable", AuthorityDenied = "authority_denied",
        ResourceExhausted = "resource_exhausted", Timeout = "timeout", Interrupted = "interrupted",
        ContentionLost = "contention_lost", PartialSuccess = "partial_success", UnsafeWithheld = "unsafe_withheld",
        BackendError = "backend_error", Unknown = "unknown",
    }

    pub enum InteractionClass {
        Coordination = "coordination", Contention = "contention", Interference = "interference",
        SharedStateChange = "shared_state_change",
    }
}

record! {
    /// What one kind of action needs, does, and can fail with.
    pub struct ActionContract {
        semantic_version: String [non_blank()],
        lifecycle_state: LifecycleState = LifecycleState::Active,
        behavioral_granularity: ActionGranularity,
        procedure_basis: String [non_blank()],
        realization_profile: String [non_blank()],
        fidelity_claim: String [non_blank()],
        arguments?: Map<ActionArgument> [identifier().on_keys()],
        preconditions: Vec<Precondition> [min_items(1)],
        effects: Vec<Effect> [min_items(1)],
        state_transition_effects?: Vec<String> [non_blank(), unique()],
        observation_expectations?: Vec<String> [non_blank(), unique()],
        evidence_expectations?: Vec<String> [non_blank(), unique()],
        failure_classes: Vec<FailureClass> [min_items(1), unique()],
        backend_failure_mappings?: Vec<FailureMapping>,
        interactions?: Vec<Interaction>,
        temporal_contracts?: Vec<TemporalContract>,
        backend_timing_disclosures?: Vec<TimingDisclosure>,
    }
    check = Self::check;

    /// What must hold before an action is taken.
    pub struct Precondition {
        precondition_id: String [non_blank()],
        precondition_class: PreconditionClass,
        description: String [non_blank()],
        support_refs?: Vec<String> [non_blank(), unique(), refers_any()],
        evidence_refs?: Vec<String> [non_blank(), unique(), refers_any()],
    }

    /// What an action changes or reveals, on purpose or not.
    pub struct Effect {
        effect_id: String [non_blank()],
        effect_class: EffectClass,
        description: String [non_blank()],
        target_refs?: Vec<String> [non_blank(), unique(), refers_any()],
        evidence_refs?: Vec<String> [non_blank(), unique(), refers_any()],
    }
    check = Self::check;

    /// The failure class that one of a backend's error codes stands for.
    pub struct FailureMapping {
        backend_error_code: String [non_blank()],
        failure_class: FailureClass,
        diagnostic: String [non_blank()],
    }

    /// How an action bears on the actions of others.
    pub struct Interaction {
        interaction_class: InteractionClass,
        target: String [non_blank(), refers_any()],
        rationale: String [non_blank()],
        related_actions?: Vec<String> [non_blank(), refers(Section::ActionContracts)],
        shared_state_refs?: Vec<String> [non_blank(), refers_any()],
        commutative?: bool,
        merge_rule_ref?: Option<String> [non_blank()],
    }
    check = Self::check;
}

impl ActionContract {
    fn check(&self, check: &mut Check<'_>) {
        let mappings = &self.backend_failure_mappings;
        check.distinct("preconditions", "id", self.preconditions.iter().map(|item| Some(&item.precondition_id)));
        check.distinct("effects", "id", self.effects.iter().map(|item| Some(&item.effect_id)));
        check.distinct("backend_failure_mappings", "code", mappings.iter().map(|item| Some(&item.backend_error_code)));
        for (index, mapping) in mappings.iter().enumerate() {
            check.require(
                self.failure_classes.contains(&mapping.failure_class),
                &format!("backend_failure_mappings/{index}/failure_class"),
                "this class is not among the action's `failure_classes`",
            );
        }
        self.check_timing(check);
    }

    fn check_timing(&self, check: &mut Check<'_>) {
        let (contracts, disclosures) = (&self.temporal_contracts, &self.backend_timing_disclosures);
        let contract_ids = contracts.iter().map(|contract| &contract.temporal_id);
        let disclosure_ids = disclosures.iter().map(|disclosure| &disclosure.disclosure_id);
        check.distinct("temporal_contracts", "id", contract_ids.clone().map(Some));
        check.distinct("backend_timing_disclosures", "id", disclosure_ids.clone().map(Some));

        let (contract_ids, disclosure_ids): (HashSet<_>, HashSet<_>) =
            (contract_ids.collect(), disclosure_ids.collect());
        for (index, contract) in contracts.iter().enumerate() {
            check.require(
                contract.backend_disclosure_refs.iter().all(|id| disclosure_ids.contains(id)),
                &format!("temporal_contracts/{index}/backend_disclosure_refs"),
                "each of these must be the id of one of the action's `backend_timing_disclosures`",
            );
        }
        for (index, disclosure) in disclosures.iter().enumerate() {
            check.require(
                disclosure.affected_temporal_ids.iter().all(|id| contract_ids.contains(id)),
                &format!("backend_timing_disclosures/{index}/affected_temporal_ids"),
                "each of these must be the id of one of the action's `temporal_contracts`",
            );
        }
        let timed = self.preconditions.iter().any(|item| item.precondition_class == PreconditionClass::Temporal);
        let message = "an action with a temporal precondition needs `temporal_contracts`";
        check.require(!timed || !contracts.is_empty(), "preconditions", message);
    }
}

impl Effect {
    fn check(&self, check: &mut Check<'_>) {
        let is_vacuous = matches!(self.effect_class, EffectClass::None | EffectClass::Unknown);
        let is_grounded = !self.target_refs.is_empty() || !self.evidence_refs.is_empty();
        check.require(is_vacuous || is_grounded, "", "this effect needs `target_refs` or `evidence_refs`");
    }
}

impl Interaction {
    fn check(&self, check: &mut Check<'_>) {
        let message = "a commutative interaction takes no `merge_rule_ref`";
        check.require(!self.commutative || self.merge_rule_ref.is_none(), "merge_rule_ref", message);
        let (field, needed) = match self.interaction_class {
            InteractionClass::Coordination | InteractionClass::Interference => {
                ("related_actions", &self.related_actions)
            }
            InteractionClass::Contention | InteractionClass::SharedStateChange => {
                ("shared_state_refs", &self.shared_state_refs)
            }
        };
        check.require(!needed.is_empty(), field, &format!("`{}` needs `{field}`", self.interaction_class));
    }
}
