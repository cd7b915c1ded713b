//! Seeded random workflows, under random cancels, stops and crashes. `REEVE_SEED` runs one of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use reeve_contracts::{
    run::RunHappening,
    workflow::{CompensationStatus, StepLifecycle, WorkflowEvent, WorkflowEventType::*, WorkflowStatus},
};
use reeve_workflow::Input;
use serde_json::{Map, Value, json};

use crate::world::*;

const SEEDS: u64 = 120;
const WORKFLOWS: usize = 4;
const FACTS: [&str; 3] = ["f0", "f1", "f2"];

/// Builds one workflow from its end backwards. It may call those of higher numbers, and be undone by the last two.
struct Author<'a> {
    rng: &'a mut Rng,
    number: usize,
    steps: Map<String, Value>,
}

impl Author<'_> {
    /// Adds some steps that lead to `next`, and returns the first.
    fn lead_to(&mut self, next: &str, depth: u8) -> String {
        let fact = *self.rng.choice(&FACTS).unwrap();
        let later = (self.number + 1 < WORKFLOWS).then(|| format!("w{}", self.rng.usize(self.number + 1..WORKFLOWS)));
        let or_next = |author: &mut Self| {
            if depth > 0 && author.rng.bool() { author.lead_to(next, depth - 1) } else { next.into() }
        };
        let mut step = match (self.rng.u8(..if depth == 0 { 4 } else { 8 }), &later) {
            (0, Some(later)) => json!({"type": "call", "workflow": later, "on_success": or_next(self)}),
            (1, _) => json!({"type": "retry", "objective": fact, "max_attempts": 3, "on_success": or_next(self)}),
            (4, _) => {
                let when = json!({"objectives": [fact]});
                json!({"type": "decision", "when": when, "then": self.lead_to(next, depth - 1), "else": or_next(self)})
            }
            (5, _) => {
                let case =
                    json!({"when": {"assertions": [format!("if-{fact}")]}, "next": self.lead_to(next, depth - 1)});
                json!({"type": "switch", "cases": [case], "default": or_next(self)})
            }
            (6 | 7, _) => {
                let after = or_next(self);
                let join = self.add(json!({"type": "join", "next": after}));
                let branches = [self.lead_to(&join, depth - 1), self.lead_to(&join, depth - 1)];
                return self.add(json!({"type": "parallel", "branches": branches, "join": join}));
            }
            _ => json!({"type": "objective", "objective": fact, "on_success": or_next(self)}),
        };
        let kind = step["type"].as_str().unwrap().to_owned();
        if step.get("on_success").is_some() && self.rng.bool() {
            step[if kind == "retry" { "on_exhausted" } else { "on_failure" }] = next.into();
        }
        if self.number < WORKFLOWS - 2 && matches!(&*kind, "call" | "objective") && self.rng.u8(..4) > 0 {
            step["compensate_with"] = format!("w{}", self.rng.usize(WORKFLOWS - 2..WORKFLOWS)).into();
        }
        self.add(step)
    }

    fn add(&mut self, step: Value) -> String {
        let name = format!("s{}", self.steps.len());
        self.steps.insert(name.clone(), step);
        name
    }
}

fn invent(rng: &mut Rng) -> (String, Vec<(String, Deed)>) {
    let (mut workflows, mut deeds, mut goals) = (Map::new(), Vec::new(), String::new());
    for number in 0..WORKFLOWS {
        let mut author = Author { rng, number, steps: Map::new() };
        let end = author.add(json!({"type": "end"}));
        let start = author.lead_to(&end, 2);
        let steps = author.steps;
        for step in steps.keys() {
            let deed =
                takes(rng.u8(..4).into()).setting(rng.choice(FACTS).unwrap(), rng.choice([0, 0, 0, 1, 127]).unwrap());
            deeds.push((format!("w{number}.{step}"), Deed { repeatable: rng.bool(), ..deed }));
        }
        let window = json!({"workflows": [format!("w{number}")], "steps": [format!("w{number}.{}", rng.choice(steps.keys()).unwrap())]});
        goals += &format!("g{number}: {{entity: crew, success: {{assertions: [f0, always-f1]}}, window: {window}}}\n");
        let policy = rng.choice(["fail_workflow", "record_and_continue"]);
        let compensation =
            json!({"mode": "automatic", "on": ["failed", "cancelled", "timed_out"], "failure_policy": policy});
        let timeout = rng.bool().then(|| rng.u8(1..12));
        workflows.insert(
            format!("w{number}"),
            json!({"start": start, "steps": steps, "timeout": timeout, "compensation": compensation}),
        );
    }
    (scenario(&FACTS.join(" "), &goals, &format!("workflows: {}", Value::Object(workflows))), deeds)
}

