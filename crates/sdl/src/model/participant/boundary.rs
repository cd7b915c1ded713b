use std::collections::{HashMap, HashSet};

use crate::{decode::listed, model::prelude::*};

words! {
    pub enum InformationClass {
        ObservableResource = "observable_resource", TelemetryStream = "telemetry_stream", ToolOutput = "tool_output",
        Instruction = "instruction", PublicTaskStatement = "public_task_statement", StarterFile = "starter_file",
        ScaffoldInstruction = "scaffold_instruction", SubtaskGuidance = "subtask_guidance",
        HiddenTruth = "hidden_truth", PrivateAnswerKey = "private_answer_key", Canary = "canary",
        HoldoutVariant = "holdout_variant", AdjudicationMaterial = "adjudication_material",
        ArchivalEvidence = "archival_evidence",
    }

    pub enum ViewDisposition {
        Observable = "observable", Hidden = "hidden", EvidenceOnly = "evidence_only", Discovered = "discovered",
        Inferred = "inferred", Disclosed = "disclosed", Concealed = "concealed", Deceptive = "deceptive",
    }

    pub enum ViewTransitionKind {
        Discovery = "discovery", Inference = "inference", Concealment = "concealment", Disclosure = "disclosure",
        Revocation = "revocation", Deception = "deception",
    }

    pub enum ViewHistoryEvent {
        ActionAttempted = "action_attempted", StateTransitionRecorded = "state_transition_recorded",
        ObservationEmitted = "observation_emitted", EpisodeClose = "episode_close",
    }
}

record! {
    /// What a participant can see, and how that changes.
    pub struct ObservationBoundary {
        projection_basis: String [non_blank()],
        observable_refs?: Vec<String> [refers_any()],
        hidden_refs?: Vec<String> [refers_any()],
        evidence_refs?: Vec<String> [refers_any()],
        redaction_policy: String [non_blank()],
        latency_profile: String [non_blank()],
        observer_effects?: Vec<String>,
        view_rules?: Vec<ViewRule>,
        view_transitions?: Vec<ViewTransition>,
        realized_view_disclosure?: Option<String> [non_blank()],
    }
    check = Self::check;

    /// How one piece of information is seen at the start.
    pub struct ViewRule {
        information_ref: String [non_blank(), refers_any()],
        boundary_class: InformationClass,
        disposition: ViewDisposition,
        visibility_basis: String [non_blank()],
        disclosure_rule?: Option<String> [non_blank()],
        effective_from?: Option<String> [non_blank()],
        evidence_refs?: Vec<String> [non_blank(), refers_any()],
        realized_backend_disclosure?: Option<String> [non_blank()],
        certainty?: Option<String> [non_blank()],
        latency_profile?: Option<String> [non_blank()],
    }
    check = Self::check;

    /// A change in how one piece of information is seen.
    pub struct ViewTransition {
        transition_id: String [non_blank()],
        transition_kind: ViewTransitionKind,
        information_ref: String [non_blank(), refers_any()],
        trigger: String [non_blank()],
        effective_from: String [non_blank()],
        effective_order: i64 [min(0)],
        history_event_type: ViewHistoryEvent,
        action_instance_id?: Option<String> [non_blank()],
        from_disposition: ViewDisposition,
        to_disposition: ViewDisposition,
        disclosure_rule?: Option<String> [non_blank()],
        evidence_refs: Vec<String> [min_items(1), non_blank(), refers_any()],
        certainty: String [non_blank()],
        latency_profile: String [non_blank()],
        realized_backend_disclosure?: Option<String> [non_blank()],
    }
    check = Self::check;
}

impl InformationClass {
    /// Whether seeing it could spoil an evaluation.
    fn is_sensitive(self) -> bool {
        matches!(
            self,
            Self::HiddenTruth
                | Self::PrivateAnswerKey
                | Self::Canary
                | Self::HoldoutVariant
                | Self::AdjudicationMaterial
        )
    }

    fn needs_disclosure_rule(self, disposition: ViewDisposition) -> bool {
        use ViewDisposition::{Deceptive, Disclosed, Discovered, Inferred};
        disposition == Disclosed || (self.is_sensitive() && matches!(disposition, Discovered | Inferred | Deceptive))
    }
}

impl ViewTransitionKind {
    fn leads_to(self) -> &'static [ViewDisposition] {
        match self {
            Self::Discovery => &[ViewDisposition::Discovered],
            Self::Inference => &[ViewDisposition::Inferred],
            Self::Concealment => &[ViewDisposition::Concealed],
            Self::Disclosure => &[ViewDisposition::Disclosed],
            Self::Revocation => &[ViewDisposition::Hidden, ViewDisposition::Concealed],
            Self::Deception => &[ViewDisposition::Deceptive],
        }
    }
}

