//! Mixed control: what a controller asks for, and the record of what came of it.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::event::Header;
use crate::{
    AnyDigest, NonEmpty, SomeNames, Text,
    plan::drop_null_fields,
    record::record,
    strict::{Checked, require},
    vocabulary::constant,
};

constant!(NotAdmitted = "not-admitted");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum TargetKind {
        Proposal = "proposal",
        Action = "action",
        Control = "control",
        Decision = "decision",
        AdmittedAction = "admitted-action",
        Attempt = "attempt",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Disposition {
        Recorded = "recorded",
        Accepted = "accepted",
        Rejected = "rejected",
        Limited = "limited",
        Superseded = "superseded",
        Cancelled = "cancelled",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum CancellationEffect {
        Prevented = "prevented",
        PartialLimitation = "partial-limitation",
        TooLate = "too-late",
    }
}

/// What a controller asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Asked {
    Proposal(Proposal),
    Approval(Decision),
    Denial(Decision),
    ExternalDirection(Direction),
    Intervention(Intervention),
    Handoff(Handoff),
    Override(Override),
    Cancellation(Cancellation),
}

/// What a controller did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Done {
    Proposal(Proposed),
    Approval(Decision),
    Denial(Decision),
    ExternalDirection(Direction),
    Intervention(Intervention),
    Handoff(HandedOff),
    Override(Override),
    Cancellation(Cancelled),
}

record! {
    /// The body of `POST /participants/{participant}/control-occurrences`.
    pub struct ControlIntent(asked: Asked) {
        pub declaration_ref: Text,
        pub episode_id: Text,
        pub client_correlation_id: Text,
        pub policy_revision: Text,
        pub expected_state_revision: u64,
        pub provenance_refs: NonEmpty<String>,
        pub evidence_refs: NonEmpty<String>,
        pub object_marking_refs: NonEmpty<String>,
        pub limitation_refs: NonEmpty<String>,
    }

    /// One item of a participant's control history (`participant-control-occurrence-v1`).
    pub struct ControlOccurrence(header: Header) where validate {
        pub occurrence: Control,
    }

    /// A move of a mixed-control policy, and the authority under which it was made.
    pub struct Control(done: Done) where validate {
        pub declaration_ref: Text,
        pub controller_ref: Text,
        pub controller_state_ref: Text,
        pub authority_basis_refs: SomeNames,
        pub controlled_scope_refs: SomeNames,
        pub behavior_specification_ref: Text,
        pub mixed_control_policy_ref: Text,
        pub policy_revision: Text,
        pub expected_state_revision: u64,
        pub effective_order: u64,
        pub valid_from_order: u64,
        pub valid_until_order: u64,
        pub occurrence_revision: NonZeroU64,
        pub disposition: Disposition,
        pub reason_code: Option<Text>,
        pub reason_ref: Option<Text>,
        pub limitation_refs: SomeNames,
    }

    pub struct Proposal where validate {
        pub proposal_id: Text,
        pub proposal_revision: NonZeroU64,
        pub action_contract_ref: Text,
        pub decision_surface_ref: Option<Text>,
        pub proposal_binding_ref: Option<Text>,
        pub payload_ref: Option<Text>,
        pub payload_digest: Option<Text>,
        pub source_proposal_ref: Option<Text>,
        pub source_proposal_revision: Option<NonZeroU64>,
        pub transformation_ref: Option<Text>,
    }

    pub struct Proposed(proposal: Proposal) where validate {
        admission_status: NotAdmitted,
    }

    pub struct Decision {
        pub proposal_ref: Text,
        pub proposal_revision: NonZeroU64,
        pub decision_ref: Text,
        pub decision_revision: NonZeroU64,
    }

    pub struct Direction where validate {
        pub target_kind: TargetKind,
        pub target_ref: Text,
        pub target_revision: NonZeroU64,
    }

