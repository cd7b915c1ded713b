//! Whether a backend's participant runtime can do what behavior specifications ask.

use std::collections::BTreeSet;

use reeve_contracts::{Address, Target, manifest::ParticipantRuntime};
use reeve_sdl::{
    Scenario,
    model::{ActionContract, ActivityPolicy, AutonomousExecution, BehaviorSpecification},
};

use super::{budget, gaps::Gaps};
use crate::{address, compile::Subjects, finding::Finding};

const DOMAIN: &str = "participant";

const ACTIVITY_FEATURES: [&str; 8] = [
    "work-windows",
    "timing-variation",
    "weighted-selection",
    "dependencies",
    "bounded-retries",
    "cooldowns",
    "limited-bursts",
    "occurrence-provenance",
];

const RANDOM_STREAM: &str = "blake3-xof-participant-v1";

/// The specifications that have an autonomous policy, each with that policy.
type Autonomous<'a> = [(&'a BehaviorSpecification, &'a AutonomousExecution)];

pub(super) fn findings(scenario: &Scenario, target: &Target) -> Vec<Finding> {
    let autonomy = autonomy_gaps(scenario, target).0.into_iter().map(|gap| {
        let (code, place) = ("participant.autonomous-execution-unsupported", "participant.autonomous-execution");
        Finding::unbuilt(code, DOMAIN, place, "autonomous_execution", gap)
    });
    let features = scenario.behavior_specifications.iter().flat_map(|(name, specification)| {
        let needed = BTreeSet::from_iter(&specification.backend_feature_support_refs);
        needed.into_iter().filter(|feature| !target.manifest().supports_participant_feature(feature)).map(|feature| {
            let (place, message) =
                (address::behavior_specification(name), format!("the backend does not support `{feature}`"));
            Finding::unbuilt("participant.feature-support-insufficient", DOMAIN, place, feature, message)
        })
    });
    autonomy.chain(features).collect()
}

fn autonomy_gaps(scenario: &Scenario, target: &Target) -> Gaps {
    let specifications = scenario.behavior_specifications.values();
    let autonomous: Vec<_> = specifications.filter_map(|it| Some((it, it.autonomous_execution.as_ref()?))).collect();
    let (can, mut gaps) = (&target.manifest().capabilities, Gaps::default());
    match can.participant_runtime.as_ref().filter(|runtime| runtime.supports_autonomous_execution) {
        _ if autonomous.is_empty() => {}
        None => gaps.require(false, "drives no participant by itself"),
        Some(runtime) => {
            check_limits(&autonomous, runtime, &mut gaps);
            check_actions(scenario, &autonomous, runtime, &mut gaps);
            let budgets = autonomous.iter().filter_map(|(_, policy)| policy.activity()?.resource_budget.as_ref());
            budget::check(scenario, &Vec::from_iter(budgets), target.manifest(), &mut gaps);
            let progressions = &scenario.time_progression_policies;
            let mut used =
                autonomous.iter().filter_map(|(_, policy)| progressions.get(policy.progression_policy_ref()));
            let can_reset = can.time.as_ref().is_some_and(|time| time.supports_coordinated_participant_reset);
            gaps.require(can_reset || !used.any(|it| it.resets()), "cannot reset participants with their clock");
        }
    }
    gaps
}

fn check_limits(autonomous: &Autonomous<'_>, runtime: &ParticipantRuntime, gaps: &mut Gaps) {
    let participants: BTreeSet<_> = autonomous.iter().flat_map(|(it, _)| &it.participant_refs).collect();
    gaps.limit("autonomous participants", participants.len() as u64, runtime.max_autonomous_participants);
    let most = |need: fn(&AutonomousExecution) -> i64| {
        autonomous.iter().map(|(_, policy)| need(policy).unsigned_abs()).fold(1, u64::max)
    };
    fn retries(policy: &ActivityPolicy) -> i64 {
        policy.action_candidates.values().map(|candidate| candidate.max_retries).fold(0, i64::max)
    }
    gaps.limit("attempts", most(|it| *it.max_action_attempts()), runtime.max_autonomous_action_attempts);
    gaps.limit("actions in flight", most(|it| *it.max_in_flight()), runtime.max_autonomous_in_flight);
    let occurrences = most(|it| it.activity().map_or(*it.max_action_attempts(), |it| it.max_occurrences));
    gaps.limit("occurrences", occurrences, runtime.max_autonomous_occurrences);
    gaps.limit("retries", most(|it| it.activity().map_or(0, retries)), runtime.max_autonomous_retries_per_occurrence);
    let burst = most(|it| it.activity().map_or(1, |it| it.max_burst_size));
    gaps.limit("actions in a burst", burst, runtime.max_autonomous_burst_size);
}

fn check_actions(scenario: &Scenario, autonomous: &Autonomous<'_>, runtime: &ParticipantRuntime, gaps: &mut Gaps) {
    let subjects = Subjects::of(scenario, scenario.action_contracts.values().flat_map(touched));
    let targets = |action: &str| -> BTreeSet<_> {
        let references = scenario.action_contracts.get(action).into_iter().flat_map(touched);
        references.filter_map(|reference| subjects.address(reference)).collect()
    };
    let policies = || autonomous.iter().map(|(_, policy)| *policy);
    let actions =
        policies().flat_map(|policy| BTreeSet::from_iter(policy.actions()).into_iter().map(move |name| (policy, name)));
    let actions: Vec<_> =
        actions.map(|(policy, name)| (policy, address::action_contract(name), targets(name))).collect();
    let boundaries =
        policies().map(|policy| address::observation_boundary(policy.observation_boundary_ref()).to_string());

    let strategies = policies().map(AutonomousExecution::selection_strategy);
    gaps.terms("selection strategies", strategies, &runtime.supported_autonomous_selection_strategies);
    let contracts = actions.iter().map(|(_, action, _)| action.as_str());
    gaps.terms("action contracts", contracts, &runtime.supported_autonomous_action_contracts);
    gaps.terms("observation boundaries", boundaries, &runtime.supported_autonomous_observation_boundaries);
    let all_targets = actions.iter().flat_map(|(.., targets)| targets).map(Address::as_str);
    gaps.terms("targets", all_targets, &runtime.supported_autonomous_target_addresses);
    gaps.terms(
        "policy profiles",
        policies().map(AutonomousExecution::profile),
        &runtime.supported_autonomous_policy_profiles,
    );
    if policies().any(|policy| policy.activity().is_some()) {
        gaps.terms("activity features", ACTIVITY_FEATURES, &runtime.supported_autonomous_activity_features);
        gaps.terms("random streams", [RANDOM_STREAM], &runtime.supported_autonomous_random_stream_profiles);
    }
    for (policy, action, targets) in &actions {
        let is_bound = runtime.execution_bindings.iter().any(|binding| {
            binding.action_contract_address == action.as_str()
                && binding.participant_implementation_ref == policy.participant_implementation_ref()
                && BTreeSet::from_iter(&binding.target_addresses).into_iter().eq(targets.iter().map(Address::as_str))
                && binding.max_action_attempts >= *policy.max_action_attempts()
                && binding.max_in_flight >= *policy.max_in_flight()
        });
        gaps.require(is_bound, format_args!("has no execution binding for `{action}` on its targets"));
    }
}

/// What an action affects or relies on.
fn touched(action: &ActionContract) -> impl Iterator<Item = &str> {
    let affected = action.effects.iter().flat_map(|effect| &effect.target_refs);
    affected.chain(action.preconditions.iter().flat_map(|precondition| &precondition.support_refs)).map(String::as_str)
}
