//! `init`, `fmt`, `lock`, `transform`, `graph`, `explain` and `schema`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use reeve_contracts::Digest;
use serde_json::json;

use crate::harness::{LAB, Lab, Run, assert_shows, host_has, repository, skip};

/// The one that has the system's packages.
const PYTHON: &str = "/usr/bin/python3";
const OLD: &str = "Name: lab  # ours\nnodes:\n  web: {type: VM}\n";
const KIT: &str =
    "name: kit\nmodule: {id: acme/kit, version: '1.0', exports: {nodes: [db]}}\nnodes: {db: {type: compute}}\n";

fn text(lab: &Lab, name: &str) -> String {
    fs::read_to_string(lab.path().join(name)).unwrap()
}

#[test]
fn init_writes_a_scenario_that_passes_as_it_is() {
    let lab = Lab::new();
    assert_eq!(lab.ok("init shop"), "Wrote shop.sdl.yaml and shop.reeve.toml. Try: reeve run shop.sdl.yaml\n");
    lab.ok("validate --strict shop.sdl.yaml");
    lab.ok("fmt --check");
    assert!(!lab.state().exists());
    lab.ok("run shop.sdl.yaml --keep");
    assert_eq!(lab.ok("exec web -- cat /srv/site/page"), "Hello from web\n");
}

