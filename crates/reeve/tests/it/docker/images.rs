//! Nodes that run an image's own process, and where their images come from.

use std::net::TcpListener;

use serde_json::json;

use super::{Dock, IMAGE, UP};
use crate::harness::{Running, host_has, until};

const SERVER: &str = r#"RUN useradd --uid 1000 svc
ENV GREETING=hi
USER svc
CMD ["sh", "-c", "cat /etc/site.conf /tmp/feature >/tmp/seen; exec python3 -m http.server 8080"]"#;

const LAB: &str = "name: lab
nodes:
  lan: {type: switch}
  web:
    type: compute
    source: {name: shop, version: '1.0'}
    roles: {service: {username: svc}}
    features: {setup: service}
    runtime:
      environment: [{name: MODE, value: live}]
      service_listeners: [{service_listener_id: site, address: '*', port: 8080}]
      operational_policy: {restart: always}
  plain: {type: compute, source: shop}
  client: {type: compute}
infrastructure:
  lan: {properties: {cidr: 10.77.9.0/24, gateway: 10.77.9.1, internal: true}}
  web: {links: [lan], acls: [{direction: in, protocol: tcp, ports: [8080], action: deny}]}
  plain: {links: [lan], properties: [{lan: 10.77.9.9}]}
  client: {links: [lan], dependencies: [web]}
features:
  setup: {type: configuration}
accounts:
  ann: {node: web, username: ann}
content:
  conf: {type: file, target: web, path: /etc/site.conf, text: 'placed '}
