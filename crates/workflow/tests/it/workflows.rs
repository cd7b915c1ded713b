use reeve_contracts::{
    run::{RunOutcome, RunState},
    workflow::{AttemptOutcome, WorkflowStatus},
};
use reeve_workflow::{Input, Program, Unattended};

use crate::world::*;

/// `yes` passes, `no` does not, and `broken` cannot be probed.
fn start(workflows: &str, deeds: &[(&str, Deed)]) -> World {
    let mut world = World::start(&text(workflows), "yes", deeds);
    world.facts.insert("broken".into(), 127);
    world
}

fn text(workflows: &str) -> String {
    scenario("yes no broken", "", &format!("workflows:{workflows}"))
}

/// A workflow of one step, `act`.
fn single(name: &str, objective: &str) -> String {
    format!(
        "\n  {name}: {{start: act, steps: {{act: {{type: objective, objective: {objective}, on_success: done}}, \
         done: {{type: end}}}}}}"
    )
}

#[test]
fn only_the_objective_decides_a_step() {
    let workflows = single("a", "yes") + &single("b", "no");
    let mut world = start(&workflows, &[("a.act", Deed { fails: true, ..takes(1.0) }), ("b.act", takes(1.0))]);
    world.finish();
    assert_eq!(
        world.history("a"),
        "workflow_started act, step_started act, step_completed act, workflow_completed done"
    );
    assert_eq!(world.state("b"), "failed/not_required act:failed:1");
    assert!(world.history("b").ends_with("workflow_failed act"));
}

#[test]
fn a_retry_pauses_between_attempts_and_records_each() {
    let mut world = start(
        "
  w:
    start: try
    steps:
      try: {type: retry, objective: no, max_attempts: 5, on_success: again}
      again: {type: retry, objective: broken, max_attempts: 2, on_success: done, on_exhausted: done}
      done: {type: end}",
        &[],
    );
    world.until(1.5);
    world.facts.insert("no".into(), 0);
    let report = world.finish();
    assert_eq!(world.state("w"), "succeeded/not_required again:exhausted:2 try:succeeded:3");
    assert_eq!(report.summary.ended_at, Some(second(3.0)));
    let outcomes =
        |step: &str| Vec::from_iter(world.result("w").steps[step].attempt_provenance.iter().map(|it| it.outcome));
    assert_eq!(outcomes("try"), [AttemptOutcome::Failed, AttemptOutcome::Failed, AttemptOutcome::Succeeded]);
    assert_eq!(outcomes("again"), [AttemptOutcome::Failed, AttemptOutcome::Exhausted]);
    assert!(report.reasons.iter().any(|reason| reason.starts_with("step `w.again` had no verdict")));
}

#[test]
fn a_long_retry_keeps_a_bounded_result() {
    let steps = "{try: {type: retry, objective: no, max_attempts: 130, on_success: done}, done: {type: end}}";
    let mut world = start(&format!(" {{w: {{start: try, steps: {steps}}}}}"), &[]);
    world.finish();
    let step = &world.result("w").steps["try"];
    assert_eq!((step.attempts, step.attempt_provenance.len()), (130, 100));
    assert!(step.attempt_provenance[99].attempt_id.ends_with("try.130"));
}

#[test]
fn a_failed_branch_lets_the_others_finish() {
    let mut world = start(
        "
  w:
    start: fork
    steps:
      fork: {type: parallel, branches: [slow, bad], join: meet, on_failure: done}
      slow: {type: objective, objective: yes, on_success: meet}
      bad: {type: objective, objective: no, on_success: meet}
      meet: {type: join, next: after}
      after: {type: objective, objective: yes, on_success: done}
      done: {type: end}",
        &[("w.slow", takes(5.0))],
    );
    world.finish();
    assert_eq!(world.state("w"), "succeeded/not_required after:pending:0 bad:failed:1 fork:failed:1 slow:succeeded:1");
    assert_eq!(
        world.history("w"),
        "workflow_started fork, step_started fork, branch_entered slow, branch_entered bad, step_started slow, \
         step_started bad, step_completed bad, step_completed slow, branch_converged slow, step_completed fork, \
         workflow_completed done"
    );
}

#[test]
fn a_step_that_two_branches_reach_runs_once() {
    let mut world = start(
        "
  w:
    start: fork
    steps:
      fork: {type: parallel, branches: [left, right, shared], join: meet}
      left: {type: objective, objective: yes, on_success: shared}
      right: {type: objective, objective: yes, on_success: shared}
      shared: {type: objective, objective: yes, on_success: meet}
      meet: {type: join, next: done}
      done: {type: end}",
        &[("w.right", takes(9.0)), ("w.shared", takes(1.0))],
    );
    world.finish();
    assert_eq!(world.acts(), ["w.right", "w.shared"]);
    assert_eq!(world.history("w").matches("branch_converged").count(), 3);
    assert_eq!(world.result("w").workflow_status, WorkflowStatus::Succeeded);
}

