use reeve_contracts::{run::RunOutcome, workflow::CompensationStatus};
use tempfile::TempDir;

use super::*;
use crate::lab::engine_life;

/// Two branches, a call, and then a failure that undoes the call.
fn eventful() -> (Value, String) {
    let mut scenario = drill(&["a", "b", "c", "undone", "never"]);
    scenario["workflows"] = json!({
        "inner": chain(&["c"]),
        "undo": chain(&["undone"]),
        "w": {"start": "fork", "compensation": {"mode": "automatic", "on": ["failed"]}, "steps": {
            "fork": {"type": "parallel", "branches": ["a", "b"], "join": "meet"},
            "a": {"type": "objective", "objective": "a", "on_success": "meet"},
            "b": {"type": "objective", "objective": "b", "on_success": "meet"},
            "meet": {"type": "join", "next": "go"},
            "go": {"type": "call", "workflow": "inner", "on_success": "try", "compensate_with": "undo"},
            "try": {"type": "retry", "objective": "never", "max_attempts": 2, "on_success": "done"},
            "done": {"type": "end"},
        }},
    });
    let steps = [
        ("w.a", "make a"),
        ("inner.c", "make c"),
        ("undo.undone", "make undone"),
        ("w.try", "say again"),
        ("w.b", "make b"),
    ];
    (scenario, steps.map(|(name, run)| step(name, run)).concat() + "repeatable = true")
}

/// Each history's events, whatever the order of its branches.
fn shape(report: &RunReport) -> Vec<Vec<String>> {
    let sorted = |events: &[reeve_contracts::workflow::WorkflowEvent]| {
        let mut words: Vec<_> =
            events.iter().map(|it| format!("{} {:?} {:?}", it.event_type, it.step_name, it.outcome)).collect();
        words.sort();
        words
    };
    report.workflows.iter().map(|workflow| sorted(&workflow.history)).collect()
}

#[test]
fn killed_in_any_command_a_run_goes_on_and_repeats_only_what_is_repeatable() {
    let (scenario, side_file) = eventful();
    let (state, sim) = (TempDir::new().unwrap(), SimBackend::new());
    let nodes = Nodes::of(&sim);
    let (unharmed, commands) = engine_life(state.path(), sim.clone(), async |lab| {
        lab.stage(&scenario, &side_file).await;
        nodes.0.begun.send_replace(Vec::new());
        let report = lab.finish(lab.start(1.0).await).await;
        (report, nodes.0.begun.borrow().len())
    });
    assert_eq!(unharmed.workflows[2].result.compensation_status, CompensationStatus::Succeeded);

    let mut repeats = 0;
    for fatal in 1..=commands {
        let nodes = Nodes::of(&sim);
        *nodes.0.fatal.lock().unwrap() = Some(fatal);
        let run = engine_life(state.path(), sim.clone(), async |lab| {
            let run = lab.start(1.0).await;
            nodes.until_hanging(|count| count > 0).await;
            run
        });
        *nodes.0.fatal.lock().unwrap() = None;
        let report = engine_life(state.path(), sim.clone(), async |lab| lab.finish(run).await);

        assert_eq!((shape(&report), report.summary.outcome), (shape(&unharmed), Some(RunOutcome::Failed)), "{fatal}");
        let counts = ["make a", "make c", "make undone", "say again"].map(|script| nodes.count(script));
        assert_eq!(counts, [1, 1, 1, 2], "killed in command {fatal}");
        repeats += nodes.count("make b") - 1;
    }
    assert!(repeats > 0, "the repeatable action ran again");
}

#[test]
fn an_engine_that_is_shut_down_leaves_its_run_to_the_next() {
    let (state, sim) = (TempDir::new().unwrap(), SimBackend::new());
    let nodes = Nodes::of(&sim);
    let run = engine_life(state.path(), sim.clone(), async |lab| {
        lab.stage(&with_story(drill(&["a"]), "drop"), "[inject.drop]\nrun = 'make a'").await;
        let run = lab.start(1.0).await;
        lab.engine.shutdown().await;
        run
    });
    let report = engine_life(state.path(), sim, async |lab| {
        lab.log(run, |happening| *happening == RunHappening::Recovered).await;
        succeeded(lab.steer(run, Steer::Stop).await);
        lab.finish(run).await
    });
    assert_eq!((report.events[0].state.as_str(), nodes.count("make a")), ("fired", 1));
}
