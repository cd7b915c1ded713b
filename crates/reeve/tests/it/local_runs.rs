//! Runs in real nodes, driven through the engine's socket.

use std::fs;

use reeve_client::{Client, wire::NewRun};
use reeve_contracts::{
    run::{Evidence, RunOutcome, RunReport},
    truth::Truth,
    workflow::{CancellationRequest, WorkflowStatus},
};
use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Lab, Running, until};

/// Each probe is a condition on `app` that must print 1, and an objective. `w` has a step for each of `steps`.
pub(crate) fn written(probes: &[(&str, &str)], steps: &[(&str, &str)]) -> Lab {
    let mut scenario = json!({
        "name": "lab",
        "nodes": {"app": {"type": "compute", "conditions": Vec::from_iter(probes.iter().map(|(name, _)| name))}},
        "entities": {"crew": {"role": "blue"}},
        "evidence_requirements": {"output": {
            "source_class": "scenario_state", "scope": "run", "window": "run", "channel": "log", "sensitivity": "plain",
            "redaction": "none", "integrity": "checksum", "retention": "run_lifetime", "loss_disclosure": "required",
        }},
    });
    for &(name, command) in probes {
        let timeout = if command.starts_with("sleep") { 1 } else { 60 };
        scenario["conditions"][name] =
            json!({"proposition": name, "interval": 1, "timeout": timeout, "command": command});
        scenario["propositions"][name] = json!({
            "description": "d", "subjects": ["nodes.app"], "basis": "observed_state", "evidence_requirements": ["output"],
            "predicate": {"kind": "number", "property": "p", "semantic_ref": "urn:test:p", "expected": 1,
                          "unit": "count", "unit_semantic_ref": "urn:test:count"},
        });
        scenario["assertions"][name] = json!({"proposition": name, "role": "postcondition"});
        scenario["objectives"][name] = json!({"entity": "crew", "success": {"assertions": [name]}});
    }
    let (mut side_file, mut next) = (String::new(), "done");
    for &(name, run) in steps.iter().rev() {
        let workflow = &mut scenario["workflows"]["w"];
        workflow["steps"][name] = json!({"type": "objective", "objective": probes[0].0, "on_success": next});
        (workflow["steps"]["done"], next) = (json!({"type": "end"}), name);
        workflow["start"] = name.into();
        side_file += &format!("[step.w.{name}]\nnode = 'app'\ntimeout = 600\nrun = '{run}'\n");
    }
    let lab = Lab::with(&scenario.to_string());
    lab.write("lab.reeve.toml", side_file);
    lab
}

fn up(probes: &[(&str, &str)], steps: &[(&str, &str)]) -> Lab {
    let lab = written(probes, steps);
    lab.ok("up lab.sdl.yaml");
    lab
}

fn ask<T>(lab: &Lab, call: impl AsyncFnOnce(&Client) -> Result<T, reeve_client::Error>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(call(&Client::socket(lab.state().join("api.sock")))).unwrap()
}

/// Starts an engine, and run 1 in it.
fn start(lab: &Lab) -> Running {
    let (server, _) = lab.serve("--drift off");
    ask(lab, async |client| client.wait(client.start_run(&NewRun::default()).await?.operation_id).await);
    server
}

fn finish(lab: &Lab, server: Running) -> RunReport {
    let report = ask(lab, async |client| {
        let mut page = client.run_events(1, 0).await?;
        while !page.ended {
            page = client.run_events(1, page.next).await?;
        }
        client.run(1).await
    });
    server.signal(Signal::TERM);
    server.finish();
    report
}

pub(crate) fn exists(lab: &Lab, path: &str) -> bool {
    lab.run(&format!("exec app -- test -e {path}")).code == Some(0)
}

#[test]
fn a_broken_probe_gives_no_verdict_and_never_a_fail() {
    let probes = [
        ("right", "echo 1"),
        ("wrong", "echo 2"),
        ("absent", "/opt/not-installed"),
        ("forbidden", "/etc/passwd"),
        ("killed", "kill -9 $$"),
        ("slow", "sleep 600"),
        ("wordy", "echo one"),
        ("binary", r"printf '\377'"),
        ("huge", "yes 1 | head -c 100000"),
    ];
    let lab = up(&probes, &[]);
    // Probing is no work, so the engine that built the lab leaves.
    lab.wait_for_engine_to_leave();
    let absent = &lab.json("snapshot")["evaluation_results"]["evaluation.condition.app.absent"];
    assert_eq!((&absent["status"], &absent["passed"]), (&json!("failed"), &json!(null)));

    let report = finish(&lab, start(&lab));
    assert_eq!((report.summary.outcome, report.objectives.len()), (Some(RunOutcome::NoVerdict), probes.len()));
    for objective in report.objectives {
        let truth = match objective.name.as_str() {
            "right" => Truth::True,
            "wrong" => Truth::False,
            _ => Truth::Unknown,
        };
        assert_eq!(objective.truth, Some(truth), "{objective:?}");
    }
}

#[test]
fn a_killed_engine_repeats_neither_a_finished_step_nor_the_one_in_flight() {
    let steps =
        [("one", "echo one >>/log"), ("two", "echo two >>/log; touch /two; sleep 600"), ("three", "echo three >>/log")];
    let lab = up(&[("fine", "echo 1")], &steps);
    let server = start(&lab);
    until(|| exists(&lab, "/two"));
    server.signal(Signal::KILL);
    server.finish();

    let report = finish(&lab, lab.serve("--drift off").0);
    assert_eq!(
        (report.summary.outcome, lab.sh("app", "cat /log").as_str()),
        (Some(RunOutcome::Passed), "one\ntwo\nthree\n")
    );
}

#[test]
fn huge_output_leaves_memory_flat_and_a_cancel_kills_the_command() {
    let steps = [
        ("gate", "until test -e /go; do sleep 0.1; done"),
        ("flood", "head -c 100000000 /dev/zero"),
        ("endless", "echo $$ >/pid; yes"),
    ];
    let lab = up(&[("fine", "echo 1")], &steps);
    let server = start(&lab);
    let peak_kib = || {
        let status = fs::read_to_string(format!("/proc/{}/status", lab.engine())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok())
            .unwrap()
    };
    let before = peak_kib();
    lab.sh("app", "touch /go");
    until(|| exists(&lab, "/pid"));
    assert!(peak_kib() - before < 20_000, "from {before} KiB to {} KiB", peak_kib());

    let flood = ask(&lab, async |client| {
        let report = client.run(1).await?;
        client.cancel_workflow(&report.workflows[0].address, &CancellationRequest::default()).await?;
        client
            .evidence(report.workflows[0].result.steps["flood"].attempt_provenance[0].evidence_refs[0].parse().unwrap())
            .await
    });
    assert!(matches!(flood, Evidence::Command(it) if it.stdout.cut && it.stdout.bytes == 100_000_000));
    assert_eq!(finish(&lab, server).workflows[0].result.workflow_status, WorkflowStatus::Cancelled);
    let pid = lab.sh("app", "cat /pid");
    until(|| !exists(&lab, &format!("/proc/{}", pid.trim())));
}
