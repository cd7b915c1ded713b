//! `--target`, `--replace`, `--timeout`, `--retries`, `reset`, `rollback` and `resolve`.
#![cfg(target_os = "linux")]

use rustix::process::{Signal, kill_process};

use crate::{
    harness::{LAB, Lab, assert_shows, host_has},
    nodes::{held_up, with_features},
};

fn pair() -> Lab {
    let lab = Lab::with(LAB);
    lab.edit("  web: {type: compute}\n", "  web: {type: compute}\n  desk: {type: compute}\n");
    lab.edit("  web: {links: [lan]}\n", "  web: {links: [lan]}\n  desk: {links: [lan]}\n");
    lab
}

#[test]
fn a_target_is_built_alone_and_an_unknown_one_gets_the_nearest_name() {
    let lab = pair();
    assert_shows!(lab.run("plan lab.sdl.yaml --backend sim --target dsk"), @r"
    exit 1
    --- stderr
    error: there is no resource `dsk`; the nearest is `desk`
    ");
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim --target desk"), @r"
    exit 0
    --- stdout
    lab is built as far as targeted (simulated): 2 created, revision 1, [SECONDS].
    --- stderr
      ok    network lan               created [SECONDS]
      ok    node desk                 created [SECONDS]
    ");
    assert!(lab.ok("status").contains("degraded, 1 of 2 nodes ready"));
}

#[test]
fn the_plan_names_what_replace_loses_and_up_loses_only_that() {
    let lab = pair();
    lab.ok("up lab.sdl.yaml");
    ["web", "desk"].iter().for_each(|node| drop(lab.ok(&format!("exec {node} -- touch /mark"))));
    assert_shows!(lab.run("plan lab.sdl.yaml --replace web"), @r"
    exit 0
    --- stdout
    lab on local, against revision 1
      ~ node web      replace  you asked for that
                               its files are lost
      ~ content motd  create   its node is built again
    2 to update.
    ");
    lab.ok("up lab.sdl.yaml --replace web");
    lab.ok("exec web -- sh -c 'test -e /etc/motd && ! test -e /mark'");
    lab.ok("exec desk -- test -e /mark");
}

#[test]
fn one_node_is_reset_alone_and_its_neighbour_reaches_it_afterwards() {
    if !host_has("python3") {
        return;
    }
    let lab = pair();
    let serve =
        "import socket; s = socket.create_server((\"\", 80))\\nwhile True: s.accept()[0].close()".replace('"', "'");
    let runtime = format!(
        "runtime: {{processes: [{{name: door, command: [python3, -c, \"{serve}\"]}}], \
         service_listeners: [{{service_listener_id: door, protocol: tcp, address: 0.0.0.0, port: 80}}]}}"
    );
    lab.edit("web: {type: compute}", &format!("web: {{type: compute, {runtime}}}"));
    lab.ok("up lab.sdl.yaml");
    let knock = r#"exec desk -- python3 -c 'import socket; socket.create_connection(("web", 80), 10)'"#;
    // The neighbour now remembers the old node's hardware address.
    lab.ok(knock);
    ["web", "desk"].iter().for_each(|node| drop(lab.ok(&format!("exec {node} -- touch /mark"))));

    assert!(lab.run("reset wbe").stderr.contains("there is no node `wbe`; the nearest is `web`"));
    assert!(lab.ok("reset web").starts_with("web is reset: 1 created, 1 updated, revision 2"));
    lab.ok(knock);
    lab.ok("exec web -- sh -c 'test -e /etc/motd && ! test -e /mark'");
    lab.ok("exec desk -- test -e /mark");
}

#[test]
fn rollback_needs_no_file() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml");
    lab.edit("text: hello", "text: goodbye");
    lab.ok("up lab.sdl.yaml");
    std::fs::remove_file(lab.path().join("lab.sdl.yaml")).unwrap();
    assert!(lab.run("rollback 9").stderr.contains("there is no revision 9; the latest is 2"));
    assert!(lab.ok("rollback 1").starts_with("The scenario of revision 1 is back: 1 updated, revision 3"));
    assert_eq!(lab.ok("exec web -- cat /etc/motd"), "hello");
    assert!(lab.ok("history").contains("rollback lab"));
}

#[test]
fn a_retry_has_its_line_and_a_timeout_its_reason() {
    let lab = with_features("test -e /tried || { touch /tried; exit 1; }");
    let retried = lab.run("up lab.sdl.yaml --retries web=2");
    let line = "redo  feature web.first         its command exited 1 in `web`; retry 1 of 2 in 0.25s";
    assert!(retried.code == Some(0) && retried.stderr.contains(line), "{retried}");

    let hung = with_features("sleep 600").run("up lab.sdl.yaml --timeout web.first=200ms");
    let reason = "error[runtime.backend-call-timed-out]: feature web.first: the backend gave no answer within 200ms";
    assert!(hung.code == Some(4) && hung.stderr.contains(reason), "{hung}");
}

#[test]
fn an_operation_whose_outcome_is_unknown_is_resolved_once() {
    let (lab, up) = held_up();
    kill_process(lab.engine(), Signal::KILL).unwrap();
    up.finish();
    let (server, _) = lab.serve("");
    let first =
        || lab.json("history --format json")["operations"].as_array().unwrap().last().unwrap()["status"].clone();
    while first()["state"] != "indeterminate" {}
    let resolve = format!("resolve {} --format json", first()["operation_id"].as_str().unwrap());

    let resolution = lab.json(&resolve)["operation"].take();
    assert_eq!(resolution["context"]["operation_kind"], "indeterminate-resolution");
    assert_eq!(resolution["context"]["parent_operation_id"], first()["operation_id"]);
    assert_eq!(lab.json(&resolve)["operation"], resolution);
    let refused = lab.run(&format!("resolve {}", resolution["operation_id"].as_str().unwrap()));
    assert!(refused.code == Some(1) && refused.stderr.contains("needs no resolution"), "{refused}");
    lab.ok("down");
    drop(server);
}

#[test]
fn names_mean_the_same_to_history_and_a_wrong_one_gets_no_wild_guess() {
    let lab = pair();
    lab.edit("desk: {links: [lan]}", "desk: {count: 2, links: [lan]}");
    lab.ok("up lab.sdl.yaml --backend sim");
    assert_eq!(lab.run("reset printer").stderr.trim(), "error: there is no node `printer`");
    assert!(lab.run("reset desk-2").stderr.contains("`desk-2` is an instance of `desk`"));
    lab.ok("reset web");
    assert!(lab.ok("history").contains("reset web"));

    let versions = |name: &str| lab.json(&format!("history {name} --format json"))["versions"].take();
    assert_eq!(versions("motd")[0]["entry"]["address"], "provision.content.motd");
    assert_eq!(versions("web"), versions("provision.node.web"));
    lab.ok("down");
    for name in ["web", "content.motd", "provision.network.lan"] {
        assert_eq!(versions(name)[0]["action"], "delete", "{name}");
    }
    assert_eq!([lab.run("history printer").code, lab.run("history 'a b'").code], [Some(1), Some(2)]);
}
