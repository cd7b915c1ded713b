//! A scenario's workflow step that a pipeline does.

use std::fs;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use super::{assert_has, project};
use crate::{
    harness::{Lab, repository, until},
    runner::Model,
};

const RUN: &str = "run lab.sdl.yaml --format json";
const SCRIPTED: (&str, &str) = (
    "pipelines/fix.pipeline.yaml",
    "stages: [{name: do, executor: script, script: scripts/do.sh, timeout_ms: 600000}]",
);

fn depot(files: &[(&str, &str)], side_file: &str) -> Lab {
    let lab = project(files);
    lab.write("lab.sdl.yaml", fs::read(repository("examples/orders.sdl.yaml")).unwrap());
    lab.write("lab.reeve.toml", format!("[step.shift.work]\npipeline = 'fix'\n{side_file}"));
    lab
}

fn runs(lab: &Lab) -> Vec<Value> {
    lab.json("pipeline status --format json")["runs"].as_array().unwrap().clone()
}

#[test]
fn it_runs_as_the_objectives_agent_and_is_cited() {
    let model = Model::of(
        "[[turn]]\nexpect = 'Get the dispatcher going'\n\
         calls = [{ tool = 'write_file', arguments = { path = 'x', content = '' } }, \
                  { tool = 'exec', arguments = { command = 'rm /var/spool/orders/.lock; echo I am $(id -un)' } }]\n\
         [[turn]]\nexpect_new = ['I am clerk', 'gateway.unknown-tool']\ntext = '{}'",
    );
    let side_file = format!(
        "[participant.clerk]\ntools = ['exec']\n[model.default]\napi = 'openai'\nbase_url = '{}'\nmodel = 'small'",
        model.url
    );
    let lab = depot(
        &[
            ("agents/fixer.agent.yaml", "name: fixer"),
            ("pipelines/fix.pipeline.yaml", "stages: [{name: do, agent: fixer}]"),
        ],
        &side_file,
    );
    let report = lab.ok(RUN);
    assert_eq!(model.requests().len(), 2);
    assert_has(report, &[runs(&lab)[0]["id"].as_str().unwrap()]);
}

#[test]
fn the_objective_decides_the_step_and_a_fault_gives_no_verdict() {
    let lab = depot(
        &[SCRIPTED, ("scripts/do.sh", "echo '\"done\"'"), ("agents/fixer.agent.yaml", "name: fixer")],
        "node = 'depot'",
    );
    assert_eq!((lab.run(RUN).code, &runs(&lab)[0]["status"]), (Some(5), &"success".into()));
    lab.write(".studio/pipelines/fix.pipeline.yaml", "stages: [{name: do, agent: fixer}]");
    assert_has(lab.run(RUN), &["exit 4", "the runner has no model"]);
}

#[test]
fn a_crash_starts_no_second_run_and_the_end_of_its_workflow_cancels_it() {
    let lab = depot(&[SCRIPTED, ("scripts/do.sh", "touch /tmp/try$REEVE_ATTEMPT; sleep 600")], "node = 'depot'");
    let mut running = lab.start(&format!("{RUN} --keep"));
    running.wait_for("work");
    until(|| lab.run("exec depot -- test -e /tmp/try1").code == Some(0));
    kill_process(lab.engine(), Signal::KILL).unwrap();
    running.finish();
    until(|| lab.run("exec depot -- test -e /tmp/try2").code == Some(0));
    lab.ok("runs cancel");
    until(|| runs(&lab)[0]["status"] == "cancelled");
    assert_eq!(runs(&lab).len(), 1);
}
