//! What a user reads on the way up and down, on the simulated backend.

use crate::harness::{LAB, Lab, assert_shows};

#[test]
fn plan_check_exits_5_until_the_lab_is_as_the_file_has_it() {
    let lab = Lab::with(LAB);
    let check = |options: &str| lab.run(&format!("plan lab.sdl.yaml --backend sim --check {options}")).code.unwrap();
    assert_eq!(check(""), 5);
    lab.ok("up lab.sdl.yaml --backend sim");
    assert_eq!(["", "--format json", "--out lab.plan"].map(check), [0; 3]);
    lab.edit("path: /etc/motd", "path: /etc/issue");
    assert_eq!(["", "--format json", "--out lab.plan"].map(check), [5; 3]);
}

#[test]
fn plan_up_edit_and_down_say_what_happens() {
    let lab = Lab::with(LAB);
    assert_shows!(lab.run("plan lab.sdl.yaml --backend sim"), @r"
    exit 0
    --- stdout
    lab on sim, against revision 0
      + network lan   create
      + node web      create
      + content motd  create
    3 to create.
    ");
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim"), @r"
    exit 0
    --- stdout
    lab is ready (simulated): 3 created, revision 1, [SECONDS].
    --- stderr
      ok    network lan               created [SECONDS]
      ok    content motd              created [SECONDS]
      ok    node web                  created [SECONDS]
    ");
    assert_shows!(lab.run("status"), @r"
    exit 0
    --- stdout
    lab on sim, revision 1: ready, 1 of 1 node ready
    NODE  STATE  ADDRESSES  SERVICES  NOTE
    web   ready
    ");
    assert_shows!(lab.run("up lab.sdl.yaml"), @r"
    exit 0
    --- stdout
    lab is ready (simulated): no change, revision 1, [SECONDS].
    ");

    lab.edit("{type: switch}", "{type: switch, description: edited}");
    lab.edit("path: /etc/motd", "path: /etc/issue");
    assert_shows!(lab.run("plan lab.sdl.yaml"), @r"
    exit 0
    --- stdout
    lab on sim, against revision 1
      ~ network lan   in place     description: none -> edited
      ~ node web      record only  because network lan changes
      ~ content motd  in place     path: /etc/motd -> /etc/issue
    3 to update.
    ");
    lab.ok("up lab.sdl.yaml");
    assert_shows!(lab.run("env list"), @r"
    exit 0
    --- stdout
    NAME     SCENARIO  BACKEND  REVISION  RESOURCES
    default  lab       sim      2         3
    ");

    std::fs::remove_file(lab.path().join("lab.sdl.yaml")).unwrap();
    assert_shows!(lab.run("down"), @r"
    exit 0
    --- stdout
    lab is down: 3 deleted, [SECONDS].
    --- stderr
      ok    node web                  deleted [SECONDS]
      ok    network lan               deleted [SECONDS]
    ");
    assert_shows!(lab.run("down"), @r"
    exit 0
    --- stderr
    Nothing is up in [DIR]/.reeve.
    ");
    assert_shows!(lab.run("history --limit 4"), @r"
    exit 0
    --- stdout
    WHEN (UTC)           REQUEST  STATE      CHANGED  REVISION  BY     OPERATION                             TOOK
    [TIME]  down     succeeded  0                  owner  [ID] [SECONDS]
    [TIME]  down     succeeded  3        3         owner  [ID] [SECONDS]
    [TIME]  up lab   succeeded  3        2         owner  [ID] [SECONDS]
    [TIME]  up lab   succeeded  0                  owner  [ID] [SECONDS]
    ");
}

#[test]
fn the_dry_run_ignores_what_is_up_and_the_live_plan_does_not() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    let action = |options: &str| {
        lab.json(&format!("plan lab.sdl.yaml --format json {options}"))["provisioning"]["operations"][0]["action"]
            .take()
    };
    assert_eq!((action(""), action("--live")), ("create".into(), "unchanged".into()));
}

#[test]
fn what_cannot_be_built_stops_up_before_any_change_unless_a_stand_in_will_do() {
    let lab = Lab::with(
        &LAB.replace("{type: compute}", "{type: compute, os: linux, os_distribution: x-acme:os, os_version: '9'}"),
    );
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim"), @r"
    exit 1
    --- stderr
    error[provisioner.unsupported-operating-system]: node web: this backend does not build the operating system `linux x-acme:os 9`
      --> lab.sdl.yaml:4:3

    error: the scenario cannot be built on sim; nothing was changed
    hint: with --stand-in, Reeve builds what it can and reports the rest as not realized
    ");
    assert_eq!(lab.json("history --format json")["operations"], serde_json::json!([]));

    lab.ok("up lab.sdl.yaml --backend sim --stand-in");
    assert_shows!(lab.run("status"), @r"
    exit 0
    --- stdout
    lab on sim, revision 1: ready, 1 of 1 node ready
    NODE  STATE  ADDRESSES  SERVICES  NOTE
    web   ready

    Not realized:
      operating-system  node web: this backend does not build the operating system `linux x-acme:os 9`
    ");
}

#[test]
fn up_counts_what_was_not_realized_when_a_list_would_be_long() {
    let nodes = (1..=6).map(|n| format!("  n{n}: {{type: compute, os: linux, os_distribution: x-acme:os}}\n"));
    let lab = Lab::with(&format!("name: lab\nnodes:\n{}", nodes.collect::<String>()));
    let up = lab.run("up lab.sdl.yaml --backend sim --stand-in");
    assert!(up.stderr.ends_with("Not realized: operating-system (6). `reeve status` says why.\n"), "{up}");
    assert!(lab.ok("status").contains("operating-system  node n1, n2, n3 and 3 more: "));
}

#[test]
fn a_scenario_that_plans_but_cannot_work_is_stopped_with_no_state_made() {
    let lab = Lab::with(&LAB.replace("{links: [lan]}", "{links: [lan], properties: [{lan: 10.0.0.1}]}"));
    assert_eq!(lab.run("validate lab.sdl.yaml").code, Some(0));
    assert_shows!(lab.run("up lab.sdl.yaml --backend sim"), @r"
    exit 1
    --- stderr
    warning[sdl.lint.address_clash]: 10.0.0.1 on `lan` is already the gateway's
     --> lab.sdl.yaml:7:42
      |
    7 |   web: {links: [lan], properties: [{lan: 10.0.0.1}]}
      |                                          ^^^^^^^^ use an address from 10.0.0.1 to 10.0.0.254
      |
     ::: lab.sdl.yaml:6:50
      |
    6 |   lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: true}}
      |                                                  -------- the first claim
      |
      = note: this can be planned, but not built

    1 warning.
    error: the scenario cannot be built as it is; nothing was changed
    ");
    assert!(!lab.state().exists());
}

#[test]
fn environments_keep_apart() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim --env blue");
    lab.ok("up lab.sdl.yaml --backend sim --env red");
    lab.ok("down --env red");
    let nodes = |name: &str| lab.json(&format!("status --format json --env {name}"))["nodes"].as_array().unwrap().len();
    assert_eq!((nodes("blue"), nodes("red"), nodes("default")), (1, 0, 0));
    assert_eq!(lab.run("status --env ../up").code, Some(2));
}

#[test]
fn no_secret_is_shown_or_stored_in_the_clear() {
    let scenario = format!(
        "{LAB}accounts:\n  ada:\n    node: web\n    username: ada\n    auth_method: password\n    credential_bindings:\n      \
         - credential_id: login\n        purpose: primary_authentication\n        auth_method: password\n        \
         material: {{classification: secret_fixture, value: hunter-one}}\n"
    );
    let runtime = "runtime: {environment: [{name: KEY, value: hunter-two, value_classification: secret_fixture}]}";
    let lab = Lab::with(&scenario.replace("{type: compute}", &format!("{{type: compute, {runtime}}}")));
    let mut seen = String::new();
    let mut look = |command: &str, code| {
        for format in ["text", "json"] {
            let run = lab.command(&format!("{command} --format {format}")).env("REEVE_LOG", "trace").output().unwrap();
            let run = crate::harness::Run::from(run);
            assert_eq!(run.code, Some(code), "{command}\n{run}");
            seen += &format!("$ reeve {command} --format {format}\n{run}");
        }
    };
    look("up lab.sdl.yaml --backend sim", 0);
    look("plan lab.sdl.yaml --check", 0);
    assert!(lab.ok("up lab.sdl.yaml").contains("no change"));
    lab.edit("hunter-one", "hunter-three");
    look("plan lab.sdl.yaml --check", 5);
    lab.edit("hunter-two", "hunter-four");
    for command in ["plan lab.sdl.yaml --live", "up lab.sdl.yaml", "status", "history"] {
        look(command, 0);
    }
    lab.edit("value: hunter-three", "value: hunter-three, surprise: 1");
    look("up lab.sdl.yaml", 1);
    seen += &lab.ok("snapshot");

    lab.wait_for_engine_to_leave();
    for file in ["reeve.db", "engine.log"] {
        seen += &String::from_utf8_lossy(&std::fs::read(lab.state().join(file)).unwrap());
    }
    assert_eq!(seen.lines().find(|line| line.contains("hunter")), None);
}
