//! Interruption, damage from outside, and an Engine that goes away.

use std::{
    io,
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
};

use rustix::process::{Signal, kill_process};

use super::{Dock, IMAGE, UP, networks::switch};
use crate::{
    harness::{Lab, until},
    local_network::{reached, scenario},
};

fn routed(third: u8) -> String {
    let (a, b) = (switch(third, true), switch(third + 1, true));
    let infrastructure = format!(
        "\n  a: {{{a}}}\n  b: {{{b}, acls: [{{direction: in, protocol: tcp, ports: [80, 81]}}]}}\n  client: {{links: [a]}}
  server: {{links: [b], acls: [{{protocol: tcp, ports: [81], action: deny}}]}}\n"
    );
    scenario(&["a", "b"], &["client", "server"], &infrastructure)
}

const TARGETS: &str = "server,80 server,81 server,82";

#[test]
fn killed_at_any_stage_the_same_command_finishes_and_down_takes_only_its_own() {
    let Some(dock) = Dock::with(&routed(20)) else { return };
    for stage in ["network a", "node client", "content on-"] {
        let mut up = dock.start(UP);
        up.wait_for(stage);
        up.signal(Signal::KILL);
        kill_process(dock.engine(), Signal::KILL).unwrap();
        dock.ok(UP);
        assert_eq!(reached(&dock, "client", TARGETS), "server,80", "{stage}");
        assert_eq!(dock.sh("server", "grep -lx python3 /proc/*/comm | wc -l"), "1\n");
        let prefix = dock.prefix("client");
        assert_eq!(dock.objects(&prefix), ["-Uplink", "Router", "a", "b", "client", "server", "server.Keeper"]);

        let foreign = format!("{prefix}foreign");
        dock.docker(&format!("create --network none --name {foreign} {IMAGE} true"));
        dock.ok("down");
        let left = dock.objects(&prefix);
        dock.docker(&format!("rm {foreign}"));
        assert_eq!(left, ["foreign"]);
    }
}

#[test]
fn a_server_brings_back_a_removed_node_a_cut_link_and_the_router() {
    let Some(dock) = Dock::up(&routed(22)) else { return };
    let prefix = dock.prefix("client");
    dock.wait_for_engine_to_leave();
    let _server = dock.serve("");
    for damage in ["rm --force PREFIXserver", "network disconnect PREFIXa PREFIXclient", "rm --force PREFIXRouter"] {
        dock.docker(&damage.replace("PREFIX", &prefix));
        until(|| dock.run("drift").code == Some(0));
        assert_eq!(reached(&dock, "client", TARGETS), "server,80", "{damage}");
    }
}

/// Passes connections on to the Engine, until it is cut.
struct Proxy {
    socket: PathBuf,
    open: Arc<Mutex<Option<Vec<UnixStream>>>>,
}

impl Proxy {
    fn new(socket: PathBuf, engine: String) -> Self {
        let (listener, open) = (UnixListener::bind(&socket).unwrap(), Arc::new(Mutex::new(Some(Vec::new()))));
        let proxy = Self { socket, open: open.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(open) = &mut *open.lock().unwrap() else { continue };
                let engine = UnixStream::connect(&engine).unwrap();
                for (from, to) in [(&client, &engine), (&engine, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
                }
                open.push(client);
            }
        });
        proxy
    }

    fn cut(&self) {
        self.open.lock().unwrap().take().into_iter().flatten().for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }

    fn mend(&self) {
        *self.open.lock().unwrap() = Some(Vec::new());
    }
}

#[test]
fn an_engine_out_of_reach_is_a_clear_error_and_never_taken_for_an_empty_one() {
    let Some(dock) = Dock::with(&routed(24)) else { return };
    let proxy = Proxy::new(dock.path().join("proxy.sock"), dock.host.trim_start_matches("unix://").into());
    let dock = dock.with_variable("DOCKER_HOST", &format!("unix://{}", proxy.socket.display()));
    proxy.cut();
    let refused = dock.run(UP);
    assert!(refused.code == Some(3) && refused.stderr.contains("cannot reach the Docker Engine at unix:"), "{refused}");

    proxy.mend();
    let mut up = dock.start(UP);
    up.wait_for("network a");
    proxy.cut();
    let failed = up.finish();
    let down = dock.run("down");
    proxy.mend();
    assert!(failed.code != Some(0) && failed.stderr.contains("Docker Engine"), "{failed}");
    assert!(down.code != Some(0) && down.stderr.contains("Docker Engine"), "{down}");

    dock.ok(UP);
    assert_eq!(reached(&dock, "client", TARGETS), "server,80");
    let prefix = dock.prefix("client");
    dock.wait_for_engine_to_leave();
    // The environment remembers its Engine.
    let dock = dock.with_variable("DOCKER_HOST", "unix:///nowhere");
    dock.ok("down");
    assert_eq!(dock.objects(&prefix), [""; 0]);
}

#[test]
fn a_token_cannot_choose_the_image_that_wires_nodes() {
    let lab = Lab::with("name: lab\nnodes: {box: {type: compute}}\n");
    let token = lab.ok("token create --role operator");
    let (_server, url) = lab.serve("--backend docker");
    for option in ["image", "tools-image"] {
        let run = lab.run_as(
            &token,
            &format!("--server {url} up lab.sdl.yaml --backend docker --backend-option {option}=mine:1"),
        );
        assert!(run.stderr.contains(&format!("only the server's own operator can set `{option}`")), "{run}");
    }
}