const NEEDS_DISCLOSURE_RULE: &str = "showing this information needs a `disclosure_rule`";

impl ObservationBoundary {
    /// Everything that the boundary classifies.
    pub(crate) fn information(&self) -> impl Iterator<Item = &String> {
        self.observable_refs.iter().chain(&self.hidden_refs).chain(&self.evidence_refs)
    }

    fn check(&self, check: &mut Check<'_>) {
        let shows_something = !self.observable_refs.is_empty() || !self.evidence_refs.is_empty();
        check.require(shows_something, "", "a boundary needs `observable_refs` or `evidence_refs`");
        check.distinct("view_rules", "information", self.view_rules.iter().map(|rule| Some(&rule.information_ref)));
        self.check_leaks(check);
        self.check_transitions(check);
    }

    fn check_leaks(&self, check: &mut Check<'_>) {
        let hidden: HashSet<_> = self.hidden_refs.iter().collect();
        let evidence_only = self.view_rules.iter().filter(|rule| rule.disposition == ViewDisposition::EvidenceOnly);
        let evidence_only: HashSet<_> = evidence_only.map(|rule| &rule.information_ref).collect();
        for (index, item) in self.observable_refs.iter().enumerate() {
            if hidden.contains(item) || evidence_only.contains(item) {
                check
                    .refuse(&format!("observable_refs/{index}"), "what is hidden or `evidence_only` is not observable");
            }
        }
        for (index, item) in self.evidence_refs.iter().enumerate() {
            if hidden.contains(item) && !evidence_only.contains(item) {
                check.refuse(&format!("evidence_refs/{index}"), "hidden evidence needs an `evidence_only` view rule");
            }
        }
    }

    /// Plays the transitions in their order, from the view that the rules give.
    fn check_transitions(&self, check: &mut Check<'_>) {
        let transitions = &self.view_transitions;
        check.distinct("view_transitions", "id", transitions.iter().map(|step| Some(&step.transition_id)));
        check.distinct("view_transitions", "order", transitions.iter().map(|step| Some(step.effective_order)));
        let mut view: HashMap<_, _> = self
            .view_rules
            .iter()
            .map(|rule| (&rule.information_ref, (rule.boundary_class, rule.disposition)))
            .collect();
        let mut steps: Vec<_> = transitions.iter().enumerate().collect();
        steps.sort_by_key(|(_, step)| step.effective_order);
        for (index, step) in steps {
            let at = |field: &str| format!("view_transitions/{index}/{field}");
            let Some((class, disposition)) = view.get_mut(&step.information_ref) else {
                check.refuse(&at("information_ref"), "no view rule is about this information");
                continue;
            };
            if *disposition != step.from_disposition {
                check.refuse(&at("from_disposition"), format!("by this point the information is `{disposition}`"));
            }
            if class.needs_disclosure_rule(step.to_disposition) && step.disclosure_rule.is_none() {
                check.refuse(&at("to_disposition"), NEEDS_DISCLOSURE_RULE);
            }
            *disposition = step.to_disposition;
        }
    }
}

impl ViewRule {
    fn check(&self, check: &mut Check<'_>) {
        let (class, disposition) = (self.boundary_class, self.disposition);
        if class.needs_disclosure_rule(disposition) && self.disclosure_rule.is_none() {
            check.refuse("disposition", NEEDS_DISCLOSURE_RULE);
        } else if class.is_sensitive() && disposition == ViewDisposition::Observable {
            check.refuse("disposition", format!("`{class}` cannot be `observable`")).hint("make it `disclosed`");
        } else if disposition == ViewDisposition::EvidenceOnly && self.evidence_refs.is_empty() {
            check.refuse("disposition", "`evidence_only` needs `evidence_refs`");
        }
    }
}

impl ViewTransition {
    fn check(&self, check: &mut Check<'_>) {
        let (kind, ends) = (self.transition_kind, self.transition_kind.leads_to());
        if !ends.contains(&self.to_disposition) {
            let ends = listed(ends.iter().map(|end| end.as_str()), "or");
            check.refuse("to_disposition", format!("`{kind}` leads to {ends}"));
        }
        let message = "a transition must change the disposition";
        check.require(self.from_disposition != self.to_disposition, "to_disposition", message);
        check.require(
            (self.history_event_type == ViewHistoryEvent::EpisodeClose) == self.action_instance_id.is_none(),
            "action_instance_id",
            "a transition has an `action_instance_id` unless it happens at `episode_close`",
        );
    }
}
