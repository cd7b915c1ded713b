use reeve_contracts::{
    evaluation::EvaluationStatus,
    run::RunOutcome,
    truth::{LossKind, Truth},
};

use crate::world::*;

const TIMELINE: &str = "
injects: {flip: {}}
events: {bell: {injects: [flip]}, never: {assertions: [if-other]}}
scripts:
  early: {start_time: 2, end_time: 6, speed: 1, events: {bell: 4, never: 3}}
  late: {start_time: 0, end_time: 20, speed: 1, events: {never: 10}}
stories: {day: {scripts: [early, late]}}";

const STEPS: &str = "
workflows:
  w:
    start: make
    steps:
      make: {type: objective, objective: lit, on_success: ask}
      ask: {type: decision, when: {assertions: [if-other]}, then: maybe, else: unmake}
      maybe: {type: objective, objective: other, on_success: unmake}
      unmake: {type: objective, objective: lit, on_success: done, on_failure: done}
      done: {type: end}";

fn goal(assertion: &str, window: &str) -> String {
    format!("goal: {{entity: crew, success: {{assertions: [{assertion}]}}, window: {window}}}")
}

#[test]
fn the_narrowest_kind_that_a_window_names_counts() {
    let cases = [
        ("{stories: [day]}", 0.0, 20.0),
        ("{stories: [day], scripts: [early]}", 2.0, 6.0),
        ("{scripts: [early, late]}", 0.0, 20.0),
        ("{stories: [day], scripts: [early], events: [bell]}", 5.0, 6.0),
        ("{events: [bell, never]}", 5.0, 20.0),
    ];
    for (window, opened, judged) in cases {
        let text = scenario("lit other", &goal("lit", window), TIMELINE);
        let report = World::start(&text, "lit", &[("flip", takes(1.0))]).finish();
        let goal = &report.objectives[0];
        assert_eq!((goal.opened_at, goal.judged_at), (Some(second(opened)), Some(second(judged))), "{window}");
    }
}

#[test]
fn a_result_is_pending_then_running_and_a_window_that_never_opens_gives_no_verdict() {
    let goals = goal("lit", "{scripts: [early]}") + "\n" + &goal("lit", "{events: [never]}").replace("goal", "idle");
    let mut world = World::start(&scenario("lit other", &goals, TIMELINE), "lit", &[]);
    let status =
        |world: &World, name: &str| world.snapshot.evaluation_results[&*format!("evaluation.objective.{name}")].status;
    for (at, wanted) in
        [(1.0, EvaluationStatus::Pending), (3.0, EvaluationStatus::Running), (7.0, EvaluationStatus::Ready)]
    {
        world.until(at);
        assert_eq!(status(&world, "goal"), wanted);
    }
    assert_eq!(world.finish().summary.outcome, Some(RunOutcome::NoVerdict));
    let idle = &world.snapshot.evaluation_results["evaluation.objective.idle"];
    assert_eq!(
        (idle.status, idle.detail.as_deref()),
        (EvaluationStatus::Failed, Some("unknown: its window never opened"))
    );
}

#[test]
fn a_window_is_judged_at_its_last_closing_and_before_the_workflow_moves_on() {
    let cases = [
        ("{workflows: [w], steps: [w.make]}", "", Truth::True),
        ("{workflows: [w], steps: [w.make, w.unmake]}", "", Truth::False),
        ("{workflows: [w], steps: [w.make, w.maybe]}", "", Truth::True),
        ("{workflows: [w], steps: [w.maybe]}", "", Truth::Unknown),
        ("{workflows: [w], steps: [w.maybe]}", "other", Truth::True),
        ("{workflows: [w]}", "", Truth::False),
    ];
    for (window, passing, truth) in cases {
        let deeds = [("w.make", takes(0.0).setting("lit", 0)), ("w.unmake", takes(0.0).setting("lit", 1))];
        let mut world = World::start(&scenario("lit other", &goal("lit", window), STEPS), passing, &deeds);
        world.finish();
        assert_eq!(world.truth("goal"), Some(truth), "{window}");
        assert_eq!(world.truth("lit"), Some(Truth::False), "with no window, what a step saw does not count");
    }
}

