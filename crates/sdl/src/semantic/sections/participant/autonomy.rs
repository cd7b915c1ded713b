//! An autonomous policy stays within its behavior specification, on a clock that the runtime can drive.

use super::{behavior::Behavior, budget, items};
use crate::{
    Section,
    model::{
        ActivityPolicy, Advancement, AutonomousExecution, ClockAuthority, CyclePolicy, EvaluationMode, ExerciseRole,
        TemporalConstraint, TemporalConstraintKind,
    },
    semantic::Checker,
};

const NEEDED_FEATURES: [&str; 5] =
    ["action_contracts", "autonomous_execution", "behavior_history", "observation_boundaries", "temporal_contracts"];

struct Autonomy<'a> {
    place: String,
    behavior: &'a Behavior<'a>,
    policy: &'a AutonomousExecution,
}

pub(super) fn check(checker: &mut Checker<'_>, behavior: &Behavior<'_>, policy: &AutonomousExecution) {
    let autonomy = Autonomy { place: format!("{}/autonomous_execution", behavior.place), behavior, policy };
    autonomy.grants(checker);
    autonomy.evaluation(checker);
    let step = autonomy.clock(checker);
    match policy {
        AutonomousExecution::Cycle(cycle) => autonomy.cadence(checker, cycle, step),
        AutonomousExecution::Activity(activity) => {
            autonomy.windows(checker, activity, step);
            budget::check(checker, behavior, policy, &autonomy.at("resource_budget"));
        }
    }
}

impl Autonomy<'_> {
    fn at(&self, field: &str) -> String {
        format!("{}/{field}", self.place)
    }

    fn grants(&self, checker: &mut Checker<'_>) {
        let specification = self.behavior.specification;
        let message = "autonomous execution needs the specification to have `participant_refs`";
        checker.require(!specification.participant_refs.is_empty(), &self.place, message);
        for feature in
            NEEDED_FEATURES.iter().filter(|it| !specification.backend_feature_support_refs.iter().any(|had| had == *it))
        {
            let place = format!("{}/backend_feature_support_refs", self.behavior.place);
            checker.refuse(&place, format!("autonomous execution needs `{feature}` in `backend_feature_support_refs`"));
        }
        let actions = self.at(if self.policy.activity().is_some() { "action_candidates" } else { "action_order" });
        self.policy.actions().into_iter().for_each(|action| self.behavior.grants_action(checker, action, &actions));
        self.behavior.grants_boundary(
            checker,
            self.policy.observation_boundary_ref(),
            &self.at("observation_boundary_ref"),
        );
    }

    fn evaluation(&self, checker: &mut Checker<'_>) {
        let (objectives, authority) = (&checker.document.objectives, self.policy.evaluation_authority());
        for (place, objective) in items(&self.place, "evaluation_authority/objective_refs", &authority.objective_refs) {
            checker.find(Section::Objectives, objectives, objective, &place);
        }
        if authority.mode != EvaluationMode::None {
            return;
        }
        let (place, specification) = (self.at("evaluation_authority/mode"), self.behavior.specification);
        for (name, (_, role)) in &self.behavior.participants {
            if *role != Some(ExerciseRole::Green)
                || objectives.values().any(|objective| objective.agent_name() == Some(name))
            {
                checker
                    .refuse(&place, format!("`{name}` is not evaluated, so it must be `green` and have no objective"));
            }
        }
        checker.require(
            specification.outcome_interpretation_rule_refs.is_empty() && specification.authority_scope_refs.is_empty(),
            &place,
            "what is not evaluated has no `outcome_interpretation_rule_refs` or `authority_scope_refs`",
        );
    }

    /// Gives the number of ticks that the clock advances by.
    fn clock(&self, checker: &mut Checker<'_>) -> i64 {
        let (document, place) = (checker.document, self.at("progression_policy_ref"));
        let clock = checker.get(Section::Clocks, &document.clocks, self.policy.clock_ref(), &self.at("clock_ref"));
        let (progressions, name) = (&document.time_progression_policies, self.policy.progression_policy_ref());
        let Some(progression) = checker.get(Section::TimeProgressionPolicies, progressions, name, &place) else {
            return 1;
        };
        checker.require(progression.clock_ref == self.policy.clock_ref(), &place, "this policy is for another clock");
        let mode = progression.advancement_mode;
        checker.require(
            mode != Advancement::ExternallyPaced,
            &place,
            "the runtime cannot drive `externally_paced` time",
        );
        let is_ours = clock.is_some_and(|clock| clock.authority_kind == ClockAuthority::Runtime);
        checker.require(
            is_ours || !mode.is_paced(),
            &place,
            "to follow real time, the clock needs `authority_kind: runtime`",
        );
        progression.step_ticks.unwrap_or(1)
    }

    fn constraints<'c>(
        &self,
        checker: &mut Checker<'c>,
        field: &str,
        names: &[String],
    ) -> Vec<(String, &'c TemporalConstraint)> {
        let all = &checker.document.temporal_constraints;
        let found = items(&self.place, field, names).filter_map(|(place, name)| {
            let (_, constraint) = checker.find(Section::TemporalConstraints, all, name, &place)?;
            checker.require(
                constraint.clock_ref == self.policy.clock_ref(),
                &place,
                "this constraint is on another clock",
            );
            Some((place, constraint))
        });
        found.collect()
    }

    fn cadence(&self, checker: &mut Checker<'_>, cycle: &CyclePolicy, step: i64) {
        let mut cadences = self.constraints(checker, "temporal_constraint_refs", &cycle.temporal_constraint_refs);
        cadences.retain(|(_, constraint)| constraint.constraint_kind == TemporalConstraintKind::Cadence);
        let [(place, cadence)] = &cadences[..] else {
            checker.refuse(&self.at("temporal_constraint_refs"), "exactly one of these must be a `cadence`");
            return;
        };
        let start = cadence.start.as_ref().map_or(0, |start| start.tick);
        let is_reached =
            start >= 0 && start % step == 0 && cadence.cadence_ticks.is_some_and(|ticks| ticks % step == 0);
        checker.require(
            is_reached,
            place,
            &format!("a clock that counts from 0 in steps of {step} misses this cadence"),
        );
    }

    fn windows(&self, checker: &mut Checker<'_>, activity: &ActivityPolicy, step: i64) {
        let mut windows = self.constraints(checker, "work_window_refs", &activity.work_window_refs);
        windows.extend(self.constraints(checker, "pause_window_refs", &activity.pause_window_refs));
        for (place, window) in windows {
            checker.require(
                window.constraint_kind == TemporalConstraintKind::Window,
                &place,
                "this must be a `window`",
            );
            let is_subject = |name: &str| window.subject_refs.iter().any(|subject| subject == name);
            let is_ours =
                is_subject(self.behavior.name) || self.behavior.participants.keys().all(|name| is_subject(name));
            checker.require(
                is_ours,
                &place,
                "this window's subjects must have the specification, or all its participants",
            );
        }
        let is_reached = activity.timing.minimum_ticks % step == 0 && activity.timing.maximum_ticks % step == 0;
        checker.require(
            is_reached,
            &self.at("timing"),
            &format!("these must be multiples of the clock's step, {step}"),
        );
    }
}
