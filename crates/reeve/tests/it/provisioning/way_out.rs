//! The way out of `local`. Reeve runs in a network namespace of the test's, which has no link to anywhere else.

use super::skip;
use crate::{
    harness::{Lab, Run, Running, host_has},
    local_network::{reached, scenario},
};

/// The whole outside: two servers, one more on loopback and one link-local, and a name server that knows one address.
const OUTSIDE: &str = r#"
import os, socket, subprocess, sys
for command in ["ip link set lo up", "mount --bind resolv.conf /etc/resolv.conf"] + [
    f"ip address add {address} dev lo" for address in ["198.51.100.7", "198.51.100.53", "169.254.9.9"]
]:
    subprocess.run(command.split(), check=True)
ends = [("198.51.100.7", 80), ("198.51.100.7", 81), ("127.0.0.1", 90), ("169.254.9.9", 80)]
held = [socket.create_server(end) for end in ends]
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("198.51.100.53", 53))
print("ready", os.getpid(), file=sys.stderr, flush=True)
while True:
    query, client = names.recvfrom(512)
    record = bytes.fromhex("c00c000100010000003c0004c6336407") if query[-4:-2] == b"\0\1" else b""
    names.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(record), 0, 0, 0, 0]) + query[12:] + record, client)
"#;

const INFRASTRUCTURE: &str = "
  open:
    properties: {cidr: 10.1.0.0/24, gateway: 10.1.0.1, internal: false}
    acls: [{direction: out, protocol: tcp, ports: [81], action: deny}]
  shut: {properties: {cidr: 10.2.0.0/24, gateway: 10.2.0.1, internal: true}}
  outer: {links: [open]}
  inner: {links: [shut]}
";

#[test]
fn an_open_network_is_let_out_only_if_allowed_and_never_to_the_hosts_loopback() {
    if !["pasta", "/usr/sbin/nft", "/usr/bin/python3", "nsenter"].into_iter().all(host_has) {
        return;
    }
    if !rustix::process::geteuid().is_root() {
        return skip("only root can make the outside");
    }
    let lab = Lab::with(&scenario(&["open", "shut"], &["outer", "inner"], INFRASTRUCTURE));
    lab.write("resolv.conf", "nameserver 198.51.100.53\n");
    let outside = lab.program("unshare").args(["--net", "--mount", "/usr/bin/python3", "-c", OUTSIDE]).spawn();
    let mut outside = Running::from(outside.unwrap());
    let pid = outside.wait_for("ready ").trim().replace("ready ", "");
    // An engine has the namespace of the command that started it, and hands that to the environment.
    let up = |options: &[&str]| {
        lab.wait_for_engine_to_leave();
        let mut command = lab.program("nsenter");
        command.args(["--target", &pid, "--net", "--mount", "--wd", "reeve", "up", "lab.sdl.yaml"]).args(options);
        let run = Run::from(command.output().unwrap());
        assert_eq!(run.code, Some(0), "{run}");
        run.stdout + &run.stderr
    };
    let targets = "198.51.100.7,80 198.51.100.7,81 169.254.9.9,80 169.254.77.1,90 10.1.0.1,90 127.0.0.1,90";

    assert!(up(&[]).contains("that needs `--allow egress`"));
    assert_eq!(reached(&lab, "outer", targets), "");

    assert!(!up(&["--allow", "egress"]).contains("Not realized"));
    assert_eq!(reached(&lab, "outer", &format!("{targets} inner,80")), "198.51.100.7,80");
    assert_eq!(reached(&lab, "outer", "outside.test,80"), "outside.test,80");
    assert_eq!(reached(&lab, "inner", targets), "");
    assert_eq!(lab.run("exec inner -- getent hosts outside.test").code, Some(2));
    lab.ok("drift");

    lab.ok("exec outer -- touch /mark");
    up(&[]);
    assert_eq!(reached(&lab, "outer", targets), "");
    lab.ok("exec outer -- test -e /mark");
}
