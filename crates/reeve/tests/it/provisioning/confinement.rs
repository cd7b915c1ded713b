//! What a node may use and do, and what it gets only with the operator's allowance.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
};

use rustix::process::{Signal, kill_process};

use super::{Backend, Site, on_both, skip};
use crate::{
    harness::until,
    local_nodes::{is_alive, lineage, parent, status},
};

on_both![
    limits_hold_and_change_in_place,
    a_node_gives_up_what_its_scenario_says,
    nothing_of_the_hosts_is_given_without_its_own_allowance,
    privileged_mode_needs_an_allowance_of_its_own,
];

const LIMITED: &str = "name: lab
nodes:
  box:
    type: compute
    resources: {ram: 64 MiB, cpu: 1}
    runtime:
      processes: [{command: [sh, -c, 'while sleep 600; do :; done', LAB]}]
      operational_policy: {resource_limits: {cpu: 0.5, pids: 40}}
";

/// The directory of a process's cgroup for the CPU, in either version.
fn cpu_cgroup(process: &Path) -> String {
    let table = fs::read_to_string(process.join("cgroup")).unwrap();
    let rows: Vec<_> = table.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')).collect();
    let own = rows.iter().find(|(names, _)| names.split(',').any(|name| name == "cpu"));
    let (names, path) = own.or(rows.iter().find(|(names, _)| names.is_empty())).unwrap();
    format!("/sys/fs/cgroup/{names}{path}")
}

fn limits_hold_and_change_in_place(backend: Backend) {
    let Some(site) = Site::with(backend, LIMITED) else { return };
    if !site.up("").is_empty() {
        return skip("this host gives no cgroups");
    }
    let cgroup = cpu_cgroup(&site.tagged_process());
    let quota =
        ["cpu.max", "cpu.cfs_quota_us"].iter().find_map(|file| fs::read_to_string(format!("{cgroup}/{file}")).ok());
    assert_eq!(quota.unwrap().split_whitespace().next(), Some("50000"));

    let eat = || site.run("exec box -- python3 -c 'b\"x\" * (100 << 20)'").code;
    assert_eq!(eat(), Some(137));
    let threads = "import threading as t, time
try:
    for n in range(99): t.Thread(target=time.sleep, args=[99], daemon=True).start()
except RuntimeError: print(n)";
    let started: u32 = site.sh("box", &format!("touch /mark; python3 -c '{threads}'")).trim().parse().unwrap();
    assert!((20..40).contains(&started), "{started}");

    site.edit("64 MiB", "256 MiB");
    site.up("");
    assert_eq!(eat(), Some(0));
    site.sh("box", "test -e /mark");
    site.assert_sound();
    site.ok("down");
    assert!(!Path::new(&cgroup).exists());
}

#[test]
fn no_cgroup_outlasts_a_killed_supervisor_or_the_down_after_a_killed_warden() {
    let Some(site) = Site::with(Backend::Local, LIMITED) else { return };
    if !site.up("").is_empty() {
        return skip("this host gives no cgroups");
    }
    let cgroup = cpu_cgroup(&site.tagged_process());
    kill_process(lineage(&site)[2], Signal::KILL).unwrap();
    until(|| !Path::new(&cgroup).exists());

    site.up("");
    let (cgroup, processes) = (cpu_cgroup(&site.tagged_process()), lineage(&site));
    let warden = parent(processes[2]);
    assert_eq!(status(warden, "Name:").unwrap(), "reeve-warden");
    kill_process(warden, Signal::KILL).unwrap();
    until(|| !processes.into_iter().any(is_alive));
    site.ok("down");
    assert!(!Path::new(&cgroup).exists());
}

const CONFINED: &str = "name: lab
nodes:
  box:
    type: compute
    runtime:
      linux_capabilities: {drop: [CAP_CHOWN]}
      processes: [{name: nap, user: root, command: sleep 600}]
      operational_policy:
        resource_limits:
          process_limits: [{resource: open_file_descriptors, soft: 100, hard: 200, subject: {user: root}, scope: subtree}]
      container:
        dns: [127.0.0.9]
        dns_search: [lab.test]
        dns_options: [attempts:1]
        masked_paths: [/etc/shells, /srv]
        read_only_paths: [/opt]
  sealed:
    type: compute
    runtime:
      linux_capabilities: {drop: [CAP_ALL]}
      container: {read_only_rootfs: true}
      mounts: [{target: /scratch, source_kind: tmpfs}]
";

