//! A cluster that is not there, an image that is not, and options that are wrong.

use std::net::TcpListener;

use super::{Kube, UP};
use crate::harness::Lab;

const BOX: &str = "name: lab\nnodes: {box: {type: compute}}\n";

/// A lab whose kubeconfig is its own file `config`.
fn without_cluster() -> Kube {
    let lab = Lab::with(BOX);
    let config = lab.path().join("config");
    Kube { lab: lab.with_variable("KUBECONFIG", config.to_str().unwrap()), cluster: Default::default() }
}

#[test]
fn a_cluster_that_cannot_be_reached_is_named_and_no_credential_is() {
    let kube = without_cluster();
    kube.assert_fails(UP, "config cannot be read");
    kube.write("config", "users: [{name: me, user: sesame}]");
    let spoilt = kube.run(UP).to_string();
    assert!(spoilt.contains("it is not valid") && !spoilt.contains("sesame"), "{spoilt}");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    kube.write(
        "config",
        format!(
            "current-context: here
contexts: [{{name: here, context: {{cluster: here, user: me}}}}]
clusters: [{{name: here, cluster: {{server: 'https://{server}'}}}}]
users: [{{name: me, user: {{token: sesame}}}}]"
        ),
    );
    kube.assert_fails(UP, &format!("the API server at {server} does not answer"));
    kube.assert_fails(&format!("{UP} --backend-option context=there"), "no context named `there`");
}

#[test]
fn options_are_checked_and_a_token_cannot_choose_the_cluster() {
    let kube = without_cluster();
    kube.assert_fails(&format!("{UP} --backend-option colour=red"), "has no option `colour`");
    kube.assert_fails(&format!("{UP} --backend-option volume-size=lots"), "a size such as");
    let token = kube.ok("token create --role operator --name remote");
    let (_server, url) = kube.serve("--backend kubernetes --backend-option storage-class=fast");
    for option in ["context=production", "network-policy=unenforced"] {
        let run = kube
            .run_as(&token, &format!("--server {url} up lab.sdl.yaml --backend kubernetes --backend-option {option}"));
        assert!(run.stderr.contains("only the server's own operator can set"), "{run}");
    }
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn an_image_that_cannot_be_pulled_is_named_and_another_mends_it() {
    let Some(kube) = Kube::with(BOX) else { return };
    // On the cluster's own loopback, where no registry is.
    kube.assert_fails(&format!("{UP} --backend-option image=localhost:1/absent:1"), "cannot pull localhost:1/absent:1");
    kube.assert_fails(&format!("{UP} --backend-option image=pause:latest"), "/bin/sh");
    kube.ok(UP);
    assert_eq!(kube.sh("box", "uname -n"), "box\n");
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_system_is_never_taken_on_trust() {
    let scenario = "name: lab\nnodes: {box: {type: compute, os: linux, os_distribution: debian, os_version: '11'}}\n";
    let Some(kube) = Kube::with(scenario) else { return };
    kube.assert_fails("up lab.sdl.yaml --backend kubernetes", "the default image's is not known");
    kube.assert_fails(UP, "the default image is debian 12");
    kube.assert_fails(&UP.replace("debian:12", "debian:11"), "os_version");
}

#[test]
#[ignore = "it needs the cluster of `.ci/cluster`"]
fn a_namespace_of_someone_elses_is_left_alone() {
    let Some(kube) = Kube::up(BOX) else { return };
    let namespace = kube.namespace("box");
    let store = kube.kubectl(&format!("get namespace {namespace} -o 'jsonpath={{.metadata.labels.reeve\\.store}}'"));
    kube.kubectl(&format!("label --overwrite namespace {namespace} reeve.store=other"));
    kube.assert_fails(UP, "a namespace that Reeve did not make");
    kube.assert_fails("down", "a namespace that Reeve did not make");
    assert!(kube.kubectl(&format!("-n {namespace} get pod box")).contains("Running"));
    kube.kubectl(&format!("label --overwrite namespace {namespace} reeve.store={store}"));
    kube.ok("down");
    assert!(!kube.kubectl("get namespaces").contains(&namespace));
}
