use serde_json::json;

use super::echo_lab;
use crate::{
    harness::until,
    provisioning::{Backend, Site, on_both},
};

on_both!(
    a_link_stays_down_until_it_is_brought_up,
    a_node_stays_stopped_until_it_is_started_and_keeps_its_files,
    one_instance_can_be_stopped_and_an_edit_or_a_reset_ends_its_outage,
);

/// The networks on which `desk` gets an answer from `web`, even a refusal.
fn paths(site: &Site) -> String {
    let script = r#"python3 -c '
import errno, socket
for name, address in ("lan", "10.71.0.10"), ("dmz", "10.72.0.10"):
    with socket.socket() as probe:
        probe.settimeout(2)
        if probe.connect_ex((address, 80)) in (0, errno.ECONNREFUSED):
            print(name, end=" ")'"#;
    site.sh("desk", script).trim().to_owned()
}

fn requests(site: &Site) -> Vec<String> {
    let history = site.json("history --format json");
    let ended = history["operations"].as_array().unwrap().iter().filter(|it| it["status"]["state"] == "succeeded");
    ended.rev().map(|it| it["request"].as_str().unwrap().to_owned()).collect()
}

fn a_link_stays_down_until_it_is_brought_up(backend: Backend) {
    let Some(site) = echo_lab(backend) else { return };
    let route = || site.sh("web", "cut -f2,3 /proc/net/route | sort");
    let routes = route();
    site.sh("web", "echo '# edited' >>/echo.py");
    site.ok("link down web lan");
    assert_eq!(paths(&site), "dmz");
    assert_eq!(site.sh("web", "tail -n1 /echo.py"), "# edited\n", "it mends no other drift");
    let status = site.ok("status");
    assert!(status.contains("lan 10.71.0.10 (down), dmz 10.72.0.10"), "{status}");

    let (server, _) = site.serve("--drift-interval 100ms");
    until(|| requests(&site) == ["up", "link-down", "repair"]);
    drop(server);
    assert!(site.up("").contains(&"down-on-purpose".to_owned()));
    assert!(site.ok("link down web lan").contains("no change"));
    assert!(site.ok("status").contains("partly down on purpose") && site.ok("history").contains("link-down web lan"));
    site.assert_sound();
    assert_eq!(paths(&site), "dmz");

    site.ok("link up web lan");
    until(|| paths(&site) == "lan dmz");
    assert_eq!(
        (route(), site.ok("logs web")),
        (routes, "web/echo | listening\n".into()),
        "nothing is lost or restarted"
    );
    assert_eq!(site.json("status --format json")["not_realized"], json!([]));
    site.assert_sound();

    let wrong = site.run("link down web wan");
    assert!(wrong.code == Some(1) && wrong.stderr.contains("`web` has no link to `wan`; it is on lan, dmz"), "{wrong}");
}

fn a_node_stays_stopped_until_it_is_started_and_keeps_its_files(backend: Backend) {
    let Some(site) = echo_lab(backend) else { return };
    site.sh("web", "echo mine >/kept; sleep 600 >/dev/null 2>&1 &");
    site.ok("stop web");
    assert_eq!((paths(&site), &site.node("web")["condition"]), (String::new(), &json!("stopped")));
    assert_eq!(site.run("exec web -- true").code, Some(125));
    site.assert_sound();

    site.edit("content:\n", "content:\n  note: {type: file, target: web, path: /note, text: new}\n");
    site.up("");
    let again = site.ok("up lab.sdl.yaml");
    assert!(again.starts_with("lab is partly down on purpose: "), "{again}");
    site.ok("link down web dmz");
    assert_eq!(site.node("web")["condition"], "stopped");
    site.assert_sound();

    site.ok("start web");
    until(|| paths(&site) == "lan");
    assert_eq!(site.sh("web", "cat /kept /note; grep -als 'sleep.60[0]' /proc/*/cmdline || true"), "mine\nnew");
    assert_eq!(site.node("web")["condition"], "ready");
    site.assert_sound();
    assert_eq!(requests(&site), ["up", "stop", "up", "up", "link-down", "start"]);
}

fn one_instance_can_be_stopped_and_an_edit_or_a_reset_ends_its_outage(backend: Backend) {
    let scenario = "name: lab
nodes:
  web: {type: compute, runtime: {container: {command: [sleep, infinity]}, operational_policy: {restart: always}}}
infrastructure:
  web: {count: 3}
";
    let Some(site) = Site::with(backend, scenario) else { return };
    let conditions = || {
        let status = site.json("status --format json");
        status["nodes"].as_array().unwrap().iter().map(|node| node["condition"].clone()).collect::<Vec<_>>()
    };
    site.up("");
    site.ok("stop web");
    site.ok("start web-1");
    assert_eq!(conditions(), ["ready", "stopped", "stopped"]);
    for (old, new) in [("count: 3", "count: 2"), ("count: 2", "count: 3")] {
        site.edit(old, new);
        site.up("");
    }
    assert_eq!(conditions(), ["ready", "stopped", "ready"]);
    site.ok("reset web");
    assert_eq!(conditions(), ["ready"; 3]);
    assert_eq!(site.run("stop web-4").code, Some(1));
}
