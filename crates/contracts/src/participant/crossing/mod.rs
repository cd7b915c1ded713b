//! Something passes to or from a participant: each stage, from the request to the audit.

mod terms;

use std::{collections::HashSet, num::NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::terms::*;
use super::event::{Header, OrderingBasis};
use crate::{
    AnyDigest, Details, NonEmpty, SomeNames, Text,
    record::record,
    strict::{Checked, require},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "stage", rename_all = "kebab-case")]
#[schemars(rename = "CrossingStage")]
#[non_exhaustive]
pub enum Stage {
    Requested(Requested),
    Decided(Decided),
    Transformed(Box<Transformed>),
    Disclosed(Disclosed),
    DeliveryAttempted(DeliveryAttempted),
    Delivered(Delivered),
    Observed(Observed),
    Audited(Audited),
}

record! {
    /// One item of a participant's crossing history (`participant-crossing-occurrence-v1`).
    pub struct CrossingOccurrence(header: Header) where validate {
        pub occurrence: Crossing,
    }

    pub struct Crossing(stage: Stage) where validate {
        pub direction: Direction,
        pub interaction_kind: Interaction,
        pub audience_scope_ref: Text,
        pub subject: Subject,
        pub controller_ref: Text,
        pub authority_basis_refs: SomeNames,
        pub policy: Policy,
        pub effective_order: u64,
        pub order_model: OrderingBasis,
        pub backend_posture: BackendPosture,
        pub loss_and_limitations: SomeNames,
    }

    /// What crosses.
    #[schemars(rename = "CrossingSubject")]
    pub struct Subject where validate {
        pub subject_kind: SubjectKind,
        pub contract_id: Text,
        pub subject_ref: Text,
        pub subject_revision: Option<Text>,
        pub subject_digest: Option<AnyDigest>,
        pub participant_address: Text,
        pub episode_id: Text,
    }

    #[schemars(rename = "CrossingPolicy")]
    pub struct Policy {
        pub policy_id: Text,
        pub policy_revision: Text,
        pub policy_digest: AnyDigest,
        pub policy_decision_ref: Text,
        pub decision_cut_ref: Text,
        pub effective_order: u64,
        pub valid_from_order: u64,
        pub valid_until_order: u64,
    }

    pub struct Requested {
        pub request_id: Text,
        pub requested_operation: Operation,
        pub action_or_projection_ref: Text,
        pub required_evidence_refs: SomeNames,
    }

    pub struct Decided where validate {
        pub request_ref: Text,
        pub decision_id: Text,
        pub decision_revision: NonZeroU64,
        pub gates: Gates,
        pub disposition: Verdict,
        pub reason_code: Text,
        pub required_operation: Option<Operation>,
        pub required_evidence_refs: NonEmpty<Text>,
        /// Carried, and not checked.
        pub opacity_enforcement: Option<Details>,
    }

    #[schemars(rename = "CrossingGates")]
    pub struct Gates {
        pub caller_authorization: Gate,
        pub target_authorization: Gate,
        pub participant_authority: Gate,
        pub action_admission: Gate,
        pub visibility: Gate,
        pub marking_authorization: Gate,
        pub declassification: Gate,
        pub backend_support: Gate,
        pub transformation_validity: Gate,
    }

    /// The markings of a subject, before and after an operation.
    pub struct Marked where validate {
        pub operation: Operation,
        pub source_marking_refs: NonEmpty<Text>,
        pub result_marking_refs: NonEmpty<Text>,
        pub declassification_basis_ref: Option<Text>,
    }

    pub struct Transformed(marked: Marked) where validate {
        pub decision_ref: Text,
        pub transformation_id: Text,
        pub source_subject: Subject,
        pub result_subject: Subject,
        pub rule_ref: Text,
        pub rule_revision: Text,
        #[serde(default)]
        pub losses: Vec<Loss>,
    }

    #[schemars(rename = "CrossingLoss")]
    pub struct Loss {
        pub kind: LossKind,
        pub basis_ref: Text,
        pub affected_ref: Text,
        pub limitation_ref: Text,
    }

    pub struct Disclosed(marked: Marked) where validate {
        pub decision_ref: Text,
        pub disclosure_id: Text,
        pub transformation_ref: Option<Text>,
    }

