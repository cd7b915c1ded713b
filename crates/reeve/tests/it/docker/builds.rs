//! Images that are built from the scenario's folder, and scenarios that are imported from Compose.

use super::{Dock, IMAGE, UP};
use crate::harness::{Lab, until};

const LAB: &str = "name: lab
nodes:
  web:
    type: compute
    source:
      name: shop
      build:
        dockerfile_path: app/Dockerfile
        build_args: [{name: WORD, value: open-sesame, value_classification: secret_fixture}]
infrastructure: {web: 2}
";

impl Dock {
    /// The image of the first node, which the test then removes.
    fn built_image(&mut self) -> String {
        let image = self.json("status --format json")["nodes"][0]["image"].as_str().unwrap().to_owned();
        self.images.push(image.clone());
        image
    }

    /// No other test's build is like it.
    fn dockerfile(&self, path: &str, lines: &str) {
        self.write(path, format!("FROM {IMAGE} AS first\nLABEL test={}\n{lines}\n", self.unique()));
    }
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn an_image_is_built_and_built_again_only_when_what_it_reads_changes() {
    let Some(mut dock) = Dock::with(LAB) else { return };
    dock.dockerfile("app/Dockerfile", "ARG WORD\nCOPY src /app\nRUN echo $WORD >/word\nCMD [\"sleep\", \"1000\"]");
    for (path, text) in [("src/main", "one"), ("src/debug.log", ""), ("notes", ""), (".dockerignore", "**/*.log\n")] {
        dock.write(&format!("app/{path}"), text);
    }
    assert_eq!(dock.json(&format!("{UP} --format json"))["not_realized"], serde_json::json!([]));
    let first = dock.built_image();
    assert_eq!(dock.sh("web-2", "ls /app; cat /word /app/main"), "main\nopen-sesame\none");

    dock.write("app/notes", "not copied");
    dock.write("app/src/debug.log", "ignored");
    assert!(dock.ok("plan lab.sdl.yaml").contains("Nothing to change"));
    dock.write("app/src/main", "two");
    assert!(dock.ok("plan lab.sdl.yaml").contains("replace"));
    dock.ok(UP);
    assert_ne!(dock.built_image(), first);
    assert_eq!(dock.sh("web", "cat /app/main"), "two");

    // A build that fails costs the node nothing, even once the edit is taken back.
    dock.sh("web", "touch /kept");
    let dockerfile = std::fs::read(dock.path().join("app/Dockerfile")).unwrap();
    dock.write("app/Dockerfile", format!("FROM {IMAGE}\nCOPY no-such-file /\n"));
    assert_eq!(dock.run(UP).code, Some(4));
    dock.write("app/Dockerfile", dockerfile);
    dock.ok(UP);
    dock.sh("web", "test -e /kept");

    // A mapped image takes the place of the build.
    let mapped = dock.json(&format!("{UP} --image shop={IMAGE} --format json"));
    assert_eq!(mapped["not_realized"][0]["concern"], "source.build");
    dock.sh("web", "test ! -e /app");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn a_build_that_fails_shows_the_end_of_its_output_without_secrets() {
    let Some(dock) = Dock::with(LAB) else { return };
    // A step before the one that fails would leave its layer behind.
    dock.write("app/Dockerfile", format!("FROM {IMAGE}\nRUN echo no luck with open-sesame >&2; exit 7\n"));
    let failed = dock.run(UP);
    let says = |words| failed.stderr.contains(words);
    assert!(failed.code == Some(4) && says("code: 7") && says("no luck with [secret]") && !says("sesame"), "{failed}");
}

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn a_build_with_no_dockerfile_only_describes_and_local_refuses_any() {
    let scenario = LAB.replace("name: shop", "name: reeve-test");
    let Some(dock) = Dock::with(&scenario) else { return };
    assert_eq!(dock.json(&format!("{UP} --format json"))["not_realized"][0]["concern"], "source.build");
    let refused = Lab::with(&scenario).run("up lab.sdl.yaml --backend local");
    assert!(refused.code == Some(1) && refused.stderr.contains("built only with `--backend docker`"), "{refused}");
}

const COMPOSE: &str = r#"
x-base: &base {image: 'reeve-test:${TAG:-latest}', restart: unless-stopped, init: true}
services:
  Web.App:
    build: {context: ., dockerfile: docker/Dockerfile, args: [WORD=built], target: first}
    command: python3 -m http.server 8000
    working_dir: /srv/site
    user: nobody
    volumes: ['./site:/srv/site:ro']
    ports: ['8000']
    networks: {front: {aliases: [shop]}}
    healthcheck: {test: [CMD, test, -e, /word], interval: 1s}
    labels: {team: shop}
  client:
    <<: *base
    command: [sh, -c, 'name=kept; echo $${name} >/data/log; exec sleep 1000']
    environment: [GREETING, 'PRICE=$$5']
    depends_on: [Web.App]
    networks: [front, back]
    volumes: [{type: volume, source: data, target: /data}]
    secrets: [{source: key, mode: 0400}]
    cap_drop: [net_raw]
    ulimits: {nofile: {soft: 512, hard: 1024}}
networks: {front: , back: {internal: true}}
volumes: {data: }
secrets: {key: {file: ./key.txt}}
"#;

#[test]
#[ignore = "slow: `.ci/run --thorough` runs it"]
fn an_imported_project_comes_up() {
    let Some(mut dock) = Dock::with("") else { return };
    dock.dockerfile("docker/Dockerfile", "ARG WORD\nCOPY key.txt /\nRUN echo $WORD >/word\nFROM first\nRUN false");
    let files =
        [("compose.yaml", COMPOSE), (".env", "GREETING='hi there'"), ("site/index.html", "shop"), ("key.txt", "k3y")];
    files.iter().for_each(|(path, text)| dock.write(path, text));
    let imported = dock.run("import compose compose.yaml");
    assert!(imported.stderr.contains("compose.yaml:13:5: services.Web.App.labels: it is left out"), "{imported}");
    // A volume that is retained would outlive the test.
    dock.write("lab.sdl.yaml", imported.stdout.replace("retain", "ephemeral"));
    dock.ok(UP);
    let image = dock.inspect(&dock.container("web-app"))["Image"].as_str().unwrap().to_owned();
    dock.images.push(image);

    let fetch = "exec client -- python3 -c \"import urllib.request as r; print(r.urlopen('http://shop:8000').read())\"";
    until(|| dock.run(fetch).stdout == "b'shop'\n");
    assert_eq!(dock.sh("web-app", "cat /word; stat -c %U /proc/1"), "built\nnobody\n");
    let script = "echo $GREETING $PRICE; ulimit -n; cat /data/log /run/secrets/key; stat -c ' %a' /run/secrets/key";
    assert_eq!(dock.sh("client", script), "hi there $5\n512\nkept\nk3y 400\n");
    dock.ok("drift");
}