#[test]
fn a_step_waits_until_its_window_has_opened_or_no_longer_can() {
    let steps = "{act: {type: objective, objective: goal, on_success: done}, done: {type: end}}";
    for (window, acts_at) in [("{events: [bell]}", 5.0), ("{scripts: [early], events: [never]}", 6.0)] {
        let text = scenario(
            "lit other",
            &goal("lit", window),
            &format!("{TIMELINE}\nworkflows: {{w: {{start: act, steps: {steps}}}}}"),
        );
        let mut world = World::start(&text, "", &[("flip", takes(1.0).setting("lit", 0))]);
        world.until(acts_at - 0.1);
        assert_eq!(world.state("w"), "running/not_required act:running:1");
        world.until(acts_at);
        assert_eq!(world.state("w"), "succeeded/not_required act:succeeded:1");
    }
}

#[test]
fn one_sample_settles_an_invariant() {
    // The exit codes of the probe, from seconds 0, 2.5 and 4.5. The window is from 2 to 6.
    let cases = [
        ([0, 0, 0], Truth::True),
        ([1, 0, 0], Truth::False),
        ([0, 1, 0], Truth::False),
        ([0, 127, 0], Truth::Unknown),
        ([127, 1, 0], Truth::False),
        ([0, 1, 127], Truth::False),
    ];
    for (exits, truth) in cases {
        let mut world =
            World::start(&scenario("lit other", &goal("always-lit", "{scripts: [early]}"), TIMELINE), "", &[]);
        for (exit, until) in exits.into_iter().zip([2.5, 4.5, 6.5]) {
            world.facts.insert("lit".into(), exit);
            world.until(until);
        }
        assert_eq!(world.truth("goal"), Some(truth), "{exits:?}");
        let result = &world.snapshot.proposition_truth_results["evaluation.assertion.always-lit"];
        assert_eq!(result.assertion_outcome, truth);
        assert_eq!(result.loss_disclosures.iter().any(|loss| loss.kind == LossKind::Partial), truth == Truth::True);
    }
}

#[test]
fn an_invariant_is_sampled_before_the_first_action() {
    let goal = "goal: {entity: crew, success: {assertions: [always-lit]}}";
    let mut world = World::start(&scenario("lit other", goal, STEPS), "", &[("w.make", takes(0.0).setting("lit", 0))]);
    assert!(world.acts().is_empty());
    world.finish();
    assert_eq!((world.truth("goal"), world.truth("lit")), (Some(Truth::False), Some(Truth::True)));
}

#[test]
fn a_hundred_thousand_samples_that_change_nothing_are_no_input() {
    let rest = "events: {bell: {}}\nscripts: {s: {start_time: 0, end_time: 100000, speed: 1, events: {bell: 0}}}\n\
                stories: {day: {scripts: [s]}}";
    let mut world = World::start(&scenario("lit", &goal("always-lit", "{stories: [day]}"), rest), "lit", &[]);
    assert_eq!(world.finish().summary.outcome, Some(RunOutcome::Passed));
    assert!(world.journal.len() < 10, "{} inputs", world.journal.len());
}

#[test]
fn a_mode_is_decided_as_soon_as_the_undecided_cannot_matter() {
    let cases = [
        ("mode: all_of", "yes, broken", Truth::Unknown),
        ("mode: all_of", "no, broken", Truth::False),
        ("mode: any_of", "yes, broken", Truth::True),
        ("mode: any_of", "no, broken", Truth::Unknown),
        ("mode: at_least, threshold: 2", "yes, always-yes, broken", Truth::True),
        ("mode: at_least, threshold: 2", "yes, no, broken", Truth::Unknown),
        ("mode: at_least, threshold: 2", "no, always-no, broken", Truth::False),
    ];
    for (mode, assertions, truth) in cases {
        let goal = format!("goal: {{entity: crew, success: {{{mode}, assertions: [{assertions}]}}}}");
        let mut world = World::start(&scenario("yes no broken", &goal, ""), "yes", &[]);
        world.facts.insert("broken".into(), 126);
        world.finish();
        assert_eq!(world.truth("goal"), Some(truth), "{mode} of {assertions}");
    }
}

#[test]
fn a_false_objective_fails_the_run() {
    let report = World::start(&scenario("lit", "", ""), "", &[]).finish();
    assert_eq!(report.summary.outcome, Some(RunOutcome::Failed));
    assert_eq!(report.reasons, ["objective `lit` failed: lit is false: `lit` on app exited 1"]);
}
