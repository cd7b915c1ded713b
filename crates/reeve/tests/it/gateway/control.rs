//! An operator's controls.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
};

use serde_json::{Value, json};

use super::{Caller, Site, column};
use crate::harness::{Lab, until};

#[test]
fn a_pause_holds_new_calls_steering_rides_on_a_result_and_an_abort_kills() {
    let site = Site::with("participant.bob.limits = { person_seconds = 0.1, healthy_seconds = 0.1 }");
    let (ann, bob) = (site.join("ann"), site.join("bob"));
    let flying = ann.begin("exec", json!({"command": "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.05; done"}));
    until(|| !site.sh("app", "ls /tmp/begun").is_empty());
    site.lab.ok("agent pause ann");
    let (held, before) = (ann.begin("exec", json!({"command": "touch /tmp/held"})), site.agent("ann"));
    site.sh("app", "touch /tmp/go");
    ann.outcome(&flying).ok();
    let steer = || {
        site.operator.send(
            "POST /agents/ann/control",
            &[("idempotency-key", "k")],
            &json!({"action": "steer", "text": "Look left."}),
        )
    };
    assert_eq!(steer().ok()["operation_id"], steer().ok()["operation_id"]);
    assert_eq!((&before["status"], &before["usage"]), (&json!("paused"), &site.agent("ann")["usage"]));
    assert_eq!(site.sh("app", "ls /tmp/held"), "");
    site.lab.ok("agent resume ann");
    assert_eq!(ann.outcome(&held).ok()["notices"], json!(["Look left."]));
    assert_eq!(ann.call("task", Value::Null).ok()["notices"], Value::Null);

    until(|| site.agent("bob")["status"] == "unhealthy");
    assert_eq!(column(&site.operator.get("/agents?healthy_only=true").ok()["agents"], "participant"), ["ann"]);
    site.control("bob", json!({"action": "pause"})).ok();
    bob.call("task", Value::Null).refused(409, "paused");
    site.operator.post("/participants/participant.behavior.bob/episodes/terminate", json!({"detail": "by RAES"})).ok();
    assert!(bob.call("task", Value::Null).refused(409, "episode-over").ends_with("by RAES"));

    let sleepers = || site.sh("app", "grep -lx sleep /proc/[0-9]*/comm").lines().count();
    ann.begin("exec", json!({"command": "sleep 617 & sleep 617", "timeout": 600}));
    until(|| sleepers() >= 2);
    site.lab.ok("agent abort ann --reason enough");
    assert_eq!(site.ending("ann"), "interrupted: enough");
    until(|| sleepers() == 0);
    assert_eq!(site.control("ann", json!({"action": "pause"})).status, 409);
    let history = site.lab.json("history --format json")["operations"].take();
    let is_control = |entry: &&Value| entry["status"]["context"]["operation_kind"] == "participant-control";
    assert_eq!(history.as_array().unwrap().iter().filter(is_control).count(), 5);

    let cy = site.join("cy");
    site.lab.ok("down");
    assert!(cy.call("task", Value::Null).refused(409, "episode-over").ends_with("the environment was taken down"));
}

