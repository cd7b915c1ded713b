//! Drift on `local`: each kind is seen, and the reconciler mends it with the least that will do.

use std::fs;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::{Value, json};

use crate::{
    harness::{Lab, assert_shows, host_has, until},
    local_nodes::{is_alive, parent},
};

const WEB_TIER: &str = include_str!("web-tier.sdl.yaml");

/// A service that nothing but the reconciler restarts, and that fails for as long as `/broken` is there.
const FRAGILE: &str = "name: lab
nodes:
  app:
    type: compute
    runtime:
      processes: [{name: nap, command: [sh, -c, 'if [ -e /broken ]; then echo no luck >&2; exit 3; fi; exec sleep 600']}]
content:
  note: {type: file, target: app, path: /srv/note, text: hello}
";

fn web_tier() -> Option<Lab> {
    let lab = (host_has("python3") && host_has("nft")).then(|| Lab::with(WEB_TIER))?;
    lab.ok("up lab.sdl.yaml");
    Some(lab)
}

/// The host's pids of the programs that a node's init has started, found by the node's network namespace.
fn programs(lab: &Lab, node: &str) -> Vec<Pid> {
    let namespace = lab.sh(node, "readlink /proc/self/ns/net");
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|it| Pid::from_raw(it.ok()?.file_name().to_str()?.parse().ok()?));
    let inside =
        pids.filter(|pid| fs::read_link(format!("/proc/{pid}/ns/net")).is_ok_and(|it| it == *namespace.trim()));
    inside
        .filter(|pid| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|it| !it.starts_with("reeve")))
        .collect()
}

fn init(lab: &Lab, node: &str) -> Pid {
    parent(programs(lab, node)[0])
}

fn repairs(lab: &Lab) -> Vec<Value> {
    let history = lab.json("history --limit 100 --format json")["operations"].take();
    let ended = |it: &&Value| {
        it["request"] == "repair" && !["accepted", "running"].contains(&it["status"]["state"].as_str().unwrap())
    };
    history.as_array().unwrap().iter().filter(ended).map(|it| it["status"].clone()).collect()
}

/// Does `damage`, waits until it is repaired, and returns the addresses that the latest repair changed.
fn repaired(lab: &Lab, damage: impl FnOnce()) -> Value {
    let before = repairs(lab).len();
    damage();
    until(|| repairs(lab).len() > before && lab.run("drift").code == Some(0));
    until(|| lab.json("status --format json")["operations"] == json!([]));
    repairs(lab)[0]["changed_addresses"].take()
}

