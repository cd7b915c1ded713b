//! What came of one action.

use super::budget::Measurement;
use crate::{
    Names, NonEmpty, Text,
    record::record,
    strict::{Checked, all_distinct, require},
};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ActionStatus {
        Accepted = "accepted",
        Rejected = "rejected",
        Withheld = "withheld",
        Succeeded = "succeeded",
        Failed = "failed",
        PartialSuccess = "partial_success",
        Unknown = "unknown",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum PreconditionStatus { Satisfied = "satisfied", Unsatisfied = "unsatisfied", Unresolved = "unresolved" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum PreconditionClass {
        Authority = "authority",
        Capability = "capability",
        Target = "target",
        Knowledge = "knowledge",
        Resource = "resource",
        Temporal = "temporal",
        Interaction = "interaction",
        Realization = "realization",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum EffectClass {
        Intended = "intended_effect",
        Side = "side_effect",
        Observation = "observation_effect",
        Visibility = "visibility_effect",
        Detection = "detection_effect",
        Evidence = "evidence_effect",
        None = "no_effect",
        Unknown = "unknown_effect",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum FailureClass {
        PreconditionUnsatisfied = "precondition_unsatisfied",
        UnsupportedAction = "unsupported_action",
        TargetUnavailable = "target_unavailable",
        AuthorityDenied = "authority_denied",
        ResourceExhausted = "resource_exhausted",
        Timeout = "timeout",
        Interrupted = "interrupted",
        ContentionLost = "contention_lost",
        PartialSuccess = "partial_success",
        UnsafeWithheld = "unsafe_withheld",
        BackendError = "backend_error",
        Unknown = "unknown",
    }
}

record! {
    pub struct ActionResult where validate {
        pub status: ActionStatus,
        pub participant_address: Text,
        pub episode_id: Text,
        pub action_instance_id: Text,
        pub action_contract_address: Text,
        pub observation_point: Text,
        pub preconditions: NonEmpty<Precondition>,
        #[serde(default)]
        pub effects: Vec<Effect>,
        pub failure_class: Option<FailureClass>,
        #[serde(default)]
        pub observations: Names,
        #[serde(default)]
        pub resource_measurements: Vec<Measurement>,
        #[serde(default)]
        pub evidence_refs: Names,
        #[serde(default)]
        pub diagnostics: Names,
    }

    #[schemars(rename = "ActionPrecondition")]
    pub struct Precondition {
        pub precondition_id: Text,
        pub precondition_class: PreconditionClass,
        pub status: PreconditionStatus,
        pub participant_address: Text,
        pub episode_id: Text,
        pub action_contract_address: Text,
        pub observation_point: Text,
        #[serde(default)]
        pub support_refs: Names,
        #[serde(default)]
        pub evidence_refs: Names,
        #[serde(default)]
        pub diagnostics: Names,
    }

    #[schemars(rename = "ActionEffect")]
    pub struct Effect where validate {
        pub effect_id: Text,
        pub effect_class: EffectClass,
        pub description: Text,
        #[serde(default)]
        pub target_refs: Names,
        #[serde(default)]
        pub evidence_refs: Names,
        #[serde(default)]
        pub diagnostics: Names,
    }
}

/// Whether an observation point, whose parts are joined by colons, names an action.
pub(super) fn is_point_of(point: &str, action: &str) -> bool {
    point.split(':').any(|part| part == action)
}

impl ActionResult {
    /// All the evidence that it cites.
    pub(super) fn evidence(&self) -> impl Iterator<Item = &Text> {
        let conditions = self.preconditions.iter().flat_map(|condition| &*condition.evidence_refs);
        self.evidence_refs.iter().chain(conditions).chain(self.effects.iter().flat_map(|effect| &*effect.evidence_refs))
    }

    /// All that it refers to.
    pub(super) fn references(&self) -> impl Iterator<Item = &Text> {
        let support = self.preconditions.iter().flat_map(|condition| &*condition.support_refs);
        let targets = self.effects.iter().flat_map(|effect| &*effect.target_refs);
        self.evidence().chain(&*self.observations).chain(support).chain(targets)
    }

    fn validate(&self) -> Checked {
        use ActionStatus::*;
        let distinct = all_distinct(self.preconditions.iter().map(|condition| &condition.precondition_id))
            && all_distinct(self.effects.iter().map(|effect| &effect.effect_id))
            && all_distinct(self.resource_measurements.iter().map(|measurement| &measurement.budget_state_ref));
        require(distinct, "", "a precondition, an effect or a measured budget is repeated")?;
        require(
            is_point_of(&self.observation_point, &self.action_instance_id),
            "observation_point",
            "it does not name the action",
        )?;
        let ours = self.preconditions.iter().all(|condition| {
            (&condition.participant_address, &condition.episode_id, &condition.action_contract_address)
                == (&self.participant_address, &self.episode_id, &self.action_contract_address)
                && is_point_of(&condition.observation_point, &self.action_instance_id)
        });
        require(ours, "preconditions", "one belongs to another action")?;
        let ready = self.preconditions.iter().all(|condition| condition.status == PreconditionStatus::Satisfied);
        let went_ahead = matches!(self.status, Accepted | Succeeded | PartialSuccess);
        require(ready || !went_ahead, "status", "an action goes ahead only if every precondition is satisfied")?;
        let explained = matches!(self.status, Accepted | Succeeded) == self.failure_class.is_none();
        require(explained, "failure_class", "an action that fell short has one, and no other has")?;
        require(
            !matches!(self.status, Succeeded | PartialSuccess) || !self.effects.is_empty(),
            "effects",
            "a success has one",
        )
    }
}

impl Effect {
    fn validate(&self) -> Checked {
        let shown = !self.target_refs.is_empty() || !self.evidence_refs.is_empty();
        require(
            shown || matches!(self.effect_class, EffectClass::None | EffectClass::Unknown),
            "",
            "expected a target or evidence",
        )
    }
}