    pub struct DeliveryAttempted {
        pub decision_ref: Text,
        pub transformation_ref: Option<Text>,
        pub attempt_id: Text,
        pub owning_occurrence_ref: Text,
        pub disposition: AttemptOutcome,
    }

    pub struct Delivered {
        pub decision_ref: Text,
        pub attempt_ref: Text,
        pub delivery_id: Text,
        pub owning_occurrence_ref: Text,
        pub delivery_order: u64,
        pub disposition: DeliveryOutcome,
    }

    pub struct Observed {
        pub decision_ref: Text,
        pub delivery_ref: Text,
        pub observation_id: Text,
        pub owning_observation_ref: Text,
        pub observation_order: u64,
    }

    pub struct Audited {
        pub audited_event_ref: Text,
        pub audit_record_ref: Text,
        pub retained_evidence_refs: NonEmpty<Text>,
    }
}

impl CrossingOccurrence {
    fn validate(&self) -> Checked {
        let (header, subject) = (&self.header, &self.occurrence.subject);
        header.require_occurrence("participant-crossing-occurrence")?;
        let ours = header.participant_address.as_ref() == Some(&subject.participant_address)
            && header.episode_id.as_ref() == Some(&subject.episode_id);
        require(ours, "occurrence.subject", "this belongs to another participant or episode")
    }
}

impl Crossing {
    fn validate(&self) -> Checked {
        let policy = &self.policy;
        let in_force =
            [policy.valid_from_order, policy.effective_order, self.effective_order, policy.valid_until_order]
                .is_sorted();
        require(in_force, "effective_order", "the policy is not in force at this point")?;
        let Stage::Transformed(transformed) = &self.stage else { return Ok(()) };
        require(transformed.result_subject == self.subject, "subject", "expected the transformation's result")
    }
}

impl Subject {
    fn validate(&self) -> Checked {
        let pinned = self.subject_revision.is_some() || self.subject_digest.is_some();
        require(pinned, "", "expected `subject_revision` or `subject_digest`")
    }
}

impl Decided {
    fn validate(&self) -> Checked {
        let gates = &self.gates;
        let gates = [
            gates.caller_authorization,
            gates.target_authorization,
            gates.participant_authority,
            gates.action_admission,
            gates.visibility,
            gates.marking_authorization,
            gates.declassification,
            gates.backend_support,
            gates.transformation_validity,
        ];
        let denied = gates.contains(&Gate::Deny);
        let unresolved = gates.contains(&Gate::Unknown) || gates.contains(&Gate::Unsupported);
        let follows = match self.disposition {
            Verdict::Permit | Verdict::Transform => !denied && !unresolved,
            Verdict::Deny => denied,
            Verdict::Unsupported => unresolved,
            Verdict::Withhold => true,
        };
        require(follows, "disposition", "this does not follow from the gates")?;
        let fits = self.required_operation.map(Operation::transforms)
            == (self.disposition == Verdict::Transform).then_some(true);
        require(fits, "required_operation", "`transform` names a transformation, and no other disposition names any")
    }
}

impl Marked {
    fn validate(&self) -> Checked {
        let declassifies = self.operation == Operation::Declassification;
        let based = declassifies == self.declassification_basis_ref.is_some();
        require(based, "declassification_basis_ref", "a declassification has one, and nothing else has")?;
        let after: HashSet<_> = self.result_marking_refs.iter().collect();
        let kept = declassifies || self.source_marking_refs.iter().all(|marking| after.contains(marking));
        require(kept, "result_marking_refs", "only a declassification removes a marking")
    }
}

impl Transformed {
    fn validate(&self) -> Checked {
        require(self.marked.operation.transforms(), "operation", "expected a transformation")?;
        let [source, result] =
            [&self.source_subject, &self.result_subject].map(|it| (it.subject_kind, &it.subject_ref));
        require(source != result, "result_subject", "a transformation makes a new subject")
    }
}

impl Disclosed {
    fn validate(&self) -> Checked {
        let discloses = matches!(self.marked.operation, Operation::Disclosure | Operation::Declassification);
        require(discloses, "operation", "expected `disclosure` or `declassification`")
    }
}