/// The client reaches the shop through all three tiers, and neither the database nor the admin page.
#[track_caller]
fn assert_sound(lab: &Lab) {
    let script = "n='python3 /opt/lab/net.py'; $n get http://web:8080/; $n get http://web:8080/stock/bolts
        $n dial db 7000 & $n dial web 9090 & wait";
    let seen = lab.sh("client", script).replace('\n', "");
    assert_eq!(seen, r#"Welcome to the shop{"item": "bolts", "count": 42}closedclosed"#);
}

#[test]
fn a_killed_service_node_or_supervisor_comes_back_with_its_links_and_rules() {
    let Some(lab) = web_tier() else { return };
    // With no look at intervals, only the supervisor's hints can tell.
    let _server = lab.serve("--drift-interval 1d");
    let db = programs(&lab, "db")[0];
    kill_process(db, Signal::KILL).unwrap();
    until(|| !is_alive(db) && lab.run("drift").code == Some(0));

    let bystanders = [programs(&lab, "db"), programs(&lab, "api")];
    let changed = repaired(&lab, || kill_process(init(&lab, "web"), Signal::KILL).unwrap());
    assert!(changed.as_array().unwrap().contains(&json!("provision.node.web")));
    assert_eq!([programs(&lab, "db"), programs(&lab, "api")], bystanders);
    assert_sound(&lab);

    repaired(&lab, || kill_process(parent(init(&lab, "web")), Signal::KILL).unwrap());
    assert_sound(&lab);
}

#[test]
fn a_changed_file_link_route_or_rule_is_mended_and_nothing_restarts() {
    let Some(lab) = web_tier() else { return };
    let _server = lab.serve("--drift-interval 100ms");
    let running = || ["web", "api", "db"].map(|node| programs(&lab, node));
    let before = running();
    for (node, script, mended) in [
        ("web", "echo defaced >/srv/www/index.txt", "provision.content.home-page"),
        ("client", "rm /opt/lab/net.py", "provision.content.client-tool"),
        ("web", "sed -i /^shop:/d /etc/passwd", "provision.account.shop"),
    ] {
        assert_eq!(repaired(&lab, || drop(lab.sh(node, script))), json!([mended]));
    }
    // A node's root cannot change its own links or rules. That takes the host's.
    if geteuid().is_root() && host_has("nsenter") {
        let (web, router) = (init(&lab, "web"), parent(init(&lab, "web")));
        let port = || {
            format!(
                "$(ip -o link | sed -n 's/^{}: \\([^@]*\\)@.*/\\1/p')",
                lab.sh("web", "cat /sys/class/net/eth0/iflink").trim()
            )
        };
        let tamper = |place: Pid, script: &str| {
            let run =
                lab.program("nsenter").args(["-n", "-t", &place.to_string(), "sh", "-c", script]).output().unwrap();
            assert!(run.status.success(), "{script}: {run:?}");
        };
        let node = json!(["provision.node.web"]);
        for script in ["ip link del eth0", "ip link set eth0 down", "ip route del default", "nft flush ruleset"] {
            assert_eq!(repaired(&lab, || tamper(web, script)), node, "{script}");
        }
        assert_eq!(repaired(&lab, || tamper(router, &format!("ip link set {} nomaster", port()))), node);
        for script in ["nft flush ruleset", "echo 0 >/proc/sys/net/ipv4/ip_forward"] {
            let networks = json!(["provision.network.back", "provision.network.front"]);
            assert_eq!(repaired(&lab, || tamper(router, script)), networks, "{script}");
        }
        repaired(&lab, || tamper(router, "ip link del $(ip -br link show type bridge | head -1 | cut -d' ' -f1)"));
    }
    assert_sound(&lab);
    assert_eq!(running(), before);
}

#[test]
fn drift_exits_5_and_changes_nothing_and_a_pause_holds_repair_back() {
    let lab = Lab::with(FRAGILE);
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.ok("drift"), "lab has no drift in its 2 resources.\n");
    lab.sh("app", "echo other >/srv/note");
    assert_shows!(lab.run("drift"), @"
    exit 5
    --- stdout
    lab has 2 resources: 1 drifted
      content note  drifted  /srv/note has other bytes
    --- stderr
    hint: `reeve up` with the same options repairs it once; `reeve up --watch` and `reeve serve` keep it so
    ");

    lab.ok("pause");
    let (mut server, _) = lab.serve("");
    until(|| lab.json("status --format json")["upkeep"]["restraint"] == "paused");
    assert!(lab.ok("status").contains("Repair is paused. `reeve resume` goes on."));
    let drift: Value = serde_json::from_str(&lab.run("drift --format json").stdout).unwrap();
    assert_eq!([&drift["drifted"][0]["address"], &drift["recorded"][0]["address"]], ["provision.content.note"; 2]);
    repaired(&lab, || drop(lab.ok("resume")));
    server.wait_for("sound again");
    assert_eq!(lab.sh("app", "cat /srv/note"), "hello");
}

#[test]
fn a_failed_repair_says_why_and_is_retried_with_backoff() {
    let lab = Lab::with(FRAGILE);
    lab.ok("up lab.sdl.yaml");
    let (mut server, _) = lab.serve("--drift-interval 1d");
    lab.sh("app", "touch /broken");
    kill_process(programs(&lab, "app")[0], Signal::KILL).unwrap();
    assert!(server.wait_for("failures=2").contains("no luck"));
    until(|| {
        let status = lab.ok("status");
        status.contains("Repair is backing off after") && status.contains("the process `nap` exited 3")
    });
    let [.., second, first] = &repairs(&lab)[..] else { panic!("two repairs have failed") };
    let at = |time: &Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(at(&second["submitted_at"]).duration_since(at(&first["updated_at"])).as_secs() >= 1);
    repaired(&lab, || drop(lab.sh("app", "rm /broken")));
}

#[test]
fn after_a_reboot_status_says_missing_up_rebuilds_and_no_reused_pid_is_signalled() {
    let lab = Lab::with(FRAGILE);
    lab.ok("up lab.sdl.yaml");
    let supervisor = parent(init(&lab, "app"));
    kill_process(supervisor, Signal::KILL).unwrap();
    until(|| !is_alive(supervisor));
    lab.wait_for_engine_to_leave();
    let mut stranger = lab.program("sleep").arg("600").spawn().unwrap();
    for file in ["engine.lock", "environments/default/supervisor.lock"] {
        fs::write(lab.state().join(file), format!("{}\n", stranger.id())).unwrap();
    }

    assert!(lab.ok("status").contains("missing, 0 of 1 node ready"));
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.sh("app", "cat /srv/note"), "hello");
    lab.ok("down");
    assert!(stranger.try_wait().unwrap().is_none());
    stranger.kill().and_then(|()| stranger.wait()).unwrap();
}

