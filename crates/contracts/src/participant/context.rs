//! A participant's context: where a view of its surroundings comes from. It holds references, and never data.

use std::collections::HashSet;

use super::view::{ViewHeader, Viewpoint};
use crate::{
    NonEmpty, Text,
    record::record,
    strict::{Checked, require},
    vocabulary::constant,
};

constant!(Local = "participant_local");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Audience {
        Participant = "participant_visible",
        Operator = "operator_visible",
        Evaluator = "evaluator_visible",
        Auditor = "auditor_visible",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Layer {
        SourceSnapshot = "source_snapshot",
        ParticipantObservation = "participant_observation",
        ParticipantInformationState = "participant_information_state",
        ParticipantBehaviorHistory = "participant_behavior_history",
        ParticipantEpisodeState = "participant_episode_state",
        ParticipantStatusView = "participant_status_view",
        ParticipantHistoryView = "participant_history_view",
        EvidenceRecord = "evidence_record",
        DerivedMeasure = "derived_measure",
        ControlPlaneOperation = "control_plane_operation",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Freshness {
        SameObservationPoint = "same_observation_point",
        BoundedStaleness = "bounded_staleness",
        HistoricalReplay = "historical_replay",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ComparabilityClass {
        PortableEquivalent = "portable_equivalent",
        PortableWithDisclosedWeakening = "portable_with_disclosed_weakening",
        BackendSpecificNonComparable = "backend_specific_non_comparable",
    }
}

/// The query of `GET /participants/{participant}/context`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ContextQuery {
    pub view_ref: Text,
    pub episode_id: Option<String>,
    pub derivation_basis_ref: Option<Text>,
    pub payload_ref: Option<Text>,
}

record! {
    /// `participant-context-view-v1`.
    pub struct ContextView(header: ViewHeader) where validate {
        pub view_ref: Text,
        pub meaning_ref: Text,
        participant_scope: Local,
        pub audience_scope: Audience,
        pub observation_point: Text,
        pub derived_from_refs: NonEmpty<Text>,
        pub source_layers: NonEmpty<ContextSource>,
        pub transformation: Derivation,
        pub comparability: Comparability,
        pub evidence_refs: NonEmpty<Text>,
        pub provenance_refs: NonEmpty<Text>,
        pub semantic_limitations: NonEmpty<Text>,
        pub derivation_basis_ref: Option<Text>,
        pub payload_ref: Option<Text>,
    }

    pub struct ContextSource where validate {
        pub source_id: Text,
        pub source_layer: Layer,
        pub r#ref: Text,
        pub temporal_relation: Freshness,
        pub observation_point: Option<Text>,
        pub freshness_basis_ref: Option<Text>,
        pub evidence_refs: NonEmpty<Text>,
        pub provenance_refs: NonEmpty<Text>,
    }

    /// How a view was made of its sources.
    pub struct Derivation {
        pub transformation_rule_ref: Text,
        pub description: Text,
        pub input_source_ids: NonEmpty<Text>,
        pub output_semantics_ref: Option<Text>,
    }

    /// Whether the same view from another backend would mean the same.
    pub struct Comparability where validate {
        pub comparability_class: ComparabilityClass,
        pub comparison_basis_ref: Text,
        #[serde(default)]
        pub backend_disclosure_refs: Vec<Text>,
        pub limitations: NonEmpty<Text>,
    }
}

impl ContextQuery {
    pub const fn new(view_ref: Text) -> Self {
        Self { view_ref, episode_id: None, derivation_basis_ref: None, payload_ref: None }
    }
}

impl Viewpoint<'_> {
    /// `None` until the participant's first episode, or if it has had none with the id that is asked for.
    pub fn context(self, query: ContextQuery) -> Option<ContextView> {
        let ContextQuery { view_ref, episode_id, derivation_basis_ref, payload_ref } = query;
        let header = self.header("context", episode_id.as_deref(), &view_ref)?;
        let (source_id, snapshot) = (Text::known("source-snapshot"), NonEmpty::of(header.source_snapshot_ref.clone()));
        let observation_point = header.episode_id.as_ref().unwrap_or(&header.source_snapshot_ref).clone();
        let source = ContextSource {
            source_id: source_id.clone(),
            source_layer: Layer::SourceSnapshot,
            r#ref: header.source_snapshot_ref.clone(),
            temporal_relation: Freshness::SameObservationPoint,
            observation_point: Some(observation_point.clone()),
            freshness_basis_ref: None,
            evidence_refs: snapshot.clone(),
            provenance_refs: snapshot.clone(),
        };
        Some(ContextView {
            header,
            meaning_ref: view_ref.clone(),
            participant_scope: Local::Only,
            audience_scope: Audience::Participant,
            observation_point,
            derived_from_refs: snapshot.clone(),
            source_layers: NonEmpty::of(source),
            transformation: Derivation {
                transformation_rule_ref: derivation_basis_ref.as_ref().unwrap_or(&view_ref).clone(),
                description: Text::known("Names a view of the snapshot for this participant."),
                input_source_ids: NonEmpty::of(source_id),
                output_semantics_ref: Some(view_ref.clone()),
            },
            comparability: Comparability {
                comparability_class: ComparabilityClass::PortableEquivalent,
                comparison_basis_ref: Text::known(format!("comparability.{view_ref}")),
                backend_disclosure_refs: Vec::new(),
                limitations: NonEmpty::of(Text::known("Compare only views that have one `view_ref` and one rule.")),
            },
            evidence_refs: snapshot.clone(),
            provenance_refs: snapshot,
            semantic_limitations: NonEmpty::of(Text::known("The view holds references, and none of what they name.")),
            view_ref,
            derivation_basis_ref,
            payload_ref,
        })
    }
}

impl ContextView {
    fn validate(&self) -> Checked {
        let (at, sources) = ("source_layers", &self.source_layers);
        let ids: HashSet<_> = sources.iter().map(|source| &source.source_id).collect();
        require(ids.len() == sources.len(), at, "an id is repeated")?;
        let inputs: HashSet<_> = self.transformation.input_source_ids.iter().collect();
        require(inputs.is_subset(&ids), "transformation.input_source_ids", "one names no source")?;
        let origins: HashSet<_> = self.derived_from_refs.iter().chain([&self.header.source_snapshot_ref]).collect();
        require(sources.iter().all(|source| origins.contains(&source.r#ref)), at, "one is not in `derived_from_refs`")?;

        let mut archived =
            sources.iter().filter(|it| matches!(it.source_layer, Layer::EvidenceRecord | Layer::DerivedMeasure));
        let mediated = |source: &ContextSource| {
            self.derivation_basis_ref.is_some()
                && self.header.redaction_policy_ref.is_some()
                && inputs.contains(&source.source_id)
                && self.payload_ref.iter().all(|shown| *shown != source.r#ref && !source.evidence_refs.contains(shown))
        };
        let safe = self.audience_scope != Audience::Participant || archived.all(mediated);
        require(safe, at, "a participant sees evidence and measures only derived and redacted")
    }
}

impl ContextSource {
    fn validate(&self) -> Checked {
        let bounded = self.temporal_relation != Freshness::BoundedStaleness || self.freshness_basis_ref.is_some();
        require(bounded, "freshness_basis_ref", "bounded staleness needs its bound")
    }
}

impl Comparability {
    fn validate(&self) -> Checked {
        let disclosed = self.comparability_class == ComparabilityClass::PortableEquivalent
            || !self.backend_disclosure_refs.is_empty();
        require(disclosed, "backend_disclosure_refs", "what is not equivalent needs a disclosure")
    }
}