#[test]
fn init_overwrites_nothing_and_takes_only_a_name() {
    let lab = Lab::new();
    lab.write("lab.reeve.toml", "# mine");
    assert_shows!(lab.run("init"), @r"
    exit 1
    --- stderr
    error: lab.reeve.toml is there already, so nothing was written
    hint: choose another name: `reeve init NAME`
    ");
    for name in ["../up", "Shop", "'a # b'"] {
        assert_eq!(lab.run(&format!("init {name}")).code, Some(2), "{name}");
    }
    assert_eq!((fs::read_dir(lab.path()).unwrap().count(), &*text(&lab, "lab.reeve.toml")), (1, "# mine"));
}

#[test]
fn fmt_checks_and_then_rewrites() {
    let lab = Lab::with(OLD);
    assert_shows!(lab.run("fmt --check"), @r"
    exit 1
    --- stdout
    lab.sdl.yaml: would rewrite old spellings of fields, `type: vm`
    --- stderr
    hint: written out, `type: vm` demands a virtual machine; delete that constraint if any host will do
    ");
    assert_eq!(text(&lab, "lab.sdl.yaml"), OLD);
    let changed = json!([{"file": "lab.sdl.yaml", "migrations": ["field-spelling", "vm-node"]}]);
    assert_eq!(lab.json("fmt --format json"), json!({"changed": changed, "refused": []}));
    assert!(
        text(&lab, "lab.sdl.yaml").starts_with("name: lab  # ours\nnodes:\n  web: {type: compute}\n\nrealization:")
    );
    assert_eq!(lab.ok("fmt --check lab.sdl.yaml"), "");
    assert!(!lab.state().exists());
}

#[test]
fn fmt_keeps_links_and_modes_and_goes_on_past_a_bad_file() {
    let lab = Lab::new();
    lab.write("bad.yaml", "Name: [");
    lab.write("real/lab.yaml", OLD);
    let real = lab.path().join("real/lab.yaml");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, lab.path().join("link.yaml")).unwrap();
    let run = lab.run("fmt bad.yaml link.yaml");
    assert!(run.code == Some(1) && run.stderr.contains("bad.yaml:"), "{run}");
    assert_eq!(text(&lab, "bad.yaml"), "Name: [");
    assert!(lab.path().join("link.yaml").is_symlink() && text(&lab, "real/lab.yaml").contains("compute"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(lab.path().join("real")).unwrap().count(), 1);
}

#[test]
fn a_formatted_file_restarts_nothing() {
    let lab = Lab::with(OLD);
    lab.ok("up lab.sdl.yaml --backend sim");
    lab.ok("fmt");
    let plan = lab.json("plan lab.sdl.yaml --format json --stand-in");
    assert!(plan["changes"].as_array().unwrap().iter().all(|it| it["effect"] == "record-only"), "{}", plan["changes"]);
}

#[test]
fn lock_pins_a_module_until_it_is_run_again() {
    let lab = Lab::with("name: lab\nimports: [{source: 'local:kits/kit.yaml', namespace: k}]");
    lab.write("kits/kit.yaml", KIT);
    assert!(lab.run("lock --check").stderr.contains("raes.lock.json is missing"));
    let record = &lab.json("lock --format json")["imports"][0];
    assert_eq!(record["content_digest"], json!(Digest::of(KIT.as_bytes())));
    assert_eq!(record["export_hash"], Digest::of(br#"{"nodes":["db"]}"#).hex());
    lab.ok("lock --check");
    lab.write("kits/kit.yaml", format!("{KIT}# edited\n"));
    assert_eq!(lab.run("validate lab.sdl.yaml").code, Some(1));
    assert_shows!(lab.run("lock --check"), @r"
    exit 1
    --- stdout
    NAMESPACE  MODULE    VERSION  SOURCE               PIN
    k          acme/kit  1.0      local:kits/kit.yaml  changed
    --- stderr
    error: raes.lock.json is out of date
    hint: write it with `reeve lock lab.sdl.yaml`
    ");
    lab.ok("lock");
    lab.ok("validate lab.sdl.yaml");
}

#[test]
fn rename_writes_the_scenario_and_its_side_file() {
    let lab = Lab::new();
    lab.ok("init");
    let before = text(&lab, "lab.sdl.yaml");
    let report = lab.json("transform rename lab.sdl.yaml nodes.web shop --dry-run --format json");
    assert_eq!((&report["status"], text(&lab, "lab.sdl.yaml")), (&json!("success"), before));
    assert_shows!(lab.run("transform rename lab.sdl.yaml nodes.web shop"), @r"
    exit 0
    --- stdout
    infrastructure.web -> infrastructure.shop
    nodes.web -> nodes.shop
    wrote lab.sdl.yaml
    wrote lab.reeve.toml
    ");
    lab.ok("validate --strict lab.sdl.yaml");
}

#[test]
fn no_file_is_written_unless_all_can_be() {
    let lab = Lab::new();
    lab.ok("init");
    let before = text(&lab, "lab.sdl.yaml");
    fs::set_permissions(lab.path().join("lab.reeve.toml"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(lab.run("transform rename lab.sdl.yaml nodes.web shop").code, Some(3));
    assert_eq!((text(&lab, "lab.sdl.yaml"), fs::read_dir(lab.path()).unwrap().count()), (before, 2));
}

#[test]
fn remove_needs_consent_and_shows_what_still_refers() {
    let lab = Lab::with(LAB);
    let run = lab.run("transform remove lab.sdl.yaml content.motd");
    assert!(run.code == Some(1) && run.stderr.contains("--allow-loss"), "{run}");
    let run = lab.run("transform remove lab.sdl.yaml nodes.web --allow-loss");
    assert!(run.code == Some(1) && run.stderr.contains("target: web"), "{run}");
    assert_eq!(text(&lab, "lab.sdl.yaml"), LAB);
    lab.ok("transform remove lab.sdl.yaml content.motd --allow-loss");
    assert!(text(&lab, "lab.sdl.yaml").ends_with("content: {}\n"));
}

#[test]
fn canonicalize_prints_the_bytes_that_its_report_names() {
    let lab = Lab::new();
    lab.write("a.json", r#"{ "schema_version": "x/v1", "b": 1.0, "a": "\u00e9" }"#);
    let canonical = r#"{"a":"é","b":1,"schema_version":"x/v1"}"#;
    assert_eq!(lab.ok("transform canonicalize a.json"), canonical);
    let report = lab.json("transform canonicalize a.json --format json");
    assert_eq!(report["target_digest"], json!(Digest::of(canonical.as_bytes())));
    for refused in [r#"{"a": 1}"#, r#"{"profile": "x", "a": 1, "a": 2}"#, "[]"] {
        lab.write("a.json", refused);
        assert_eq!(lab.run("transform canonicalize a.json").code, Some(1), "{refused}");
    }
}

#[test]
fn graph_keeps_the_scenarios_text_inside_labels() {
    let lab = Lab::with(LAB);
    lab.edit("{type: compute}", r#"{type: compute, services: [{port: 80, protocol: "\"]\\\n<b>"}]}"#);
    assert_shows!(lab.ok("graph"), @r#"
    digraph "lab" {
      rankdir=LR;
      n0 [shape=hexagon, label="lan\n10.0.0.0/24"];
      n1 [shape=box, label="web\n80/\"]\\ <b>"];
      n1 -> n0 [dir=none, label=""];
    }
    "#);
    assert_shows!(lab.ok("graph --format mermaid"), @r#"
    flowchart LR
      n0{{"lan<br>10.0.0.0/24"}}
      n1["web<br>80/#34;#93;#92; #60;b#62;"]
      n1 --- n0
    "#);
    let plan = lab.ok("graph --of plan --format mermaid");
    assert!(plan.contains("\"provision.content.motd\"") && plan.matches("-->").count() == 2, "{plan}");
}

#[test]
fn explain_names_who_decides_from_the_file_alone() {
    let lab =
        Lab::with(&format!("{LAB}variables: {{os: {{type: string, default: linux, allowed_values: [linux]}}}}\n"));
    lab.edit("{type: compute}", "{type: compute, os: '${os}'}");
    let explanation = lab.ok("explain web");
    for words in
        ["declared at lab.sdl.yaml:4:3", "Built after: network lan", "through a variable, at lab.sdl.yaml:4:28"]
    {
        assert!(explanation.contains(words), "{explanation}");
    }
    assert_eq!(lab.json("explain nodes.web --format json")["address"], "provision.node.web");
    assert_eq!(lab.run("explain wbe").code, Some(1));
    assert!(!lab.state().exists());
}

#[test]
fn explain_follows_a_change_to_its_cause() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    assert!(lab.ok("explain web").contains("would leave it as it is"));
    lab.edit("{type: switch}", "{type: switch, description: ours}");
    let changes = &lab.json("explain web --format json")["changes"];
    assert_eq!([&changes[0]["address"], &changes[1]["address"]], ["provision.node.web", "provision.network.lan"]);
    lab.write("lab.sdl.yaml", LAB.split("content:").next().unwrap());
    assert!(lab.ok("explain motd").contains("no longer in the scenario"));
}

#[test]
fn the_schemas_in_api_are_fresh() {
    for subject in ["scenario", "side-file"] {
        let path = format!("api/{subject}.schema.json");
        let is_fresh = fs::read_to_string(repository(&path)).unwrap() == Lab::new().ok(&format!("schema {subject}"));
        assert!(is_fresh, "run `reeve schema {subject} >{path}`");
    }
}

#[test]
fn the_schema_accepts_our_scenarios_and_refuses_mistakes() {
    let lab = Lab::new();
    let python = |script: &str| Run::from(lab.program(PYTHON).args(["-c", script]).output().unwrap());
    if !host_has(PYTHON) || python("import jsonschema, yaml").code != Some(0) {
        return skip("Python's jsonschema and yaml are not installed");
    }
    lab.ok("init");
    lab.write("schema.json", lab.ok("schema"));
    for example in fs::read_dir(repository("examples")).unwrap().map(|entry| entry.unwrap().path()) {
        lab.write(&example.file_name().unwrap().to_string_lossy(), fs::read(&example).unwrap_or_default());
    }
    lab.write("wrong-field.yaml", LAB.replace("links", "lniks"));
    lab.write("wrong-type.yaml", LAB.replace("[lan]", "lan"));
    lab.write("wrong-word.yaml", LAB.replace("compute", "computer"));
    let run = python(
        "import glob, json, jsonschema, yaml\n\
         schema = json.load(open('schema.json'))\n\
         jsonschema.Draft202012Validator.check_schema(schema)\n\
         accepts = jsonschema.Draft202012Validator(schema).is_valid\n\
         print(*(path for path in sorted(glob.glob('*.yaml')) if not accepts(yaml.safe_load(open(path)))))",
    );
    assert_eq!(run.stdout, "wrong-field.yaml wrong-type.yaml wrong-word.yaml\n", "{run}");
}
