//! What makes a manifest's participant runtime valid.

use std::{collections::HashSet, num::NonZeroU64};

use super::{
    ExecutionBinding, FeatureSupport, ParticipantRuntime, SupportLevel,
    features::guards,
    is_participant_feature,
    rules::{has, within},
    terms::*,
};
use crate::{
    Address,
    strict::{Checked, all_distinct, require, require_filled, require_name_sets},
};

impl ParticipantRuntime {
    pub(super) fn validate(&self) -> Checked {
        let (behaviors, interactions) = (&self.supported_behavior_features, &self.supported_interaction_features);
        require_filled(&[("name", &self.name)])?;
        PARTICIPANT_ROLES.check_set("supported_participant_roles", &self.supported_participant_roles, 1)?;
        BEHAVIOR_FEATURES.check_set("supported_behavior_features", behaviors, 1)?;
        INTERACTION_FEATURES.check_set("supported_interaction_features", interactions, 1)?;

        let (at, listed) = ("feature_support", behaviors.iter().chain(interactions).collect::<HashSet<_>>());
        let declared: HashSet<_> = self.feature_support.iter().map(|entry| &entry.feature).collect();
        require(declared.len() == self.feature_support.len(), at, "a feature is repeated")?;
        let graded = listed.iter().all(|feature| !guards(feature) || declared.contains(feature));
        require(graded, at, "a feature that guards a participant needs its level")?;
        self.feature_support
            .iter()
            .try_for_each(|entry| entry.validate(listed.contains(&entry.feature)))
            .map_err(within(at))?;

        let autonomy_agrees = self.supports_autonomous_execution == has(behaviors, "autonomous_execution");
        require(autonomy_agrees, "supports_autonomous_execution", "this and its behavior feature go together")?;
        self.validate_autonomy()
    }

    fn validate_autonomy(&self) -> Checked {
        let (at, profiles) = ("supports_autonomous_execution", &self.supported_autonomous_policy_profiles);
        let (activities, streams) =
            (&self.supported_autonomous_activity_features, &self.supported_autonomous_random_stream_profiles);
        let (actions, targets) =
            (&self.supported_autonomous_action_contracts, &self.supported_autonomous_target_addresses);
        let (boundaries, controls) =
            (&self.supported_autonomous_observation_boundaries, &self.supported_execution_control_actions);
        let limits = [
            self.max_autonomous_participants,
            self.max_autonomous_action_attempts,
            self.max_autonomous_in_flight,
            self.max_autonomous_occurrences,
            self.max_autonomous_retries_per_occurrence,
            self.max_autonomous_burst_size,
            self.max_execution_services,
            self.max_concurrent_actions,
        ];
        let lists = [&self.supported_autonomous_selection_strategies, actions, boundaries, profiles, controls];
        let flags =
            [self.supports_execution_control, self.supports_bounded_concurrency, !self.execution_bindings.is_empty()];
        let mut given = limits.iter().map(Option::is_some).chain(lists.map(|list| !list.is_empty())).chain(flags);
        let whole = given.all(|given| given == self.supports_autonomous_execution);
        require(whole, at, "this goes together with every limit, list, binding and control of autonomy")?;
        if !self.supports_autonomous_execution {
            let bare =
                targets.is_empty() && activities.is_empty() && streams.is_empty() && self.resource_budgets.is_none();
            return require(bare, at, "targets, activities, streams and budgets need this");
        }

        STRATEGIES
            .check("supported_autonomous_selection_strategies", &self.supported_autonomous_selection_strategies)?;
        POLICY_PROFILES.check("supported_autonomous_policy_profiles", profiles)?;
        ACTIVITIES.check("supported_autonomous_activity_features", activities)?;
        STREAM_PROFILES.check("supported_autonomous_random_stream_profiles", streams)?;
        EXECUTION_CONTROLS.check("supported_execution_control_actions", controls)?;
        require(EXECUTION_CONTROLS.words().all(|word| has(controls, word)), at, "this needs all six control actions")?;
        let addressed = |names: &[String]| all_distinct(names) && names.iter().all(|it| it.parse::<Address>().is_ok());
        require(addressed(actions) && addressed(targets) && addressed(boundaries), at, "expected distinct addresses")?;
        let draws = profiles.iter().any(|profile| !profile.ends_with("/v1"));
        require(
            !draws || !(activities.is_empty() || streams.is_empty()),
            at,
            "the later profiles need activities and streams",
        )?;
        let budgeted = profiles.iter().all(|profile| !profile.ends_with("/v3")) || self.resource_budgets.is_some();
        require(budgeted, "resource_budgets", "the third profile needs these")?;

        let (at, most) = ("execution_bindings", self.max_concurrent_actions.map_or(0, NonZeroU64::get));
        require(most >= 2, "max_concurrent_actions", "expected at least 2")?;
        require(all_distinct(self.execution_bindings.iter().map(|it| &it.binding_id)), at, "an id is repeated")?;
        self.execution_bindings.iter().try_for_each(|binding| {
            binding.validate().map_err(within(at))?;
            let supported = has(actions, &binding.action_contract_address)
                && binding.target_addresses.iter().all(|it| has(targets, it));
            require(supported && binding.max_in_flight.unsigned_abs() <= most, at, "one goes beyond what is supported")
        })
    }
}

impl ExecutionBinding {
    fn validate(&self) -> Checked {
        require_filled(&[
            ("binding_id", &self.binding_id),
            ("participant_implementation_ref", &self.participant_implementation_ref),
        ])?;
        let lists = [
            ("target_addresses", &self.target_addresses),
            ("constraint_refs", &self.constraint_refs),
            ("evidence_refs", &self.evidence_refs),
        ];
        lists.iter().try_for_each(|(at, names)| require(!names.is_empty(), at, "expected a name"))?;
        require_name_sets(&lists)?;
        let timed = self.timeout_seconds.as_u64().is_some_and(|seconds| seconds > 0);
        let bounded = timed && self.max_action_attempts > 0 && self.max_in_flight > 0 && self.max_retries >= 0;
        require(bounded, "", "expected positive limits, and no fewer than no retries")
    }
}

impl FeatureSupport {
    /// Whether it claims some support for a feature that guards a participant.
    pub(super) fn is_guard(&self) -> bool {
        guards(&self.feature) && self.support_level != SupportLevel::Unsupported
    }

    fn validate(&self, listed: bool) -> Checked {
        let level = self.support_level;
        require(is_participant_feature(&self.feature), "", "expected a behavior or interaction feature")?;
        require_name_sets(&[
            ("constraint_refs", &self.constraint_refs),
            ("limitation_refs", &self.limitation_refs),
            ("disclosure_refs", &self.disclosure_refs),
            ("evidence_refs", &self.evidence_refs),
        ])?;
        require(
            level == SupportLevel::Exact || !self.disclosure_refs.is_empty(),
            "",
            "support below `exact` needs a disclosure",
        )?;
        require(!listed || level != SupportLevel::Unsupported, "", "a supported feature is `unsupported`")?;
        if !guards(&self.feature) {
            return Ok(());
        }
        require(
            level == SupportLevel::Exact || !self.limitation_refs.is_empty(),
            "limitation_refs",
            "a guard below `exact` needs these",
        )?;
        require(
            level != SupportLevel::Bounded || !self.constraint_refs.is_empty(),
            "constraint_refs",
            "a bounded guard needs these",
        )?;
        require(
            !self.is_guard() || (listed && !self.evidence_refs.is_empty()),
            "",
            "a supported guard is listed, and has evidence",
        )
    }
}
