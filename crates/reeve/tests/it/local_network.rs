//! What can reach what on the `local` backend. Every packet stays in the test's own namespaces, or on loopback.

use std::net::{TcpListener, TcpStream};

use crate::harness::{Lab, host_has};

/// `net.py serve` accepts on ports 80 to 83. `net.py HOST,PORT[,udp]...` prints those that its packets reach.
const NET_PY: &str = r#"
import concurrent.futures, signal, socket, sys
def reaches(target):
    host, port, *udp = target.split(",")
    kind = socket.SOCK_DGRAM if udp else socket.SOCK_STREAM
    family, *_, address = socket.getaddrinfo(host, port, type=kind)[0]
    with socket.socket(family, kind) as probe:
        probe.settimeout(1.5)
        try:
            probe.connect(address)
            udp and probe.send(b"?") and probe.recv(1)
            return True
        except OSError as error:
            return bool(udp) and isinstance(error, ConnectionRefusedError)
if sys.argv[1] == "serve":
    held = [socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True) for port in range(80, 84)]
    signal.pause()
with concurrent.futures.ThreadPoolExecutor(32) as pool:
    print(*(target for target, open in zip(sys.argv[1:], pool.map(reaches, sys.argv[1:])) if open), end="")
"#;

/// Each host serves, and has `net.py`.
pub(crate) fn scenario(switches: &[&str], hosts: &[&str], infrastructure: &str) -> String {
    let runtime = "{processes: [{command: python3 /net.py serve}], \
                   service_listeners: [{service_listener_id: last, address: '*', port: 83}]}";
    let switches = switches.iter().map(|name| format!("  {name}: {{type: switch}}\n"));
    let nodes: String =
        switches.chain(hosts.iter().map(|name| format!("  {name}: {{type: compute, runtime: {runtime}}}\n"))).collect();
    let place = |name: &&str| format!("  on-{name}: {{type: file, target: {name}, path: /net.py, text: {NET_PY:?}}}\n");
    format!(
        "name: lab\nnodes:\n{nodes}content:\n{}infrastructure:{infrastructure}",
        hosts.iter().map(place).collect::<String>()
    )
}

fn up(scenario: &str) -> Option<Lab> {
    let lab = (host_has("/usr/sbin/nft") && host_has("/usr/bin/python3")).then(|| Lab::with(scenario))?;
    lab.ok("up lab.sdl.yaml");
    Some(lab)
}

pub(crate) fn reached(lab: &Lab, from: &str, targets: &str) -> String {
    lab.ok(&format!("exec {from} -- python3 /net.py {targets}"))
}

#[test]
fn between_networks_the_first_match_of_each_list_decides_and_one_must_allow() {
    let infrastructure = "
  a:
    acls: [{direction: out, to_net: b, protocol: tcp, ports: [82], action: deny}]
  b:
    acls:
      - {direction: in, protocol: tcp, ports: [81], action: deny}
      - {direction: in, from_net: a, protocol: tcp, ports: [80, 81, 82], action: allow}
      - {direction: in, protocol: udp, ports: [53], action: allow}
  c: {}
  plain: {links: [a]}
  trusted:
    links: [a]
    acls: [{direction: out, protocol: tcp, ports: [81, 83], action: allow}]
  server: {links: [b]}
  stranger: {links: [c]}
";
    let Some(lab) = up(&scenario(&["a", "b", "c"], &["plain", "trusted", "server", "stranger"], infrastructure)) else {
        return;
    };
    let server = "server,80 server,81 server,82 server,83 server,53,udp server,80,udp";
    assert_eq!(
        reached(&lab, "plain", &format!("{server} trusted,82 stranger,80")),
        "server,80 server,53,udp trusted,82"
    );
    assert_eq!(reached(&lab, "trusted", server), "server,80 server,83 server,53,udp");
    assert_eq!(reached(&lab, "stranger", server), "server,53,udp");
    assert_eq!(reached(&lab, "server", "plain,80 trusted,83"), "");
}

#[test]
fn a_nodes_list_guards_all_but_loopback_and_is_swapped_without_a_restart() {
    let infrastructure = "
  lan: {}
  client:
    links: [lan]
    acls: [{direction: out, protocol: tcp, ports: [82], action: deny}]
  server:
    links: [lan]
    acls:
      - {direction: in, protocol: tcp, ports: [80, 82], action: allow}
      - {action: deny}
";
    let Some(lab) = up(&scenario(&["lan"], &["client", "server"], infrastructure)) else { return };
    let processes = lab.ok("exec server -- grep -l python3 /proc/2/comm");
    assert_eq!(reached(&lab, "client", "server,80 server,81 server,82"), "server,80");
    assert_eq!(reached(&lab, "server", "localhost,81 server,81 client,80"), "localhost,81 server,81");

    lab.edit("      - {action: deny}\n", "");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(reached(&lab, "client", "server,80 server,81"), "server,80 server,81");
    assert_eq!(lab.ok("exec server -- grep -l python3 /proc/2/comm"), processes);
}

