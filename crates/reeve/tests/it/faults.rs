//! Faults that tools of this kind are known for, where no test of a feature covers them already.
#![cfg(target_os = "linux")]

use std::{fs, io::Read};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    harness::{LAB, Lab, host_has},
    local_nodes::{is_alive, lineage, up},
    nodes::{held_up, with_features},
};

fn assert_nothing_is_left(lab: &Lab) {
    assert_eq!(lab.json("snapshot")["entries"], serde_json::json!({}));
    assert!(!lab.state().join("environments/default").exists());
}

#[test]
fn down_works_after_a_failure_or_a_kill_and_with_the_file_broken_or_gone() {
    let failed = with_features("exit 1");
    assert_eq!(failed.run("up lab.sdl.yaml").code, Some(4));
    failed.write("lab.sdl.yaml", "nodes: [");

    let (killed, up) = held_up();
    kill_process(killed.engine(), Signal::KILL).unwrap();
    up.finish();
    fs::remove_file(killed.path().join("lab.sdl.yaml")).unwrap();
    for lab in [failed, killed] {
        lab.ok("down");
        assert_nothing_is_left(&lab);
        lab.ok("down");
    }
}

#[test]
fn down_works_when_the_supervisor_is_frozen_and_touches_no_other_lab() {
    let (lab, other) = (up(), up());
    let (processes, foreign) = (lineage(&lab), lineage(&other));
    kill_process(processes[2], Signal::STOP).unwrap();
    lab.ok("down --timeout 200ms");
    assert_nothing_is_left(&lab);
    assert_eq!((processes.map(is_alive), foreign.map(is_alive)), ([false; 3], [true; 3]));
}

#[test]
fn a_secret_that_a_node_prints_reaches_no_error_log_or_record() {
    let lab = with_features("echo the key is $KEY >&2; exit 1");
    let runtime = "runtime: {environment: [{name: KEY, value: hunter-two, value_classification: secret_fixture}]}";
    lab.edit("features: [first, second]", &format!("features: [first, second], {runtime}"));
    let mut seen = lab.run("up lab.sdl.yaml --retries 1").to_string();
    assert!(seen.contains("the key is"), "{seen}");
    for command in ["logs", "status", "history --format json", "snapshot", "plan lab.sdl.yaml --replace web"] {
        seen += &lab.ok(command);
    }
    lab.wait_for_engine_to_leave();
    for file in ["reeve.db", "engine.log"] {
        seen += &String::from_utf8_lossy(&fs::read(lab.state().join(file)).unwrap());
    }
    assert_eq!(seen.lines().find(|line| line.contains("hunter")), None);
}

#[test]
fn output_that_was_cut_is_marked() {
    if !host_has("curl") {
        return;
    }
    let lab = with_features("yes $(seq 500) | head -c 2000000");
    lab.ok("up lab.sdl.yaml");
    assert!(lab.ok("logs web").lines().next().unwrap().contains("earlier output was dropped"));

    let is_truncated = |bytes: u32| {
        let request = format!(r#"{{"argv": ["sh", "-c", "yes | head -c {bytes}"]}}"#);
        let mut curl = lab.program("curl");
        curl.args(["--unix-socket", ".reeve/api.sock", "--json", &request, "http://localhost/nodes/web/exec"]);
        serde_json::from_slice::<serde_json::Value>(&curl.output().unwrap().stdout).unwrap()["truncated"].as_bool()
    };
    let _server = lab.serve("");
    assert_eq!([10, 5_000_000].map(is_truncated), [Some(false), Some(true)]);
}

#[test]
fn ten_times_the_resources_take_no_more_than_ten_times_the_calls_and_the_storage() {
    let [small, large] = [20, 200].map(|nodes| {
        let list = |line: fn(usize) -> String| (0..nodes).map(line).collect::<String>();
        let files = list(|n| format!("  f{n}: {{type: file, target: n{n}, path: /f, text: t}}\n"));
        let lab = Lab::with(&format!(
            "name: lab\nnodes:\n{}content:\n{files}",
            list(|n| format!("  n{n}: {{type: compute}}\n"))
        ));
        lab.ok("token create --role auditor");
        let size = || {
            lab.wait_for_engine_to_leave();
            fs::metadata(lab.state().join("reeve.db")).unwrap().len()
        };
        let empty = size();
        lab.ok("up lab.sdl.yaml --backend sim");
        // The simulated world has a line for each effect.
        let world = fs::read_to_string(lab.state().join("environments/default/simulated-world.jsonl")).unwrap();
        (world.trim().lines().count(), size() - empty)
    });
    assert_eq!(large.0, 10 * small.0);
    assert!(large.1 <= 15 * small.1, "{small:?} {large:?}");
}

fn peak_memory_in_mib(pid: Pid) -> u64 {
    crate::local_nodes::status(pid, "VmHWM:").unwrap().parse::<u64>().unwrap() >> 10
}

#[test]
fn endless_output_neither_fills_memory_nor_stands_in_the_way_of_ctrl_c() {
    let lab = Lab::with(LAB);
    let _server = lab.serve("");
    lab.ok("up lab.sdl.yaml");
    let before = peak_memory_in_mib(lab.engine());
    let mut flood = lab.command("exec web -- cat /dev/zero").spawn().unwrap();
    let mut output = flood.stdout.take().unwrap();
    assert_eq!(std::io::copy(&mut (&mut output).take(128 << 20), &mut std::io::sink()).unwrap(), 128 << 20);
    assert!(peak_memory_in_mib(lab.engine()) < before + 32);

    // Nobody reads now, so every buffer on the way is full.
    kill_process(Pid::from_child(&flood), Signal::INT).unwrap();
    assert_eq!(flood.wait().unwrap().code(), Some(130));
}
