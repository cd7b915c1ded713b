//! Pipelines, in real nodes, against the scripted model.

mod agents;
mod children;
mod example;
mod scripts;
mod steps;

use std::{fs, path::Path};

use serde_json::Value;

use crate::harness::Lab;

/// A lab whose `.studio` has these files.
fn project(files: &[(&str, &str)]) -> Lab {
    let lab = Lab::new();
    files.iter().for_each(|(path, text)| lab.write(&format!(".studio/{path}"), text));
    lab
}

/// Runs `reeve pipeline LINE`, which must exit as `code` says, and returns the run.
#[track_caller]
fn ended(lab: &Lab, line: &str, code: i32) -> Value {
    let run = lab.run(&format!("pipeline {line} --format json"));
    assert_eq!(run.code, Some(code), "reeve pipeline {line}\n{run:.6000}");
    let report = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run}"));
    keep_for_raes(lab, &report);
    report
}

/// `conformance/differential/pipelines.py` has RAES judge what is left here.
fn keep_for_raes(lab: &Lab, run: &Value) {
    if let Some(folder) = std::env::var_os("REEVE_TEST_SNAPSHOTS") {
        fs::create_dir_all(&folder).unwrap();
        let history = lab.ok(&format!("pipeline status {} --history", id(run)));
        fs::write(Path::new(&folder).join(format!("{}.json", id(run))), history).unwrap();
    }
}

fn id(run: &Value) -> &str {
    run["id"].as_str().unwrap()
}

/// Each stage's name, status and count of attempts.
fn course(run: &Value) -> String {
    let stage = |it: &Value| {
        format!(
            "{} {} {}",
            it["name"].as_str().unwrap(),
            it["status"].as_str().unwrap(),
            it["attempts"].as_array().unwrap().len()
        )
    };
    run["stages"].as_array().unwrap().iter().map(stage).collect::<Vec<_>>().join(", ")
}

fn read(lab: &Lab, path: &str) -> String {
    fs::read_to_string(lab.path().join(path)).unwrap()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
