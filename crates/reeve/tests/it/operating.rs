//! Expiry, backups, orphans, the removal of environments, and `doctor`.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{LAB, Lab, assert_shows};

fn up(options: &str) -> Lab {
    let lab = Lab::with(LAB);
    lab.ok(&format!("up lab.sdl.yaml {options}"));
    lab
}

#[test]
fn a_forgotten_lab_is_taken_down_though_no_server_runs() {
    let lab = up("--ttl 1h");
    assert!(lab.ok("status").contains("It is taken down in "));
    lab.ok("env ttl 1s");
    lab.wait_for_engine_to_leave();
    assert!(!lab.state().join("environments/default").exists());
    let last = lab.json("history --format json")["operations"][0].take();
    assert_eq!([&last["request"], &last["status"]["context"]["actor_id"]], ["down", "reconciler"]);
}

#[test]
fn an_expiry_survives_a_kill_and_passes_to_a_server_and_back() {
    let lab = up("--ttl 1h --backend sim");
    let expiry = || lab.json("env ttl --format json")["expires_at"].take();
    let first = expiry();
    kill_process(lab.engine(), Signal::KILL).unwrap();
    lab.wait_for_engine_to_leave();
    assert_eq!(expiry(), first);

    let (server, _) = lab.serve("");
    assert_eq!(expiry(), first);
    server.signal(Signal::TERM);
    assert!(server.finish().stderr.contains("an engine stays in the background"));
    assert!(fs::File::open(lab.state().join("engine.lock")).unwrap().try_lock_shared().is_err());
    assert_eq!(lab.json("env ttl off --format json")["expires_at"], Value::Null);
    lab.wait_for_engine_to_leave();
}

#[test]
fn a_backup_is_private_overwrites_nothing_silently_and_brings_back_a_lost_store() {
    let lab = up("");
    let (server, _) = lab.serve("--drift off");
    let snapshot = lab.ok("snapshot");
    assert!(lab.run("backup lab.backup").stderr.contains("holds the key"));
    assert_eq!(fs::metadata(lab.path().join("lab.backup")).unwrap().permissions().mode() & 0o777, 0o600);
    for refused in ["backup lab.backup", "backup .reeve/reeve.db --force", "restore lab.backup"] {
        assert_eq!(lab.run(refused).code, Some(1), "{refused}");
    }
    lab.edit("  web: {type: compute}\n", "  web: {type: compute}\n  later: {type: compute}\n");
    lab.edit("content:\n", "content:\n  extra: {type: file, target: web, path: /extra, text: more}\n");
    lab.ok("up lab.sdl.yaml");
    server.signal(Signal::TERM);
    server.finish();
    assert_shows!(lab.run("restore lab.sdl.yaml --force"), @"
    exit 1
    --- stderr
    error: cannot restore lab.sdl.yaml: the backup is not a file that `reeve backup` wrote, or its start is damaged
    hint: nothing was changed
    ");

    lab.wait_for_engine_to_leave();
    fs::remove_file(lab.state().join("reeve.key")).unwrap();
    assert_eq!(lab.run("doctor").code, Some(3));
    lab.ok("restore lab.backup --force");
    assert_eq!(lab.ok("snapshot"), snapshot);
    lab.ok("drift");

    assert_shows!(lab.run("gc"), @"
    exit 0
    --- stdout
    ENVIRONMENT  ORPHAN
    default      content extra
    default      node later
    --- stderr
    hint: nothing was removed; `reeve gc --yes` removes them
    ");
    assert_eq!(lab.json("gc --env other --yes --format json"), json!({"orphans": []}));
    assert!(lab.run("gc --env default").stderr.contains("`reeve gc --env default --yes`"));
    lab.ok("exec later -- true");
    assert_eq!(lab.json("gc --yes --format json")["orphans"][1]["removed"], true);
    assert_eq!(lab.run("exec later -- true").code, Some(125));
    assert_eq!(lab.ok("exec web -- sh -c 'test ! -e /extra && cat /etc/motd'"), "hello");
    assert_eq!(lab.json("gc --format json"), json!({"orphans": []}));
}

#[test]
fn gc_leaves_what_another_store_built() {
    let (lab, other) = (up(""), up(""));
    other.ok("down");
    // The same place, as if the other store had been put where the first one was.
    std::os::unix::fs::symlink(lab.state().join("environments/default"), other.state().join("environments/default"))
        .unwrap();
    assert_eq!(other.json("gc --yes --format json"), json!({"orphans": []}));
    fs::remove_file(other.state().join("environments/default")).unwrap();
    lab.ok("drift");
}

#[test]
fn an_environment_is_removed_only_once_it_is_down() {
    let lab = up("--env staging --backend sim");
    assert_shows!(lab.run("env remove staging"), @"
    exit 1
    --- stderr
    error: the environment `staging` is not down; `reeve down --env staging` takes it down
    ");
    lab.ok("down --env staging");
    lab.ok("env remove staging");
    assert_eq!(lab.json("env list --format json"), json!({"environments": []}));
    assert_eq!(lab.ok("retention"), "History is kept for 30d.\n");
    assert_eq!(lab.run("retention 1h").code, Some(1));
}

#[test]
fn doctor_tries_the_host_makes_no_state_and_finds_a_damaged_store() {
    let lab = Lab::with(LAB);
    let verdict = |check: &str| {
        let report: Value = serde_json::from_str(&lab.run("doctor --format json").stdout).unwrap();
        report["checks"].as_array().unwrap().iter().find(|it| it["check"] == check).unwrap()["verdict"].clone()
    };
    assert_eq!(verdict("networks"), "ok");
    assert!(!lab.state().exists());
    lab.ok("up lab.sdl.yaml --backend sim");
    assert_eq!(verdict("store"), "ok");

    lab.wait_for_engine_to_leave();
    let mut database = fs::read(lab.state().join("reeve.db")).unwrap();
    let last_page = database.len() - 4096;
    database[last_page..].fill(0xff);
    fs::write(lab.state().join("reeve.db"), database).unwrap();
    assert_eq!(verdict("store"), "failed");
}