#[test]
fn ready_is_observed_a_step_that_ends_with_0_succeeded_and_what_is_not_realized_is_shown() {
    let scenario = FRAGILE.replace("processes: [", "processes: [{name: setup, command: ['true']}, ");
    let lab =
        Lab::with(&scenario.replace("    type: compute\n", "    type: compute\n    resources: {cpu: 1, ram: 1 MiB}\n"));
    lab.ok("up lab.sdl.yaml");
    let status = lab.json("status --format json");
    assert_eq!(status["nodes"][0]["condition"], "ready");
    assert_eq!(status["not_realized"][0]["address"], "provision.node.app");

    let snapshot = lab.ok("snapshot");
    kill_process(programs(&lab, "app")[0], Signal::KILL).unwrap();
    until(|| lab.json("status --format json")["nodes"][0]["condition"] == "drifted");
    assert_eq!(lab.ok("snapshot"), snapshot);
}

#[test]
fn watch_applies_saved_edits_survives_a_broken_one_and_repairs_drift() {
    let lab = Lab::with(FRAGILE);
    let mut watch = lab.start("up lab.sdl.yaml --watch");
    watch.wait_for("Watching");
    lab.edit("text: hello", "text: goodbye");
    watch.wait_for("Watching");
    assert_eq!(lab.sh("app", "cat /srv/note"), "goodbye");

    let history = lab.ok("history");
    lab.edit("target: app", "target: nobody");
    watch.wait_for("nobody");
    watch.wait_for("Nothing was changed.");
    assert_eq!(lab.ok("history"), history);

    kill_process(init(&lab, "app"), Signal::KILL).unwrap();
    until(|| repairs(&lab).first().is_some_and(|repair| repair["state"] == "succeeded"));
    assert_eq!(lab.sh("app", "cat /srv/note"), "goodbye");
    assert!(watch.wait_for("Repaired").contains("node app (it is missing)"));

    lab.ok("down");
    watch.wait_for("taken down");
    assert_eq!(watch.finish().code, Some(0));
}

#[test]
fn sixty_four_copies_with_the_same_addresses_run_side_by_side() {
    let lab = Lab::with(
        "name: lab
variables: {copy: {type: string, required: true}}
nodes: {lan: {type: switch}, web: {type: compute}}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: true}}
  web: {links: [lan], properties: [{lan: 10.0.0.5}]}
content:
  name: {type: file, target: web, path: /copy, text: '${copy}'}
",
    );
    let _server = lab.serve("--drift off");
    let for_each_copy = |act: &(dyn Fn(usize) + Sync)| {
        std::thread::scope(|threads| {
            (0..4).for_each(|first| drop(threads.spawn(move || (first..64).step_by(4).for_each(act))))
        });
    };
    for_each_copy(&|copy| drop(lab.ok(&format!("up lab.sdl.yaml --env c{copy} --var copy=c{copy}"))));
    for_each_copy(&|copy| {
        let node = lab.json(&format!("status --env c{copy} --format json"))["nodes"][0].take();
        assert_eq!([&node["condition"], &node["interfaces"][0]["address"]], ["ready", "10.0.0.5"]);
        assert_eq!(lab.ok(&format!("exec --env c{copy} web -- cat /copy")), format!("c{copy}"));
    });
}
