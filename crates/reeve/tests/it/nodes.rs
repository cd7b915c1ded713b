//! What needs real nodes: `exec`, `logs`, failures, and operations slow enough to interrupt.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};

use rustix::process::{Signal, kill_process};

use crate::harness::{LAB, Lab, Running, assert_shows, repository};

/// A lab whose node installs two features in turn; `first` is the command of the one that the other needs.
pub(crate) fn with_features(first: &str) -> Lab {
    let features =
        "features:\n  first: {type: configuration}\n  second: {type: configuration, dependencies: [first]}\n";
    let lab = Lab::with(&(LAB.replace("{type: compute}", "{type: compute, features: [first, second]}") + features));
    lab.write(
        "lab.reeve.toml",
        format!("[feature.first]\nrun = '{first}'\nrepeatable = true\n[feature.second]\nrun = 'touch /second'\n"),
    );
    lab
}

/// An `up` that is in the middle of a feature, and stays there until `/go` is made in the node.
pub(crate) fn held_up() -> (Lab, Running) {
    let lab = with_features("touch /begun; until test -e /go; do sleep 0.02; done");
    let mut up = lab.start("up lab.sdl.yaml");
    up.wait_for("content motd");
    lab.ok("exec web -- sh -c 'until test -e /begun; do sleep 0.02; done'");
    (lab, up)
}

