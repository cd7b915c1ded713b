//! Participants that the runtime drives by itself.

use super::{BudgetOwnerKind, FailureClass, ResourceBudget, ResourceKind};
use crate::{
    decode::{Cx, Decode, Shape, tag},
    graph,
    model::prelude::*,
};

words! {
    pub enum ExecutionFailurePolicy { Continue = "continue", Stop = "stop" }

    pub enum EvaluationMode { None = "none", Declared = "declared" }

    pub enum OutsideWindow { NextOpening = "next_opening", Skip = "skip" }

    pub enum NothingEligible { Complete = "complete", Wait = "wait" }
}

const CYCLE_PROFILE: &str = "participant-autonomous-execution/v1";
const ACTIVITY_PROFILE: &str = "participant-autonomous-execution/v2";
const BUDGETED_PROFILE: &str = "participant-autonomous-execution/v3";

const MAX_ACTIONS: i64 = 1_000_000;
pub(super) const MAX_TICKS: i64 = 1_000_000_000;

const CONSTRAINT: Rule = refers_qualifiable(Section::TemporalConstraints);

/// The policy by which a runtime drives participants with no person or model behind them.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AutonomousExecution {
    Cycle(Box<CyclePolicy>),
    Activity(Box<ActivityPolicy>),
}

impl Decode for AutonomousExecution {
    fn shape() -> Shape {
        Shape::OneOf(&[CyclePolicy::shape, ActivityPolicy::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let profiles = [CYCLE_PROFILE, ACTIVITY_PROFILE, BUDGETED_PROFILE];
        if tree.get("profile").is_none() || tag("profile", &profiles, tree, cx)? == CYCLE_PROFILE {
            Decode::decode(tree, cx).map(Self::Cycle)
        } else {
            Decode::decode(tree, cx).map(Self::Activity)
        }
    }
}

record! {
    /// Takes the same actions in turn, on a cadence.
    pub struct CyclePolicy {
        profile: String = CYCLE_PROFILE,
        participant_implementation_ref: String [non_empty()],
        clock_ref: String [non_empty(), refers(Section::Clocks)],
        progression_policy_ref: String [non_empty(), refers(Section::TimeProgressionPolicies)],
        temporal_constraint_refs: Vec<String> [min_items(1), non_blank(), unique(), CONSTRAINT],
        action_order: Vec<String> [min_items(1), non_blank(), unique(), refers(Section::ActionContracts)],
        observation_boundary_ref: String [non_empty(), refers(Section::ObservationBoundaries)],
        selection_strategy: String [one_of(&["ordered_cycle"])] = "ordered_cycle",
        max_action_attempts: i64 [min(1), max(MAX_ACTIONS)],
        max_in_flight: i64 [min(1), max(1024)] = 1,
        failure_policy: ExecutionFailurePolicy = ExecutionFailurePolicy::Stop,
        evaluation_authority: EvaluationAuthority,
    }

    /// Draws actions by weight, within windows of time.
    pub struct ActivityPolicy {
        profile: String,
        participant_implementation_ref: String [non_empty()],
        clock_ref: String [non_empty(), refers(Section::Clocks)],
        progression_policy_ref: String [non_empty(), refers(Section::TimeProgressionPolicies)],
        work_window_refs: Vec<String> [items(1, 1024), non_blank(), unique(), CONSTRAINT],
        pause_window_refs?: Vec<String> [items(0, 1024), non_blank(), unique(), CONSTRAINT],
        observation_boundary_ref: String [non_empty(), refers(Section::ObservationBoundaries)],
        stochastic_control_ref: String [non_empty()],
        selection_strategy: String [one_of(&["weighted"])],
        timing: ActivityTiming,
        outside_window_disposition: OutsideWindow,
        empty_eligible_disposition: NothingEligible,
        action_candidates: Map<ActionCandidate> [items(1, 1024), identifier().on_keys()],
        max_occurrences: i64 [min(1), max(MAX_ACTIONS)],
        max_action_attempts: i64 [min(1), max(MAX_ACTIONS)],
        max_burst_size: i64 [min(1), max(1024)] = 1,
        max_in_flight: i64 [min(1), max(1024)] = 1,
        failure_policy: ExecutionFailurePolicy = ExecutionFailurePolicy::Stop,
        evaluation_authority: EvaluationAuthority,
        /// What the profile `v3` adds to `v2`.
        resource_budget?: Option<ResourceBudget> [omit_blank()],
    }
    check = Self::check;

    /// The least and the most time between two actions.
    pub struct ActivityTiming {
        minimum_ticks: i64 [min(1), max(MAX_TICKS)],
        maximum_ticks: i64 [min(1), max(MAX_TICKS)],
    }

    /// An action that an [`ActivityPolicy`] may draw.
    pub struct ActionCandidate {
        action_ref: String [non_empty(), refers(Section::ActionContracts)],
        weight: i64 [min(1), max(1_000_000_000)],
        /// The candidates that must have been taken first.
        depends_on?: Vec<String> [items(0, 1024), identifier(), unique()],
        retryable_failure_classes?: Vec<FailureClass> [unique()],
        max_retries?: i64 [min(0), max(1024)],
        cooldown_ticks?: i64 [min(0), max(MAX_TICKS)],
    }
    check = Self::check;

    /// Whether what an autonomous participant does is scored.
    pub struct EvaluationAuthority {
        mode: EvaluationMode,
        objective_refs?: Vec<String> [non_blank(), unique(), refers_qualifiable(Section::Objectives)],
        proof_producer_refs?: Vec<String> [UNDECLARABLE, unique()],
        score_authority_refs?: Vec<String> [UNDECLARABLE, unique()],
        receipt_authority_refs?: Vec<String> [UNDECLARABLE, unique()],
    }
    check = Self::check;
}

const UNDECLARABLE: Rule = text(is_variable, "be empty, as a scenario cannot declare what it would name");

/// Defines accessors for the fields that every policy has.
macro_rules! shared_fields {
    ($($field:ident: $type:ty),+ $(,)?) => {$(
        #[doc(hidden)]
        pub fn $field(&self) -> &$type {
            match self {
                Self::Cycle(policy) => &policy.$field,
                Self::Activity(policy) => &policy.$field,
            }
        }
    )+};
}

impl AutonomousExecution {
    shared_fields! {
        profile: str,
        participant_implementation_ref: str,
        clock_ref: str,
        progression_policy_ref: str,
        observation_boundary_ref: str,
        selection_strategy: str,
        max_action_attempts: i64,
        max_in_flight: i64,
        evaluation_authority: EvaluationAuthority,
    }

    /// `None` for a policy that only cycles.
    pub fn activity(&self) -> Option<&ActivityPolicy> {
        if let Self::Activity(policy) = self { Some(policy) } else { None }
    }

    /// The action contracts that it takes.
    pub fn actions(&self) -> Vec<&str> {
        match self {
            Self::Cycle(policy) => policy.action_order.iter().map(String::as_str).collect(),
            Self::Activity(policy) => policy.action_candidates.values().map(|one| one.action_ref.as_str()).collect(),
        }
    }
}

impl ActivityPolicy {
    fn check(&self, check: &mut Check<'_>) {
        for (field, less, more, limit) in [
            ("timing/minimum_ticks", self.timing.minimum_ticks, self.timing.maximum_ticks, "maximum_ticks"),
            ("max_occurrences", self.max_occurrences, self.max_action_attempts, "max_action_attempts"),
            ("max_burst_size", self.max_burst_size, self.max_occurrences, "max_occurrences"),
        ] {
            check.require(less <= more, field, &format!("this is more than `{limit}`"));
        }
        let candidates = &self.action_candidates;
        let edges =
            candidates.iter().flat_map(|(id, one)| one.depends_on.iter().map(move |on| (id.as_str(), on.as_str())));
        for (id, on) in edges.clone().filter(|(_, on)| !candidates.contains_key(*on)) {
            check.refuse(&format!("action_candidates/{id}/depends_on"), format!("`{on}` is not a candidate"));
        }
        if let Some(cycle) = graph::cycle(edges) {
            check.refuse("action_candidates", format!("candidates depend on each other: {cycle}"));
        }
        self.check_budget(check);
    }

    fn check_budget(&self, check: &mut Check<'_>) {
        let holds = if self.profile == BUDGETED_PROFILE {
            self.resource_budget.is_some()
        } else {
            !check.wrote("resource_budget")
        };
        check.require(holds, "resource_budget", &format!("`{BUDGETED_PROFILE}` and `resource_budget` go together"));
        let Some(budget) = &self.resource_budget else { return };
        let own = budget.owned().filter(|(owner, dimension)| {
            owner.kind == BudgetOwnerKind::Participant
                && dimension.resource_kind.known() == Some(ResourceKind::ConcurrentActions)
        });
        check.require(
            own.map(|(_, dimension)| dimension.limit).eq([self.max_in_flight]),
            "resource_budget/dimensions",
            "participants must own one `concurrent_actions` dimension, with `max_in_flight` as its limit",
        );
    }
}

impl ActionCandidate {
    fn check(&self, check: &mut Check<'_>) {
        let holds = self.retryable_failure_classes.is_empty() == (self.max_retries == 0);
        check.require(holds, "max_retries", "`max_retries` and `retryable_failure_classes` go together");
    }
}

impl EvaluationAuthority {
    fn check(&self, check: &mut Check<'_>) {
        let lists =
            [&self.objective_refs, &self.proof_producer_refs, &self.score_authority_refs, &self.receipt_authority_refs];
        let holds = (self.mode == EvaluationMode::None) == lists.iter().all(|list| list.is_empty());
        check.require(holds, "mode", "`mode: declared` and `objective_refs` go together");
    }
}
