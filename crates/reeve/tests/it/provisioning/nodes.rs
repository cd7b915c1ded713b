//! What is in a node, and what runs there.

use serde_json::json;

use super::{Backend, Site, on_both};
use crate::harness::until;

on_both![
    accounts_files_and_volumes_are_in_each_instance,
    processes_start_in_order_and_are_restarted_and_watched,
    a_retained_volume_outlives_down_and_an_ephemeral_one_does_not,
    an_account_keeps_its_files_when_renamed_and_with_a_written_uid_after_down,
    what_is_in_the_way_of_a_declared_path_is_named_and_left_until_a_reset,
];

const FILES: &str = r#"name: lab
nodes:
  app:
    type: compute
    roles: {worker: {username: ann}}
    features: {second: worker, first: ""}
    runtime:
      environment: [{name: MODE, value: "a b"}]
      local_identity:
        users: [{username: svc, uid: 2345, primary_gid: 2400, home: /opt/svc}]
        groups: [{name: services, gid: 2400}]
      filesystem_inventory:
        - {path: /srv/spool, entry_type: directory, owner_user: svc, mode: "0750"}
        - {path: /srv/deep/note, entry_type: file, size: 6}
        - {path: /srv/gone, presence: expected_absent}
      mounts: [{target: /scratch, source_kind: tmpfs, options: [size=1m]}]
  reader: {type: compute}
infrastructure:
  app: {count: 2}
features:
  first: {type: configuration}
  second: {type: configuration, dependencies: [first], environment: [OWN=yes]}
accounts:
  ann: {node: app, username: ann, groups: [crew], home: /srv/ann, shell: /bin/bash}
content:
  note: {type: file, target: app, path: /srv/deep/note, text: "hello\n"}
  key: {type: file, target: app, path: /srv/key, text: sesame, sensitive: true}
  empty: {type: file, target: app, path: /srv/empty}
  folder: {type: directory, target: app, destination: /srv/folder}
persistent_volumes:
  data:
    lifecycle: ephemeral
    access_mode: read_write_many
    consumers:
      - {node: app, mount_destination: /data, access_mode: read_write}
      - {node: reader, mount_destination: /seen, access_mode: read_only}
"#;

fn accounts_files_and_volumes_are_in_each_instance(backend: Backend) {
    let Some(site) = Site::with(backend, FILES) else { return };
    let features = "[feature.first]\nrun = 'id -un >>/tmp/log; chmod 666 /tmp/log'\n\
                    [feature.second]\nrun = 'echo $(id -un) $MODE $OWN >>/tmp/log'\n";
    site.write("lab.reeve.toml", features);
    let disclosed = site.up("");
    if disclosed.contains(&"account-separation".into()) {
        return super::skip("the user has no subordinate ids");
    }
    assert_eq!(disclosed, [""; 0]);
    let inside = "cd /srv; uname -n; cat /tmp/log deep/note; getent passwd ann | cut -d: -f3,4,6,7; id -Gn ann; id svc
        stat -c '%n %U %a' ann spool deep deep/note key folder; stat -c %s empty; stat -fc %T /scratch";
    let expected = "root\nann a b yes\nhello\n1000:1000:/srv/ann:/bin/bash\nann crew
uid=2345(svc) gid=2400(services) groups=2400(services)
ann ann 755\nspool svc 750\ndeep root 755\ndeep/note root 644\nkey root 600\nfolder root 755\n0\ntmpfs\n";
    assert_eq!(site.sh("app", inside), format!("app-1\n{expected}"));
    assert_eq!(site.sh("app-2", inside), format!("app-2\n{expected}"));

    site.sh("app-2", "echo shared >/data/file; touch /srv/folder/undeclared");
    assert_eq!(site.sh("reader", "cat /seen/file; touch /seen/more 2>/dev/null || echo shut"), "shared\nshut\n");
    site.assert_sound();
    site.sh("app-2", "touch /srv/gone");
    let drift = site.run("drift");
    assert!(drift.code == Some(5) && drift.stdout.contains("app-2, /srv/gone"), "{drift}");

    site.ok("reset app");
    assert_eq!(site.sh("app-2", "cat /data/file; ls /srv/folder; wc -l </tmp/log"), "shared\n2\n");
}

const PROCESSES: &str = r#"name: lab
nodes:
  lan: {type: switch}
  db:
    type: compute
    services: [{name: sql, port: 5432}, {name: unused, port: 99}]
    conditions: {calm: ""}
    runtime:
      processes:
        - {name: slow, command: "sh -c 'echo $$ >/tmp/pid; sleep 1; exec python3 -m http.server 5432'"}
      service_listeners: [{service_listener_id: sql, address: "*", port: 5432}]
      operational_policy: {restart: on_failure}
  client:
    type: compute
    runtime:
      container:
        entrypoint: [python3, -c]
        command: ["import socket, time; socket.create_connection(('db', 5432)); open('/tmp/met', 'w'); time.sleep(600)"]
      processes: [{name: described, command: [touch, /tmp/described]}]
  managed:
    type: compute
    runtime:
      processes: [{name: once, user: ann, group: crew, working_directory: /tmp, command: [sh, -c, "echo $(id -un) $(id -gn) >>who"]}]
      service_manager_units:
        - {unit_id: on, unit_name: on.service, active_state: active, exec_start: {command: /bin/touch /tmp/on}}
        - {unit_id: off, unit_name: off.service, active_state: inactive, exec_start: {command: /bin/touch /tmp/off}}
