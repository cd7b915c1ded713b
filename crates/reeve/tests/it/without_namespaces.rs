//! A host that allows no namespaces.

use crate::{
    docker,
    harness::{LAB, Lab, Run},
};

/// Runs a script in a user namespace whose limits forbid any further namespace. The host's limits stay as they are.
fn confined(lab: &Lab, script: &str) -> Run {
    lab.write("lab.sdl.yaml", LAB);
    let script = format!("for limit in /proc/sys/user/max_*_namespaces; do echo 0 >$limit; done; {script}");
    lab.program("unshare").args(["--user", "--map-root-user", "sh", "-ec", &script]).output().unwrap().into()
}

#[test]
fn local_says_what_it_lacks_and_the_rest_works() {
    let lab = Lab::new();
    let refused = confined(&lab, "reeve up lab.sdl.yaml --env real");
    assert!(refused.code == Some(3) && refused.stderr.contains("user.max_user_namespaces"), "{refused}");
    lab.wait_for_engine_to_leave();

    let run =
        confined(&lab, "reeve validate lab.sdl.yaml; reeve plan lab.sdl.yaml; reeve up lab.sdl.yaml --backend sim");
    assert!(run.code == Some(0) && run.stdout.contains("lab is ready (simulated)"), "{run}");
}

#[test]
fn the_client_builds_on_a_server() {
    let host = Lab::new();
    let desk = Lab::new().with_variable("REEVE_TOKEN", host.ok("token create --role operator").trim());
    let (_server, url) = host.serve("");
    let run = confined(
        &desk,
        &format!("reeve up lab.sdl.yaml --server {url}; reeve exec --server {url} web -- cat /etc/motd"),
    );
    assert!(run.code == Some(0) && run.stdout.ends_with("hello"), "{run}");
}

#[test]
fn docker_builds() {
    let Some(lab) = docker::lab() else { return };
    let run = confined(&lab, "reeve up lab.sdl.yaml --backend docker; reeve exec web -- cat /etc/motd");
    assert!(run.code == Some(0) && run.stdout.ends_with("hello"), "{run}");
}