/// What RAES does not check of a history: the order of its step events, and of its compensation.
fn check_order(history: &[WorkflowEvent]) {
    let (mut started, mut completed, mut undone, mut has_ended) = (BTreeSet::new(), Vec::new(), Vec::new(), false);
    for event in history {
        let step = event.step_name.as_deref().unwrap_or_default();
        assert_eq!(event.event_type.is_compensation(), has_ended, "{event:?}");
        has_ended |= event.event_type.is_terminal();
        match event.event_type {
            StepStarted => assert!(started.insert(step), "{step} started twice"),
            StepCompleted | CallStarted | CallCompleted | BranchEntered | BranchConverged => {
                assert!(started.contains(step) && !completed.contains(&step), "{event:?}");
                completed.extend((event.event_type == StepCompleted).then_some(step));
            }
            CompensationWorkflowStarted => undone.push(step),
            _ => {}
        }
    }
    completed.retain(|step| undone.contains(step));
    assert!(completed.iter().rev().eq(&undone), "{completed:?} were undone as {undone:?}");
}

#[test]
fn every_random_run_ends_in_order_and_repeats_nothing_that_it_may_not() {
    let seeds = std::env::var("REEVE_SEED").map_or(0..SEEDS, |seed| seed.parse().map(|seed| seed..seed + 1).unwrap());
    let (mut kinds, mut compensations) = (BTreeSet::new(), BTreeSet::new());
    for seed in seeds.clone() {
        eprintln!("REEVE_SEED={seed}");
        let mut rng = Rng::with_seed(seed);
        let (text, deeds) = invent(&mut rng);
        let deeds: Vec<_> = deeds.iter().map(|(name, deed)| (name.as_str(), deed.clone())).collect();
        let mut world = World::start(&text, "f0 f1", &deeds);
        while world.step(second(1e6)) {
            match rng.u8(..100) {
                0..3 => world.cancel(&format!("w{}", rng.usize(..WORKFLOWS))),
                3..10 => world.crash(rng.u8(..3).into()),
                10 => world.tell(Input::Stop { reason: "enough".into() }),
                11 => world.tell(Input::Abort { reason: "enough".into() }),
                _ => {}
            }
        }
        let report = world.finish();

        assert!(report.objectives.iter().all(|objective| objective.truth.is_some()));
        for workflow in &report.workflows {
            let result = &workflow.result;
            assert!(result.workflow_status.is_terminal() || (workflow.history.is_empty() && !workflow.root));
            assert_ne!(result.compensation_status, CompensationStatus::Running);
            let is_running = result.steps.values().any(|step| step.lifecycle == StepLifecycle::Running);
            assert!(
                !is_running || matches!(result.workflow_status, WorkflowStatus::Cancelled | WorkflowStatus::TimedOut)
            );
            assert!(result.steps.values().all(|step| step.attempts <= 3));
            compensations.insert(result.compensation_status);
        }
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for happening in &world.log {
            let RunHappening::Workflow { workflow, event } = happening else { continue };
            let history = histories.entry(workflow).or_default();
            if event.event_type == WorkflowStarted {
                check_order(&std::mem::take(history));
            }
            kinds.insert(event.event_type);
            history.push(event.clone());
        }
        histories.values().for_each(|history| check_order(history));
        let (deeds, mut begun): (BTreeMap<_, _>, _) = (deeds.into_iter().collect(), BTreeSet::new());
        assert!(world.begun.iter().all(|(name, ticket)| begun.insert(ticket) || deeds[name.as_str()].repeatable));
    }
    if seeds.count() > 1 {
        assert_eq!(Vec::from_iter(kinds), reeve_contracts::workflow::WorkflowEventType::ALL);
        assert_eq!(compensations.len(), 3);
    }
}
