//! Addresses, names, published ports and shared namespaces. The host's side of every port is on loopback.

use std::{
    io::Read,
    net::{SocketAddr, TcpListener, TcpStream, UdpSocket},
    time::Duration,
};

use serde_json::json;

use super::{Backend, Site, on_both};
use crate::harness::until;

on_both![
    addresses_are_as_written_or_the_lowest_free_and_every_instance_has_a_name,
    a_published_port_leads_in_from_loopback_until_it_is_taken_away,
    a_port_that_is_taken_is_named_before_anything_is_built,
    a_node_shares_the_network_of_another_even_when_that_is_made_anew,
];

const ADDRESSES: &str = "name: lab
nodes:
  lan: {type: switch}
  free: {type: switch}
  pool: {type: compute}
  web:
    type: compute
    runtime:
      network: {hostname: front, endpoints: [{network: lan, ip_address: 10.78.1.3, aliases: [shop]}]}
      container: {extra_hosts: [{hostname: legacy, address: 10.78.1.99}]}
infrastructure:
  lan: {properties: {cidr: 10.78.1.0/24, gateway: 10.78.1.254, internal: true}}
  free: {}
  pool: {links: [lan], count: 3}
  web: {links: [lan, free], properties: [{lan: 10.78.1.3}]}
";

fn addresses_are_as_written_or_the_lowest_free_and_every_instance_has_a_name(backend: Backend) {
    let Some(site) = Site::with(backend, ADDRESSES) else { return };
    assert_eq!(site.up(""), [""; 0]);
    let names = |from, names: &str| site.sh(from, &format!("getent ahostsv4 {names} | awk '/STREAM/ {{print $1}}'"));
    assert_eq!(names("web", "pool pool-2 pool-3 legacy"), "10.78.1.1\n10.78.1.2\n10.78.1.4\n10.78.1.99\n");
    assert_eq!(names("pool-3", "web front shop legacy"), "10.78.1.3\n".repeat(3));
    let inside = "uname -n; ls /sys/class/net | grep eth; cat /proc/sys/net/ipv4/ip_forward
        awk '$2 == \"00000000\" {print $1, $3}' /proc/net/route";
    assert_eq!(site.sh("web", inside), "front\neth0\neth1\n0\neth0 FE014E0A\n");
    assert_eq!(site.node("web")["interfaces"][1], json!({"network": "free", "address": "10.0.0.2"}));
}

/// Greets on TCP port 80, and echoes on UDP port 53.
const SERVER: &str = r#"
      processes:
        - command: [python3, -c, 'import socket as s; l = s.create_server(("", 80)); [l.accept()[0].send(b"hi") for _ in iter(int, 1)]']
        - command: [python3, -c, 'import socket as s; u = s.socket(type=s.SOCK_DGRAM); u.bind(("", 53)); [u.sendto(*u.recvfrom(99)) for _ in iter(int, 1)]']
      service_listeners:
        - {service_listener_id: greeter, address: "*", port: 80}
        - {service_listener_id: echo, address: "*", port: 53, protocol: udp}"#;

fn publishing(ports: &str) -> String {
    format!(
        "name: lab\nnodes:\n  lan: {{type: switch}}\n  web:\n    type: compute\n    runtime:{SERVER}
      network: {{published_ports: [{ports}]}}\ninfrastructure: {{lan: {{}}, web: {{links: [lan]}}}}\n"
    )
}

fn greeting(address: SocketAddr) -> Option<String> {
    let mut text = String::new();
    TcpStream::connect(address).ok()?.read_to_string(&mut text).ok().map(|_| text)
}

fn a_published_port_leads_in_from_loopback_until_it_is_taken_away(backend: Backend) {
    let fixed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let tcp = format!("{{container_port: 80, host_port: {}}}, ", fixed.port());
    let scenario = publishing(&format!("{tcp}{{container_port: 53, protocol: udp, host_ip: 127.0.0.2}}"));
    let Some(site) = Site::with(backend, &scenario) else { return };
    assert_eq!(site.up(""), [""; 0]);
    assert_eq!(greeting(fixed).as_deref(), Some("hi"));
    assert!(site.ok("status").contains(&format!("{fixed}->80/tcp")));
    // It is on that one address, and not on all.
    drop(TcpListener::bind(("127.0.0.3", fixed.port())).unwrap());

    let ports = site.node("web")["ports"].take();
    let udp = ports.as_array().unwrap().iter().find(|port| port["protocol"] == "udp").unwrap();
    let chosen: SocketAddr = udp["host"].as_str().unwrap().parse().unwrap();
    assert_eq!(chosen.ip().to_string(), "127.0.0.2");
    let (client, mut echo) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 4]);
    client.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    until(|| client.send_to(b"ping", chosen).is_ok() && client.recv(&mut echo).is_ok());
    assert_eq!(&echo, b"ping");

    // Its own port is no clash.
    site.up("");
    site.assert_sound();
    site.sh("web", "touch /mark");
    site.edit(&tcp, "");
    site.up("");
    site.sh("web", "test -e /mark");
    assert_eq!(greeting(fixed), None);
}

fn a_port_that_is_taken_is_named_before_anything_is_built(backend: Backend) {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = holder.local_addr().unwrap().port();
    let published = format!("{{container_port: 80, host_port: {port}}}");
    let Some(site) = Site::with(backend, &publishing(&published)) else { return };
    site.assert_refused("", &[&format!("TCP port {port} is taken by another program")]);

    drop(holder);
    let rival = format!("  rival: {{type: compute, runtime: {{network: {{published_ports: [{published}]}}}}}}");
    site.edit("nodes:\n", &format!("nodes:\n{rival}\n"));
    site.assert_refused("", &[&format!("TCP port {port} is taken by the node `")]);
}

fn a_node_shares_the_network_of_another_even_when_that_is_made_anew(backend: Backend) {
    let scenario = format!(
        "name: lab\nnodes:\n  lan: {{type: switch}}\n  client: {{type: compute}}
  owner: {{type: compute, runtime: {{network: {{hostname: first}}}}}}
  sidecar:\n    type: compute\n    runtime:{SERVER}
      container: {{namespaces: {{network: {{target_node_ref: owner}}}}}}
infrastructure: {{lan: {{}}, owner: {{links: [lan]}}, client: {{links: [lan]}}}}\n"
    );
    let Some(site) = Site::with(backend, &scenario) else { return };
    let assert_shared = || {
        let dial = |from, to| {
            let call = format!("import socket; print(socket.create_connection(('{to}', 80), 20).recv(9).decode())");
            site.sh(from, &format!("python3 -c \"{call}\""))
        };
        assert_eq!([dial("owner", "localhost"), dial("client", "owner"), dial("client", "sidecar")], ["hi\n"; 3]);
        assert_eq!(site.node("sidecar")["interfaces"], site.node("owner")["interfaces"]);
        site.assert_sound();
    };
    site.up("");
    assert_shared();
    site.sh("sidecar", "getent hosts client; touch /mark");
    site.sh("owner", "test ! -e /mark");

    site.ok("stop owner");
    site.assert_sound();
    site.ok("start owner");
    site.edit("hostname: first", "hostname: second");
    site.up("");
    assert_shared();
}