infrastructure:
  lan: {}
  db: {links: [lan]}
  client: {links: [lan], dependencies: [db]}
accounts:
  ann: {node: managed, username: ann, groups: [crew]}
conditions:
  calm: {command: touch /tmp/probed, interval: 1}
"#;

fn processes_start_in_order_and_are_restarted_and_watched(backend: Backend) {
    let Some(site) = Site::with(backend, PROCESSES) else { return };
    let mut disclosed = site.up("");
    disclosed.retain(|concern| concern != "account-separation");
    assert_eq!(disclosed, ["runtime-processes", "runtime-service-manager-units"]);
    let services =
        json!([{"name": "sql", "port": 5432, "listening": true}, {"name": "unused", "port": 99, "listening": false}]);
    assert_eq!(site.node("db")["services"], services);
    site.sh("db", "test -e /tmp/probed");
    // The client has one try, and is not restarted.
    until(|| site.sh("client", "ls /tmp") == "met\n");
    until(|| site.sh("managed", "ls /tmp; cat /tmp/who || :") == "on\nwho\nann crew\n");

    site.sh("db", "kill -9 $(cat /tmp/pid)");
    until(|| site.node("db")["processes"][0]["restarts"] == 1 && site.node("db")["condition"] == "ready");
    site.assert_sound();
}

fn a_retained_volume_outlives_down_and_an_ephemeral_one_does_not(backend: Backend) {
    let scenario = "name: lab\nnodes: {box: {type: compute}}\npersistent_volumes:
  data: {lifecycle: retain, access_mode: read_write_once, consumers: [{node: box, mount_destination: /data, access_mode: read_write}]}";
    let Some(site) = Site::with(backend, scenario) else { return };
    site.up("");
    site.sh("box", "touch /data/kept");
    site.ok("down");
    site.edit("retain", "ephemeral");
    for expected in ["kept\n", ""] {
        site.up("");
        assert_eq!(site.sh("box", "ls /data"), expected);
        site.ok("down");
    }
}

const OWNED: &str = "name: lab
nodes:
  box:
    type: compute
    runtime:
      filesystem_inventory: [{path: /data, entry_type: directory, owner_user: dbadmin}]
accounts:
  dba: {node: box, username: dbadmin}
persistent_volumes:
  data: {lifecycle: retain, access_mode: read_write_once, consumers: [{node: box, mount_destination: /data, access_mode: read_write}]}
";

fn an_account_keeps_its_files_when_renamed_and_with_a_written_uid_after_down(backend: Backend) {
    let Some(site) = Site::with(backend, OWNED) else { return };
    if site.up("").contains(&"account-separation".into()) {
        return super::skip("the user has no subordinate ids");
    }
    site.sh("box", "touch /data/rows; chown dbadmin: /data/rows");
    let owners = || site.sh("box", "stat -c '%U %G %u %g' /data/rows; id -u audit");

    // The newcomer sorts first.
    let renamed =
        OWNED.replace("dbadmin", "keeper").replace("accounts:", "accounts:\n  audit: {node: box, username: audit}");
    site.write("lab.sdl.yaml", &renamed);
    site.up("");
    assert_eq!(owners(), "keeper keeper 1000 1000\n1001\n");
    site.assert_sound();

    site.ok("down");
    let pinned = "runtime:\n      local_identity: {users: [{username: keeper, uid: 1000}]}";
    site.write("lab.sdl.yaml", renamed.replace("runtime:", pinned).replace("retain", "ephemeral"));
    assert_eq!(site.up(""), [""; 0]);
    assert_eq!(owners(), "keeper keeper 1000 1000\n1001\n");
}

fn what_is_in_the_way_of_a_declared_path_is_named_and_left_until_a_reset(backend: Backend) {
    let scenario = "name: lab
nodes: {box: {type: compute, runtime: {filesystem_inventory: [{path: /srv/spool, entry_type: directory}]}}}
content:
  note: {type: file, target: box, path: /srv/deep/note, text: hello}
  folder: {type: directory, target: box, destination: /srv/folder}";
    let Some(site) = Site::with(backend, scenario) else { return };
    site.up("");
    for (path, kept, drift, kind) in [
        ("/srv/deep/note", "/srv/deep/note/kept", "/srv/deep/note is a directory", "file"),
        ("/srv/deep", "/srv/deep", "/srv/deep/note is missing", "directory"),
        ("/srv/folder", "/srv/folder", "/srv/folder is not a directory", "directory"),
        ("/srv/spool", "/srv/spool", "/srv/spool is not a directory", "directory"),
    ] {
        site.sh("box", &format!("rm -r {path}; mkdir -p $(dirname {kept}); echo mine >{kept}"));
        let seen = site.run("drift");
        assert!(seen.stdout.contains(drift), "{seen}");
        let run = site.try_up("");
        let says = |words: &str| run.stderr.contains(words);
        assert!(
            run.code == Some(4) && says(&format!("{path} must be a {kind}")) && says("`reeve reset NODE`"),
            "{run}"
        );
        assert_eq!(site.sh("box", &format!("cat {kept}")), "mine\n");
        site.ok("reset box");
        site.assert_sound();
    }
}
