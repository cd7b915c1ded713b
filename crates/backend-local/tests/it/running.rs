//! The supervisor and the nodes, really running.

use std::{
    fs,
    io::{Read, Write},
    os::{fd::AsRawFd, unix::net::UnixListener},
    thread,
    time::Duration,
};

use futures_util::TryStreamExt;
use reeve_backend::{Backend, Command, ErrorKind, Exit, Presence};
use serde_json::json;

use crate::lab::{Lab, account, address, feature, file, lan, node, plain_node, running, tests, volume};

tests![
    an_older_fence_is_refused,
    a_supervisor_of_another_version_is_told_nothing_and_does_not_stop_a_teardown,
    another_environments_leftovers_are_absent_and_replaced,
    list_names_all_that_is_built,
    two_files_may_swap_paths_and_an_old_path_is_removed,
    content_goes_deep_into_usr_and_the_host_keeps_its_own,
    drift_is_seen_and_mended,
    accounts_leave_the_nodes_own_entries_alone,
    a_feature_runs_once_for_each_command,
    an_early_exit_fails_start_with_its_last_words_and_no_secret,
    a_restart_ends_what_the_process_detached_and_nothing_else,
    exec_ends_as_a_shell_would_and_outlasts_no_background_child,
    a_waiting_command_holds_up_no_other_and_dies_when_dropped,
    each_instance_has_all_that_targets_its_node,
    a_volume_outlives_its_node_and_a_retained_one_the_environment,
    a_node_has_its_authored_names_users_and_mounts,
];

fn argv(words: &[&str]) -> Command {
    Command::new(words.iter().map(|word| (*word).to_owned()).collect())
}

/// Prints how many processes run `sleep` with that argument.
fn sleepers(seconds: u32) -> String {
    format!(
        "for p in /proc/[0-9]*; do tr '\\0' ' ' <$p/cmdline; echo; done 2>/dev/null | grep -c '^sleep {seconds} $' || :"
    )
}

fn an_older_fence_is_refused() {
    let Some(mut lab) = Lab::with(&[lan(), plain_node("a")]) else { return };
    lab.scope.fence = 3;
    lab.sh("a", "true");
    lab.scope.fence = 2;
    assert!(lab.exec("a", argv(&["true"])).unwrap_err().to_string().contains("newer owner"));
    assert!(!lab.runtime.block_on(lab.backend.release(&lab.scope)).unwrap_err().may_have_effect());
    lab.scope.fence = 3;
    lab.sh("a", "true");
}

fn a_supervisor_of_another_version_is_told_nothing_and_does_not_stop_a_teardown() {
    let mut lab = Lab::new();
    let (prepared, _) = lab.record(&[lan()]);
    fs::create_dir_all(&lab.scope.directory).unwrap();
    let directory = fs::File::open(&lab.scope.directory).unwrap();
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/supervisor.sock", directory.as_raw_fd())).unwrap();
    let greet = |mut caller: std::os::unix::net::UnixStream| {
        caller.write_all(&0_u32.to_le_bytes()).unwrap();
        caller.read_to_end(&mut Vec::new()).unwrap()
    };
    // `release` kills whoever listens, so this must have stopped before anything can fail and drop the lab.
    let heard = thread::spawn(move || listener.incoming().take(2).flatten().map(greet).sum::<usize>());
    let begun = lab.runtime.block_on(lab.backend.begin(&lab.scope, &prepared.shared));
    let deleted = lab.runtime.block_on(lab.backend.delete(&lab.scope, &lab.held[&address("network.lan")]));
    assert_eq!(heard.join().unwrap(), 0);
    assert!(begun.unwrap_err().hint().unwrap().contains("reeve down"));
    deleted.unwrap();
}

fn another_environments_leftovers_are_absent_and_replaced() {
    let scenario = [lan(), plain_node("a")];
    let Some(mut lab) = Lab::with(&scenario) else { return };
    lab.sh("a", "touch /old");
    lab.scope.environment_id = "next".into();
    assert_eq!(lab.observe("node.a"), Presence::Absent);
    lab.up(&scenario);
    lab.sh("a", "test ! -e /old");
}

