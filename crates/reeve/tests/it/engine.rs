//! The engine that commands start on demand.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::{Signal, kill_process};

use crate::harness::{LAB, Lab, assert_shows};

#[test]
fn the_engine_leaves_when_it_is_done_and_its_directory_is_private() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    lab.wait_for_engine_to_leave();
    assert!(!lab.state().join("api.sock").exists());
    assert_eq!(lab.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(fs::read_to_string(lab.state().join("engine.log")).unwrap(), "");
}

#[test]
fn commands_that_race_each_other_and_a_leaving_engine_all_succeed() {
    let lab = Lab::with(LAB);
    std::thread::scope(|threads| {
        for _ in 0..6 {
            threads.spawn(|| {
                ["up lab.sdl.yaml --backend sim", "status", "up lab.sdl.yaml"].map(|command| lab.ok(command))
            });
        }
    });
    let history = lab.json("history --format json");
    let operations = history["operations"].as_array().unwrap();
    let effective = operations.iter().filter(|entry| !entry["revision"].is_null());
    assert_eq!((operations.len(), effective.count()), (12, 1));
}

#[test]
fn a_command_uses_the_engine_that_is_there_and_replaces_one_that_was_killed() {
    let lab = Lab::with(LAB);
    let (server, _) = lab.serve("--backend sim");
    let first = lab.engine();
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.engine(), first);

    kill_process(first, Signal::KILL).unwrap();
    server.finish();
    assert!(lab.state().join("api.sock").exists());
    assert_eq!(lab.json("status --format json")["nodes"][0]["condition"], "ready");
}

#[test]
fn a_state_directory_may_be_deeper_than_a_socket_address_is_long() {
    let lab = Lab::with(LAB);
    let state = ["a directory with a long name"; 8].join("/");
    lab.ok(&format!("up lab.sdl.yaml --backend sim --state '{state}'"));
    assert_eq!(lab.json(&format!("status --format json --state '{state}'"))["revision"], 1);
    fs::File::open(lab.path().join(state).join("engine.lock")).unwrap().lock_shared().unwrap();
}

#[test]
fn a_state_directory_that_cannot_be_used_is_explained() {
    let lab = Lab::with(LAB);
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim --state ."), @r"
    exit 3
    --- stderr
    error: [DIR] holds other files and is not a state directory; name a new or empty one
    ");

    lab.write(".reeve/engine.lock", "");
    lab.write(".reeve/reeve.db", "This is not a database, though it is long enough to be taken for the start of one.");
    let run = lab.run("status");
    assert!(run.code == Some(3) && run.stderr.starts_with("error: cannot open "), "{run}");
}
