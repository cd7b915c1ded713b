//! What is in a node, and what an edit does to it.

use serde_json::json;

use super::{Dock, UP};
use crate::harness::until;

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
      environment: [{name: MODE, value: first}, {name: TOKEN, value: hunter2222, value_classification: secret_fixture}]
      processes:
        - {name: nap, user: ann, working_directory: /srv, command: [sh, -c, 'echo $$ >/tmp/pid; echo $MODE $TOKEN; exec sleep 600']}
      operational_policy: {restart: always, resource_limits: {pids: 200}}
      filesystem_inventory:
        - {path: /srv/note, entry_type: file, owner_user: ann, owner_group: staff, mode: '0640'}
        - {path: /srv/spool, entry_type: directory, owner_user: ann, mode: '0700'}
      mounts: [{target: /scratch, source_kind: tmpfs, options: [size=1m]}]
      network: {hostname: front}
  pool: {type: compute}
infrastructure:
  pool: {count: 2}
features:
  setup: {type: configuration}
accounts:
  ann:
    node: app
    username: ann
    groups: [staff, crew]
    credential_bindings:
      - {credential_id: login, purpose: primary_authentication, auth_method: password, material: {classification: secret_fixture, value: sesame}}
  mail: {node: app, username: mail, groups: [crew]}
content:
  note: {type: file, target: app, path: /srv/note, text: hello}
  each: {type: file, target: pool, path: /deep/er/file, text: same}
persistent_volumes:
  data: {lifecycle: ephemeral, access_mode: read_write_many, consumers: [{node: app, mount_destination: /data, access_mode: read_write}, {node: pool, mount_destination: /seen, access_mode: read_only}]}
";