fn list_names_all_that_is_built() {
    let Some(mut lab) = Lab::with(&[lan(), plain_node("a"), account("ann", "a", &[]), file("x", "a", "/x", "")]) else {
        return;
    };
    let list = |lab: &Lab| lab.runtime.block_on(lab.backend.list(&lab.scope)).unwrap();
    assert_eq!(list(&lab), ["account.ann", "content.x", "network.lan", "node.a"].map(address));
    lab.up(&[lan()]);
    assert_eq!(list(&lab), [address("network.lan")]);
    lab.release();
    assert_eq!(list(&lab), []);
    assert!(!lab.scope.directory.exists());
}

fn two_files_may_swap_paths_and_an_old_path_is_removed() {
    let scenario = |one, two| [lan(), plain_node("a"), file("one", "a", one, "1"), file("two", "a", two, "2")];
    let Some(mut lab) = Lab::with(&scenario("/srv/x", "/srv/y")) else { return };
    lab.up(&scenario("/srv/y", "/srv/x"));
    assert_eq!(lab.sh("a", "cat /srv/x /srv/y"), "21");
    lab.up(&scenario("/srv/z", "/srv/x"));
    assert_eq!(lab.sh("a", "ls /srv"), "x\nz\n");
}

fn content_goes_deep_into_usr_and_the_host_keeps_its_own() {
    let children = |path: &std::path::Path| path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let deep = children("/usr/share".as_ref()).flat_map(|it| children(&it)).flat_map(|it| children(&it));
    let deep = deep.into_iter().find(|path| path.is_dir() && path.canonicalize().unwrap() == *path).unwrap();
    let (deep, tool) = (deep.join("reeve-test").display().to_string(), "/usr/local/bin/reeve-test");
    let Some(mut lab) = Lab::with(&[lan(), plain_node("a"), plain_node("b")]) else { return };
    lab.up(&[
        lan(),
        plain_node("a"),
        plain_node("b"),
        file("deep", "a", &deep, "1"),
        feature("tool", "a", &format!("echo 2 >{tool}")),
    ]);
    assert_eq!(lab.sh("a", &format!("cat '{deep}' {tool}")), "12\n");
    lab.sh("b", &format!("test ! -e '{deep}' && test ! -e {tool}"));
    assert!(!fs::exists(deep).unwrap() && !fs::exists(tool).unwrap());
}

fn drift_is_seen_and_mended() {
    let runtime = json!({
        "processes": [{ "name": "nap", "command": "sh -c 'echo $$ >/pid; exec sleep 600'" }],
        "filesystem_inventory": [{ "path": "/kept", "entry_type": "directory", "mode": "0700" }],
    });
    let scenario = [lan(), running("a", runtime), account("ann", "a", &[]), file("x", "a", "/x", "text")];
    let Some(mut lab) = Lab::with(&scenario) else { return };
    for (damage, resource, expected) in [
        ("echo more >>/x", "content.x", "/x has other bytes"),
        ("chmod 600 /x", "content.x", "/x has another mode"),
        ("rm /x; mkfifo /x", "content.x", "/x has other bytes"),
        ("sed -i /^ann/d /etc/passwd", "account.ann", "its entries in /etc/passwd, /etc/group or /etc/shadow differ"),
        ("chmod 755 /kept", "node.a", "/kept has another owner or mode than the inventory gives"),
        (
            "until test -s /pid; do :; done; kill $(cat /pid); while test -e /proc/$(cat /pid); do :; done",
            "node.a",
            "nap was killed by signal 15",
        ),
    ] {
        lab.sh("a", damage);
        assert_eq!(lab.observe(resource), Presence::Different(expected.into()));
        lab.up(&scenario);
        assert!(matches!(lab.observe(resource), Presence::Present(_)), "{damage}");
    }
}

