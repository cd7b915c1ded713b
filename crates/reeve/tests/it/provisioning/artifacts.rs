//! Generated artifacts, and all that is given their values.

use std::fs;

use rustix::process::{Signal, kill_process};

use super::{Backend, Site, on_both};
use crate::harness::host_has;

on_both![
    a_value_reaches_each_consumer_and_nothing_else,
    a_value_is_renewed_only_as_its_artifact_says,
    a_value_outlasts_a_crash_and_a_reset,
    certificates_let_two_nodes_speak_tls,
    ssh_keys_are_their_users_and_openssh_reads_them,
];

const VALUES: &str = "name: lab
nodes:
  web:
    type: compute
    runtime:
      environment:
        - {name: FLAG, value_from: {generated_artifact: flag, output: value}, value_classification: redacted}
      environment_files: [{name: settings, value_from: {generated_artifact: token, output: line}}]
      processes: [{name: say, command: [sh, -c, 'echo $FLAG $TOKEN | tee /tmp/seen; exec sleep 1000']}]
  vault: {type: compute}
infrastructure: {web: 1, vault: 2}
content:
  flag: {type: file, target: vault, path: /flag, sensitive: true, text_from: {generated_artifact: flag, output: value}}
generated_artifacts:
  flag:
    generator: random_value
    lifecycle: reuse_valid
    regeneration_scope: once
    random_value: {alphabet: hex_lower, length: 32, format: {prefix: 'flag{', suffix: '}'}}
    provenance: flag/1
    outputs: [{name: value, path: deep/flag, sensitivity: secret}]
    consumers: [{node: vault, mount_destination: /run/prize, access_mode: read_only}]
  token:
    generator: random_value
    lifecycle: regenerate_on_change
    regeneration_scope: per_instantiation
    random_value: {custom_alphabet: xy, entropy_bits: 128, format: {prefix: TOKEN=}}
    provenance: token/1
    outputs: [{name: line, path: env, sensitivity: secret}]
";

/// The flag and the token, once every consumer is seen to have the same.
#[track_caller]
fn values(site: &Site) -> (String, String) {
    let seen = site.sh("web", "until [ -s /tmp/seen ]; do sleep 0.05; done; cat /tmp/seen");
    assert_eq!(site.sh("web", "echo $FLAG $TOKEN"), seen);
    let (flag, token) = seen.trim().split_once(' ').unwrap();
    assert_eq!(site.sh("vault-2", "cat /flag /run/prize/deep/flag"), flag.repeat(2));
    (flag.to_owned(), token.to_owned())
}

fn a_value_reaches_each_consumer_and_nothing_else(backend: Backend) {
    let Some(site) = Site::with(backend, VALUES) else { return };
    let mut shown = site.try_up("").to_string();
    let (flag, token) = values(&site);
    let drawn = flag.strip_prefix("flag{").unwrap().strip_suffix('}').unwrap();
    assert!(drawn.len() == 32 && drawn.bytes().all(|byte| byte.is_ascii_hexdigit()), "{flag}");
    assert!(token.len() == 128 && token.contains('x') && token.replace(['x', 'y'], "").is_empty(), "{token}");
    assert_eq!(site.sh("vault", "stat -c '%a %U' /flag /run/prize/deep/flag"), "600 root\n600 root\n");
    assert!(site.sh("vault", "touch /run/prize/more 2>&1 || :").contains("Read-only file system"));
    assert_eq!(site.ok("logs web"), "web/say | flag{[secret]} [secret]\n");
    site.assert_sound();

    site.sh("vault", "echo forged >/flag");
    assert_eq!(site.run("drift").code, Some(5));
    site.edit("exec sleep 1000", "echo $FLAG >&2; exit 3");
    let failed = site.try_up("");
    assert!(failed.code == Some(4) && failed.stderr.contains("flag{[secret]}"), "{failed}");
    shown += &failed.to_string();
    for command in ["plan lab.sdl.yaml --live --format json", "snapshot", "status --format json", "history", "audit"] {
        shown += &site.run(command).to_string();
    }
    site.wait_for_engine_to_leave();
    for file in fs::read_dir(site.state()).unwrap().flatten().filter(|file| file.path().is_file()) {
        shown += &String::from_utf8_lossy(&fs::read(file.path()).unwrap());
    }
    assert!(shown.contains("token/1"), "the search must be able to find what is stored in the clear");
    assert!(!shown.contains(drawn) && !shown.contains(&token));
}