fn a_node_gives_up_what_its_scenario_says(backend: Backend) {
    let Some(site) = Site::with(backend, CONFINED) else { return };
    assert_eq!(site.up(""), [""; 0]);
    let writable = |paths| format!("for path in {paths}; do if touch $path/new 2>/dev/null; then echo $path; fi; done");
    let inside = "ulimit -Sn; ulimit -Hn; wc -c </etc/shells; sort /etc/resolv.conf | grep '^[a-z]'
        touch /file; chown 1 /file 2>/dev/null || echo kept";
    assert_eq!(
        site.sh("box", inside),
        "100\n200\n0\nnameserver 127.0.0.9\noptions attempts:1\nsearch lab.test\nkept\n"
    );
    assert_eq!(site.sh("box", &writable("/srv /opt /var")), "/var\n");
    assert_eq!(site.sh("sealed", &writable("/ /etc /usr/bin /tmp /scratch")), "/scratch\n");
    assert_eq!(site.sh("sealed", "grep CapEff /proc/self/status"), "CapEff:\t0000000000000000\n");
    site.assert_sound();
}

const ASKING: &str = "name: lab
nodes:
  box:
    type: compute
    runtime:
      linux_capabilities: {add: [CAP_NET_ADMIN]}
      mounts:
        - {target: /in, source_kind: bind, source: LAB/lent, read_only: true}
        - {target: /out, source_kind: bind, source: LAB/lent}
      local_control_interfaces: [{control_interface_id: own, path: /run/own.sock, bind_source: LAB/own.sock}]
      container: {devices: [{host_path: /dev/zero, container_path: /dev/blank}]}
";

const NET_ADMIN: u64 = 1 << 12;
const SYS_ADMIN: u64 = 1 << 21;

/// Which of those two the node's root has.
fn added(site: &Site) -> u64 {
    let bits = site.sh("box", "grep CapEff /proc/self/status | cut -f2");
    u64::from_str_radix(bits.trim(), 16).unwrap() & (NET_ADMIN | SYS_ADMIN)
}

fn privileged_mode_needs_an_allowance_of_its_own(backend: Backend) {
    let scenario = "name: lab\nnodes: {box: {type: compute, runtime: {container: {privileged: true}}}}";
    let Some(site) = Site::with(backend, scenario) else { return };
    site.assert_refused("--allow capabilities,devices,host-mounts,host-namespaces", &["--allow privileged"]);
    assert_eq!(site.up("--stand-in"), ["runtime-container-privileged"]);
    assert_eq!(added(&site), 0);
    assert!(site.ok("plan lab.sdl.yaml --strict --allow privileged").contains("replace"));
    // A privileged container would have the whole host, so no test starts one.
    if backend == Backend::Local {
        site.up("--allow privileged");
        assert_eq!(added(&site), NET_ADMIN | SYS_ADMIN);
    }
}

fn nothing_of_the_hosts_is_given_without_its_own_allowance(backend: Backend) {
    let Some(site) = Site::with(backend, ASKING) else { return };
    site.write("lent/file", "the host's\n");
    let _socket = UnixListener::bind(site.path().join("own.sock")).unwrap();
    for name in ["lent", "own.sock"] {
        fs::set_permissions(site.path().join(name), fs::Permissions::from_mode(0o777)).unwrap();
    }
    let lent = || site.sh("box", "ls -d /in/file /run/own.sock /dev/blank 2>/dev/null | xargs");

    site.assert_refused("", &["--allow capabilities", "--allow devices", "--allow host-mounts"]);
    site.assert_refused("--allow capabilities,devices,privileged", &["--allow host-mounts"]);
    site.up("--stand-in");
    assert_eq!((added(&site), lent()), (0, "\n".into()));

    site.up("--allow capabilities,devices,host-mounts");
    assert_eq!(added(&site), NET_ADMIN);
    let inside =
        "cat /in/file; touch /in/new 2>/dev/null || echo shut; head -c 3 /dev/blank | wc -c; echo made >/out/new
        python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect(\"/run/own.sock\")'";
    assert_eq!(site.sh("box", inside), "the host's\nshut\n3\n");
    assert_eq!(fs::read_to_string(site.path().join("lent/new")).unwrap(), "made\n");
    site.assert_sound();

    // An allowance belongs to one `up`.
    site.up("--stand-in --allow devices");
    assert_eq!((added(&site), lent()), (0, "/dev/blank\n".into()));
    site.ok("down");
    assert!(site.path().join("lent/file").exists());
}