#[test]
fn a_predicate_holds_only_if_every_part_is_true() {
    let cases = [
        (
            "{assertions: [if-yes], objectives: [yes], steps: [{step: try, outcomes: [exhausted], min_attempts: 2}]}",
            true,
        ),
        ("{assertions: [if-yes, if-no]}", false),
        ("{assertions: [if-broken]}", false),
        ("{objectives: [broken]}", false),
        ("{steps: [{step: try, outcomes: [succeeded]}]}", false),
        ("{steps: [{step: try, outcomes: [exhausted], min_attempts: 3}]}", false),
    ];
    for (when, holds) in cases {
        let workflow = format!(
            "
  w:
    start: try
    steps:
      try: {{type: retry, objective: no, max_attempts: 2, on_success: ask, on_exhausted: ask}}
      ask: {{type: decision, when: {when}, then: pick, else: other}}
      pick: {{type: switch, cases: [{{when: {{assertions: [if-no]}}, next: other}}, {{when: {when}, next: chosen}}], default: other}}
      chosen: {{type: end}}
      other: {{type: end}}"
        );
        let mut world = start(&workflow, &[]);
        world.finish();
        let ending = if holds {
            "switch_case_selected pick, workflow_completed chosen"
        } else {
            "try, workflow_completed other"
        };
        assert!(world.history("w").ends_with(ending), "{when}: {}", world.history("w"));
        assert!(!holds || world.events("w")[3].details["case_index"] == 1);
    }
}

#[test]
fn calls_to_one_workflow_take_turns() {
    let caller = |name| {
        format!(
            "\n  {name}: {{start: go, steps: {{go: {{type: call, workflow: job, on_success: done}}, done: {{type: end}}}}}}"
        )
    };
    let mut world = start(&(caller("a") + &caller("b") + &single("job", "yes")), &[("job.act", takes(2.0))]);
    let report = world.finish();
    assert_eq!((world.acts(), report.summary.ended_at), (vec!["job.act"; 2], Some(second(4.0))));
    assert_eq!(world.result("job").started_at, second(2.0).into(), "the snapshot shows its latest run");
    assert_eq!(report.workflows.iter().map(|it| it.root).collect::<Vec<_>>(), [true, true, false]);
}

fn undoing(policy: &str) -> String {
    format!(
        "
  w:
    start: first
    compensation: {{mode: automatic, on: [failed], failure_policy: {policy}}}
    steps:
      first: {{type: objective, objective: yes, on_success: second, compensate_with: good}}
      second: {{type: objective, objective: yes, on_success: third, compensate_with: bad}}
      third: {{type: objective, objective: no, on_success: done, compensate_with: good}}
      done: {{type: end}}{}{}",
        single("good", "yes"),
        single("bad", "no")
    )
}

#[test]
fn a_failed_compensation_stops_or_goes_on_as_its_policy_says() {
    for (policy, acts) in [("fail_workflow", &["bad.act"][..]), ("record_and_continue", &["bad.act", "good.act"])] {
        let mut world = start(&undoing(policy), &[("good.act", takes(1.0)), ("bad.act", takes(1.0))]);
        world.finish();
        assert_eq!(world.acts(), acts);
        assert!(world.state("w").starts_with("failed/failed") && world.history("w").ends_with("compensation_failed"));
        let [failure] = &world.result("w").compensation_failures[..] else { panic!("one failure") };
        assert_eq!(
            (&failure["step_name"], &failure["workflow_address"]),
            (&"second".into(), &workflow("bad").as_str().into())
        );
    }
}

const NESTED: &str = "
  outer:
    start: first
    timeout: 3
    compensation: {mode: automatic, on: [timed_out, cancelled]}
    steps:
      first: {type: objective, objective: yes, on_success: go, compensate_with: undo-outer}
      go: {type: call, workflow: inner, on_success: done}
      done: {type: end}
  inner:
    start: first
    compensation: {mode: automatic, on: [cancelled]}
    steps:
      first: {type: objective, objective: yes, on_success: slow, compensate_with: undo-inner}
      slow: {type: objective, objective: yes, on_success: done}
      done: {type: end}";

fn nested() -> World {
    let workflows = format!("{NESTED}{}{}", single("undo-outer", "yes"), single("undo-inner", "yes"));
    let deeds =
        [("inner.slow", takes(60.0).setting("no", 0)), ("undo-inner.act", takes(5.0)), ("undo-outer.act", takes(5.0))];
    start(&workflows, &deeds)
}

