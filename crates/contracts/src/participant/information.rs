//! What a participant knows at one point of an episode.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::event::{Header, InformationGuarantee};
use crate::{
    AnyDigest, Names, NonEmpty, SomeNames, Text,
    record::record,
    strict::{Checked, all_distinct, require},
    vocabulary::constant,
};

constant!(CausalOrder = "causal_partial_order");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum MemoryScope {
        EpisodeLocalReset = "episode_local_reset",
        PersistentAcrossEpisodes = "persistent_across_episodes",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SourceContract {
        Observation = "participant-observation-envelope-v1",
        ContextView = "participant-context-view-v1",
        SharedState = "participant-shared-state-record-v1",
        BehaviorHistory = "participant-behavior-history-event-stream-v1",
        Episode = "participant-episode-state-envelope-v1",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SourceRelation {
        AuthoredInitial = "authored_initial",
        Observed = "observed",
        Derived = "derived",
        Disclosed = "disclosed",
        SharedStateProjection = "shared_state_projection",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum History { Episodes = "participant_episode_lifecycle", Behavior = "participant_behavior_history" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SequenceOrder {
        ControlPlane = "control_plane_order",
        BackendSerialized = "backend_serialized_order",
        BehaviorHistory = "behavior_history_order",
    }
}

/// How far a history had come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "cut_kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum StateCut {
    SequencePrefix(SequencePrefix),
    CausalFrontier(CausalFrontier),
}

record! {
    /// `participant-information-state-record-v1`. What it refers to is not resolved.
    pub struct InformationState(header: Header) where validate {
        pub information_state_ref: Text,
        pub information_state_digest: AnyDigest,
        pub payload_ref: Text,
        pub state_cut: StateCut,
        pub participant_memory_scope: MemoryScope,
        pub memory_reset_authority_ref: Option<Text>,
        pub audience_scope_ref: Text,
        pub visibility_projection_ref: Text,
        pub projection_version: Text,
        pub projection_policy_revision: Text,
        pub redaction_policy_revision: Text,
        pub information_guarantee: InformationGuarantee,
        pub source_refs: NonEmpty<InformationSource>,
        pub occurrence_history_ref: Option<Text>,
        pub reconstruction_profile_ref: Option<Text>,
        pub reconstruction_algorithm_id: Option<Text>,
        pub reconstruction_algorithm_version: Option<Text>,
        pub reconstruction_proof_ref: Option<Text>,
        pub reconstructed_state_digest: Option<AnyDigest>,
        pub occurrence_order_witness_ref: Option<Text>,
        #[serde(default)]
        pub loss_disclosures: Vec<Text>,
        #[serde(default)]
        pub predecessor_information_state_refs: Names,
        pub supersedes_information_state_ref: Option<Text>,
    }

    pub struct InformationSource {
        pub contract_id: SourceContract,
        pub r#ref: Text,
        pub relation: SourceRelation,
    }

    pub struct SequencePrefix where validate {
        pub cut_ref: Text,
        pub history_domain: History,
        pub order_model: SequenceOrder,
        pub anchor_event_ref: Text,
        pub anchor_order: u64,
        pub history_prefix_length: NonZeroU64,
        #[serde(default)]
        pub predecessor_event_refs: Names,
    }

    pub struct CausalFrontier {
        pub cut_ref: Text,
        pub history_domain: Text,
        order_model: CausalOrder,
        pub frontier_event_refs: SomeNames,
        pub predecessor_closure_ref: Text,
    }
}

impl InformationState {
    /// The states that this one follows or replaces.
    pub fn ancestors(&self) -> impl Iterator<Item = &Text> {
        self.predecessor_information_state_refs.iter().chain(&self.supersedes_information_state_ref)
    }

    fn validate(&self) -> Checked {
        self.header.require_kind("raes.participant_runtime.information_state", "participant_information_state")?;
        require(self.header.redaction_policy_ref.is_some(), "redaction_policy_ref", "expected a policy")?;
        let sources = self.source_refs.iter().map(|source| (source.contract_id, &source.r#ref));
        require(all_distinct(sources), "source_refs", "a source is repeated")?;
        require(
            self.ancestors().all(|name| *name != self.information_state_ref),
            "",
            "a state does not follow itself",
        )?;
        let resets = self.participant_memory_scope == MemoryScope::EpisodeLocalReset;
        let authorized = resets == self.memory_reset_authority_ref.is_some();
        require(authorized, "memory_reset_authority_ref", "memory that is reset has one, and no other has")?;

        let proof = [
            &self.occurrence_history_ref,
            &self.reconstruction_profile_ref,
            &self.reconstruction_algorithm_id,
            &self.reconstruction_algorithm_version,
            &self.reconstruction_proof_ref,
        ];
        let rebuilt = proof.iter().all(|part| part.is_some())
            && self.reconstructed_state_digest.as_ref() == Some(&self.information_state_digest);
        let shown = match self.information_guarantee {
            InformationGuarantee::HistoryConsistent => rebuilt,
            InformationGuarantee::PerfectRecall => rebuilt && self.occurrence_order_witness_ref.is_some(),
            InformationGuarantee::LossyProjection => !self.loss_disclosures.is_empty(),
            _ => true,
        };
        require(shown, "information_guarantee", "the record lacks the reconstruction or the disclosure that this takes")
    }
}

impl SequencePrefix {
    fn validate(&self) -> Checked {
        let ends_there = self.history_prefix_length.get() - 1 == self.anchor_order;
        require(ends_there, "history_prefix_length", "a prefix ends at its anchor")?;
        let earlier = !self.predecessor_event_refs.contains(&self.anchor_event_ref);
        require(earlier, "predecessor_event_refs", "the anchor does not precede itself")
    }
}
