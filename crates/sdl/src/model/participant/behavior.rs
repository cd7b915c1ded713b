use reeve_contracts::manifest::{is_participant_feature, is_published_contract};

use super::{AutonomousExecution, InjectDelivery, LifecycleState, MixedControl};
use crate::model::prelude::*;

words! {
    pub enum ExtensionPolicy { Closed = "closed", Governed = "governed-extension" }
}

const MODES: &[&str] = &[
    "autonomous",
    "human-control-proxy",
    "human-supervised",
    "mixed-control",
    "policy-directed",
    "replayed",
    "scripted",
];

const KNOWN_MODE: Rule = text(
    |mode| MODES.contains(&mode) || is_extension(mode),
    "be `autonomous`, `human-control-proxy`, `human-supervised`, `mixed-control`, `policy-directed`, `replayed`, \
     `scripted` or `x-OWNER:TERM`",
);

const KNOWN_FEATURE: Rule = text(
    is_participant_feature,
    "name features of a participant runtime, such as `action_contracts`, or be `x-OWNER:TERM`",
);

const KNOWN_CONTRACT: Rule = text(is_published_contract, "name published contracts, such as `runtime-snapshot-v1`");

record! {
    /// Binds participants to the actions, boundaries and control that make up one way of behaving.
    pub struct BehaviorSpecification {
        semantic_version: String [non_blank()],
        lifecycle_state: LifecycleState = LifecycleState::Active,
        participant_refs?: Vec<String> [non_blank(), unique(), refers(Section::Agents)],
        participant_role_refs?: Vec<String> [non_blank(), unique()],
        action_contract_refs?: Vec<String> [non_blank(), unique(), refers(Section::ActionContracts)],
        observation_boundary_refs?: Vec<String> [non_blank(), unique(), refers(Section::ObservationBoundaries)],
        outcome_interpretation_rule_refs?: Vec<String>
            [non_blank(), unique(), refers(Section::OutcomeInterpretationRules)],
        authority_scope_refs?: Vec<String> [non_blank(), unique(), refers_any()],
        behavior_mode?: Option<String> [KNOWN_MODE],
        autonomous_execution?: Option<AutonomousExecution>,
        mixed_control?: Option<Box<MixedControl>>,
        realization_profile_ref?: Option<String> [non_blank()],
        /// What the backend's participant runtime must support.
        backend_feature_support_refs?: Vec<String> [KNOWN_FEATURE.or_variable(), unique()],
        evidence_contract_refs?: Vec<String> [KNOWN_CONTRACT.or_variable(), unique()],
        tool_affordances?: Map<ToolAffordance> [identifier().on_keys()],
        participant_inject_deliveries?: Map<InjectDelivery> [identifier().on_keys()],
        extension_policy: ExtensionPolicy = ExtensionPolicy::Governed,
        extensions?: Map<Json> [text(is_extension, "be `x-OWNER:TERM`").on_keys()],
    }
    check = Self::check;

    /// The actions that a tool makes possible, and where their results show.
    pub struct ToolAffordance {
        tool_ref?: Option<String> [non_empty(), refers_qualifiable(Section::Content)],
        action_contract_refs: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::ActionContracts)],
        observation_boundary_refs: Vec<String>
            [min_items(1), non_blank(), unique(), refers(Section::ObservationBoundaries)],
    }
}

impl BehaviorSpecification {
    fn check(&self, check: &mut Check<'_>) {
        let holds = self.extension_policy != ExtensionPolicy::Closed || self.extensions.is_empty();
        check.require(holds, "extensions", "`extension_policy: closed` allows no `extensions`");
        let holds = !self.participant_refs.is_empty() || !self.participant_role_refs.is_empty();
        check.require(holds, "", "a behavior specification needs `participant_refs` or `participant_role_refs`");
        let message = "a behavior specification must specify something, such as `action_contract_refs`";
        check.require(!self.is_vacuous(), "", message);
        check.require(
            (self.behavior_mode.as_deref() == Some("mixed-control")) == self.mixed_control.is_some(),
            "behavior_mode",
            "`behavior_mode: mixed-control` and `mixed_control` go together",
        );
    }

    fn is_vacuous(&self) -> bool {
        let lists = [
            &self.action_contract_refs,
            &self.observation_boundary_refs,
            &self.outcome_interpretation_rule_refs,
            &self.authority_scope_refs,
            &self.backend_feature_support_refs,
            &self.evidence_contract_refs,
        ];
        lists.iter().all(|list| list.is_empty())
            && self.behavior_mode.is_none()
            && self.autonomous_execution.is_none()
            && self.realization_profile_ref.is_none()
            && self.tool_affordances.is_empty()
            && self.participant_inject_deliveries.is_empty()
    }
}