#[test]
fn the_first_example_comes_up_as_the_readme_shows() {
    let lab = Lab::with(&std::fs::read_to_string(repository("examples/hello.sdl.yaml")).unwrap());
    lab.ok("up lab.sdl.yaml");
    assert_shows!(lab.run("status"), @r"
    exit 0
    --- stdout
    hello on local, revision 1: ready, 2 of 2 nodes ready
    NODE   STATE  ADDRESSES       SERVICES  NOTE
    clock  ready  lan 10.10.0.20
    desk   ready  lan 10.10.0.10
    ");
    assert!(lab.ok("exec desk -- cat /etc/motd").starts_with("Welcome to the lab."));
    while !lab.ok("logs clock").starts_with("clock/ticker | Hello from clock at ") {}
}

#[test]
fn exec_passes_on_bytes_and_statuses() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml");
    let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(1 << 20).collect();
    assert!(lab.run_with_input("exec web -- cat", &bytes).stdout == bytes);
    assert_eq!(lab.run_with_input("exec web -- sh -c 'exit 7'", &bytes).status.code(), Some(7));
    assert_shows!(lab.run("exec web -- sh -c 'echo out; echo err >&2; exit 3'"), @r"
    exit 3
    --- stdout
    out
    --- stderr
    err
    ");
    assert_shows!(lab.run("exec wbe -- true"), @r"
    exit 125
    --- stderr
    error: no node named `wbe` is running
    ");
    assert_shows!(lab.run("exec --timeout 50ms web -- sleep 60"), @r"
    exit 124
    --- stderr
    error: the command was killed after [SECONDS]
    ");
    let code = |command: &str| lab.run(&format!("exec web -- {command}")).code.unwrap();
    assert_eq!([code("absent"), code("/etc/motd"), code("sh -c 'kill -9 $$'")], [127, 126, 137]);
}

#[test]
fn exec_ends_its_command_when_its_reader_goes_or_on_ctrl_c() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml");
    let mut endless = lab.command("exec web -- yes").spawn().unwrap();
    assert_eq!(BufReader::new(endless.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "y");
    assert_eq!(endless.wait().unwrap().code(), Some(0));

    let mut sleeper = lab.start("exec web -- sh -c 'echo $$ >&2; exec sleep 600'");
    let pid = sleeper.wait_for("");
    sleeper.signal(Signal::INT);
    assert_eq!(sleeper.finish().code, Some(130));
    lab.ok(&format!("exec web -- sh -c 'while test -e /proc/{}; do sleep 0.02; done'", pid.trim()));
}

#[test]
fn logs_cannot_command_the_terminal() {
    let process = r#"runtime: {processes: [{name: loud, command: [sh, -c, 'printf "a\033[2Jb\rc\n"; sleep 600']}]}"#;
    let lab = Lab::with(&LAB.replace("{type: compute}", &format!("{{type: compute, {process}}}")));
    lab.ok("up lab.sdl.yaml");
    while lab.ok("logs").is_empty() {}
    let shown = lab.command("logs").env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    assert!(shown.ends_with(b" abc\n"), "{}", shown.escape_ascii());
}

#[test]
fn a_failure_names_its_line_its_output_and_the_next_step() {
    let lab = with_features("echo no space left >&2; exit 9");
    assert_shows!(lab.run("up lab.sdl.yaml"), @r"
    exit 4
    --- stderr
      ok    network lan               created [SECONDS]
      ok    content motd              created [SECONDS]
      fail  feature web.first         its command exited 9 in `web`
      skip  node web                  needs feature web.first
      skip  feature web.second        needs feature web.first
    error[runtime.backend-call-failed]: feature web.first: its command exited 9 in `web`:
      --> lab.sdl.yaml:4:35
       |   no space left

    error: lab is not ready: the operation failed (2 created, 1 failed, 2 left undone)
    hint: running the same command again does only what is left
    ");
    assert_shows!(lab.run("status"), @r"
    exit 0
    --- stdout
    lab on local, revision 1: degraded, 0 of 1 node ready
    NODE  STATE    ADDRESSES     SERVICES  NOTE
    web   drifted  lan 10.0.0.2            it has not been started

    Not ready:
      feature web.first   drifted  its command exited 9
      feature web.second  missing
    --- stderr
    hint: to repair it, run `reeve up` on lab.sdl.yaml again, with the same options
    ");
}

#[test]
fn ctrl_c_settles_what_is_in_flight_and_starts_nothing_new() {
    let (lab, mut up) = held_up();
    up.signal(Signal::INT);
    up.wait_for("Interrupted");
    lab.ok("exec web -- touch /go");
    let interrupted = up.finish();
    assert!(interrupted.code == Some(130) && interrupted.stderr.contains("ok    feature web.first"), "{interrupted}");
    assert_eq!(lab.run("exec web -- test -e /second").code, Some(1));

    lab.ok("up lab.sdl.yaml");
    lab.ok("exec web -- test -e /second");
}

#[test]
fn a_second_ctrl_c_leaves_at_once() {
    let (_lab, mut up) = held_up();
    up.signal(Signal::INT);
    up.wait_for("Interrupted");
    up.signal(Signal::INT);
    assert_eq!(up.finish().code, Some(130));
}

#[test]
fn a_second_writer_is_told_what_it_waits_for_and_outlives_the_first_terminal() {
    let (lab, first) = held_up();
    let running = lab.json("status --format json")["operations"][0]["status"]["operation_id"].take();
    let mut second = lab.start("up lab.sdl.yaml");
    second.wait_for(&format!("for operation {} (up lab, by owner)", running.as_str().unwrap()));

    // This returns only if the engine that it started holds none of its pipes.
    first.signal(Signal::KILL);
    first.finish();
    lab.ok("exec web -- touch /go");
    assert_eq!(second.finish().code, Some(0));
}

#[test]
fn a_long_wait_names_what_is_awaited() {
    let (_lab, mut up) = held_up();
    assert!(up.wait_for("wait").contains("feature web.first"));
}

#[test]
fn after_the_engine_is_killed_the_same_command_finishes_the_job() {
    let (lab, up) = held_up();
    kill_process(lab.engine(), Signal::KILL).unwrap();
    let orphaned = up.finish();
    assert!(orphaned.code == Some(4) && orphaned.stderr.contains("run the command again"), "{orphaned}");

    lab.ok("exec web -- touch /go");
    lab.ok("up lab.sdl.yaml");
    lab.ok("exec web -- test -e /second");
}

#[test]
fn down_ends_an_up_that_hangs() {
    let (lab, up) = held_up();
    lab.ok("down");
    assert_eq!(up.finish().code, Some(4));
    assert_eq!(lab.json("snapshot")["entries"], serde_json::json!({}));
}