#[test]
fn a_timeout_kills_the_action_and_undoes_the_called_workflow_first() {
    let mut world = nested();
    let report = world.finish();
    assert_eq!(world.acts(), ["inner.slow", "undo-inner.act", "undo-outer.act"]);
    assert_eq!(world.state("outer"), "timed_out/succeeded first:succeeded:1 go:running:1");
    assert_eq!(world.state("inner"), "cancelled/succeeded first:succeeded:1 slow:running:1");
    assert_eq!(world.result("outer").terminal_reason.as_deref(), Some("workflow timed out"));
    assert_eq!(report.summary.ended_at, Some(second(13.0)), "compensation is outside the timeout");
    assert!(!world.facts.contains_key("no"), "the action was killed");
}

#[test]
fn cancelling_a_called_workflow_fails_its_call_and_the_first_ending_stands() {
    let mut world = nested();
    world.until(1.0);
    world.cancel("inner");
    world.until(2.0);
    world.cancel("inner");
    world.cancel("undo-inner");
    world.finish();
    assert_eq!(world.state("outer"), "failed/not_required first:succeeded:1 go:failed:1");
    assert!(world.state("inner").starts_with("cancelled/failed"));
    assert_eq!(world.history("inner").matches("workflow_cancelled").count(), 1);
    assert_eq!(
        (world.state("undo-outer"), world.history("undo-outer")),
        ("pending/not_required act:pending:0".into(), "".into())
    );
}

#[test]
fn a_pending_workflow_is_started_before_it_is_cancelled() {
    let mut world = nested();
    world.cancel("undo-outer");
    assert_eq!(world.history("undo-outer"), "workflow_started act, workflow_cancelled");
    assert_eq!(world.state("undo-outer"), "cancelled/not_required act:pending:0");
}

#[test]
fn a_stop_compensates_and_an_abort_says_that_it_did_not() {
    let reason = || "enough".to_owned();
    for (input, compensation, acts) in
        [(Input::Stop { reason: reason() }, "succeeded", 3), (Input::Abort { reason: reason() }, "failed", 1)]
    {
        let mut world = nested();
        world.until(1.0);
        world.tell(input);
        let summary = world.finish().summary;
        assert_eq!((summary.state, summary.outcome), (RunState::Stopped, Some(RunOutcome::NoVerdict)));
        for workflow in ["outer", "inner"] {
            assert!(
                world.state(workflow).starts_with(&format!("cancelled/{compensation}")),
                "{}",
                world.state(workflow)
            );
        }
        assert_eq!(world.acts().len(), acts);
    }
}

#[test]
fn after_a_crash_an_action_runs_again_only_if_it_is_repeatable() {
    for (repeatable, acts, status) in [(false, 1, WorkflowStatus::Failed), (true, 2, WorkflowStatus::Succeeded)] {
        let mut world = start(&single("w", "no"), &[("w.act", Deed { repeatable, ..takes(5.0).setting("no", 0) })]);
        world.until(1.0);
        world.crash(10.0);
        world.finish();
        assert_eq!((world.acts().len(), world.result("w").workflow_status), (acts, status));
        assert_eq!(world.result("w").steps["act"].attempts, 1);
    }
}

#[test]
fn a_timeout_runs_on_while_no_engine_does() {
    let mut world = nested();
    world.until(1.0);
    world.crash(10.0);
    assert_eq!(world.result("outer").workflow_status, WorkflowStatus::TimedOut);
}

#[test]
fn a_new_plan_starts_what_it_adds_and_spares_what_it_keeps() {
    let deeds = [("kept.act", takes(10.0)), ("gone.act", takes(10.0)), ("new.act", takes(1.0))];
    let mut world = start(&(single("kept", "yes") + &single("gone", "yes")), &deeds);
    world.until(1.0);
    world.plan(&text(&(single("kept", "yes") + &single("new", "yes"))));
    let report = world.finish();
    assert_eq!(world.acts(), ["gone.act", "kept.act", "new.act"]);
    let statuses: Vec<_> = report.workflows.iter().map(|it| (it.name.as_str(), it.result.workflow_status)).collect();
    assert_eq!(statuses, [("kept", WorkflowStatus::Succeeded), ("new", WorkflowStatus::Succeeded)]);
    assert!(report.reasons.contains(&"a plan changed what it was running".into()));
}

#[test]
fn a_workflow_that_no_run_carries_times_out_and_owns_up_to_its_compensation() {
    let mut world = nested();
    world.until(1.0);
    let program = Program::clone(world.run.program());
    let (address, snapshot) = (&workflow("outer"), &mut world.snapshot);
    for (at, gained) in [(2.9, 0), (3.0, 3), (4.0, 0)] {
        let (result, history) = (
            snapshot.orchestration_results.get_mut(address).unwrap(),
            snapshot.orchestration_history.get_mut(address).unwrap(),
        );
        let events = Unattended { program: &program, address, result, latest: history.last() }.time_out(second(at));
        assert_eq!(events.len(), gained);
        history.extend(events);
    }
    check(snapshot);
    assert!(world.state("outer").starts_with("timed_out/failed"));
}