fn accounts_leave_the_nodes_own_entries_alone() {
    let scenario = [lan(), plain_node("a"), account("ann", "a", &["ops"]), account("bob", "a", &["ops", "dev"])];
    let Some(mut lab) = Lab::with(&scenario) else { return };
    lab.sh("a", "echo own:x:900:900::/:/bin/sh >>/etc/passwd");
    lab.up(&[lan(), plain_node("a"), account("bob", "a", &["ops"])]);
    assert_eq!(lab.sh("a", "cut -d: -f1 /etc/passwd"), "root\nnobody\nbob\nown\n");
    assert_eq!(lab.sh("a", "tail -n +3 /etc/group"), "ops:x:5000:bob\nbob:x:1001:\n");
    let mut whoami = argv(&["sh", "-c", "echo $(id -un) $HOME $USER >/dev/stdout"]);
    whoami.user = Some("bob".into());
    assert_eq!(lab.exec("a", whoami.clone()).unwrap().1, "bob /home/bob bob\n");
    whoami.user = Some("ann".into());
    assert_eq!(lab.exec("a", whoami).unwrap_err().kind(), ErrorKind::NotFound);
}

fn a_feature_runs_once_for_each_command() {
    let scenario = |script| [lan(), plain_node("a"), feature("tool", "a", script)];
    let Some(mut lab) = Lab::with(&scenario("echo one >>/runs")) else { return };
    lab.up(&scenario("echo one >>/runs"));
    let error = lab.try_up(&scenario("echo two >>/runs; echo broken >&2; exit 3")).unwrap_err();
    assert_eq!(error.to_string(), "its command exited 3 in `a`:\n  broken");
    assert_eq!(lab.observe("feature.tool"), Presence::Different("its command exited 3".into()));
    assert_eq!(lab.sh("a", "cat /runs"), "one\ntwo\n");
}

fn an_early_exit_fails_start_with_its_last_words_and_no_secret() {
    let Some(mut lab) = Lab::with(&[lan()]) else { return };
    let runtime = json!({
        "environment": [{ "name": "KEY", "value": "hunter2", "value_classification": "secret_fixture" }],
        "processes": [{ "name": "site", "command": ["sh", "-c", "echo noise; echo bad key $KEY >&2; exit 9"] }],
        "service_listeners": [{ "service_listener_id": "http", "address": "0.0.0.0", "port": 80 }],
    });
    let error = lab.try_up(&[lan(), running("a", runtime)]).unwrap_err();
    assert_eq!(error.to_string(), "the process `site` exited 9 in `a`:\n  bad key [secret]");
    let logs = async { lab.backend.logs(&lab.scope, Some("a")).await.unwrap().try_collect::<Vec<_>>().await.unwrap() };
    let mut lines: Vec<_> =
        lab.runtime.block_on(logs).into_iter().map(|line| String::from_utf8(line.text).unwrap()).collect();
    lines.sort();
    assert_eq!(lines, ["bad key [secret]", "noise"]);
}

fn a_restart_ends_what_the_process_detached_and_nothing_else() {
    let scenario = |seconds: &str| {
        let processes = json!([{ "command": ["sh", "-c", "setsid sleep $NAP &"] }]);
        let runtime = json!({ "processes": processes, "environment": [{ "name": "NAP", "value": seconds }] });
        [lan(), running("a", runtime), feature("daemon", "a", "setsid sleep 700 &")]
    };
    let Some(mut lab) = Lab::with(&scenario("601")) else { return };
    let await_sleeper =
        |lab: &Lab, seconds| lab.sh("a", &format!("until test $({}) = 1; do :; done", sleepers(seconds)));
    await_sleeper(&lab, 601);
    lab.up(&scenario("602"));
    await_sleeper(&lab, 602);
    assert_eq!([lab.sh("a", &sleepers(601)), lab.sh("a", &sleepers(700))], ["0\n", "1\n"]);
}

fn exec_ends_as_a_shell_would_and_outlasts_no_background_child() {
    let Some(lab) = Lab::with(&[lan(), plain_node("a")]) else { return };
    let exit = |words: &[&str]| lab.exec("a", argv(words)).unwrap().0;
    assert_eq!([exit(&["absent"]), exit(&["/etc/passwd"])], [Exit::Code(127), Exit::Code(126)]);
    assert_eq!(exit(&["sh", "-c", "kill -9 $$"]), Exit::Signal(9));
    assert_eq!(lab.sh("a", "sleep 600 & seq 100000").lines().count(), 100_000);
    assert_eq!(
        lab.sh("a", "umask; pwd; env | cut -d= -f1 | grep -v 'PWD\\|SHLVL\\|_' | sort"),
        "0022\n/\nHOME\nPATH\nUSER\n"
    );
    assert_eq!(lab.exec("b", argv(&["true"])).unwrap_err().kind(), ErrorKind::NotFound);

    let mut hung = argv(&["sh", "-c", "(setsid sleep 601 &); sleep 601"]);
    hung.timeout = Some(Duration::from_millis(100));
    assert_eq!(lab.exec("a", hung).unwrap().0, Exit::TimedOut);
    assert_eq!([lab.sh("a", &sleepers(601)), lab.sh("a", &sleepers(600))], ["0\n", "1\n"]);
}

