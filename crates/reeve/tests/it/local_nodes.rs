//! The life of nodes on the `local` backend, and the walls around them.

use std::{fs, path::Path, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Lab, host_has};

const SCENARIO: &str = "name: lab
nodes:
  lan: {type: switch, description: before}
  app:
    type: compute
    runtime:
      environment: [{name: MODE, value: first}]
      processes: [{name: nap, user: ann, command: [sh, -c, 'while sleep 600; do :; done', TAG]}]
      filesystem_inventory: [{path: /srv/note, entry_type: file, owner_user: ann, mode: '0640'}]
  other: {type: compute}
infrastructure:
  lan: {}
  app: {links: [lan]}
  other: {links: [lan]}
accounts:
  ann: {node: app, username: ann}
content:
  note: {type: file, target: app, path: /srv/note, text: hello}
";

/// The lab's directory is on its process's command line, by which the test knows that process for its own.
pub(crate) fn up() -> Lab {
    let lab = Lab::new();
    lab.write("lab.sdl.yaml", SCENARIO.replace("TAG", lab.path().to_str().unwrap()));
    lab.ok("up lab.sdl.yaml");
    lab
}

/// A field of a process's `status`, which is gone once it has been reaped.
pub(crate) fn status(pid: Pid, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.split_whitespace().next()?.to_owned()))
}

pub(crate) fn is_alive(pid: Pid) -> bool {
    status(pid, "State:").is_some_and(|state| state != "Z")
}

pub(crate) fn parent(pid: Pid) -> Pid {
    Pid::from_raw(status(pid, "PPid:").unwrap().parse().unwrap()).unwrap()
}

/// The host's pids of the lab's process, its node's init and its supervisor.
pub(crate) fn lineage(lab: &Lab) -> [Pid; 3] {
    let ending = format!("done\0{}\0", lab.path().display());
    let pids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?));
    let mut ours =
        pids.filter(|pid| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(ending.as_bytes())));
    let process = ours.next().unwrap();
    let lineage = [process, parent(process), parent(parent(process))];
    assert_eq!([1, 2].map(|step| status(lineage[step], "Name:").unwrap()), ["reeve-init", "reeve-local"]);
    lineage
}

fn kill(pid: Pid) {
    kill_process(pid, Signal::KILL).unwrap();
    while is_alive(pid) {
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn only_a_change_to_its_processes_or_environment_restarts_a_node() {
    let lab = up();
    let (before, file) = (lineage(&lab), lab.sh("app", "stat -c '%U %a' /srv/note"));
    lab.ok("up lab.sdl.yaml");
    lab.edit("description: before", "description: after");
    lab.edit("text: hello", "text: goodbye");
    lab.edit("  other: {type: compute}\n", "  other: {type: compute}\n  added: {type: compute}\n");
    lab.edit("  other: {links: [lan]}\n", "  other: {links: [lan]}\n  added: {links: [lan]}\n");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lineage(&lab), before);
    assert_eq!(lab.sh("app", "cat /srv/note; grep -c added /etc/hosts"), "goodbye1\n");
    assert_eq!(lab.sh("app", "stat -c '%U %a' /srv/note"), file);
    assert!(file.ends_with(" 640\n"));

    lab.edit("value: first", "value: second");
    lab.ok("up lab.sdl.yaml");
    assert!(!is_alive(before[0]));
    assert_eq!(lineage(&lab)[1..], before[1..]);
}

#[test]
fn a_killed_node_or_supervisor_is_rebuilt_with_its_files() {
    let lab = up();
    for (victim, neighbour_survives) in [(1, true), (2, false)] {
        lab.sh("other", "touch /mark");
        kill(lineage(&lab)[victim]);
        assert!(lab.run("status").stdout.contains("missing"));
        lab.ok("up lab.sdl.yaml");
        assert_eq!(lab.sh("app", "cat /srv/note; id -u ann; cat /sys/class/net/eth0/operstate"), "hello1000\nup\n");
        assert_eq!(lab.run("exec other -- test -e /mark").code == Some(0), neighbour_survives);
    }
}

#[test]
fn down_leaves_nothing_and_up_never_touched_the_host() {
    let host = || {
        let links = fs::read_to_string("/proc/net/dev").unwrap();
        let names = links.lines().filter_map(|line| Some(line.split_once(':')?.0.trim().to_owned()));
        // The tests on Docker make and remove these meanwhile.
        names.filter(|name| !name.starts_with("br-") && !name.starts_with("veth")).collect::<Vec<_>>()
    };
    let links = host();
    let lab = up();
    let processes = lineage(&lab);
    assert_eq!(host(), links);
    assert!(!fs::read_to_string("/proc/self/mountinfo").unwrap().contains(lab.path().to_str().unwrap()));

    lab.ok("down");
    // Every namespace, mount and link hangs on one of these.
    assert_eq!(processes.map(is_alive), [false; 3]);
    assert!(!lab.state().join("environments/default").exists());
}

#[test]
fn a_timeout_kills_the_command_and_children_that_have_detached() {
    let lab = up();
    let run = lab.run("exec --timeout 1 other -- sh -c '(setsid sleep 600 & echo $! >/child); sleep 600'");
    assert_eq!(run.code, Some(124), "{run}");
    lab.sh("other", "test -s /child && ! grep -s '^State:.[^Z]' /proc/$(cat /child)/status");
}

#[test]
fn no_path_or_link_leads_out_of_a_node() {
    let lab = up();
    let outside = lab.path().join("outside");
    fs::create_dir(&outside).unwrap();
    let outside = outside.to_str().unwrap();
    let upwards = "../".repeat(12);

    lab.edit(
        "note: {type: file",
        &format!("up: {{type: file, target: app, path: /{upwards}{outside}/up, text: x}}\n  note: {{type: file"),
    );
    lab.ok("up lab.sdl.yaml");
    for link in [outside.to_owned(), format!("{upwards}{outside}")] {
        lab.sh("app", &format!("rm -rf /srv {outside}/note; ln -s {link} /srv"));
        lab.ok("up lab.sdl.yaml");
        assert_eq!(lab.sh("app", &format!("ls {outside}")), "note\nup\n");
    }

    lab.sh("app", &format!("rm /srv; ln -s /proc/1/root{outside} /srv"));
    assert_eq!(lab.run("up lab.sdl.yaml").code, Some(4));
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
}

#[test]
fn a_nodes_root_is_not_the_hosts_and_cannot_move_its_walls() {
    let lab = up();
    assert_ne!(status(lineage(&lab)[1], "Uid:").unwrap(), "0");
    let (state, mut attempts) = (
        lab.state(),
        vec![
            "mount -t tmpfs none /mnt",
            "umount /.reeve",
            "echo 1 >/proc/sys/net/ipv4/ip_forward",
            "ls /proc/1/root/ || ls -l /proc/1/fd/3/ || cat /proc/1/environ",
            "touch /.reeve/file || touch /dev/file",
            "test -e /srv/note",
        ],
    );
    let see_state = format!("test -e {}", state.display());
    attempts.push(&see_state);
    if host_has("/usr/sbin/nft") {
        attempts.push("nft add table inet mine");
    }
    for attempt in attempts {
        let run = lab.run(&format!("exec other -- sh -c {}", shlex::try_quote(attempt).unwrap()));
        assert!(matches!(run.code, Some(1..=123)), "{attempt}\n{run}");
    }
    lab.sh("other", "kill -9 1; kill 1; touch /usr/local/bin/reeve-test");
    lab.sh("other", "test -e /usr/local/bin/reeve-test");
    assert!(!Path::new("/usr/local/bin/reeve-test").exists());
}

#[test]
fn names_come_back_when_content_no_longer_replaces_the_hosts_file() {
    let lab = up();
    let generated = lab.sh("app", "cat /etc/hosts");
    let own = "  own: {type: file, target: app, path: /etc/hosts, text: mine}\n";
    lab.edit("content:\n", &format!("content:\n{own}"));
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.sh("app", "cat /etc/hosts"), "mine");

    lab.edit(own, "");
    lab.ok("up lab.sdl.yaml");
    assert_eq!(lab.sh("app", "cat /etc/hosts"), generated);
}