fn a_value_is_renewed_only_as_its_artifact_says(backend: Backend) {
    let Some(site) = Site::with(backend, VALUES) else { return };
    site.up("");
    let (flag, token) = values(&site);
    assert!(site.ok("plan lab.sdl.yaml").contains("Nothing to change"));
    site.sh("vault", "touch /kept");

    site.edit("flag/1", "flag/2");
    site.edit("token/1", "token/2");
    site.up("");
    let second = values(&site);
    assert!(second.0 == flag && second.1 != token);

    // It is no longer valid, so it cannot be reused.
    site.edit("length: 32", "length: 40");
    site.edit("regeneration_scope: once", "regeneration_scope: per_run");
    site.up("");
    let third = values(&site);
    assert_eq!((third.0.len(), &third.1), (46, &second.1));

    site.ok("run lab.sdl.yaml");
    let fourth = values(&site);
    assert!(fourth.0 != third.0 && fourth.1 == third.1);
    assert!(site.ok("plan lab.sdl.yaml").contains("Nothing to change"));
    site.sh("vault", "test -e /kept");

    site.ok("down");
    site.up("");
    let fifth = values(&site);
    assert!(fifth.0 != fourth.0 && fifth.1 != fourth.1);
}

fn a_value_outlasts_a_crash_and_a_reset(backend: Backend) {
    // The feature holds the build up once `web` has been given its values.
    let scenario = VALUES.replace("  vault: {type: compute}", "  vault: {type: compute, features: [hold]}")
        + "features: {hold: {type: configuration}}\n";
    let Some(site) = Site::with(backend, &scenario) else { return };
    site.write("lab.reeve.toml", "[feature.hold]\nrun = 'until [ -e /go ]; do sleep 0.05; done'\nrepeatable = true\n");
    let mut up = site.start(&format!("up lab.sdl.yaml --backend {}", site.backend));
    up.wait_for("node web");
    let before = site.sh("web", "echo $FLAG $TOKEN");
    up.signal(Signal::KILL);
    kill_process(site.engine(), Signal::KILL).unwrap();
    site.write("lab.reeve.toml", "[feature.hold]\nrun = 'true'\n");
    for instance in ["vault-1", "vault-2"] {
        crate::harness::until(|| site.run(&format!("exec {instance} -- touch /go")).code == Some(0));
    }
    site.up("");
    site.ok("reset web");
    let (flag, token) = values(&site);
    assert_eq!(format!("{flag} {token}\n"), before);
}

const TLS: &str = r#"name: lab
nodes:
  lan: {type: switch}
  web:
    type: compute
    runtime:
      processes: [{name: serve, user: www, command: [python3, /serve.py]}]
      service_listeners: [{service_listener_id: https, address: '*', port: 8443}]
      filesystem_inventory: [{path: /etc/tls/web/server.key, entry_type: file, owner_user: www, mode: '0400'}]
  client: {type: compute}
infrastructure:
  lan: {properties: {cidr: 10.78.1.0/24, gateway: 10.78.1.1, internal: true}}
  web: {links: [lan], properties: [{lan: 10.78.1.5}]}
  client: {links: [lan]}
accounts:
  www: {node: web, username: www}
content:
  serve:
    type: file
    target: web
    path: /serve.py
    text: |
      import socket, ssl
      tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
      tls.load_cert_chain("/etc/tls/web/server.pem", "/etc/tls/web/server.key")
      server = tls.wrap_socket(socket.create_server(("", 8443)), server_side=True)
      while True:
          try: server.accept()[0].send(b"hello")
          except OSError: pass
  dial:
    type: file
    target: client
    path: /dial.py
    text: |
      import socket, ssl, sys
      tls = ssl.create_default_context(cafile="/etc/tls/ca.pem")
      tls.verify_flags |= ssl.VERIFY_X509_STRICT
      for name in sys.argv[1:]:
          try: print(tls.wrap_socket(socket.create_connection(("web", 8443)), server_hostname=name).recv(5).decode())
          except ssl.SSLCertVerificationError: print("refused")
