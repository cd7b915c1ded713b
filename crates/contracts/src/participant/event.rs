//! The header of every event of a participant runtime, and the two events that add least to it.

use std::collections::BTreeMap;

use serde_json::Number;

use crate::{
    AnyDigest, DateTime, Text,
    record::record,
    strict::{Checked, require},
};

crate::vocabulary! {
    /// What puts events in order.
    #[non_exhaustive]
    pub enum OrderingBasis {
        TotalOrder = "total_order",
        PartialOrder = "partial_order",
        Simultaneous = "simultaneous",
        SerializedBackendOrder = "serialized_backend_order",
        SimulationTick = "simulation_tick",
        ControlPlaneOrder = "control_plane_order",
        LogicalClock = "logical_clock",
        VectorClock = "vector_clock",
        WallClockOnly = "wall_clock_only",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    /// A stage in the life of an action.
    #[non_exhaustive]
    pub enum Phase {
        IntentOrProposal = "intent_or_proposal",
        SelectionOrAdmission = "selection_or_admission",
        ExecutionAttempt = "execution_attempt",
        ObservationEmission = "observation_emission",
        StateUpdateCommit = "state_update_commit",
    }
}

crate::vocabulary! {
    /// How the runtime knows of a phase.
    #[non_exhaustive]
    pub enum PhaseRealization {
        Observed = "observed",
        RuntimeMediated = "runtime_mediated",
        ExternallySupplied = "externally_supplied",
        Opaque = "opaque",
        Unknown = "unknown",
        NotApplicable = "not_applicable",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Admission {
        Admitted = "admitted",
        Rejected = "rejected",
        Withheld = "withheld",
        Unknown = "unknown",
        NotApplicable = "not_applicable",
    }
}

crate::vocabulary! {
    /// What was lost in translating a native event.
    #[non_exhaustive]
    pub enum MappingLoss {
        None = "none",
        PrivateApparatusDetail = "private_apparatus_detail",
        SourceFieldsOmitted = "source_fields_omitted",
        SemanticsApproximated = "semantics_approximated",
        RedactedByPolicy = "redacted_by_policy",
        TemporalDetailCollapsed = "temporal_detail_collapsed",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    /// How much of its past a participant can tell from what it is given.
    #[non_exhaustive]
    pub enum InformationGuarantee {
        ObservationOnly = "observation_only",
        HistoryConsistent = "history_consistent",
        PerfectRecall = "perfect_recall",
        LossyProjection = "lossy_projection",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum DeliveryBasis {
        EmissionIsDelivery = "emission_is_delivery",
        RuntimeDelivery = "runtime_delivery",
        ParticipantAcknowledgement = "participant_acknowledgement",
        ExternalDelivery = "external_delivery",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

record! {
    /// Who recorded an event, when, in what order and under what markings.
    #[schemars(rename = "EventHeader")]
    pub struct Header where validate {
        pub event_id: Text,
        pub schema_name: Text,
        pub schema_version: Text,
        pub event_type: Text,
        pub extension_policy: Text,
        pub event_classification: Option<Classification>,
        pub source_status: Option<SourceStatus>,
        pub participant_address: Option<Text>,
        pub episode_id: Option<Text>,
        pub sequence_number: Option<u64>,
        pub occurred_at: DateTime,
        pub recorded_at: DateTime,
        pub ingested_at: DateTime,
        pub clock_authority: Text,
        pub temporal_context: Option<Text>,
        pub ordering_basis: OrderingBasis,
        pub logical_order_ref: Option<Text>,
        #[serde(default)]
        pub predecessor_event_refs: Vec<Text>,
        pub actor_ref: Text,
        pub producer_ref: Text,
        pub source_system_ref: Option<Text>,
        pub source_record_ref: Option<Text>,
        pub source_raw_ref: Option<Text>,
        pub source_pipeline: Option<SourcePipeline>,
        pub raw_data_integrity: Option<RawData>,
        pub confidence: Option<Number>,
        #[serde(default)]
        pub provenance_refs: Vec<Text>,
        #[serde(default)]
        pub evidence_refs: Vec<Text>,
        #[serde(default)]
        pub marking_definition_refs: Vec<Text>,
        #[serde(default)]
        pub object_marking_refs: Vec<Text>,
        #[serde(default)]
        pub markings: Vec<Text>,
        #[serde(default)]
        pub granular_markings: BTreeMap<Text, Vec<Text>>,
        pub redaction_policy_ref: Option<Text>,
        pub authorization_scope: Text,
    }

    /// The place of an event in a taxonomy such as OCSF.
    pub struct Classification {
        pub category_uid: i64,
        pub category_name: Text,
        pub class_uid: i64,
        pub class_name: Text,
        pub activity_id: i64,
        pub activity_name: Text,
        pub type_uid: i64,
        pub type_name: Text,
        pub severity_id: i64,
        pub severity: Text,
    }

    /// The status that an event's source gave it.
    pub struct SourceStatus {
        pub status_id: i64,
        pub status: Text,
        pub status_code: Text,
        pub status_detail: Text,
        pub source_status_label: Text,
        pub source_status_mapping: Text,
    }

    /// The logs through which an event came.
    pub struct SourcePipeline {
        pub product_ref: Text,
        pub product_version: Option<Text>,
        pub log_provider: Option<Text>,
        pub log_source: Option<Text>,
        pub log_name: Option<Text>,
        pub original_event_uid: Option<Text>,
        pub original_time: Option<DateTime>,
        pub processed_time: Option<DateTime>,
        pub logged_time: Option<DateTime>,
        pub transmit_time: Option<DateTime>,
        pub correlation_uid: Option<Text>,
        pub sequence: Option<u64>,
    }

    /// The size and digest of an event's native form.
    pub struct RawData {
        pub raw_data_hash: Option<AnyDigest>,
        pub raw_data_hash_algorithm: Option<Text>,
        pub raw_data_size: Option<u64>,
        pub raw_data_is_truncated: Option<bool>,
        pub raw_data_untruncated_size: Option<u64>,
    }

    /// An action has reached a phase (`participant-lifecycle-event-v1`).
    pub struct LifecycleEvent(header: Header) {
        pub phase: Phase,
        pub phase_realization: PhaseRealization,
        pub admission_disposition: Option<Admission>,
        pub operation_ref: Option<Text>,
        pub action_ref: Option<Text>,
        pub action_contract_ref: Option<Text>,
        pub command_ref: Option<Text>,
        pub actor_provenance: Text,
        pub action_validity_basis_ref: Option<Text>,
        #[serde(default)]
        pub observation_refs: Vec<Text>,
        #[serde(default)]
        pub shared_state_read_refs: Vec<Text>,
        #[serde(default)]
        pub shared_state_write_refs: Vec<Text>,
        #[serde(default)]
        pub emitted_state_update_refs: Vec<Text>,
        #[serde(default)]
        pub attribution_edge_refs: Vec<Text>,
        #[serde(default)]
        pub outcome_interpretation_refs: Vec<Text>,
        pub joint_action_set_ref: Option<Text>,
        pub source_status_label: Option<Text>,
        pub mapping_loss: Option<MappingLoss>,
        pub mapping_loss_detail: Option<Text>,
    }

    /// Something was shown to a participant (`participant-observation-envelope-v1`).
    pub struct ObservationEvent(header: Header) where validate {
        pub observation_ref: Text,
        pub phase_ref: Option<Text>,
        pub visibility_projection_ref: Text,
        pub information_guarantee: InformationGuarantee,
        pub delivery_basis: DeliveryBasis,
        pub delivery_point_ref: Option<Text>,
        pub delivered_at: Option<DateTime>,
        pub action_observation_history_ref: Option<Text>,
        pub information_state_ref: Option<Text>,
        #[serde(default)]
        pub hidden_state_refs: Vec<Text>,
        #[serde(default)]
        pub centralized_state_refs: Vec<Text>,
        pub loss_descriptor: Option<ObservationLoss>,
        pub stochastic_context: Option<StochasticContext>,
        pub noise_model_ref: Option<Text>,
        pub reconstruction_algorithm_ref: Option<Text>,
        pub reconstruction_proof_ref: Option<Text>,
        pub belief_support_ref: Option<Text>,
        #[serde(default)]
        pub redacted_field_refs: Vec<Text>,
    }

    pub struct ObservationLoss {
        pub kind: Text,
        #[serde(default)]
        pub fields_redacted: Vec<Text>,
    }

    pub struct StochasticContext {
        pub seed_ref: Option<Text>,
        pub randomization_policy_ref: Option<Text>,
    }
}

impl InformationGuarantee {
    /// Whether it claims that the participant's past can be rebuilt, which takes proof.
    pub const fn is_strong(self) -> bool {
        matches!(self, Self::HistoryConsistent | Self::PerfectRecall)
    }
}

impl Header {
    fn validate(&self) -> Checked {
        let confidence = self.confidence.as_ref().and_then(Number::as_f64);
        require(confidence.is_none_or(|share| (0.0..=1.0).contains(&share)), "confidence", "expected 0 to 1")
    }

    /// For an event of a fixed kind, which belongs to one episode of one participant.
    pub(super) fn require_kind(&self, schema_name: &str, event_type: &str) -> Checked {
        self.require_fixed(&[
            ("schema_name", &self.schema_name, schema_name),
            ("schema_version", &self.schema_version, "1.0.0"),
            ("event_type", &self.event_type, event_type),
        ])?;
        let placed = self.participant_address.is_some() && self.episode_id.is_some();
        require(placed, "", "expected `participant_address` and `episode_id`")
    }

    /// For a control or crossing occurrence, which is closed and must be attested.
    pub(super) fn require_occurrence(&self, name: &str) -> Checked {
        self.require_kind(name, name)?;
        self.require_fixed(&[("extension_policy", &self.extension_policy, "closed")])?;
        let attested =
            [&self.provenance_refs, &self.evidence_refs, &self.object_marking_refs].map(Vec::is_empty) == [false; 3];
        require(attested, "", "expected `provenance_refs`, `evidence_refs` and `object_marking_refs`")
    }

    fn require_fixed(&self, fields: &[(&str, &str, &str)]) -> Checked {
        fields.iter().try_for_each(|(at, found, fixed)| require(found == fixed, at, &format!("expected `{fixed}`")))
    }
}

impl ObservationEvent {
    fn validate(&self) -> Checked {
        let (at, guarantee) = ("information_guarantee", self.information_guarantee);
        let proof = [
            &self.action_observation_history_ref,
            &self.information_state_ref,
            &self.reconstruction_algorithm_ref,
            &self.reconstruction_proof_ref,
        ];
        let proved = !guarantee.is_strong() || proof.iter().all(|part| part.is_some());
        require(proved, at, "this needs the history, the state, and the algorithm and proof of its reconstruction")?;
        let described = guarantee != InformationGuarantee::LossyProjection || self.loss_descriptor.is_some();
        require(described, at, "a lossy projection needs `loss_descriptor`")
    }
}
