//! What can reach what. The listeners are the tests' own, and a way out leads only as far as the Engine's host.

use std::{
    io::Read,
    net::{TcpListener, TcpStream},
};

use super::{Dock, UP};
use crate::local_network::{reached, scenario};

pub(super) fn switch(third: u8, internal: bool) -> String {
    format!("properties: {{cidr: 10.77.{third}.0/24, gateway: 10.77.{third}.1, internal: {internal}}}")
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn the_first_rules_are_added_and_taken_away_with_no_restart() {
    let infrastructure = |rules: &str, own: &str| {
        let (a, b) = (switch(1, true), switch(2, true));
        format!(
            "\n  a: {{{a}}}\n  b: {{{b}, acls: [{rules}]}}\n  client: {{links: [a]}}\n  both: {{links: [b, a]}}
  server: {{links: [b], acls: [{own}]}}\n"
        )
    };
    let lab = |rules, own| scenario(&["a", "b"], &["client", "both", "server"], &infrastructure(rules, own));
    let Some(dock) = Dock::up(&lab("", "")) else { return };
    let started = || dock.inspect(&dock.container("server"))["State"]["StartedAt"].take();
    let (before, targets) = (started(), "both,80 server,80 server,81 server,82");
    assert_eq!(reached(&dock, "client", targets), "both,80");
    let inside = "ip -br -4 address show eth0 | tr -s ' ' | cut -d' ' -f3; ip route show default | cut -d' ' -f3";
    assert_eq!(
        dock.sh("both", &format!("{inside}; cat /proc/sys/net/ipv4/ip_forward")),
        "10.77.2.2/24\n10.77.2.1\n0\n"
    );

    let (allow, deny) =
        ("{direction: in, protocol: tcp, ports: [80, 81]}", "{protocol: tcp, ports: [81], action: deny}");
    dock.write("lab.sdl.yaml", lab(allow, deny));
    dock.ok(UP);
    assert_eq!(reached(&dock, "client", targets), "both,80 server,80");
    assert_eq!(reached(&dock, "both", "server,81 server,82"), "server,82");
    assert_eq!(reached(&dock, "server", "localhost,81 client,80"), "localhost,81");
    assert_ne!(dock.run("exec server -- nft flush ruleset").code, Some(0));

    dock.write("lab.sdl.yaml", lab("", ""));
    dock.ok(UP);
    assert_eq!(
        (reached(&dock, "client", targets), reached(&dock, "both", "server,81")),
        ("both,80".into(), "server,81".into())
    );
    assert_eq!(started(), before);
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn two_copies_with_one_subnet_reach_neither_each_other_nor_the_host() {
    let pair = |last: u8| {
        let lan = switch(3, true);
        let links = format!(
            "one: {{links: [lan], properties: [{{lan: 10.77.3.11}}]}}\n  two: {{links: [lan], properties: [{{lan: 10.77.3.{last}}}]}}"
        );
        scenario(&["lan"], &["one", "two"], &format!("\n  lan: {{{lan}}}\n  {links}\n"))
    };
    let Some((first, second)) = Dock::up(&pair(12)).zip(Dock::up(&pair(13))) else { return };
    // On every address, so that it would answer at the gateway's if that were one of the host's.
    let host = TcpListener::bind("0.0.0.0:0").unwrap();
    let port = host.local_addr().unwrap().port();
    TcpStream::connect(("127.0.0.1", port)).unwrap();

    let targets = format!("10.77.3.12,80 10.77.3.13,80 two,81 10.77.3.1,{port}");
    assert_eq!(reached(&first, "one", &targets), "10.77.3.12,80 two,81");
    assert_eq!(reached(&second, "one", &targets), "10.77.3.13,80 two,81");
    assert_eq!(
        second.sh("one", "getent ahostsv4 one | cut -d' ' -f1 | sort -u; getent hosts nowhere.invalid || :"),
        "10.77.3.11\n"
    );
    assert_eq!(second.run("drift").code, Some(0));

    second.write("lab.sdl.yaml", pair(14));
    second.ok(UP);
    assert_eq!(reached(&second, "one", "two,80 10.77.3.13,80 10.77.3.14,80"), "two,80 10.77.3.14,80");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn only_an_open_network_has_a_way_out_and_a_published_port_leads_in() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (open, shut) = (switch(4, false), switch(5, true));
    let infrastructure = format!(
        "\n  open: {{{open}}}\n  shut: {{{shut}}}\n  outer: {{links: [open]}}\n  inner: {{links: [shut]}}\n  site: {{links: [shut]}}\n"
    );
    let site = format!(
        "nodes:\n  site:\n    type: compute\n    runtime:
      processes: [{{command: [python3, -c, 'import socket as s; l = s.create_server((\"\", 90)); [l.accept()[0].send(b\"hi\") for _ in range(99)]']}}]
      service_listeners: [{{service_listener_id: site, address: '*', port: 90}}]
      network: {{published_ports: [{{container_port: 90, host_port: {port}}}]}}\n"
    );
    let lab = scenario(&["open", "shut"], &["outer", "inner"], &infrastructure).replace("nodes:\n", &site);
    let Some(dock) = Dock::up(&lab) else { return };

    let mut greeting = String::new();
    TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_string(&mut greeting).unwrap();
    assert_eq!(greeting, "hi");

    let router = dock.inspect(&format!("{}Router", dock.prefix("site")));
    let uplink = &router["NetworkSettings"]["Networks"][format!("{}-Uplink", dock.prefix("site"))];
    let outside = TcpListener::bind((uplink["Gateway"].as_str().unwrap(), 0)).unwrap();
    let target = outside.local_addr().unwrap().to_string().replace(':', ",");
    assert_eq!(reached(&dock, "outer", &format!("{target} inner,80")), target);
    assert_eq!(reached(&dock, "inner", &target), "");

    let rival = Dock::with(&lab).unwrap();
    let refused = rival.run(UP);
    assert!(
        refused.code == Some(1) && refused.stderr.contains(&format!("{port} is taken by the container reeve-")),
        "{refused}"
    );
}
