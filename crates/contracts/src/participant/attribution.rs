//! What an action is said to have caused, and what its outcome is taken to mean.

use crate::{
    Names, NonEmpty, SomeNames, Text,
    record::record,
    strict::{Checked, all_distinct, require},
};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum CandidateKind {
        Action = "action",
        StateChange = "state_change",
        Detection = "detection",
        Alert = "alert",
        Observation = "observation",
        Evidence = "evidence",
        DownstreamOutcome = "downstream_outcome",
        EvaluationResult = "evaluation_result",
        ObjectiveResult = "objective_result",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum OrderKind {
        HappenedBefore = "happened_before",
        WorkflowOrder = "workflow_order",
        EpisodeOrder = "episode_order",
        BackendEventOrder = "backend_event_order",
        ReplayOrder = "replay_order",
        AblationOrder = "ablation_order",
        StructuralCausal = "structural_causal",
        TimestampAdjacency = "timestamp_adjacency",
    }
}

crate::vocabulary! {
    /// The grounds for an attribution. From `Counterfactual` on they claim a cause.
    #[non_exhaustive]
    pub enum Support {
        DeclaredAssociation = "declared_association",
        Temporal = "temporal_support",
        Contract = "contract_support",
        Observation = "observation_support",
        Counterfactual = "counterfactual_support",
        Intervention = "intervention_support",
        Replay = "replay_support",
        Ablation = "ablation_support",
        StructuralCausal = "structural_causal_support",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SourceLayer {
        ParticipantActionOutcome = "participant_action_outcome",
        ParticipantEpisodeStatus = "participant_episode_status",
        ObjectiveResult = "objective_result",
        WorkflowResult = "workflow_result",
        EvaluationResult = "evaluation_result",
        EvidenceClaim = "evidence_claim",
        RewardSignal = "reward_signal",
        BenchmarkMilestone = "benchmark_milestone",
        Subtask = "subtask",
        GoldStep = "gold_step",
        HumanAssistance = "human_assistance",
        ScaffoldVariant = "scaffold_variant",
        CostResourceTelemetry = "cost_resource_telemetry",
        PrivacyRedactionResult = "privacy_redaction_result",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum TargetLayer {
        ScenarioMeaning = "scenario_meaning",
        ObjectiveResult = "objective_result",
        WorkflowResult = "workflow_result",
        EvaluationResult = "evaluation_result",
        EvidenceClaim = "evidence_claim",
        RewardSignal = "reward_signal",
        BenchmarkProgress = "benchmark_progress",
        PrivacyRedactionResult = "privacy_redaction_result",
    }
}

record! {
    /// Ties an effect to a cause.
    pub struct Attribution where validate {
        pub edge_id: Text,
        pub participant_address: Text,
        pub episode_id: Text,
        pub observation_point: Text,
        pub cause_candidate: Candidate,
        pub effect_candidate: Candidate,
        pub ordering_basis: Order,
        pub evidence_basis: EvidenceBasis,
        pub support_class: Support,
        pub confidence: Text,
        pub strength: Text,
        pub limitations: SomeNames,
        pub evidence_refs: SomeNames,
        pub interpretation_rule_ref: Option<Text>,
    }

    #[schemars(rename = "AttributionCandidate")]
    pub struct Candidate {
        pub candidate_kind: CandidateKind,
        pub r#ref: Text,
        pub description: Text,
    }

    #[schemars(rename = "AttributionOrder")]
    pub struct Order {
        pub basis_kind: OrderKind,
        pub relation_ref: Text,
        pub description: Text,
        #[serde(default)]
        pub ordered_event_refs: Names,
    }

    pub struct EvidenceBasis {
        pub capture_apparatus: Text,
        pub granularity: Text,
        pub loss_model: Text,
        pub redaction_policy: Text,
        pub observer_effects: SomeNames,
    }

    /// One use of a rule that reads outcomes of one layer as outcomes of another.
    pub struct Interpretation where validate {
        pub interpretation_id: Text,
        pub rule_address: Text,
        pub participant_address: Text,
        pub episode_id: Text,
        pub observation_point: Text,
        pub source_bindings: NonEmpty<OutcomeSource>,
        pub target_bindings: NonEmpty<OutcomeTarget>,
        pub evidence_refs: SomeNames,
        pub limitations: SomeNames,
        #[serde(default)]
        pub diagnostics: Names,
    }

    pub struct OutcomeSource {
        pub source_id: Text,
        pub source_layer: SourceLayer,
        pub r#ref: Text,
        pub observed_value: Text,
        #[serde(default)]
        pub evidence_refs: Names,
        #[serde(default)]
        pub provenance_refs: Names,
        #[serde(default)]
        pub diagnostics: Names,
    }

    pub struct OutcomeTarget {
        pub target_id: Text,
        pub target_layer: TargetLayer,
        pub r#ref: Text,
        pub interpreted_value: Text,
        pub evidence_refs: SomeNames,
        pub limitations: SomeNames,
        pub governance_ref: Option<Text>,
        #[serde(default)]
        pub diagnostics: Names,
    }
}

impl CandidateKind {
    /// Whether it lies beyond what the participant's own history shows.
    pub(super) const fn is_outcome(self) -> bool {
        matches!(self, Self::DownstreamOutcome | Self::EvaluationResult | Self::ObjectiveResult)
    }
}

impl Attribution {
    fn validate(&self) -> Checked {
        let by_time = self.ordering_basis.basis_kind == OrderKind::TimestampAdjacency;
        require(
            !by_time || self.support_class < Support::Counterfactual,
            "support_class",
            "nearness in time shows no cause",
        )?;
        let read = !self.effect_candidate.candidate_kind.is_outcome() || self.interpretation_rule_ref.is_some();
        require(read, "interpretation_rule_ref", "an effect on an outcome needs a rule")
    }
}

impl Interpretation {
    fn validate(&self) -> Checked {
        let is_rule = self.rule_address.starts_with("participant.outcome-interpretation-rule.");
        require(is_rule, "rule_address", "expected the address of an interpretation rule")?;
        let distinct = all_distinct(self.source_bindings.iter().map(|source| &source.source_id))
            && all_distinct(self.target_bindings.iter().map(|target| &target.target_id));
        require(distinct, "", "the id of a source or a target is repeated")?;
        let mut rewards = self.target_bindings.iter().filter(|target| target.target_layer == TargetLayer::RewardSignal);
        require(
            rewards.all(|reward| reward.governance_ref.is_some()),
            "target_bindings",
            "a reward needs `governance_ref`",
        )
    }
}
