//! `reeve serve`, with curl and with the command line as its clients.

use std::fs;

use rustix::process::Signal;

use crate::harness::{LAB, Lab, Run, assert_shows, host_has, repository};

#[cfg(target_os = "linux")]
#[test]
fn the_walk_through_in_the_docs_works() {
    if !host_has("curl") || !host_has("jq") {
        return;
    }
    let page = fs::read_to_string(repository("docs/api.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let lab = Lab::new();
    lab.write("examples/hello.sdl.yaml", fs::read(repository("examples/hello.sdl.yaml")).unwrap());
    let (_server, url) = lab.serve("");

    let run =
        Run::from(lab.program("sh").args(["-ec", &script]).env("url", url).env("no_proxy", "*").output().unwrap());
    assert!(run.code == Some(0) && run.stdout.contains(r#""stdout":"Welcome to the lab."#), "{run}");
    let history = lab.json("history --format json");
    let states: Vec<_> = history["operations"].as_array().unwrap().iter().map(|it| &it["status"]["state"]).collect();
    assert_eq!(states, ["succeeded"; 5]);
    assert!(lab.ok("exec desk -- cat /etc/motd").starts_with("Welcome"));
}

#[test]
fn the_snapshot_the_history_and_tokens_survive_a_restart() {
    let (host, desk) = (Lab::new(), Lab::with(LAB));
    let token = host.ok("token create --role operator --name ada");
    let remote = |url: &str, command: &str| {
        let run = desk.run_as(&token, &format!("{command} --server {url}"));
        assert_eq!(run.code, Some(0), "{run}");
        run.stdout
    };

    let (server, url) = host.serve("--backend sim");
    remote(&url, "up lab.sdl.yaml");
    let before = (remote(&url, "snapshot"), remote(&url, "history"));
    assert!(before.0.contains("provision.node.web") && before.1.contains(" ada "));
    server.signal(Signal::TERM);
    let stopped = server.finish();
    assert!(stopped.code == Some(0) && !stopped.stderr.contains(token.trim()), "{stopped}");

    let (_server, url) = host.serve("");
    assert_eq!((remote(&url, "snapshot"), remote(&url, "history")), before);
    assert!(!desk.state().exists());
}

#[test]
fn a_client_is_told_what_is_wrong_with_its_token_or_its_server() {
    let lab = Lab::with(LAB);
    let auditor = lab.ok("token create --role auditor");
    let (server, url) = lab.serve("--backend sim");
    let up = |token: &str| lab.run_as(token, &format!("up lab.sdl.yaml --server {url}"));
    assert_shows!(lab.run(&format!("status --server {url}")), @r"
    exit 2
    --- stderr
    error: --server needs a token in REEVE_TOKEN
    hint: `reeve token create --role operator` makes one on the server's host
    ");
    assert!(up("").stderr.contains("--server needs a token"));
    assert_shows!(up("mistyped"), @r"
    exit 1
    --- stderr
    error: the token is not known
    hint: put a token in REEVE_TOKEN; `reeve token create` makes one on the server's host
    ");
    assert_shows!(up(&auditor), @r"
    exit 1
    --- stderr
    error: the role auditor may not plan, change or take down a lab
    ");

    server.signal(Signal::INT);
    assert_eq!(server.finish().code, Some(0));
    let gone = up(&auditor);
    assert!(gone.code == Some(3) && gone.stderr.contains(&format!("cannot connect to {url}")), "{gone}");
}

#[test]
fn a_token_is_scoped_listed_and_revoked_and_its_use_is_audited() {
    let lab = Lab::new();
    let token = lab.ok("token create --role auditor --env default --expires 7d --name ci");
    lab.ok("token create --role operator --expires never");
    let listed = lab.json("token list --format json")["tokens"].take();
    assert!(listed[0]["environment"] == "default" && listed[0]["expires_at"].is_string());
    assert!(listed[1]["environment"].is_null() && listed[1]["expires_at"].is_null());

    let (_server, url) = lab.serve("--backend sim");
    let as_ci = |command: &str| lab.run_as(&token, &format!("{command} --server {url}"));
    assert_eq!(as_ci("snapshot").code, Some(0));
    assert!(as_ci("snapshot --env other").stderr.contains("holds only for the environment `default`"));
    lab.ok(&format!("token revoke {}", listed[0]["id"].as_str().unwrap()));
    assert!(as_ci("snapshot").stderr.contains("was revoked"));
    assert!(lab.ok("token list").contains("revoked"));
    assert_eq!([lab.ok("audit --denied").lines().count(), lab.ok("audit --env other").lines().count()], [3, 2]);
}

#[test]
fn a_server_with_a_certificate_is_reached_only_by_those_who_trust_it() {
    let lab = Lab::new();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    lab.write("cert.pem", identity.cert.pem());
    lab.write("key.pem", identity.signing_key.serialize_pem());
    assert!(lab.run("serve --tls-cert key.pem --tls-key cert.pem").stderr.contains("holds no certificate"));
    let token = lab.ok("token create --role auditor");
    let (_server, url) = lab.serve("--backend sim --tls-cert cert.pem --tls-key key.pem");
    let snapshot = |options: &str| lab.run_as(&token, &format!("snapshot --server {url}{options}"));
    assert!(url.starts_with("https://") && snapshot(" --ca cert.pem").code == Some(0));
    let distrusted = snapshot("");
    assert!(distrusted.code == Some(3) && distrusted.stderr.contains("--ca FILE"), "{distrusted}");
    let plain = lab.run_as(&token, &format!("snapshot --server {}", url.replace("https", "http")));
    assert!(plain.code == Some(2) && plain.stderr.contains("starts with https://"), "{plain}");
}

#[test]
fn a_bare_port_is_on_loopback_and_a_file_is_no_state_directory() {
    let lab = Lab::with(LAB);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let run = lab.run(&format!("serve --backend sim --listen {}", address.port()));
    assert!(run.stderr.contains(&format!("cannot listen on {address}")), "{run}");
    assert!(lab.run("up lab.sdl.yaml --state lab.sdl.yaml").stderr.contains("not a directory"));
}

#[test]
fn a_server_says_at_once_where_its_kubeconfig_is_broken() {
    let lab = Lab::new().with_variable("KUBECONFIG", "kubeconfig");
    lab.write("kubeconfig", "apiVersion: v1\nusers: open-sesame\n");
    let warning = lab.start("serve --listen 127.0.0.1:0 --backend kubernetes").wait_for("warning");
    assert!(warning.contains("is not valid at line 2, column 8") && !warning.contains("sesame"), "{warning}");
}

#[test]
fn a_script_finds_the_url_alone_on_stdout() {
    let lab = Lab::new();
    let (server, url) = lab.serve("--backend sim");
    server.signal(Signal::TERM);
    assert_eq!(server.finish().stdout, format!("{url}\n"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_body_that_is_no_whole_tar_archive_is_the_senders_fault() {
    if !host_has("curl") {
        return;
    }
    let lab = Lab::with("name: lab\nnodes: {web: {type: compute}}");
    let token = lab.ok("token create --role operator");
    let (_server, url) = lab.serve("");
    lab.ok("up lab.sdl.yaml");
    let script = r#"
        echo hello >plain; : >empty; seq 9000 >long; tar -cf whole long; head -c 5000 whole >cut; gzip <whole >packed
        put() { curl -sS -w ' %{http_code}\n' -H "Authorization: Bearer $token" -T "$1" "$url/nodes/web/files?path=/tmp"; }
        for body in plain empty long cut packed whole; do put $body; done"#;
    let variables = [("url", &*url), ("token", token.trim()), ("no_proxy", "*")];
    let run = Run::from(lab.program("sh").args(["-ec", script]).envs(variables).output().unwrap());
    let refusal = "{\"detail\":\"the body must be a whole, uncompressed tar archive\"} 422\n";
    assert_eq!(run.stdout, refusal.repeat(5) + " 204\n", "{run}");
}