#[test]
fn a_list_too_long_for_one_transaction_keeps_its_order_and_is_swapped_whole() {
    let filler: String =
        (1000..2000).map(|port| format!("{{protocol: tcp, ports: [{port}], action: deny}}, ")).collect();
    let many_ports: String = (2000..6000).map(|port| format!("{port}, ")).collect();
    let acls = format!(
        "[{{protocol: tcp, ports: [81], action: deny}}, {filler}{{protocol: tcp, ports: [{many_ports}80, 81]}}]"
    );
    let infrastructure =
        format!("\n  a: {{}}\n  b: {{}}\n  client: {{links: [a]}}\n  server: {{links: [b], acls: {acls}}}\n");
    let Some(lab) = up(&scenario(&["a", "b"], &["client", "server"], &infrastructure)) else { return };
    assert_eq!(reached(&lab, "client", "server,80 server,81 server,82"), "server,80");
    lab.edit("ports: [81]", "ports: [80]");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(reached(&lab, "client", "server,80 server,81 server,82"), "server,81");
}

#[test]
fn ipv6_networks_are_routed_and_guarded_alike() {
    let infrastructure = "
  a: {properties: {cidr: 'fd00:a::/64', gateway: 'fd00:a::1', internal: true}}
  b:
    properties: {cidr: 'fd00:b::/64', gateway: 'fd00:b::1', internal: true}
    acls: [{direction: in, protocol: tcp, ports: [80, 81], action: allow}]
  client: {links: [a]}
  server:
    links: [b]
    acls: [{from_net: a, protocol: tcp, ports: [81], action: deny}]
";
    let Some(lab) = up(&scenario(&["a", "b"], &["client", "server"], infrastructure)) else { return };
    assert_eq!(reached(&lab, "client", "fd00:b::2,80 server,81 server,82"), "fd00:b::2,80");
}

#[test]
fn a_node_on_two_networks_does_not_forward_and_without_an_allow_nothing_is_routed() {
    let infrastructure = "
  a: {acls: [{action: allow}]}
  b: {}
  left: {links: [a]}
  both: {links: [b, a]}
  right: {links: [b]}
";
    let Some(lab) = up(&scenario(&["a", "b"], &["left", "both", "right"], infrastructure)) else { return };
    assert_eq!(reached(&lab, "left", "both,80 right,80"), "both,80 right,80");
    lab.edit("{acls: [{action: allow}]}", "{}");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(reached(&lab, "left", "both,80 right,80"), "both,80");
    assert_eq!(lab.ok("exec both -- cat /proc/sys/net/ipv4/ip_forward"), "0\n");
}

const PAIR: &str = "
  lan: {properties: {cidr: 10.9.0.0/24, gateway: 10.9.0.1, internal: true}}
  one: {links: [lan], properties: [{lan: 10.9.0.11}]}
  two: {links: [lan], properties: [{lan: 10.9.0.12}]}
";

#[test]
fn an_internal_network_reaches_neither_the_host_nor_another_environment() {
    let Some(lab) = up(&scenario(&["lan"], &["one", "two"], PAIR)) else { return };
    let Some(other) = up(&scenario(&["lan"], &["one", "two"], &PAIR.replace(".12", ".13"))) else { return };
    // On every address, so that it would answer at the gateway's if that were one of the host's.
    let host = TcpListener::bind("0.0.0.0:0").unwrap();
    let port = host.local_addr().unwrap().port();
    TcpStream::connect(("127.0.0.1", port)).unwrap();

    let targets = format!("10.9.0.12,80 10.9.0.13,80 10.9.0.1,{port} 127.0.0.1,{port}");
    assert_eq!(reached(&lab, "one", &targets), "10.9.0.12,80");
    assert_eq!(reached(&other, "one", &targets), "10.9.0.13,80");
}

#[test]
fn nodes_may_swap_addresses_and_a_network_may_move() {
    let Some(lab) = up(&scenario(&["lan"], &["one", "two"], PAIR)) else { return };
    assert_eq!(reached(&lab, "one", "two,80"), "two,80");
    lab.ok("exec one -- touch /mark");
    let swapped = PAIR.replace(".11", ".x").replace(".12", ".11").replace(".x", ".12");
    for (infrastructure, address) in [(swapped.clone(), "10.9.0.11"), (swapped.replace("10.9.", "10.8."), "10.8.0.11")]
    {
        lab.write("lab.sdl.yaml", scenario(&["lan"], &["one", "two"], &infrastructure));
        lab.ok("up lab.sdl.yaml");
        assert_eq!(reached(&lab, "one", "two,80"), "two,80");
        lab.ok(&format!("exec one -- sh -c 'test -e /mark && grep -x \"{address}.two\" /etc/hosts'"));
    }
}