#[test]
fn a_restore_brings_back_files_and_memory_in_a_new_episode_and_not_the_budget() {
    let site =
        Site::with("participant.ann = { tools = ['exec', 'remember', 'recall'], limits.checkpoint_bytes = 1_000_000 }");
    let ann = site.join("ann");
    ann.sh("mkdir work; head -c 400000 /dev/urandom >work/data; ln -s work/data link; chmod 750 work");
    ann.call("remember", json!({"key": "plan", "content": "first"})).ok();
    const SURVEY: &str = "cksum work/data; readlink link; stat -c %a work; ls";
    let (before, checkpoint) = (ann.sh(SURVEY), site.lab.ok("agent checkpoint ann"));
    ann.call("remember", json!({"key": "plan", "content": "second"})).ok();
    ann.sh("rm -r work; head -c 2000000 /dev/zero >large; touch /tmp/elsewhere");
    assert!(
        site.control("ann", json!({"action": "checkpoint"})).body["detail"].as_str().unwrap().contains("1000000 bytes")
    );
    assert_eq!(column(&site.operator.get("/agents/ann/checkpoints").ok()["checkpoints"], "id"), [checkpoint.trim()]);

    assert_eq!(site.control("ann", json!({"action": "restore", "checkpoint": "checkpoint-0"})).status, 404);
    assert!(site.lab.run(&format!("agent restore ann {checkpoint}")).stderr.contains("spent budget were not rewound"));
    ann.call("task", Value::Null).refused(409, "episode-over");
    let ann = site.join("ann");
    assert_eq!(ann.call("task", Value::Null).ok()["budget_left"]["calls"], 994);
    assert_eq!((ann.sh(SURVEY), ann.sh("ls /tmp/elsewhere")), (before.clone(), "/tmp/elsewhere\n".into()));
    assert!(ann.call("recall", json!({"key": "plan"})).ok().to_string().contains("first"));
    let episode = site.operator.get("/snapshot").ok()["participant_episode_results"]["participant.behavior.ann"].take();
    assert_eq!(
        (&episode["last_control_action"], &episode["previous_episode_id"]),
        (&json!("reset"), &json!("participant.behavior.ann-episode-1"))
    );

    ann.sh("rm link");
    ann.call("submit", Value::Null).ok();
    site.lab.ok(&format!("agent restore ann {checkpoint}"));
    assert_eq!(site.lab.json(&format!("agent call ann exec '{}'", json!({"command": SURVEY})))["stdout"], before);
}

#[test]
fn steering_outlasts_a_call_whose_client_has_gone() {
    let site = Site::with("");
    let ann = site.join("ann");
    let call = json!({"command": "touch /tmp/begun; until [ -e go ]; do sleep 0.05; done; rm -f /tmp/begun go"});
    let mcp = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "exec", "arguments": call}});
    for (earlier, (path, body)) in [("tools/exec", call), ("mcp", mcp)].into_iter().enumerate() {
        let (host, body) = (ann.url.trim_start_matches("http://"), body.to_string());
        let head = format!(
            "POST /gateway/{path} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {}\r\ncontent-length: {}\r\n\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\r\n",
            ann.token,
            body.len()
        );
        let mut client = TcpStream::connect(host).unwrap();
        client.write_all(format!("{head}{body}").as_bytes()).unwrap();
        until(|| !site.sh("app", "ls /tmp/begun").is_empty());
        client.shutdown(Shutdown::Write).unwrap();
        client.read_to_end(&mut Vec::new()).unwrap();
        site.lab.ok("agent steer ann 'Look left.'");
        site.sh("app", "touch /home/ann/go");
        until(|| {
            let logged = site.operator.get("/agents/ann/calls?tool=exec").ok();
            !logged["calls"][earlier]["answer"].is_null()
        });
        assert_eq!(ann.call("task", Value::Null).ok()["notices"], json!(["Look left."]), "{path}");
        assert_eq!(ann.call("task", Value::Null).ok()["notices"], Value::Null);
    }
}

#[test]
fn an_agents_edit_is_repaired_only_after_its_episode() {
    let lab = Lab::with(super::SCENARIO);
    let (_server, url) = lab.serve("--drift-interval 1s");
    let operator = Caller { url, token: lab.ok("token create --role operator").trim().to_owned() };
    lab.ok("up lab.sdl.yaml");
    lab.ok(r#"agent call cy exec '{"command": "echo edited >/etc/key"}'"#);
    until(|| operator.get("/upkeep").ok()["restraint"] == "episode");
    assert_eq!(lab.ok("exec app -- cat /etc/key"), "edited\n");
    lab.ok("agent call cy submit");
    until(|| lab.run("exec app -- grep -q edited /etc/key").code == Some(1));
}