generated_artifacts:
  tls:
    generator: certificate_bundle
    lifecycle: reuse_valid
    provenance: lab
    outputs:
      - {name: ca-key, path: ca.key, sensitivity: secret, disposition: producer_private}
      - {name: ca, path: ca.pem, sensitivity: public}
      - {name: key, path: web/server.key, sensitivity: secret}
      - {name: certificate, path: web/server.pem, sensitivity: public}
      - {name: store, path: web/keystore.p12, sensitivity: restricted}
    consumers:
      - {node: web, mount_destination: /etc/tls, access_mode: read_only}
      - {node: client, mount_destination: /etc/tls, access_mode: read_only, selected_outputs: [ca]}
  settings:
    generator: rendered_config
    lifecycle: regenerate_on_change
    provenance: lab
    outputs: [{name: text, path: app.conf, sensitivity: public}]
    consumers: [{node: web, mount_destination: /etc/app, access_mode: read_only}]
"#;

fn certificates_let_two_nodes_speak_tls(backend: Backend) {
    let Some(site) = Site::with(backend, TLS) else { return };
    let unmade = site.up("");
    assert!(
        ["generated-artifact", "generated-artifact.rendered_config"].iter().all(|it| unmade.contains(&(*it).into()))
    );
    assert_eq!(site.sh("client", "python3 /dial.py web 10.78.1.5 client"), "hello\nhello\nrefused\n");
    let files = |node| site.sh(node, "cd /etc/tls; find . -type f -printf '%P %m\n' | sort");
    assert_eq!(files("web"), "ca.pem 644\nweb/server.key 400\nweb/server.pem 644\n");
    assert_eq!(files("client"), "ca.pem 644\n");

    // Another address takes another certificate, from the same CA.
    let authority = site.sh("client", "cat /etc/tls/ca.pem");
    site.edit("10.78.1.5", "10.78.1.6");
    site.edit("name: serve,", "name: serve-again,");
    site.up("");
    assert_eq!(site.sh("client", "python3 /dial.py 10.78.1.5 10.78.1.6"), "refused\nhello\n");
    assert_eq!(site.sh("client", "cat /etc/tls/ca.pem"), authority);
    site.assert_sound();
}

const SSH: &str = "name: lab
nodes: {client: {type: compute}, server: {type: compute}}
infrastructure: {client: 1, server: 1}
accounts:
  ann: {node: client, username: ann}
  bob: {node: server, username: bob}
generated_artifacts:
  keys:
    generator: ssh_key_bundle
    lifecycle: reuse_valid
    provenance: lab
    outputs:
      - {name: operator, path: operator/key, sensitivity: secret, disposition: producer_private}
      - {name: private, path: id_ed25519, sensitivity: secret}
      - {name: public, path: id_ed25519.pub, sensitivity: public}
      - {name: authorized, path: bob/.ssh/authorized_keys, sensitivity: restricted}
    consumers:
      - {node: client, mount_destination: /home/ann/.ssh, access_mode: read_only, selected_outputs: [private, public]}
      - {node: server, mount_destination: /home, access_mode: read_only, selected_outputs: [authorized]}
";

fn ssh_keys_are_their_users_and_openssh_reads_them(backend: Backend) {
    let Some(site) = Site::with(backend, SSH).filter(|_| host_has("ssh-keygen")) else { return };
    assert!(site.up("").contains(&"generated-artifact-mount".into()), "a mount on /home would hide a home");
    let read = |user: &str, node: &str, file: &str| {
        site.ok(&format!("exec --user {user} {node} -- cat /home/{user}/.ssh/{file}"))
    };
    site.write("key", read("ann", "client", "id_ed25519"));
    let derived = site.program("sh").args(["-c", "chmod 600 key && ssh-keygen -y -f key"]).output().unwrap().stdout;
    let (public, authorized) = (read("ann", "client", "id_ed25519.pub"), read("bob", "server", "authorized_keys"));
    assert_eq!(String::from_utf8(derived).unwrap(), public);
    assert!(authorized.ends_with(&public) && authorized.lines().count() == 2, "{authorized}");

    site.sh("server", "rm /home/bob/.ssh/authorized_keys");
    assert!(site.run("drift").stdout.contains("/home/bob/.ssh/authorized_keys is missing"));
    site.edit("[private, public]", "[private]");
    site.edit("[authorized]", "[authorized, public]");
    site.up("--yes");
    assert_eq!(site.sh("client", "ls /home/ann/.ssh"), "id_ed25519\n");
    assert_eq!(read("bob", "server", "authorized_keys"), authorized);
}