fn a_waiting_command_holds_up_no_other_and_dies_when_dropped() {
    let Some(lab) = Lab::with(&[lan(), plain_node("a")]) else { return };
    let waiting = lab.runtime.block_on(lab.backend.exec(&lab.scope, "a", argv(&["sleep", "600"]))).unwrap();
    assert_eq!(lab.sh("a", &sleepers(600)), "1\n");
    drop(waiting);
    lab.sh("a", &format!("for try in $(seq 1000); do test $({}) = 0 && exit; sleep 0.01; done; false", sleepers(600)));
}

fn each_instance_has_all_that_targets_its_node() {
    let scenario = |count| {
        [lan(), node("web", json!({}), json!({ "links": ["lan"], "count": count })), file("x", "web", "/x", "x ")]
    };
    let Some(mut lab) = Lab::with(&scenario(2)) else { return };
    lab.sh("web", "touch /mark");
    lab.up(&scenario(3));
    assert_eq!(
        lab.sh("web-3", "cat /x; uname -n; tail -n +3 /etc/hosts"),
        "x web-3\n10.1.0.2\tweb-1 web\n10.1.0.3\tweb-2\n10.1.0.4\tweb-3\n"
    );
    lab.up(&scenario(2));
    lab.sh("web-1", "test -e /mark && ! grep web-3 /etc/hosts");
    assert_eq!(lab.exec("web-3", argv(&["true"])).unwrap_err().kind(), ErrorKind::NotFound);
}

fn a_volume_outlives_its_node_and_a_retained_one_the_environment() {
    let scenario = |lifecycle, writer| {
        [
            lan(),
            volume("v", lifecycle, &[(writer, "read_write"), ("r", "read_only")]),
            plain_node(writer),
            plain_node("r"),
        ]
    };
    let Some(mut lab) = Lab::with(&scenario("retain", "a")) else { return };
    lab.sh("a", "echo kept >/data/file");
    lab.sh("r", "! touch /data/other");
    lab.up(&scenario("retain", "b"));
    assert_eq!(lab.sh("b", "cat /data/file"), "kept\n");
    lab.release();
    lab.up(&scenario("ephemeral", "a"));
    assert_eq!(lab.sh("r", "cat /data/file"), "kept\n");
    lab.release();
    assert!(!lab.scope.directory.exists());
}

fn a_node_has_its_authored_names_users_and_mounts() {
    let runtime = json!({
        "network": {
            "hostname": "www",
            "endpoints": [{ "network": "lan", "ip_address": "10.1.0.80", "aliases": ["shop"] }],
        },
        "container": {
            "entrypoint": ["sh", "-c"],
            "command": ["echo main >/ran"],
            "extra_hosts": [{ "hostname": "far", "address": "10.9.9.9" }],
        },
        "local_identity": {
            "users": [{ "username": "app", "uid": 77, "primary_gid": 88 }],
            "groups": [{ "name": "apps", "gid": 88 }],
        },
        "mounts": [{ "target": "/scratch", "source_kind": "tmpfs", "options": ["size=1m"] }],
    });
    let Some(lab) = Lab::with(&[lan(), running("a", runtime), plain_node("b")]) else { return };
    assert_eq!(lab.sh("b", "tail -n +3 /etc/hosts"), "10.1.0.80\ta shop www\n10.1.0.2\tb\n");
    let seen =
        lab.sh("a", "until test -s /ran; do :; done; uname -n; grep far /etc/hosts; id app; stat -fc %T /scratch");
    assert_eq!(seen, "www\n10.9.9.9\tfar\nuid=77(app) gid=88(apps) groups=88(apps)\ntmpfs\n");
}
