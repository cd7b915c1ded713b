//! Names, networks and ACLs.

use super::{Kube, UP};
use crate::harness::until;

/// Listens on three ports, and prints which of them answer at each name that it is given.
const DIAL: &str = r#"
import socket, sys, time
from concurrent.futures import ThreadPoolExecutor
PORTS = [80, 81, 82]
def answers(host, port):
    try:
        return not socket.create_connection((host, port), 2).close()
    except OSError:
        return False
if len(sys.argv) == 1:
    servers = [socket.create_server(("", port)) for port in PORTS]
    time.sleep(600)
pool = ThreadPoolExecutor(30)
tries = [[(port, pool.submit(answers, host, port)) for port in PORTS] for host in sys.argv[1:]]
print(*(",".join(str(port) for port, it in each if it.result()) or "-" for each in tries))
"#;

fn lab() -> String {
    let runs = format!("{{type: compute, runtime: {{processes: [{{name: dial, command: [python3, -c, {DIAL:?}]}}]}}}}");
    format!(
        "name: lab
nodes: {{out: {{type: switch}}, dmz: {{type: switch}}, back: {{type: switch}}, desk: {runs}, web: {runs}, db: {runs}}}
infrastructure:
  dmz:
    acls:
      - {{name: closed, direction: in, from_net: out, protocol: tcp, ports: [81], action: deny}}
      - {{name: open, direction: in, from_net: out, protocol: tcp, ports: [80, 81], action: allow}}
  out: {{}}
  back: {{}}
  desk: {{links: [out]}}
  web: {{links: [dmz, back]}}
  db:
    links: [back]
    acls: [{{name: admin, direction: in, protocol: tcp, ports: [82], action: deny}}]
"
    )
}

impl Kube {
    /// A policy takes effect a moment after it is written.
    #[track_caller]
    fn assert_reaches(&self, from: &str, targets: &str, expected: &str) {
        let line = format!("exec {from} -- python3 -c {} {targets}", shlex::try_quote(DIAL).unwrap());
        let seen = (0..10).map(|_| self.ok(&line)).enumerate().find(|(nth, seen)| seen.trim() == expected || *nth == 9);
        assert_eq!(seen.unwrap().1.trim(), expected, "from {from} to {targets}");
    }
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn only_what_the_acls_allow_gets_through_and_drift_is_mended() {
    let Some(kube) = Kube::up(&lab()) else { return };
    kube.assert_reaches("desk", "web db", "80 -");
    kube.assert_reaches("web", "desk db", "- 80,81");
    kube.assert_reaches("db", "web desk", "80,81,82 -");
    assert_eq!(kube.unrealized(), ["icmp"]);

    let (namespace, address) = (kube.namespace("web"), kube.sh("db", "touch /mark; hostname -i"));
    kube.ok(&format!("{UP} --env twin"));
    let twin = kube.ok("exec --env twin db -- hostname -i");
    kube.assert_reaches("web", &format!("{} {}", address.trim(), twin.trim()), "80,81 -");

    kube.edit("ports: [81], action: deny", "ports: [80], action: deny");
    kube.edit("links: [back]", "links: [out]");
    kube.ok(UP);
    kube.assert_reaches("desk", "web db", "81 80,81");
    kube.assert_reaches("web", "db", "-");
    kube.sh("db", "test -e /mark");

    // Only the watch can tell it, for it would look by itself an hour from now.
    let (_server, _) = kube.serve("--drift-interval 1h");
    let objects = || kube.kubectl(&format!("-n {namespace} get networkpolicies,services -o jsonpath={{..spec}}"));
    let before = objects();
    kube.kubectl(&format!(
        "-n {namespace} patch networkpolicy node.desk --type merge -p '{{\"spec\": {{\"ingress\": [{{}}]}}}}'"
    ));
    kube.kubectl(&format!("-n {namespace} delete networkpolicy/network.dmz service/db"));
    until(|| objects() == before);
    kube.kubectl(&format!("-n {namespace} delete pod web"));
    until(|| kube.run("exec web -- true").code == Some(0));
    kube.assert_reaches("desk", "web db", "81 80,81");
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn what_a_cluster_cannot_give_is_refused_or_disclosed() {
    let scenario = "name: lab
nodes: {lan: {type: switch}, old_box: {type: compute}}
infrastructure:
  lan:
    properties: {cidr: 10.9.0.0/24, gateway: 10.9.0.1}
    acls: [{name: quiet, protocol: icmp, action: deny}]
  old_box: {links: [lan], properties: [{lan: 10.9.0.7}]}
";
    let Some(kube) = Kube::with(scenario) else { return };
    kube.assert_fails(UP, "cannot name ICMP");
    let shown = kube.run(&format!("{UP} --stand-in"));
    assert!(shown.code == Some(0) && !shown.to_string().contains("10.9.0."), "{shown}");
    assert_eq!(kube.unrealized(), ["acls.quiet", "addresses", "cidr", "hostname", "names"]);
    assert!(kube.ok("status").contains(kube.sh("old_box", "hostname -i").trim()));
    let way_out = "get networkpolicies -o jsonpath={..ipBlock.except}";
    assert!(kube.kubectl(&format!("-n {} {way_out}", kube.namespace("old_box"))).contains("10.0.0.0/8"));
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_cluster_that_ignores_policies_is_found_out_before_a_node_is_built() {
    let Some(kube) = Kube::with("name: lab\nnodes: {box: {type: compute}}\n") else { return };
    // The cluster's policy engine leaves out a namespace with this word.
    let up = "up lab.sdl.yaml --backend kubernetes --env unenforced";
    kube.assert_fails(up, "does not enforce NetworkPolicy");
    assert_eq!(kube.kubectl("get pods -A -l reeve.environment=unenforced,reeve.address -o name"), "");
    let accepted = kube.run(&format!("{up} --backend-option network-policy=unenforced"));
    assert!(accepted.code == Some(0) && accepted.to_string().contains("every pod and every address"), "{accepted}");
}
