//! Compose files in, scenarios and notes out.
#![allow(clippy::unwrap_used)]

use std::fs;

use reeve_compose::{Request, import};
use reeve_sdl::{Bundle, Parameters};
use serde_json::{Value, json};
use tempfile::TempDir;

const SAMPLE: &str = include_str!("shop/compose.yaml");

/// The scenario as it loads, and each note as `LINE KEY`; or the error.
fn run(files: &[(&str, &str)]) -> Result<(Value, Vec<String>), String> {
    let (folder, mut request) = (TempDir::new().unwrap(), Request::default());
    for (path, text) in files {
        let full = folder.path().join(path);
        fs::create_dir_all(full.parent().unwrap()).unwrap();
        fs::write(&full, text).unwrap();
        request.files.extend(path.starts_with("compose").then_some(full));
    }
    request.name = Some("lab".into());
    request.environment = [("SET", "yes"), ("EMPTY", "")].map(|(name, value)| (name.into(), value.into())).into();
    let local = |text: String| text.replace(&format!("{}/", folder.path().display()), "");
    let imported = import(&request).map_err(|error| local(error.to_string()))?;
    let scenario = reeve_sdl::load(&Bundle::from_text(imported.scenario), &Parameters::new()).unwrap();
    assert!(scenario.warnings().is_empty(), "{}", scenario.warnings());
    let line = |place: String| place.rsplit(':').nth(1).unwrap().to_owned();
    let notes = imported.notes.iter().map(|note| format!("{} {}", line(note.place.to_string()), note.key));
    let document = json!({
        "nodes": scenario.nodes, "infrastructure": scenario.infrastructure, "content": scenario.content,
        "volumes": scenario.persistent_volumes, "conditions": scenario.conditions,
    });
    Ok((document, notes.collect()))
}

fn one(text: &str) -> Value {
    run(&[("compose.yaml", text)]).unwrap().0
}

/// A file with one service, which has these keys beside its image.
fn service(keys: &str) -> String {
    format!("services:\n  web:\n    image: shop\n    {}\n", keys.replace('\n', "\n    "))
}

fn runtime(keys: &str) -> Value {
    one(&service(keys))["nodes"]["web"]["runtime"].take()
}

fn environment(scenario: &Value) -> Value {
    let variables = scenario["nodes"]["web"]["runtime"]["environment"].as_array().unwrap();
    variables.iter().map(|it| (it["name"].as_str().unwrap(), it["value"].clone())).collect()
}

