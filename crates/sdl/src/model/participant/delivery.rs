use super::control::CONTROLLER;
use crate::model::prelude::*;

words! {
    pub enum DeliveryKind {
        Disclosure = "disclosure", ExternalDirection = "external-direction", Intervention = "intervention",
    }
}

record! {
    /// An inject that is addressed to one participant. The `control` fields are for all kinds but `disclosure`.
    pub struct InjectDelivery {
        participant_ref: String [non_blank(), refers(Section::Agents)],
        inject_ref: String [non_blank(), refers(Section::Injects)],
        occurrence: InjectOccurrence,
        source_item_ref: String [non_blank(), refers_any()],
        result_item_ref: String [non_blank(), refers_any()],
        observation_boundary_ref: String [non_blank(), refers(Section::ObservationBoundaries)],
        delivery_kind: DeliveryKind,
        delivery_policy: DeliveryPolicy,
        order_basis: String [one_of(&["orchestration-occurrence-and-shared-time"])],
        temporal_constraint_refs: Vec<String>
            [min_items(1), non_blank(), unique(), refers(Section::TemporalConstraints)],
        evidence_requirement_refs: Vec<String>
            [min_items(1), non_blank(), unique(), refers(Section::EvidenceRequirements)],
        failure_disposition: String [one_of(&["reject-no-delivery"])],
        control_transition_ref?: Option<String> [identifier()],
        controller_ref?: Option<String> [non_empty(), CONTROLLER],
        control_authority_scope_refs?: Vec<String> [non_blank(), unique(), refers_any()],
        control_effective_order?: Option<i64> [strict_integer(), min(0)],
        control_valid_from_order?: Option<i64> [strict_integer(), min(0)],
        control_valid_until_order?: Option<i64> [strict_integer(), min(0)],
        control_evidence_refs?: Vec<String> [non_blank(), unique(), refers_any()],
    }
    check = Self::check;

    /// Where in the timeline an inject happens.
    pub struct InjectOccurrence {
        event_ref: String [non_empty(), refers(Section::Events)],
        script_ref: String [non_empty(), refers(Section::Scripts)],
        story_ref: String [non_empty(), refers(Section::Stories)],
    }

    /// The rules under which an [`InjectDelivery`] may be shown to its participant.
    pub struct DeliveryPolicy {
        policy_ref: String [non_blank()],
        policy_revision: String [non_blank()],
        exposure_policy_ref: String [non_blank()],
        audience_scope_ref: String [non_blank()],
        visibility_basis_ref: String [non_blank()],
        disclosure_basis_ref: String [non_blank()],
    }
}

impl InjectDelivery {
    fn check(&self, check: &mut Check<'_>) {
        let directs = self.delivery_kind != DeliveryKind::Disclosure;
        for (field, is_given) in [
            ("control_transition_ref", self.control_transition_ref.is_some()),
            ("controller_ref", self.controller_ref.is_some()),
            ("control_authority_scope_refs", !self.control_authority_scope_refs.is_empty()),
            ("control_effective_order", self.control_effective_order.is_some()),
            ("control_valid_from_order", self.control_valid_from_order.is_some()),
            ("control_valid_until_order", self.control_valid_until_order.is_some()),
            ("control_evidence_refs", !self.control_evidence_refs.is_empty()),
        ] {
            if is_given != directs {
                let verb = if directs { "needs" } else { "takes no" };
                check.refuse(field, format!("a delivery of the kind `{}` {verb} `{field}`", self.delivery_kind));
            }
        }
    }
}
