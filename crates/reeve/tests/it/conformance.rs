//! `reeve conformance`, against the built-in backends and against `reeve serve`.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    thread::{self, JoinHandle},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::harness::{LAB, Lab, Run, assert_shows, host_has};

fn cases<'a>(report: &'a Value, outcome: &str) -> Vec<(String, &'a str)> {
    let chosen = report["cases"].as_array().unwrap().iter().filter(|case| case["outcome"] == outcome);
    let id = |case: &Value| format!("{}/{}", case["group"].as_str().unwrap(), case["name"].as_str().unwrap());
    chosen.map(|case| (id(case), case["diagnostics"][0]["message"].as_str().unwrap_or_default())).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn local_passes_and_is_seen_from_inside() {
    if !host_has("nft") {
        return;
    }
    let lab = Lab::new();
    let report = lab.json("conformance --backend local --format json");
    let passed = cases(&report, "passed");
    for seen in ["claims/text", "claims/filter", "claims/running", "drift/edited-inside", "secrets/kept-in-failures"] {
        assert!(passed.iter().any(|(id, _)| id == seen), "{seen}: {:?}", cases(&report, "skipped"));
    }
    assert!(!lab.state().exists());
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_run_leaves_no_file_and_no_process() {
    for signal in [Signal::INT, Signal::TERM] {
        let lab = Lab::new();
        let mut child =
            lab.command("conformance --backend local --only lifecycle").env("TMPDIR", lab.path()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ok    lifecycle/apply/node");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert!(lines.last().unwrap().starts_with("Verdict      incomplete"));
        assert_eq!(child.wait().unwrap().code(), Some(130));

        assert_eq!(fs::read_dir(lab.path()).unwrap().count(), 0);
        let mut directories =
            fs::read_dir("/proc").unwrap().filter_map(|it| fs::read_link(it.ok()?.path().join("cwd")).ok());
        assert_eq!(directories.find(|directory| directory.starts_with(lab.path())), None);
    }
}

#[test]
fn the_exit_status_tells_a_pass_from_no_verdict_and_from_a_mistake() {
    let lab = Lab::new();
    let junit = lab.ok("conformance --backend sim --only authority --format junit");
    assert!(junit.starts_with("<?xml") && junit.contains(r#"<testcase name="authority/open""#), "{junit}");
    assert_eq!(lab.run("conformance --backend sim --only claims/text").code, Some(4));
    assert_eq!(lab.run("conformance --backend sim --url http://127.0.0.1:1").code, Some(2));
    assert_shows!(lab.run("conformance --backend sim --only lifecyle"), @r"
    exit 2
    --- stderr
    error: no case is named `lifecyle`, nor any group
    hint: a run without --only lists them all
    ");
}

struct Served {
    /// It reads the log, which would fill its pipe.
    server: Option<JoinHandle<Run>>,
    lab: Lab,
    url: String,
    token: String,
}

impl Served {
    fn new() -> Self {
        let lab = Lab::with(LAB);
        let token = lab.ok("token create --role operator");
        let (server, url) = lab.serve("--backend sim");
        Self { server: Some(thread::spawn(|| server.finish())), lab, url, token }
    }

    fn judge(&self, url: &str, options: &str) -> Run {
        self.lab.run_as(&self.token, &format!("conformance --url {url} {options}"))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = kill_process(self.lab.engine(), Signal::TERM);
        self.server.take().map(JoinHandle::join);
    }
}

#[test]
fn the_server_passes_in_a_scratch_environment_and_one_in_use_is_refused() {
    let served = Served::new();
    served.lab.ok("up lab.sdl.yaml");
    let before = (served.lab.ok("snapshot"), served.lab.ok("env list"));

    let run = served.judge(&served.url, "--format json");
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run}"));
    assert_eq!((run.code, cases(&report, "failed")), (Some(0), vec![]));
    assert!(cases(&report, "skipped").iter().all(|(id, _)| id.starts_with("claims/")), "{run}");

    assert_shows!(served.judge(&format!("{}/environments/default", served.url), ""), @r"
    exit 1
    --- stderr
    error: the environment is in use: its snapshot holds provision.content.motd, of 3 in all
    hint: the suite deletes all that is where it works: name an empty environment or server
    ");
    assert_eq!((served.lab.ok("snapshot"), served.lab.ok("env list")), before);
}

#[test]
fn a_server_that_breaks_a_rule_fails_the_case_for_it() {
    let served = Served::new();
    for (swap, case, words) in [
        (["idempotency-key", "idempotency-kez"], "wire/conflict", "answered 200, not 409"),
        (["idempotency-key", "idempotency-kez"], "wire/replay", "sent again with its key, got another receipt"),
        (["403 Forbidden", "400 Forbidden"], "wire/tampered-plan", "answered 400, not 403"),
        (["\"succeeded\",", "\"cancelled\","], "wire/empty-plans", "is no operation-status-v1"),
        (["\"detail\"", "\"reason\""], "wire/tokens", "has no `detail`"),
        (
            ["[\"provision.node.subject\"]}", "[\"provision.node.subjecz\"]}"],
            "lifecycle/apply/node",
            "`changed_addresses`",
        ),
    ] {
        let run = served.judge(&meddler(&served.url, swap), &format!("--only {case}"));
        let line = run.stdout.lines().next().unwrap_or_default();
        assert!(run.code == Some(5) && line.starts_with(&format!("FAIL  {case}: ")) && line.contains(words), "{run}");
    }
}

/// A proxy that swaps one text for another of the same length, both ways. Returns its URL.
fn meddler(url: &str, [old, new]: [&'static str; 2]) -> String {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), url.trim_start_matches("http://").to_owned());
    let own = format!("http://{}", listener.local_addr().unwrap());
    let relay = move |mut from: TcpStream, mut to: TcpStream| {
        let mut buffer = vec![0; 1 << 20];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = to.write_all(String::from_utf8_lossy(&buffer[..length]).replace(old, new).as_bytes());
        }
        let _ = to.shutdown(Shutdown::Both);
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = TcpStream::connect(&server).unwrap();
            let (client_too, upstream_too) = (client.try_clone().unwrap(), upstream.try_clone().unwrap());
            thread::spawn(move || relay(client, upstream));
            thread::spawn(move || relay(upstream_too, client_too));
        }
    });
    own
}
