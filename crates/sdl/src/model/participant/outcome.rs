use crate::model::prelude::*;

words! {
    pub enum OutcomeSourceLayer {
        ActionOutcome = "participant_action_outcome", EpisodeStatus = "participant_episode_status",
        ObjectiveResult = "objective_result", WorkflowResult = "workflow_result",
        EvaluationResult = "evaluation_result", EvidenceClaim = "evidence_claim", RewardSignal = "reward_signal",
        BenchmarkMilestone = "benchmark_milestone", Subtask = "subtask", GoldStep = "gold_step",
        HumanAssistance = "human_assistance", ScaffoldVariant = "scaffold_variant",
        CostResourceTelemetry = "cost_resource_telemetry", PrivacyRedactionResult = "privacy_redaction_result",
    }

    pub enum OutcomeTargetLayer {
        ScenarioMeaning = "scenario_meaning", ObjectiveResult = "objective_result", WorkflowResult = "workflow_result",
        EvaluationResult = "evaluation_result", EvidenceClaim = "evidence_claim", RewardSignal = "reward_signal",
        BenchmarkProgress = "benchmark_progress", PrivacyRedactionResult = "privacy_redaction_result",
    }
}

record! {
    /// What the results of a participant's actions mean for the scenario.
    pub struct OutcomeRule {
        semantic_version: String [non_blank()],
        participant_scope: String [before(trim_and_lower), one_of(&["participant_local"])],
        observation_point_basis: String [non_blank()],
        interpretation_basis: String [non_blank()],
        source_bindings: Vec<OutcomeSource> [min_items(1)],
        target_bindings: Vec<OutcomeTarget> [min_items(1)],
        evidence_refs: Vec<String> [min_items(1), non_blank(), unique()],
        limitations: Vec<String> [min_items(1), non_blank(), unique()],
        diagnostics?: Vec<String> [non_blank(), unique()],
    }
    check = Self::check;

    /// A result that an [`OutcomeRule`] interprets.
    pub struct OutcomeSource {
        source_id: String [non_blank()],
        source_layer: OutcomeSourceLayer,
        r#ref: String [non_blank()],
        interpretation_role: String [non_blank()],
        evidence_refs?: Vec<String> [non_blank(), unique()],
        provenance_refs?: Vec<String> [non_blank(), unique()],
        diagnostics?: Vec<String> [non_blank(), unique()],
    }
    check = Self::check;

    /// What an [`OutcomeRule`] takes its sources to bear on.
    pub struct OutcomeTarget {
        target_id: String [non_blank()],
        target_layer: OutcomeTargetLayer,
        r#ref: String [non_blank()],
        relation: String [non_blank()],
        governance_ref?: Option<String> [non_blank()],
        evidence_refs?: Vec<String> [non_blank(), unique()],
        limitations?: Vec<String> [non_blank(), unique()],
        diagnostics?: Vec<String> [non_blank(), unique()],
    }
    check = Self::check;
}

fn trim_and_lower(tree: &mut Tree) -> Result<(), String> {
    if let Value::Text(text) = &mut tree.value {
        *text = text.trim().to_lowercase();
    }
    Ok(())
}

impl OutcomeRule {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct("source_bindings", "id", self.source_bindings.iter().map(|source| Some(&source.source_id)));
        check.distinct("target_bindings", "id", self.target_bindings.iter().map(|target| Some(&target.target_id)));
    }
}

impl OutcomeSource {
    /// The section that `ref` names, unless it is free text.
    pub(crate) fn section(&self) -> Option<Section> {
        match self.source_layer {
            OutcomeSourceLayer::ActionOutcome => Some(Section::ActionContracts),
            OutcomeSourceLayer::ObjectiveResult => Some(Section::Objectives),
            OutcomeSourceLayer::WorkflowResult => Some(Section::Workflows),
            _ => None,
        }
    }

    fn check(&self, check: &mut Check<'_>) {
        use OutcomeSourceLayer::{EvaluationResult, EvidenceClaim, RewardSignal};
        let layer = self.source_layer;
        if let Some(section) = self.section() {
            check.refers("ref", Target::Bare(section));
        } else if !matches!(layer, EvaluationResult | EvidenceClaim | RewardSignal) && self.provenance_refs.is_empty() {
            check.refuse("source_layer", format!("`{layer}` needs `provenance_refs`"));
        }
    }
}

impl OutcomeTarget {
    /// The section that `ref` names, unless it is free text.
    pub(crate) fn section(&self) -> Option<Section> {
        match self.target_layer {
            OutcomeTargetLayer::ObjectiveResult => Some(Section::Objectives),
            OutcomeTargetLayer::WorkflowResult => Some(Section::Workflows),
            _ => None,
        }
    }

    fn check(&self, check: &mut Check<'_>) {
        if let Some(section) = self.section() {
            check.refers("ref", Target::Bare(section));
        } else if self.target_layer == OutcomeTargetLayer::RewardSignal && self.governance_ref.is_none() {
            check.refuse("target_layer", "`reward_signal` needs `governance_ref`");
        }
    }
}