    pub struct Intervention where validate {
        pub affected_target_kind: TargetKind,
        pub affected_occurrence_ref: Text,
        pub affected_revision: NonZeroU64,
        pub intervention_ref: Text,
    }

    pub struct Handoff {
        pub completion_evidence_ref: Text,
    }

    pub struct HandedOff(handoff: Handoff) {
        pub prior_controller_state_ref: Text,
        pub resulting_controller_state_ref: Text,
        pub resulting_state_revision: NonZeroU64,
    }

    pub struct Override where validate {
        pub superseded_target_kind: TargetKind,
        pub superseded_occurrence_ref: Text,
        pub superseded_revision: NonZeroU64,
        pub replacement_ref: Text,
    }

    pub struct Cancellation where validate {
        pub target_kind: TargetKind,
        pub target_ref: Text,
        pub target_revision: NonZeroU64,
    }

    pub struct Cancelled(cancellation: Cancellation) {
        pub cancellation_effect: CancellationEffect,
    }
}

impl ControlIntent {
    /// What the [request commitment](crate::request_commitment) covers.
    pub fn committed(&self) -> Value {
        let mut intent = json!(self);
        drop_null_fields(&mut intent);
        intent
    }
}

impl ControlOccurrence {
    fn validate(&self) -> Checked {
        self.header.require_occurrence("participant-control-occurrence")
    }
}

impl Control {
    fn validate(&self) -> Checked {
        let in_force = (self.valid_from_order..=self.valid_until_order).contains(&self.effective_order);
        require(in_force, "effective_order", "this is outside the time of the authority")?;
        let Done::Handoff(handoff) = &self.done else { return Ok(()) };
        let next = handoff.resulting_state_revision.get() - 1 == self.expected_state_revision;
        require(next, "resulting_state_revision", "expected the revision after the expected one")
    }
}

impl Proposal {
    fn validate(&self) -> Checked {
        let one = self.payload_ref.is_some() != self.payload_digest.is_some();
        require(one, "", "expected one of `payload_ref` and `payload_digest`")
    }
}

impl Proposed {
    fn validate(&self) -> Checked {
        let Proposal { proposal_id, payload_digest, source_proposal_ref: source, .. } = &self.proposal;
        let digest = payload_digest.as_deref().map(str::parse::<AnyDigest>).transpose();
        digest.map_err(|error| error.within("payload_digest"))?;
        let derived = source.is_some();
        let whole = derived == self.proposal.source_proposal_revision.is_some()
            && derived == self.proposal.transformation_ref.is_some();
        require(whole, "source_proposal_ref", "this, its revision and `transformation_ref` come together")?;
        require(source.as_ref() != Some(proposal_id), "source_proposal_ref", "a proposal is not its own source")
    }
}

impl TargetKind {
    fn require_among(self, at: &str, allowed: &[Self]) -> Checked {
        let words: Vec<_> = allowed.iter().map(|kind| kind.as_str()).collect();
        require(allowed.contains(&self), at, &format!("expected one of {}", words.join(", ")))
    }
}

impl Direction {
    fn validate(&self) -> Checked {
        self.target_kind.require_among("target_kind", &[TargetKind::Proposal, TargetKind::Action, TargetKind::Control])
    }
}

impl Intervention {
    fn validate(&self) -> Checked {
        let allowed = [TargetKind::Action, TargetKind::Control, TargetKind::Attempt];
        self.affected_target_kind.require_among("affected_target_kind", &allowed)
    }
}

impl Override {
    fn validate(&self) -> Checked {
        self.superseded_target_kind
            .require_among("superseded_target_kind", &[TargetKind::Control, TargetKind::Decision])
    }
}

impl Cancellation {
    fn validate(&self) -> Checked {
        let allowed = [TargetKind::Proposal, TargetKind::Decision, TargetKind::AdmittedAction, TargetKind::Attempt];
        self.target_kind.require_among("target_kind", &allowed)
    }
}
