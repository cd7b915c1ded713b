//! `reeve run` and `reeve runs`: whose the lab is, interruption, copies and steering.

use std::fs;

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    harness::{Lab, Run, repository, until},
    local_runs::{exists, written},
};

const FINE: [(&str, &str); 1] = [("fine", "echo 1")];

pub(crate) fn outage() -> Lab {
    let lab = Lab::new();
    for ending in ["sdl.yaml", "reeve.toml"] {
        lab.write(&format!("lab.{ending}"), fs::read(repository(&format!("examples/outage.{ending}"))).unwrap());
    }
    lab
}

#[track_caller]
pub(crate) fn document(run: &Run, code: i32) -> Value {
    assert_eq!(run.code, Some(code), "{run}");
    serde_json::from_str(&run.stdout).unwrap()
}

fn is_up(lab: &Lab) -> bool {
    lab.json("snapshot")["entries"] != json!({})
}

#[test]
fn the_example_passes_and_its_report_outlives_its_lab() {
    let lab = outage();
    let report = lab.json("run lab.sdl.yaml --format json");
    assert_eq!(report["score"], json!({"passed": 3, "failed": 0, "no_verdict": 0}));
    assert_eq!(report["events"], json!({"disk-fails": "fired"}));
    assert!(report["seconds"].as_f64().unwrap() >= 5.0);
    assert!(!is_up(&lab));
    assert_eq!(lab.json("runs show --format json"), report);
    assert!(lab.state().join("runs/1/report.html").is_file());
}

