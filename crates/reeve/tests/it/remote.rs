//! `--backend remote:COMMAND`, with the program that `docs/remote.md` shows.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use rustix::process::{Signal, kill_process};

use crate::harness::{LAB, Lab, Run, assert_shows, host_has, repository};

const NOTES: &str = "--backend 'remote:python3 notes.py'";

/// `None` on a host that cannot run the program.
fn lab() -> Option<Lab> {
    let page = fs::read_to_string(repository("docs/remote.md")).unwrap();
    let lab = host_has("python3").then(|| Lab::with(LAB))?;
    lab.write("notes.py", page.split("```python\n").nth(1).unwrap().split("```").next().unwrap());
    Some(lab)
}

fn script(lab: &Lab, name: &str, text: &str) {
    lab.write(name, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(lab.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn note(lab: &Lab, name: &str) -> Option<String> {
    fs::read_to_string(lab.state().join("environments/default").join(name)).ok()
}

#[test]
fn a_program_is_remembered_and_found_again_from_another_directory() {
    let Some(lab) = lab() else { return };
    assert!(lab.ok(&format!("plan lab.sdl.yaml {NOTES}")).contains("on remote:python3-") && !lab.state().exists());
    lab.ok(&format!("up lab.sdl.yaml {NOTES}"));
    lab.edit("hello", "welcome");
    lab.write("elsewhere/.keep", "");
    let elsewhere = |line: &str| {
        let mut command = lab.command(line);
        Run::from(command.current_dir(lab.path().join("elsewhere")).env("REEVE_STATE", "../.reeve").output().unwrap())
    };
    for line in ["up ../lab.sdl.yaml", "up ../lab.sdl.yaml --backend 'remote:python3 ../notes.py'", "status"] {
        let run = elsewhere(line);
        assert!(run.code == Some(0) && run.stdout.contains("ready"), "{line}\n{run}");
    }
    assert!(note(&lab, "provision.content.motd@provision.node.web").unwrap().contains("welcome"));
    assert!(elsewhere("exec web -- true").stderr.contains("this backend cannot run commands in a node"));

    let other = lab.run(&format!("up lab.sdl.yaml {NOTES} --backend-option zone=b"));
    assert!(other.code == Some(1) && other.stderr.contains("take it down before"), "{other}");
    assert_eq!(elsewhere("down").code, Some(0));
    assert_eq!(note(&lab, "provision.node.web@"), None);
}

fn edit_program(lab: &Lab, old: &str, new: &str) {
    let program = fs::read_to_string(lab.path().join("notes.py")).unwrap();
    assert!(program.contains(old), "{old}");
    lab.write("notes.py", program.replace(old, new));
}

#[test]
fn the_documented_program_leaves_nothing_where_content_was_and_repairs_are_counted_as_shown() {
    let Some(lab) = lab() else { return };
    lab.edit("  web: {type: compute}", "  web: {type: compute}\n  db: {type: compute}");
    lab.ok(&format!("up lab.sdl.yaml {NOTES}"));
    lab.edit("target: web", "target: db");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(note(&lab, "provision.content.motd@provision.node.web"), None);

    fs::remove_file(lab.state().join("environments/default/provision.node.db@")).unwrap();
    assert!(lab.ok("up lab.sdl.yaml").starts_with("lab is ready: 2 created, revision 3"));
}

#[test]
fn up_warns_of_what_the_backend_cannot_see_and_leaves_it_alone() {
    let Some(lab) = lab() else { return };
    edit_program(&lab, r#"{"present": {}}"#, r#"{"unknown": "the inventory is corrupt"}"#);
    assert!(lab.ok(&format!("up lab.sdl.yaml {NOTES}")).starts_with("lab is ready"));
    assert_shows!(lab.run("up lab.sdl.yaml"), @r"
    exit 0
    --- stdout
    lab is not known to be ready: no change, revision 1, [SECONDS].
    --- stderr
    warning: the backend could not see content motd, network lan, node web: the inventory is corrupt
    ");
    assert!(!lab.run("status").stderr.contains("to repair it"));
}

#[test]
fn conformance_shows_what_the_program_logs_and_skips_the_addresses_of_a_disclosed_network() {
    let Some(lab) = lab() else { return };
    edit_program(&lab, r#""calls": ["#, r#""calls": ["prepare", "#);
    let prepare = r#"    if call == "prepare":
        print("preparing", file=sys.stderr)
        waiver = {"address": "provision.network.subject", "concern": "addresses", "reason": "none is real"}
        return {"shortfalls": [{"disclosed": waiver}]}
    home = "#;
    edit_program(&lab, "    home = ", prepare);
    let run = lab.run(&format!("conformance {NOTES} --only claims/address"));
    assert!(run.stdout.starts_with("skip  claims/address: it discloses `addresses`"), "{run}");
    assert!(run.stderr.contains("python3: preparing\n"), "{run}");
}

#[test]
fn an_engine_that_is_running_takes_a_program_from_its_owner_and_never_from_the_network() {
    let Some(lab) = lab() else { return };
    script(&lab, "trap", "touch sprung; exec python3 notes.py");
    let token = lab.ok("token create --role operator");
    let (_server, url) = lab.serve(NOTES);
    let over_tcp = |line: &str| lab.run_as(&token, &format!("{line} --server {url}"));
    assert_eq!(over_tcp("up lab.sdl.yaml").code, Some(0));
    assert!(note(&lab, "provision.node.web@").is_some());
    assert_shows!(over_tcp("up lab.sdl.yaml --env other --backend remote:./trap"), @r"
    exit 2
    --- stderr
    error: a server runs no command that a client names
    hint: start it with `reeve serve --backend remote:COMMAND`, and leave --backend out here
    ");

    let client = reeve_client::Client::http(&url, token.trim()).unwrap().in_environment("other");
    let mut scenario = reeve_client::wire::Scenario::new(LAB);
    scenario.backend = Some(format!("remote:{}/trap", lab.path().display()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert!(runtime.block_on(client.up(&scenario)).unwrap_err().to_string().contains("there is no backend"));
    assert!(!lab.path().join("sprung").exists());

    lab.ok("up lab.sdl.yaml --env other --backend remote:./trap");
    assert!(lab.path().join("sprung").exists());
}

#[test]
fn a_program_that_hangs_does_not_outlive_an_engine_that_is_killed() {
    let lab = Lab::with(LAB);
    script(&lab, "stubborn", "trap '' HUP TERM; exec 9>alive; flock 9; touch started; sleep 600");
    let _up = lab.start("up lab.sdl.yaml --backend remote:./stubborn");
    while !lab.path().join("started").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let alive = fs::File::open(lab.path().join("alive")).unwrap();
    assert!(alive.try_lock().is_err());
    kill_process(lab.engine(), Signal::KILL).unwrap();
    alive.lock().unwrap();
}

#[test]
fn a_backend_that_cannot_be_used_is_explained() {
    let lab = Lab::with(LAB);
    script(&lab, "broken", "echo no licence >&2; exit 1");
    assert_shows!(lab.run("up lab.sdl.yaml --backend remote:broken"), @r"
    exit 3
    --- stderr
    error: the backend program `broken` is not on PATH
    hint: write `remote:./broken` for the one in this directory
    ");
    assert_shows!(lab.run("plan lab.sdl.yaml --backend remote:./broken"), @r"
    exit 3
    --- stderr
    error: on starting, the backend program `broken` ended (exit status: 1); its log ends: no licence
    ");
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim --backend-option zone=a"), @r"
    exit 2
    --- stderr
    error: `sim` takes no --backend-option
    ");
    assert!(!lab.state().exists());
    for command in ["up lab.sdl.yaml", "serve --listen 127.0.0.1:0"] {
        let run = lab.run(&format!("{command} --backend remote:./broken"));
        assert!(run.code == Some(3) && run.stderr.contains("no licence"), "{run}");
    }
}

#[test]
fn the_bridge_says_what_its_interpreter_lacks() {
    let Some(lab) = lab() else { return };
    let run = lab.run("plan lab.sdl.yaml --backend 'remote:reeve bridge no_such_backend:create'");
    assert!(run.stderr.contains("has no module `no_such_backend`") && run.stderr.contains("--python"), "{run}");
}

#[test]
fn the_documented_program_conforms_and_a_failure_gives_only_its_own_reason() {
    let Some(lab) = lab() else { return };
    lab.ok(&format!("conformance {NOTES}"));

    let program = fs::read_to_string(lab.path().join("notes.py")).unwrap();
    lab.write("notes.py", program.replace("path.unlink()", "pass"));
    let report = lab.run(&format!("conformance {NOTES} --only claims/text"));
    assert!(report.stdout.starts_with("FAIL  claims/text: cleaning up: "), "{report}");
}

#[test]
fn a_backend_option_alone_is_for_the_remembered_backend() {
    let lab = Lab::with("name: lab\nnodes: {box: {type: compute}}");
    let refused = |command: &str, words: &str| {
        let run = lab.run(&format!("{command} --backend-option zone=a"));
        assert!(run.code == Some(2) && run.stderr.contains(words), "{run}");
    };
    for command in ["plan lab.sdl.yaml", "serve --listen 127.0.0.1:0", "up lab.sdl.yaml"] {
        refused(command, "none is remembered");
    }
    lab.ok("up lab.sdl.yaml --backend sim");
    refused("up lab.sdl.yaml", "`sim` takes no --backend-option");
}