";

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn an_images_process_starts_after_its_files_and_keeps_its_rules_when_it_is_restarted() {
    let Some(mut dock) = Dock::with(LAB) else { return };
    let image = dock.image("shop", SERVER);
    dock.write("lab.reeve.toml", "[feature.setup]\nrun = 'id -un >/tmp/feature'\n");
    let up = format!("{UP} --image shop={image}");
    dock.ok(&up);
    assert_eq!(
        dock.sh("web", "cat /tmp/seen; echo $GREETING $MODE; id -u ann; id -u svc"),
        "placed svc\nhi live\n1001\n1000\n"
    );
    let (prefix, plain) = (dock.prefix("plain"), dock.inspect(&dock.container("plain")));
    assert_eq!((&plain["Config"]["Image"], &plain["Config"]["User"]), (&json!(image), &json!("svc")));
    assert_eq!(plain["NetworkSettings"]["Networks"][format!("{prefix}lan")]["IPAddress"], "10.77.9.9");
    assert_eq!(dock.inspect(&format!("{prefix}lan"))["Internal"], true);

    dock.docker(&format!("restart --time 0 {prefix}web"));
    let dial = |from, to| {
        dock.sh(from, &format!("python3 -c \"import socket as s; c = s.socket(); c.settimeout(2); print(not c.connect_ex(('{to}', 8080)))\""))
    };
    until(|| dial("web", "localhost") == "True\n" && dial("client", "plain") == "True\n");
    assert_eq!(dial("client", "web"), "False\n");
    assert_eq!(dock.run("drift").code, Some(0));

    // The name stays, and means another image.
    dock.image("shop", &SERVER.replace("hi", "hello"));
    dock.images[0] = plain["Image"].as_str().unwrap().to_owned();
    assert!(dock.ok(&up.replacen("up", "plan", 1)).contains("its image changes"));
    dock.ok(&up);
    assert_eq!(dock.sh("plain", "echo $GREETING"), "hello\n");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn what_an_image_contradicts_is_refused_before_any_change() {
    let node = "{type: compute, os: linux, os_distribution: ubuntu, os_version: '24.04', roles: {admin: {username: ghost}, mail: {username: mail}}}";
    let Some(dock) = Dock::with(&format!("name: lab\nnodes: {{box: {node}}}")) else { return };
    let refused = dock.run(UP);
    let says = |words| refused.stderr.contains(words);
    assert!(refused.code == Some(1) && says("is debian 12") && says("\"ghost\"") && !says("\"mail\""), "{refused}");
    dock.ok(&format!("{UP} --stand-in"));
    assert_eq!(dock.sh("box", "id -u ghost; id -u mail"), "1000\n8\n");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn an_image_is_pulled_with_the_users_credentials_and_its_digest_is_recorded() {
    let Some(dock) = Dock::with("").filter(|_| host_has("docker-registry")) else { return };
    let registry = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let folder = dock.path().display().to_string();
    // bcrypt of `sesame`, and below, base64 of `ann:sesame`.
    dock.write("users", "ann:$2b$04$hq4wToL3FLDWlKE9U8ldq.YlN8sga5rZId.cTcaAsTj6rjrUsbLHC\n");
    let config = json!({
        "version": "0.1",
        "log": {"level": "error"},
        "storage": {"filesystem": {"rootdirectory": format!("{folder}/registry")}},
        "http": {"addr": registry},
        "auth": {"htpasswd": {"realm": "test", "path": format!("{folder}/users")}},
    });
    dock.write("registry.yml", config.to_string());
    dock.write("login/config.json", json!({"auths": {registry.to_string(): {"auth": "YW5uOnNlc2FtZQ=="}}}).to_string());
    let _registry = Running::from(dock.program("docker-registry").args(["serve", "registry.yml"]).spawn().unwrap());
    until(|| std::net::TcpStream::connect(registry).is_ok());

    // One small layer, with a shell and no more.
    let image = format!("{registry}/lab/tiny:1");
    let pack = "tar -chf /out/tiny.tar /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*')";
    dock.docker(&format!("run --rm --network none --volume {folder}:/out {IMAGE} sh -c \"{pack}\""));
    dock.docker(&format!("import --change 'CMD [\"/bin/sh\"]' {folder}/tiny.tar {image}"));
    dock.docker(&format!("--config {folder}/login push --quiet {image}"));
    dock.docker(&format!("image rm {image}"));
    dock.write(
        "lab.sdl.yaml",
        format!("name: lab\nnodes: {{box: {{type: compute, source: {{name: '{registry}/lab/tiny', version: '1'}}}}}}"),
    );

    let mut dock = dock.with_variable("DOCKER_CONFIG", &format!("{folder}/nobody"));
    dock.images.push(image.clone());
    let denied = dock.run(UP);
    assert!(
        denied.code == Some(4)
            && denied.stderr.contains(&format!("cannot pull {image}"))
            && denied.stderr.contains("docker login"),
        "{denied}"
    );
    dock.wait_for_engine_to_leave();

    let dock = dock.with_variable("DOCKER_CONFIG", &format!("{folder}/login"));
    dock.ok(UP);
    assert_eq!(dock.sh("box", "echo here"), "here\n");
    let digest = dock.inspect(&image)["RepoDigests"][0].as_str().unwrap().to_owned();
    assert_eq!(dock.json("status --format json")["nodes"][0]["image"], digest);
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn the_default_image_is_named_by_an_option_of_the_remembered_backend() {
    let Some(dock) = Dock::with("name: lab\nnodes: {box: {type: compute}}") else { return };
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let dock = dock.with_variable("REEVE_DOCKER_IMAGE", &format!("{closed}/absent:1"));
    let failed = dock.run(&format!("{UP} --image '*={IMAGE}'"));
    let says = |words| failed.stderr.contains(words);
    assert!(failed.code == Some(4) && says("`--backend-option image=REF`") && !says("--image"), "{failed}");

    dock.ok(&format!("up lab.sdl.yaml --backend-option image={IMAGE}"));
    dock.ok(&format!("plan lab.sdl.yaml --check --backend-option image={IMAGE}"));
    let unknown = dock.run("up lab.sdl.yaml --backend-option colour=red");
    assert!(unknown.code == Some(2) && unknown.stderr.contains("has no option `colour`"), "{unknown}");
}
