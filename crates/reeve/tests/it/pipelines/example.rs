//! `examples/pipeline`.

use std::{collections::BTreeSet, fs, sync::Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{assert_has, course, ended, id, read};
use crate::{
    harness::{Lab, repository, until},
    runner::Model,
};

const RUN: &str = "run release-notes --input-file release.yaml";
const DRAFT: &str = "plan success 2, write success 1, review rejected 1, write success 1, review success 1";

pub(super) fn example() -> Lab {
    let lab = Lab::new();
    assert!(lab.program("cp").arg("-R").arg(repository("examples/pipeline/.")).arg(".").status().unwrap().success());
    lab
}

#[test]
fn it_misses_a_contract_once_is_rejected_once_and_succeeds() {
    let lab = example();
    lab.ok("pipeline validate --strict");
    let model = Model::of(&read(&lab, "model.toml"));
    lab.write(".studio/config.yaml", "key: secret");
    let run = ended(&lab, &format!("{RUN} --out out {}", model.options()), 0);
    assert_eq!(
        course(&run),
        format!("{DRAFT}, length success 1, placeholders success 1, checksum success 1, announce success 1")
    );
    assert_has(&run["output"]["text"], &["A new release is out"]);
    assert_eq!((&run["usage"]["model_calls"], &run["usage"]["tokens"]), (&9.into(), &model.tokens().into()));

    let requests = model.requests();
    assert_has(&requests[0], &["version: 1.4.0", "audience: users", "totals ignored refunds", "json_object"]);
    assert_has(&requests[1], &["Earlier attempts failed", "the output lacks `sections`"]);
    assert_has(&requests[5], &["The last iteration was rejected", "iteration: 2", "The fix is missing"]);
    assert!(!requests[5].contains("The addition") && !requests[2].contains("json_object"), "{}", requests[5]);

    assert!(
        lab.program("sha256sum")
            .args(["-c", "NOTES.sha256"])
            .current_dir(lab.path().join("out"))
            .output()
            .unwrap()
            .status
            .success()
    );
    for absent in ["NOTES.md", "out/.reeve", "out/.studio/config.yaml"] {
        assert!(!lab.path().join(absent).exists(), "{absent}");
    }
    assert_eq!(lab.json("status --format json")["scenario_name"], Value::Null);

    let child = lab.json(&format!(
        "pipeline status {} --format json",
        run["stages"][8]["attempts"][0]["runs"][0].as_str().unwrap()
    ));
    assert_eq!((&child["parent_run_id"], &child["input"]["version"]), (&run["id"], &"1.4.0".into()));
    let writer = run["stages"][1]["attempts"][0]["agent"].as_str().unwrap();
    assert_has(lab.ok(&format!("agent transcript {writer}")), &["repo_manager-write_file"]);
    let history = lab.json(&format!("pipeline status {} --history", id(&run)));
    let endings: Vec<_> =
        history["workflows"].as_array().unwrap().iter().map(|it| it["result"]["terminal_reason"].as_str()).collect();
    assert_eq!(endings, [Some("rejected"), Some("workflow completed"), None, Some("workflow completed")]);
}

#[test]
fn killed_at_each_step_it_repeats_no_finished_stage() {
    let lab = example();
    let scripts = ["length", "placeholders", "checksum"];
    for name in scripts {
        let path = format!(".studio/scripts/{name}.sh");
        lab.write(&path, format!("[ $REEVE_ATTEMPT = 1 ] && sleep 600\necho {name} >>/tmp/ran\n{}", read(&lab, &path)));
    }
    let (lock, seen) = (lab.state().join("engine.lock"), Mutex::new(BTreeSet::new()));
    let model = Model::watched(&read(&lab, "model.toml"), move |exchange| {
        if seen.lock().unwrap().insert(exchange.request.to_string()) {
            let engine = Pid::from_raw(fs::read_to_string(&lock).unwrap().trim().parse().unwrap()).unwrap();
            kill_process(engine, Signal::KILL).unwrap();
        }
    });
    assert_ne!(lab.run(&format!("pipeline {RUN} {}", model.options())).code, Some(0));

    // Each look starts an engine, if there is none, and that takes the run up.
    let look = |what: &str| {
        serde_json::from_str::<Value>(&lab.run(&format!("pipeline status {what} --format json")).stdout).ok()
    };
    let (mut run_id, mut cut_off) = (None, BTreeSet::new());
    until(|| {
        run_id = run_id.take().or_else(|| Some(id(&look("")?["runs"][0]).to_owned()));
        let Some(run) = run_id.as_deref().and_then(look) else { return false };
        let hangs = |name: &&str| course(&run).contains(&format!("{name} running 0"));
        if ["length", "checksum"].into_iter().find(hangs).is_some_and(|name| cut_off.insert(name)) {
            kill_process(lab.engine(), Signal::KILL).unwrap();
        }
        run["status"] != "running"
    });

    let run = look(run_id.as_deref().unwrap()).unwrap();
    assert_eq!(
        course(&run),
        format!("{DRAFT}, length success 2, placeholders success 2, checksum success 2, announce success 1")
    );
    super::keep_for_raes(&lab, &run);
    // Each request came twice only because its first answer had nobody to go to.
    let requests = model.requests();
    assert_eq!((requests.len(), BTreeSet::from_iter(&requests).len()), (18, 9));
    assert_eq!(lab.ok("exec desk -- sort /tmp/ran"), "checksum\nlength\nplaceholders\n");
    assert_eq!(lab.ok(&format!("pipeline logs {}", id(&run))).matches("stage.complete").count(), 8);
}
