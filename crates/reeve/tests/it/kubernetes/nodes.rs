//! What is in a pod, and what can be done with it.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use super::{IMAGE, Kube, UP};
use crate::harness::{streaming, until};

const LAB: &str = "name: lab
nodes:
  app:
    type: compute
    os: linux
    os_distribution: debian
    os_version: '12'
    resources: {ram: 256 MiB, cpu: 1}
    features: {setup: worker}
    roles: {worker: {username: ann}}
    runtime:
      environment: [{name: MODE, value: \"it's $first\"}, {name: TOKEN, value: hunter2222, value_classification: secret_fixture}]
      processes:
        - {name: nap, user: ann, working_directory: /srv, command: [sh, -c, 'echo $$ >/tmp/pid; echo $MODE $TOKEN; exec sleep 600']}
      operational_policy: {restart: always}
      filesystem_inventory: [{path: /srv/note, entry_type: file, owner_user: ann, owner_group: staff, mode: '0640'}]
      mounts: [{target: /scratch, source_kind: tmpfs, options: [size=1m]}]
      network: {hostname: front}
  pool: {type: compute}
infrastructure:
  pool: {count: 2}
features:
  setup: {type: configuration}
accounts:
  ann: {node: app, username: ann, groups: [staff]}
content:
  note: {type: file, target: app, path: /srv/note, text: hello}
  each: {type: file, target: pool, path: '/var/run/deep/-a \\n b', text: same}
generated_artifacts:
  flag:
    generator: random_value
    lifecycle: regenerate_on_change
    regeneration_scope: per_instantiation
    random_value: {alphabet: hex_lower, length: 32}
    provenance: flag/1
    outputs: [{name: value, path: flag, sensitivity: secret}]
    consumers: [{node: app, mount_destination: /prize, access_mode: read_only}]
persistent_volumes:
  data: {lifecycle: ephemeral, access_mode: read_write_many, consumers: [{node: app, mount_destination: /data, access_mode: read_write}, {node: pool, mount_destination: /seen, access_mode: read_only}]}
";

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_pod_has_what_was_authored_and_its_spec_no_secret() {
    let Some(kube) = Kube::with(LAB) else { return };
    kube.write("lab.reeve.toml", "[feature.setup]\nrun = 'id -un >>/tmp/setup'\n");
    kube.ok(UP);
    let inside = "uname -n; cat /srv/note /tmp/setup; stat -c '%U:%G %a' /srv/note; stat -fc %T /scratch
        env | sort | cut -d= -f1 | xargs; umask; cat /sys/fs/cgroup/memory/memory.limit_in_bytes; echo shared >/data/file
        touch /prize/flag 2>/dev/null || wc -c </prize/flag; ls /run/secrets 2>/dev/null; grep Seccomp: /proc/1/status";
    let expected =
        "front\nhelloann\nann:staff 640\ntmpfs\nHOME MODE PATH PWD TOKEN USER\n0022\n268435456\n32\nSeccomp:\t2\n";
    assert_eq!(kube.sh("app", inside), expected);
    let as_ann =
        "exec --user ann app -- sh -c 'readlink /proc/$(cat /tmp/pid)/cwd; id -Gn; grep CapEff /proc/$$/status'";
    assert_eq!(kube.ok(as_ann), "/srv\nann staff\nCapEff:\t0000000000000000\n");
    assert_eq!(kube.sh("pool-2", "cat /run/deep/* /seen/file; ! touch /seen/x 2>/dev/null"), "sameshared\n");
    assert_eq!(kube.ok("logs app"), "app/nap | it's $first [secret]\n");
    assert_eq!(kube.unrealized(), [""; 0]);

    let namespace = kube.namespace("app");
    let objects = kube.kubectl(&format!("-n {namespace} get pods,services,networkpolicies,pvc -o json"));
    assert!(!objects.contains("hunter2222") && !objects.contains(&kube.sh("app", "cat /prize/flag")), "{objects}");

    let pid = kube.sh("app", "cat /tmp/pid");
    kube.edit("text: hello", "text: again");
    kube.ok(UP);
    assert_eq!(kube.sh("app", "cat /srv/note /tmp/pid /tmp/setup"), format!("again{pid}ann\n"));
    kube.edit("it's $first", "second");
    kube.edit("count: 2", "count: 3");
    kube.ok(UP);
    assert!(kube.ok("logs app").ends_with("app/nap | second [secret]\n"));
    assert_eq!(kube.sh("pool-3", "cat /run/deep/*"), "same");
    kube.edit("256 MiB", "128 MiB");
    kube.ok(UP);
    assert_eq!(kube.sh("app", "cat /sys/fs/cgroup/memory/memory.limit_in_bytes /data/file"), "134217728\nshared\n");

    kube.ok("down");
    assert!(!kube.kubectl("get namespaces").contains(&namespace));
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn commands_copies_ports_and_logs_reach_a_pod() {
    let scenario = "name: lab
nodes:
  web:
    type: compute
    runtime:
      processes: [{name: http, command: python3 -u -m http.server --bind 127.0.0.1 --directory /srv 80}]
      service_listeners: [{service_listener_id: http, address: 127.0.0.1, port: 80}]
";
    let Some(kube) = Kube::up(scenario) else { return };
    let failed = kube.run("exec web -- sh -c 'printf out; printf err >&2; exit 7'");
    assert_eq!((failed.code, &*failed.stdout, &*failed.stderr), (Some(7), "out", "err"));
    assert_eq!(kube.run("exec web -- absent").code, Some(127));
    kube.assert_fails("exec --user nobody-here web -- true", "nobody-here");
    kube.assert_fails("exec ../web -- true", "../web");
    assert_eq!(kube.sh("web", "sleep 600 & echo left"), "left\n");
    assert!(kube.ok("exec -t web -- stty size").ends_with("24 80\r\n"));

    let bytes: Vec<u8> = (0..6 << 20).map(|index: u32| (index ^ index >> 9) as u8 | 0xf0).collect();
    assert!(kube.run_with_input("exec web -- cat", &bytes).stdout == bytes);
    // Input that a command does not read is no script.
    kube.run_with_input("exec web -- true", b"touch /ran\n");
    kube.write("blob", &bytes[..100_000]);
    kube.ok("cp blob web:/srv/");
    assert_eq!(kube.sh("web", "test ! -e /ran && wc -c </srv/blob"), "100000\n");

    kube.run("exec --timeout 2s web -- sh -c 'setsid sleep 777 & touch /began; sleep 778'");
    until(|| kube.sh("web", "ls /began; cat /proc/*/cmdline 2>/dev/null | grep -ac '77[78]' || :") == "/began\n0\n");
    // Each shell ends with its connection.
    until(|| kube.sh("web", "grep -lxa /bin/sh. /proc/[0-9]*/cmdline | wc -l") == "1\n");

    let (_forward, mut address) = streaming(kube.command("forward web:80"));
    let (_follower, mut log) = streaming(kube.command("logs -f web"));
    assert!(log.next().unwrap().starts_with("web/http | Serving HTTP"));
    let (mut connection, mut reply) = (TcpStream::connect(address.next().unwrap()).unwrap(), Vec::new());
    connection.write_all(b"GET /blob HTTP/1.0\r\n\r\n").unwrap();
    connection.read_to_end(&mut reply).unwrap();
    assert!(reply.ends_with(&bytes[..100_000]));
    assert!(log.next().unwrap().contains("GET /blob"));
    kube.ok("reset web");
    assert!(log.any(|line| line.starts_with("web/http | Serving HTTP")));
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn an_image_runs_its_own_process_or_the_entrypoint_that_it_is_given() {
    let scenario = "name: lab
nodes:
  own:
    type: compute
    source: shop
    runtime:
      environment: [{name: KEY, value: hunter2222, value_classification: secret_fixture}, {name: MODE, value: own}]
      container: {command: [sh, -c, 'echo $KEY $MODE ''$(MODE)''; exec sleep 600']}
  given:
    type: compute
    source: shop
    runtime:
      container: {entrypoint: [sh, -c], command: ['id -un; cat /etc/motd; exec sleep 600']}
      processes: [{name: main, user: ann}]
accounts:
  ann: {node: given, username: ann}
content:
  motd: {type: file, target: given, path: /etc/motd, text: \"there first\\n\"}
";
    let Some(kube) = Kube::with(scenario) else { return };
    let up = format!("{UP} --image shop={IMAGE}");
    kube.ok(&up);
    until(|| kube.ok("logs") == "given/main | ann\ngiven/main | there first\nown/main | [secret] own $(MODE)\n");
    assert_eq!(kube.sh("own", "echo $MODE"), "own\n");
    assert!(!kube.kubectl(&format!("-n {} get pods -o json", kube.namespace("own"))).contains("hunter2222"));

    kube.edit(
        "exec sleep 600']}\n  given",
        "exit 3']}\n      service_listeners: [{service_listener_id: never, address: '*', port: 80}]\n  given",
    );
    kube.assert_fails(&up, "exited 3 in `own`");
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_privilege_needs_the_operators_allowance() {
    let scenario = "name: lab\nnodes:\n  box: {type: compute, runtime: {linux_capabilities: {add: [CAP_NET_ADMIN], drop: [CAP_NET_RAW]}}}\n";
    let Some(kube) = Kube::with(scenario) else { return };
    let held = || {
        let mask = u64::from_str_radix(kube.sh("box", "grep CapEff /proc/$$/status | cut -f2").trim(), 16).unwrap();
        [12, 13].map(|bit| mask >> bit & 1)
    };
    kube.assert_fails(UP, "--allow capabilities");
    kube.ok(&format!("{UP} --stand-in"));
    assert_eq!(held(), [0, 0]);
    kube.ok(&format!("{UP} --allow capabilities"));
    assert_eq!(held(), [1, 0]);
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_retained_volume_outlives_down_and_nothing_else_does() {
    let scenario = "name: lab
nodes: {box: {type: compute}}
persistent_volumes:
  kept: {lifecycle: retain, access_mode: read_write_once, consumers: [{node: box, mount_destination: /kept, access_mode: read_write}]}
";
    let Some(kube) = Kube::up(scenario) else { return };
    let namespace = kube.namespace("box");
    kube.sh("box", "echo mine >/kept/file");
    kube.ok("down");
    let left = kube.kubectl(&format!("-n {namespace} get pods,services,networkpolicies,secrets,pvc -o name"));
    assert_eq!(left.lines().map(|it| it.split('/').next().unwrap()).collect::<Vec<_>>(), ["persistentvolumeclaim"]);
    kube.edit("retain", "ephemeral");
    kube.ok(UP);
    assert_eq!(kube.sh("box", "cat /kept/file"), "mine\n");
    kube.ok("down");
    assert!(!kube.kubectl("get namespaces").contains(&namespace));
}