#[test]
fn a_listener_on_an_address_that_the_node_has_lost_is_not_ready() {
    if !host_has("python3") {
        return;
    }
    let lab = Lab::with(
        "name: lab
nodes:
  lan: {type: switch}
  web:
    type: compute
    runtime:
      processes: [{name: site, command: [python3, -m, http.server, --bind, 10.5.0.20, '80']}]
      service_listeners: [{service_listener_id: site, address: 10.5.0.20, port: 80}]
infrastructure:
  lan: {properties: {cidr: 10.5.0.0/24, gateway: 10.5.0.1}}
  web: {links: [lan], properties: [{lan: 10.5.0.20}]}
",
    );
    lab.ok("up lab.sdl.yaml");
    lab.edit("{lan: 10.5.0.20}", "{lan: 10.5.0.21}");
    let run = lab.run("up lab.sdl.yaml");
    assert!(run.code == Some(4) && run.stderr.contains("does not listen on 10.5.0.20:80"), "{run}");
}

#[test]
fn a_plan_shows_memory_that_is_too_little_as_it_was_written() {
    for ram in ["4 MB", "512 KiB"] {
        let lab =
            Lab::with(&format!("name: lab\nnodes: {{web: {{type: compute, resources: {{ram: {ram}, cpu: 2}}}}}}"));
        let plan = lab.ok("plan lab.sdl.yaml");
        assert!(plan.contains(&format!("not limited to {ram} of RAM")), "{plan}");
    }
}

#[test]
fn an_address_claimed_twice_is_a_warning_to_plan_and_stops_up() {
    let twice = "{links: [lan], properties: [{lan: 10.0.0.5}]}";
    let lab = Lab::with(&format!(
        "name: lab\nnodes: {{lan: {{type: switch}}, a: {{type: compute}}, b: {{type: compute}}}}
infrastructure: {{lan: {{properties: {{cidr: 10.0.0.0/24, gateway: 10.0.0.1}}}}, a: {twice}, b: {twice}}}"
    ));
    let runs = ["plan lab.sdl.yaml", "plan lab.sdl.yaml --strict", "up lab.sdl.yaml"].map(|line| lab.run(line));
    assert!(runs.iter().all(|run| run.stderr.contains("10.0.0.5")));
    assert_eq!(runs.map(|run| run.code), [Some(0), Some(1), Some(1)]);
}