#[test]
fn a_whole_project_gives_the_scenario_beside_it() {
    let mut request = Request::default();
    request.files.push(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/shop/compose.yaml").into());
    let imported = import(&request).unwrap();
    assert_eq!(imported.scenario, include_str!("shop/shop.sdl.yaml"));
    let keys: Vec<_> = imported.notes.iter().map(|note| note.key.as_str()).collect();
    assert_eq!(
        keys.join(" "),
        "services.proxy.ports services.proxy.volumes services.proxy.labels services.api.depends_on.db.condition \
         services.Job.Runner services.Job.Runner.cap_add services.debug"
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let files = |text| [("compose.yaml", text), ("api/Dockerfile", ""), ("nginx.conf", ""), ("password.txt", "")];
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(run(&files(&windows)).unwrap(), run(&files(SAMPLE)).unwrap());
}

#[test]
fn short_and_long_syntax_agree() {
    let pairs = [
        ("ports: ['[::1]:8080:80/udp']", "ports: [{target: 80, published: '8080', host_ip: '::1', protocol: udp}]"),
        ("ports: ['81-82:91-92', 22:22]", "ports: [{target: 91, published: 81}, '82:92', '22:22/tcp']"),
        ("environment: [A=1, 'B=x=y', C=]", "environment: {A: 1, B: x=y, C: ''}"),
        ("command: sh -c 'echo \"a b\"'", "command: [sh, -c, 'echo \"a b\"']"),
        ("volumes: ['/srv:/in/:ro,z']", "volumes: [{type: bind, source: /srv, target: /in, read_only: true}]"),
        ("tmpfs: /run:size=1024", "volumes: [{type: tmpfs, target: /run, tmpfs: {size: 1k}}]"),
        ("mem_limit: 1.5g\ncpus: .5", "deploy: {resources: {limits: {memory: 1536MB, cpus: '0.5'}}}"),
        ("extra_hosts: ['a:10.0.0.1', 'b=[::2]']", "extra_hosts: {a: 10.0.0.1, b: '::2'}"),
        ("healthcheck: {test: 'a || b', interval: 90s}", "healthcheck: {test: [CMD-SHELL, a || b], interval: 1m30s}"),
        ("entrypoint: []\ncommand: run it", "entrypoint: run it"),
    ];
    for (short, long) in pairs {
        assert_eq!(one(&service(short)), one(&service(long)), "{short}");
        assert_ne!(one(&service(short)), one(&service("")), "{short}");
    }
}

#[test]
fn a_mount_that_no_node_can_have_is_left_out_and_listed() {
    let keys = "volumes:\n- /dev/shm:/dev/shm\n- 'C:\\data:/data'\n- {type: npipe, source: pipe, target: /pipe}";
    let (scenario, notes) = run(&[("compose.yaml", &service(keys))]).unwrap();
    assert_eq!(scenario, one(&service("")));
    assert_eq!(notes, ["5 services.web.volumes", "6 services.web.volumes", "7 services.web.volumes"]);
}

#[test]
fn an_image_is_a_name_and_a_version() {
    let cases = [
        ("host:5000/shop", "host:5000/shop", "*"),
        ("shop:3.10", "shop", "3.10"),
        ("a:1@sha256:00", "a:1", "sha256:00"),
    ];
    for (image, name, version) in cases {
        let source = one(&format!("services: {{web: {{image: '{image}'}}}}"))["nodes"]["web"]["source"].take();
        assert_eq!((&source["name"], &source["version"]), (&json!(name), &json!(version)));
    }
}

#[test]
fn a_name_that_is_too_long_for_a_node_is_cut_and_stays_as_an_alias() {
    let (long, net) = ("a-service-whose-name-is-too-long-for-a-node", "a-network-whose-name-is-too-long-for-a-switch");
    let body = format!("{{image: shop, networks: [{net}]}}");
    let scenario = one(&format!("services:\n  {long}: {body}\n  {long}-too: {body}\nnetworks:\n  {net}:\n"));
    let endpoint = |node: &str| &scenario["nodes"][node]["runtime"]["network"]["endpoints"][0];
    assert_eq!(endpoint(&long[..35])["network"], net[..35]);
    assert_eq!(endpoint(&long[..35])["aliases"], json!([long]));
    assert_eq!(endpoint("a-service-whose-name-is-too-long_2")["aliases"], json!([format!("{long}-too")]));
}

#[test]
fn a_command_keeps_its_words() {
    assert_eq!(runtime("command: ['/opt/my app']")["container"]["command"], json!(["'/opt/my app'"]));
    let script = runtime("entrypoint: [sh, -c]\ncommand: ['echo $${name}x $$HOME']");
    assert_eq!(script["container"]["command"], json!(["echo ${name:-}x $HOME"]));
}

#[test]
fn values_stay_as_they_were_written() {
    let written = service("environment: {A: 3.10, B: no, C: 0755, D: \"\\u0085\\t#\", on: 1e3, E: 'null'}");
    assert_eq!(
        environment(&one(&written)),
        json!({"A": "3.10", "B": "no", "C": "0755", "D": "\u{85}\t#", "on": "1e3", "E": "null"})
    );
}

#[test]
fn variables_are_filled_in_as_compose_does() {
    let cases = [
        ("$SET/${SET}$$SET$", "yes/yes$SET$"),
        ("${EMPTY:-a}|${EMPTY-b}|${UNSET-c}", "a||c"),
        ("${SET:+a}|${EMPTY:+b}|${EMPTY+c}|${UNSET+d}", "a||c|"),
        ("${UNSET:-${EMPTY:-{\"a\": $SET}}}", "{\"a\": yes}"),
        ("${SET:?needed} $1 $(date)", "yes $1 $(date)"),
    ];
    for (written, value) in cases {
        assert_eq!(environment(&one(&service(&format!("environment: {{A: '{written}'}}"))))["A"], value);
    }
    let (scenario, notes) =
        run(&[("compose.yaml", &service("environment: [A=$UNSET, SET, UNSET, 'B=$${b}']"))]).unwrap();
    assert_eq!(environment(&scenario), json!({"A": "", "SET": "yes"}));
    assert_eq!(notes, ["4 ${UNSET}", "4 services.web.environment.UNSET", "4 services.web.environment.B"]);
}

#[test]
fn files_of_variables_are_read_in_order() {
    let dotenv = "\u{feff}# first\r\nexport A=one # why\r\nSET=no\r\nB=\"$A\\n\\$A\"\r\nC='$A\r\n two'\r\n";
    let keys = "env_file: [web.env, {path: gone.env, required: false}]\nenvironment: [B, C, SET, E=own]";
    let files = [("compose.yaml", &*service(keys)), (".env", dotenv), ("web.env", "D = a#b ${A}\nE=file")];
    let expected = json!({"B": "one\n$A", "C": "$A\n two", "D": "a#b one", "E": "own", "SET": "yes"});
    assert_eq!(environment(&run(&files).unwrap().0), expected);
}

#[test]
fn anchors_extends_includes_and_overrides_are_merged() {
    let main = "x-a: &a {image: a, user: first}\nx-b: &b {user: second, hostname: b}\ninclude: [db/db.yaml]\nservices:\n  \
                web: {<<: [*a, *b], image: own, extends: {file: lib/base.yaml, service: base}, environment: [B=2, C=2], \
                ports: ['1:1'], dns: 10.0.0.1, command: old one, depends_on: [db]}";
    let over = "services: {web: {environment: {C: 3}, ports: !override ['2:2'], dns: [10.0.0.2], command: [new], hostname: !reset }}";
    let files = [
        ("compose.yaml", main),
        ("compose.override.yaml", over),
        ("lib/base.yaml", "services: {base: {environment: {A: 1, B: 1}, volumes: ['./conf:/conf']}}"),
        ("lib/conf", ""),
        ("db/db.yaml", "services: {db: {image: 'db:$TAG'}}"),
        ("db/.env", "TAG=7"),
    ];
    let scenario = run(&files).unwrap().0;
    let (web, runtime) = (&scenario["nodes"]["web"], &scenario["nodes"]["web"]["runtime"]);
    assert_eq!(environment(&scenario), json!({"A": "1", "B": "2", "C": "3"}));
    assert_eq!(
        json!([web["source"]["name"], runtime["processes"][0]["user"], runtime["network"]["hostname"]]),
        json!(["own", "first", ""])
    );
    assert_eq!(
        json!([runtime["container"]["dns"], runtime["container"]["command"]]),
        json!([["10.0.0.1", "10.0.0.2"], ["new"]])
    );
    assert_eq!(runtime["network"]["published_ports"].as_array().unwrap().len(), 1);
    assert_eq!(scenario["content"]["web-conf"]["source"]["name"], "lib/conf");
    assert_eq!(scenario["nodes"]["db"]["source"]["version"], "7");
}

#[test]
fn bad_input_is_refused_at_its_place() {
    let bomb: String =
        (0..9).map(|it| format!("x-{}: &a{} [{}]\n", it + 1, it + 1, format!("*a{it}, ").repeat(9))).collect();
    let cases = [
        (service("ports: ['80:http']"), "4:13: this must be `[[ADDRESS:]HOST:]PORT"),
        (service("ports: ['1-3:1-2']"), "4:13: the two ranges"),
        (service("mem_limit: lots"), "4:5: this must be a size"),
        (service("restart: often"), "4:5: this must be `no`"),
        (service("command: echo 'open"), "4:5: a quote here is not closed"),
        (service("environment: {A: [1]}"), "4:19: this must be one value, and is a list"),
        (service("user: ${UNSET:?say who}"), "4:5: the variable UNSET needs a value. say who"),
        (service("user: ${OPEN"), "4:5: a `${` is not closed"),
        (service("depends_on: [db]"), "4:18: there is no service `db`"),
        (service("depends_on: [web]"), "2:3: no scenario can say this: nodes wait for each other"),
        (service("networks: [back]"), "4:16: the network `back` is not among"),
        (service("networks: {default: {ipv4_address: 1.2.3.4}}"), "4:26: this must be an address in"),
        (service("volumes: ['data:/data']"), "4:15: `data` is not among the file's `volumes`"),
        (service("volumes: ['./a:b']"), "4:15: a mount's target must be an absolute path"),
        (service("env_file: gone.env"), "4:5: there is no file gone.env"),
        (service("extends: web"), "4:5: services extend each other"),
        (service("image: again"), "4:5: this key is also on line 3"),
        (service("user:\u{a0}root\ninit: true"), "4:10: this is a no-break space"),
        (service("user: *nobody"), "4:11: this is not YAML"),
        ("services:\n\tweb: {}".into(), "2:2: this is not YAML"),
        ("services:\n  web: {}".into(), "2:3: the service `web` has neither `image` nor `build`"),
        ("services: [web]".into(), "1:1: this must be a mapping, and is a list"),
        ("include: [compose.yaml]".into(), "1:11: files include each other"),
        (String::new(), "1:1: the file has no `services`"),
        ("[".repeat(200), "this is nested more than 64 deep"),
        (format!("x-0: &a0 x\n{bomb}"), "the file has more than 500000 values"),
    ];
    for (text, expected) in cases {
        let error = run(&[("compose.yaml", &text)]).unwrap_err();
        assert!(error.starts_with("compose.yaml:") && error.contains(expected), "{expected}\n{error}");
    }
}

/// Whatever is cut out of a real file, the import ends in a valid scenario or an error.
#[test]
fn no_part_of_a_file_causes_a_panic() {
    let lines: Vec<_> = SAMPLE.lines().collect();
    let without = |at: usize| [&lines[..at], &lines[at + 1..]].concat().join("\n");
    let imported = (0..lines.len()).filter(|at| run(&[("compose.yaml", &without(*at))]).is_ok()).count();
    assert!(0 < imported && imported < lines.len(), "{imported}");
}
