//! Working with running nodes, on `local` and on `docker`.

mod copy;
mod forward;
mod logs;
mod outages;
mod terminal;

use crate::{
    harness::{Run, streaming},
    provisioning::{Backend, Site, on_both},
};

on_both!(through_a_server_an_operator_may_do_it_all_and_no_other_role_any);

/// Answers each connection with all that it was sent, once that has ended. Port 81 is only on the node's loopback.
const ECHO_PY: &str = r#"
import socket, threading
def answer(connection):
    with connection:
        connection.sendall(connection.makefile("rb").read())
def serve(listener):
    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]]).start()
print("listening", flush=True)
for address in [("127.0.0.1", 81), ("0.0.0.0", 80)]:
    threading.Thread(target=serve, args=[socket.create_server(address)]).start()
"#;

/// `web` runs the echo service, and `desk` runs nothing. Both are on `lan` and on `dmz`.
fn echo_lab(backend: Backend) -> Option<Site> {
    let scenario = format!(
        "name: lab
nodes:
  lan: {{type: switch}}
  dmz: {{type: switch}}
  desk: {{type: compute}}
  web:
    type: compute
    runtime:
      processes: [{{name: echo, command: python3 /echo.py}}]
      service_listeners: [{{service_listener_id: echo, address: '*', port: 80}}]
infrastructure:
  lan: {{properties: {{cidr: 10.71.0.0/24, gateway: 10.71.0.1, internal: true}}}}
  dmz: {{properties: {{cidr: 10.72.0.0/24, gateway: 10.72.0.1, internal: true}}}}
  desk: {{links: [lan, dmz], properties: [{{lan: 10.71.0.20}}, {{dmz: 10.72.0.20}}]}}
  web: {{links: [lan, dmz], properties: [{{lan: 10.71.0.10}}, {{dmz: 10.72.0.10}}]}}
content:
  echo: {{type: file, target: web, path: /echo.py, text: {ECHO_PY:?}}}
"
    );
    Site::with(backend, &scenario).inspect(|site| drop(site.up("")))
}

/// One node with no network, which is quick to build.
fn bare_lab(backend: Backend, node: &str) -> Option<Site> {
    let scenario = format!("name: lab\nnodes:\n  web: {{type: compute, {node}}}\n");
    Site::with(backend, &scenario).inspect(|site| drop(site.up("")))
}

fn through_a_server_an_operator_may_do_it_all_and_no_other_role_any(backend: Backend) {
    let Some(site) = echo_lab(backend) else { return };
    let token = |role| site.ok(&format!("token create --role {role} --name {role}"));
    let [operator, lesser @ ..] = ["operator", "backend", "auditor"].map(token);
    let (_server, url) = site.serve("");
    let command = |token: &str, line: &str| {
        let mut command = site.command(&format!("--server {url} {line}"));
        command.env("REEVE_TOKEN", token);
        command
    };
    let run = |token: &str, line: &str| Run::from(command(token, line).output().unwrap());
    site.write("note", "sent");

    let lines =
        ["cp note web:/", "cp web:/note back", "link down web lan", "link up web lan", "stop desk", "start desk"];
    for line in lines {
        let done = run(&operator, line);
        assert_eq!(done.code, Some(0), "{line}\n{done}");
    }
    assert_eq!(std::fs::read(site.path().join("back")).unwrap(), b"sent");
    assert_eq!(run(&operator, "exec -t web -- stty size").stdout.trim_start_matches(['^', 'D', '\u{8}']), "24 80\r\n");
    let (_forward, mut address) = streaming(command(&operator, "forward web:80"));
    assert_eq!(forward::echoed(&address.next().unwrap(), b"hello"), b"hello");
    let (mut follower, mut log) = streaming(command(&operator, "logs -f web"));
    assert_eq!(log.next().unwrap(), "web/echo | listening");

    for token in &lesser {
        for line in lines.iter().chain(&["logs -f", "exec -t web -- true"]) {
            let refused = run(token, line);
            assert!(refused.code != Some(0) && refused.stderr.contains(" may not "), "{line}\n{refused}");
        }
        let (mut forward, mut address) = streaming(command(token, "forward web:80"));
        assert_eq!(forward::echoed(&address.next().unwrap(), b""), b"");
        forward.wait_for(" may not ");
    }

    let audit = site.json("audit --actor operator --format json");
    let actions: Vec<_> =
        audit["records"].as_array().unwrap().iter().map(|it| it["action"].as_str().unwrap()).collect();
    for action in ["copy-to web", "copy-from web", "link-down", "link-up", "stop", "start", "forward web:80"] {
        assert!(actions.contains(&action), "{action} is not among {actions:?}");
    }
    let latest = &site.json("history --format json")["operations"][0];
    assert_eq!(
        [&latest["request"], &latest["subject"], &latest["status"]["context"]["actor_id"]],
        ["start", "desk", "operator"]
    );

    let tokens = site.json("token list --format json");
    site.ok(&format!("token revoke {}", tokens["tokens"][0]["id"].as_str().unwrap()));
    follower.wait_for("broken off");
}