fn up() -> Option<Dock> {
    let dock = Dock::with(LAB)?;
    dock.write("lab.reeve.toml", "[feature.setup]\nrun = 'id -un >>/tmp/setup'\n");
    dock.ok(UP);
    Some(dock)
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn a_node_has_what_was_authored_and_an_edit_disturbs_no_more_than_it_must() {
    let Some(dock) = up() else { return };
    let inside =
        "uname -n; cat /srv/note /tmp/setup; stat -c '%U:%G %a' /srv/note /srv/spool /home/ann; id ann; id mail
        stat -fc %T /scratch; readlink /proc/$(cat /tmp/pid)/cwd; env | sort | cut -d= -f1 | xargs; umask";
    let expected = "front\nhelloann\nann:staff 640\nann:root 700\nann:ann 755
uid=1000(ann) gid=1000(ann) groups=1000(ann),50(staff),5001(crew)\nuid=8(mail) gid=8(mail) groups=8(mail),5001(crew)\ntmpfs\n";
    assert_eq!(
        dock.sh("app", &inside.replace("readlink /proc/$(cat /tmp/pid)/cwd; ", "")),
        format!("{expected}HOME MODE PATH PWD TOKEN USER\n0022\n")
    );
    assert_eq!(
        dock.ok("exec --user ann app -- sh -c 'readlink /proc/$(cat /tmp/pid)/cwd; id -Gn'"),
        "/srv\nann staff crew\n"
    );
    let verify = "import crypt, spwd; h = spwd.getspnam('ann')[1]; print(crypt.crypt('sesame', h) == h)";
    assert_eq!(dock.sh("app", &format!("python3 -W ignore -c \"{verify}\"; echo shared >/data/file")), "True\n");
    assert_eq!(
        dock.sh("pool-2", "cat /deep/er/file /seen/file; touch /seen/x 2>/dev/null || stat -c %a /deep"),
        "sameshared\n755\n"
    );
    let logs = dock.ok("logs app");
    assert!(logs.contains("first") && !logs.contains("hunter2222"), "{logs}");
    let (container, pid) = (dock.container("app"), dock.sh("app", "cat /tmp/pid"));
    let limits = || ["Memory", "NanoCpus", "PidsLimit"].map(|key| dock.inspect(&container)["HostConfig"][key].take());
    assert_eq!(limits(), [json!(256 << 20), json!(1_000_000_000), json!(200)]);
    assert_eq!(dock.run("plan lab.sdl.yaml --check").code, Some(0));

    dock.edit("path: /srv/note, text: hello", "path: /srv/note, text: goodbye");
    dock.edit("path: /deep/er/file", "path: /moved");
    dock.edit("256 MiB", "512 MiB");
    dock.edit("  mail: {node: app, username: mail, groups: [crew]}\n", "");
    dock.ok(UP);
    assert_eq!(
        dock.sh("app", "cat /srv/note /tmp/setup; stat -c '%U %a' /srv/note; id mail"),
        "goodbyeann\nann 640\nuid=8(mail) gid=8(mail) groups=8(mail)\n"
    );
    assert_eq!(dock.sh("pool", "cat /moved; ls /deep/er"), "same");
    assert_eq!((dock.sh("app", "cat /tmp/pid"), &limits()[0]), (pid.clone(), &json!(512 << 20)));

    dock.edit("value: first", "value: second");
    assert!(dock.ok("plan lab.sdl.yaml").contains("restart"));
    dock.ok(UP);
    assert_eq!(dock.sh("app", &format!("test -d /proc/{} || echo $MODE", pid.trim())), "second\n");
    assert_eq!(dock.container("app"), container);

    dock.edit("hostname: front", "hostname: back");
    assert!(dock.ok("plan lab.sdl.yaml").contains("replace"));
    dock.ok(UP);
    assert_eq!(dock.sh("app", "uname -n; cat /data/file /tmp/setup"), "back\nshared\nann\n");

    let prefix = dock.prefix("app");
    dock.ok("down");
    assert_eq!(dock.objects(&prefix), [""; 0]);
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn damage_inside_a_node_is_drift_and_up_mends_it() {
    let Some(dock) = up() else { return };
    let pid = dock.sh("app", "cat /tmp/pid");
    dock.sh("app", "kill -9 $(cat /tmp/pid)");
    until(|| ![pid.as_str(), ""].contains(&dock.sh("app", "cat /tmp/pid").as_str()));

    dock.sh("app", "echo spoilt >/srv/note; chmod 777 /srv/spool; sed -i /^crew/d /etc/group");
    dock.docker(&format!("stop {}", dock.container("pool-1")));
    let drift = dock.run("drift");
    let seen = [
        "/srv/note has other bytes",
        "/srv/spool has another owner or mode",
        "/etc/group",
        "pool-1, its container is not running",
    ];
    assert!(drift.code == Some(5) && seen.iter().all(|words| drift.stdout.contains(words)), "{drift}");
    dock.ok(UP);
    assert_eq!(dock.run("drift").code, Some(0));
    assert_eq!(dock.sh("app", "cat /srv/note /tmp/setup"), "helloann\n");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn exec_passes_bytes_and_codes_and_a_timeout_kills_children_that_have_detached() {
    let Some(dock) = Dock::up("name: lab\nnodes: {box: {type: compute}}") else { return };
    let bytes: Vec<u8> = (0..=255).chain([0x10, 0x11]).cycle().take(300_000).collect();
    assert!(dock.run_with_input("exec box -- cat", &bytes).stdout == bytes);
    let codes = [
        "box -- sh -c 'exit 7'",
        "box -- nowhere",
        "box -- /etc",
        "--user ghost box -- true",
        "ghost -- true",
        "../info -- true",
    ];
    assert_eq!(codes.map(|line| dock.run(&format!("exec {line}")).code.unwrap()), [7, 127, 126, 125, 125, 125]);

    let run = dock.run("exec --timeout 3 box -- sh -c '(setsid sleep 600 & echo $! >/child); sleep 600'");
    assert_eq!(run.code, Some(124), "{run}");
    dock.sh("box", "test -s /child && ! grep -s '^State:.[^Z]' /proc/$(cat /child)/status");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn a_process_that_fails_fails_up_with_its_last_words() {
    let runtime = "{processes: [{name: site, command: [sh, -c, 'echo no config >&2; exit 3']}], \
                   service_listeners: [{service_listener_id: site, address: '*', port: 80}]}";
    let Some(dock) = Dock::with(&format!("name: lab\nnodes: {{web: {{type: compute, runtime: {runtime}}}}}")) else {
        return;
    };
    let run = dock.run(UP);
    assert!(run.code == Some(4) && run.stderr.contains("exited 3") && run.stderr.contains("no config"), "{run}");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn a_privilege_needs_the_operators_allowance_which_no_token_can_give() {
    let Some(dock) = Dock::with("") else { return };
    dock.write("shared/file", "the host's");
    dock.write(
        "lab.sdl.yaml",
        format!(
            "name: lab\nnodes:\n  box:\n    type: compute\n    runtime:
      linux_capabilities: {{add: [CAP_SYS_NICE], drop: [CAP_NET_RAW]}}
      mounts: [{{target: /host, source_kind: bind, source: {}/shared, read_only: true}}]
      container: {{read_only_rootfs: true, masked_paths: [/etc/issue], shm_size: 8 MiB}}
      environment: [{{name: MODE, value: shut}}]\n",
            dock.path().display()
        ),
    );
    let refused = dock.run(UP);
    let asks = ["--allow capabilities", "--allow host-mounts"];
    assert!(refused.code == Some(1) && asks.iter().all(|words| refused.stderr.contains(words)), "{refused}");

    dock.ok(&format!("{UP} --stand-in"));
    let host = || dock.inspect(&dock.container("box"))["HostConfig"].take();
    assert_eq!((&host()["CapAdd"], dock.sh("box", "ls /host 2>/dev/null || :")), (&json!(null), String::new()));

    let allowed = format!("{UP} --allow capabilities,host-mounts");
    dock.ok(&allowed);
    assert_eq!(
        dock.sh("box", "cat /host/file /etc/issue; touch /new 2>/dev/null || echo \" $MODE\""),
        "the host's shut\n"
    );
    assert_eq!((&host()["CapAdd"], &host()["ShmSize"]), (&json!(["CAP_SYS_NICE"]), &json!(8 << 20)));

    let token = dock.ok("token create --role operator");
    dock.wait_for_engine_to_leave();
    let (_server, url) = dock.serve("");
    let denied = dock.run_as(token.trim(), &format!("{allowed} --server {url}"));
    assert!(denied.code != Some(0) && denied.stderr.contains("server's own operator"), "{denied}");
}