#[test]
fn a_workflow_that_fails_quotes_the_command_of_its_last_step() {
    let run = written(&[("wrong", "echo 2")], &[("act", "echo no room >&2; exit 3")]).run("run lab.sdl.yaml");
    assert!(run.code == Some(5) && run.stdout.contains(r#"its command on app exited 3, "no room""#), "{run}");
}

#[test]
fn a_side_file_that_is_missing_is_named() {
    let lab = written(&FINE, &[("act", "true")]);
    fs::rename(lab.path().join("lab.reeve.toml"), lab.path().join("lab.toml")).unwrap();
    let run = lab.run("run lab.sdl.yaml --backend sim");
    assert!(run.stderr.contains("there is no lab.reeve.toml"), "{run}");
}

#[test]
fn a_lab_that_is_up_is_judged_as_it_is_and_stays() {
    let lab = written(&[("mended", "cat /mended 2>/dev/null | wc -l")], &[]);
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.run("run lab.sdl.yaml").code, Some(5));
    lab.sh("app", "echo >/mended");
    lab.ok("run lab.sdl.yaml");
    assert!(is_up(&lab));
    let runs = lab.json("runs --format json");
    assert_eq!([&runs["runs"][0]["outcome"], &runs["runs"][1]["outcome"]], ["passed", "failed"]);

    lab.write("other.sdl.yaml", "name: other\nnodes: {db: {type: compute}}\n");
    let refused = lab.run("run other.sdl.yaml");
    assert!(refused.code == Some(1) && refused.stderr.contains("--env NAME"), "{refused}");
    assert!(exists(&lab, "/mended"));
}

#[test]
fn a_build_that_fails_is_taken_down_and_reported() {
    let lab =
        Lab::with("name: lab\nnodes: {app: {type: compute, features: [tool]}}\nfeatures: {tool: {type: service}}\n");
    lab.write("lab.reeve.toml", "[feature.tool]\nrun = 'exit 9'\n");
    let report = document(&lab.run("run lab.sdl.yaml --format json --report junit.xml"), 4);
    assert_eq!((&report["outcome"], &report["run"]), (&json!("no_verdict"), &Value::Null));
    assert!(fs::read_to_string(lab.path().join("junit.xml")).unwrap().contains("<error"));
    assert!(!is_up(&lab));
}

#[test]
fn a_bad_option_is_refused_before_anything_is_built() {
    let lab = written(&FINE, &[]);
    for option in ["--speed 0", "--speed nan", "--repeat 0", "--jobs 2", "--report a.pdf", "--report no/a.html"] {
        assert_eq!(lab.run(&format!("run lab.sdl.yaml {option}")).code, Some(2), "{option}");
    }
    for command in ["runs show", "runs pause", "export"] {
        assert_eq!(lab.run(command).code, Some(1), "{command}");
    }
    assert!(!lab.state().exists());
}

#[test]
fn an_interruption_takes_down_only_what_the_run_built() {
    let lab = written(&FINE, &[("nap", "sleep 600")]);
    for (signal, option) in [(Signal::INT, ""), (Signal::TERM, ""), (Signal::INT, "--keep")] {
        let mut running = lab.start(&format!("run lab.sdl.yaml --format json {option}"));
        running.wait_for("w.nap started");
        running.signal(signal);
        assert_eq!(document(&running.finish(), 130)["run"]["state"], "stopped");
        assert_eq!(is_up(&lab), option == "--keep");
    }
}

#[test]
fn killed_at_every_step_the_same_command_finishes_one_run() {
    let names = ["one", "two", "three"];
    let commands = names.map(|name| format!("echo {name} >>/log; touch /{name}; sleep 600"));
    let steps = Vec::from_iter(names.into_iter().zip(commands.iter().map(String::as_str)));
    for option in ["", "--keep"] {
        let lab = written(&FINE, &steps);
        let line = format!("run lab.sdl.yaml --format json {option}");
        for name in names {
            let mut running = lab.start(&line);
            running.wait_for(&format!("w.{name} started"));
            until(|| exists(&lab, &format!("/{name}")));
            running.signal(Signal::KILL);
            kill_process(lab.engine(), Signal::KILL).unwrap();
            lab.wait_for_engine_to_leave();
        }
        // The run ends before its command is back.
        lab.ok("runs follow");
        assert_eq!(lab.sh("app", "cat /log"), "one\ntwo\nthree\n");
        assert_eq!(lab.json(&line)["run"]["number"], 1);
        assert_eq!(is_up(&lab), option == "--keep");
    }
}

#[test]
fn a_run_is_paused_fired_into_resumed_and_cancelled_from_another_terminal() {
    let lab = outage();
    let mut running = lab.start("run lab.sdl.yaml --speed 0.001 --keep --format json");
    running.wait_for("respond.restore started");
    assert_eq!(lab.ok("runs pause"), "Run 1 is paused.\n");
    let unknown = lab.run("runs fire no-such");
    assert!(unknown.code == Some(1) && unknown.stderr.contains("it has wipe-orders"), "{unknown}");
    assert_eq!(lab.ok("runs fire wipe-orders"), "Fired wipe-orders. Run 1 is paused.\n");
    assert_eq!(lab.sh("shop", "cat /srv/orders"), "");
    assert_eq!(lab.ok("runs resume"), "Run 1 is running.\n");
    assert_eq!(lab.run("export").code, Some(1));
    lab.ok("runs cancel --workflow respond");
    assert_eq!(lab.ok("runs cancel"), "Run 1 is stopped.\n");

    let report = document(&running.finish(), 4);
    assert_eq!(report["workflows"]["respond"]["result"]["workflow_status"], "cancelled");
    assert_eq!(report["events"], json!({"disk-fails": "skipped"}));
    assert_eq!((lab.run("runs follow").code, lab.run("runs pause").code), (Some(4), Some(1)));
}

#[test]
fn copies_share_nothing_and_leave_nothing() {
    let lab = written(&[("alone", "cat /log 2>/dev/null | wc -l"), ("never", "echo 2")], &[("mark", "echo >>/log")]);
    let report = document(&lab.run("run lab.sdl.yaml --repeat 4 --jobs 3 --format json --report all.html"), 5);
    let (alone, never) = (&report["objectives"]["alone"], &report["objectives"]["never"]);
    assert_eq!((&alone["passed"], &alone["rate"], &never["failed"]), (&json!(4), &json!(1.0), &json!(4)));
    // Wilson's lower bound for n of n is n / (n + z²).
    assert!((alone["interval"][0].as_f64().unwrap() - 0.5101).abs() < 1e-4, "{alone}");
    assert!(!lab.ok("env list").contains("repeat-"));
}

#[test]
fn a_broken_probe_does_not_lower_the_rate_of_a_workflow() {
    for (probe, code, counted) in [("exit 127", 4, "no_verdict"), ("echo 2", 5, "failed")] {
        let lab = written(&[("probe", probe)], &[("act", "true")]);
        let report = document(&lab.run("run lab.sdl.yaml --repeat 1 --format json"), code);
        assert_eq!(report["workflows"]["w"][counted], 1, "{report}");
    }
}

#[test]
fn down_and_status_name_the_other_environments_that_are_up() {
    let lab = Lab::with(crate::harness::LAB);
    lab.ok("up lab.sdl.yaml --backend sim --env blue");
    for command in ["down", "status"] {
        let run = lab.run(command);
        assert!(run.stderr.contains("Nothing is up in `default` of") && run.stderr.contains("such as blue"), "{run}");
    }
}

#[test]
fn an_interrupted_series_removes_its_copies_and_the_next_removes_those_of_a_killed_one() {
    let lab = written(&FINE, &[("nap", "sleep 600")]);
    let copies = || lab.ok("env list").matches("repeat-").count();
    let killed = lab.start("run lab.sdl.yaml --repeat 9");
    until(|| lab.state().exists() && copies() == 1);
    drop(killed);

    let mut running = lab.start("run lab.sdl.yaml --repeat 9 --jobs 2 --format json");
    running.wait_for("for copy 1");
    assert_eq!(copies(), 2);
    running.signal(Signal::INT);
    let report = document(&running.finish(), 130);
    assert_eq!((&report["runs"]["no_verdict"], &report["runs"]["rate"]), (&json!(2), &Value::Null));
    assert_eq!(report["workflows"]["w"]["rate"], Value::Null);
    assert_eq!(copies(), 0);
}
