//! The commands that need no state.

use serde_json::Value;

use crate::harness::{LAB, Lab, assert_shows, repository};

#[test]
fn every_example_is_valid_without_a_warning() {
    let lab = Lab::new();
    let examples = std::fs::read_dir(repository("examples")).unwrap().map(|entry| entry.unwrap().path());
    let scenarios: Vec<_> = examples.filter(|path| path.to_string_lossy().ends_with(".sdl.yaml")).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        lab.ok(&format!("validate --strict '{}'", scenario.display()));
    }
}

#[test]
fn a_mistake_is_shown_at_its_line_by_the_path_that_the_user_gave() {
    let lab = Lab::new();
    lab.write("labs/lab.sdl.yaml", LAB.replace("[lan]", "[lam]"));
    assert_shows!(lab.run("validate labs/lab.sdl.yaml"), @r"
    exit 1
    --- stderr
    error[sdl.validation]: `lam` is not declared in `infrastructure`
     --> labs/lab.sdl.yaml:7:17
      |
    7 |   web: {links: [lam]}
      |                 ^^^ did you mean `lan`?
      |
     ::: labs/lab.sdl.yaml:6:3
      |
    6 |   lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: true}}
      |   --- declared here

    1 error.
    ");

    let report: Value = serde_json::from_str(&lab.run("validate labs/lab.sdl.yaml --format json").stdout).unwrap();
    assert_eq!((&report["valid"], &report["problems"][0]["line"]), (&false.into(), &7.into()));
}

#[test]
fn a_warning_is_refused_only_under_strict() {
    let lab = Lab::with(&LAB.replace("{type: compute}", "{type: compute, resources: {ram: 4096, cpu: 1}}"));
    for command in ["validate lab.sdl.yaml", "plan lab.sdl.yaml --format json", "plan lab.sdl.yaml --backend sim"] {
        let (lenient, strict) = (lab.run(command), lab.run(&format!("{command} --strict")));
        assert_eq!((lenient.code, strict.code), (Some(0), Some(1)), "{command}");
        assert!(lenient.stderr.contains("4096 MiB") && !lenient.stdout.contains("4096 MiB"), "{lenient}");
    }
}

#[test]
fn a_dry_run_with_errors_prints_the_whole_plan_and_says_why_on_stderr() {
    let lab = Lab::with(&LAB.replace("{type: compute}", "{type: compute, os: linux}"));
    let run = lab.run("plan lab.sdl.yaml --format json");
    let plan: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.code, plan["provisioning"]["operations"].as_array().unwrap().len()), (Some(1), 3));
    assert!(run.stderr.contains("lab.sdl.yaml:4:") && run.stderr.contains("--live"), "{}", run.stderr);
}

#[test]
fn a_missing_file_or_a_bad_manifest_is_a_usage_error() {
    let lab = Lab::with(LAB);
    lab.write("manifest.json", "{}");
    assert_shows!(lab.run("plan absent.sdl.yaml --format json"), @r"
    exit 2
    --- stderr
    error: there is no file absent.sdl.yaml
    ");
    assert_shows!(lab.run("plan lab.sdl.yaml --manifest manifest.json --format json"), @r"
    exit 2
    --- stderr
    error: cannot use the manifest manifest.json: missing field `identity` at line 1 column 2
    ");
}

#[test]
fn a_variable_is_read_by_its_type_and_an_unknown_one_is_refused() {
    let lab = Lab::with(
        "name: lab\nvariables: {cpus: {type: integer}}\nnodes: {web: {type: compute, resources: {ram: 1 GiB, cpu: '${cpus}'}}}",
    );
    let plan = lab.json("plan lab.sdl.yaml --format json --var cpus=4");
    assert_eq!(plan["provisioning"]["operations"][0]["payload"]["spec"]["node"]["resources"]["cpu"], 4);

    let unknown = lab.run("plan lab.sdl.yaml --format json --var cpus=4 --var cpu=2");
    assert_eq!((unknown.code, unknown.stdout.as_str()), (Some(1), ""));
    assert_eq!(lab.run("plan lab.sdl.yaml --var cpus").code, Some(2));
}

#[test]
fn variables_come_from_files_and_the_later_source_wins() {
    let lab = Lab::with(
        "name: lab\nvariables: {cpus: {type: integer}, ram: {type: string}}
nodes: {web: {type: compute, resources: {ram: '${ram}', cpu: '${cpus}'}}}",
    );
    lab.write("first.yaml", "\u{feff}# Small.\r\ncpus: 1\r\nram: 1 KiB\r\n");
    lab.write("second.json", r#"{"cpus": 2}"#);
    let resources = |options: &str| {
        let plan = lab.json(&format!("plan lab.sdl.yaml --format json {options}"));
        let resources = &plan["provisioning"]["operations"][0]["payload"]["spec"]["node"]["resources"];
        (resources["cpu"].as_u64().unwrap(), resources["ram"].as_u64().unwrap())
    };
    assert_eq!(resources("--var-file first.yaml --var-file second.json"), (2, 1024));
    assert_eq!(resources("--var cpus=3 --var-file first.yaml"), (3, 1024));

    lab.write("bad.yaml", "cpus: 1\nram: [hunter2]\n");
    let bad = lab.run("plan lab.sdl.yaml --var-file bad.yaml");
    assert!(bad.code == Some(1) && bad.stderr.contains("bad.yaml:2:1") && !bad.stderr.contains("hunter2"), "{bad}");
    assert_eq!(lab.run("plan lab.sdl.yaml --var-file absent.yaml").code, Some(2));
}

#[test]
fn reconcile_shows_the_way_from_one_file_to_another() {
    let lab = Lab::with(LAB);
    lab.write(
        "next.sdl.yaml",
        LAB.replace("{type: compute}", "{type: compute, description: edited}").replace("motd:", "note:"),
    );
    assert_shows!(lab.run("reconcile lab.sdl.yaml next.sdl.yaml"), @r"
    exit 0
    --- stdout
    next.sdl.yaml, against lab.sdl.yaml
      ~ node web      update
      + content note  create
      - content motd  delete
    1 to create, 1 to update, 1 to delete.
    ");
    assert_eq!(lab.json("reconcile lab.sdl.yaml next.sdl.yaml --format json")["actions"]["delete"], 1);
}

#[test]
fn commands_that_only_read_make_no_state() {
    let lab = Lab::with(LAB);
    let reads = [
        "validate lab.sdl.yaml",
        "plan lab.sdl.yaml --backend sim",
        "status",
        "snapshot",
        "history",
        "env list",
        "down",
    ];
    for command in reads {
        lab.ok(command);
        assert!(lab.json(&format!("{command} --format json")).is_object(), "{command}");
    }
    assert_eq!((lab.run("logs").code, lab.run("exec web -- true").code), (Some(1), Some(125)));
    assert!(!lab.state().exists());
    assert_shows!(lab.run("down --env blue"), @r"
    exit 0
    --- stderr
    Nothing is up in `blue` of [DIR]/.reeve.
    ");
}

#[test]
fn an_option_that_would_do_nothing_is_a_usage_error() {
    let lab = Lab::with(LAB);
    for (command, words) in [
        ("runs --format json show", "go after the subcommand"),
        ("inbox --all approve item-1", "--all is for listing"),
        ("plan lab.sdl.yaml --manifest manifest.json --allow egress", "cannot be used with"),
        ("conformance --url http://127.0.0.1:1 --allow egress", "leave out"),
        ("conformance --url http://127.0.0.1:1 --server http://127.0.0.1:2", "give one"),
    ] {
        let run = lab.run(command);
        assert!(run.code == Some(2) && run.stderr.contains(words), "{command}\n{run}");
    }
    assert_eq!(lab.run("inbox approve item-1 --format json").code, Some(1));
}

#[test]
fn an_option_for_the_backend_asks_for_the_real_plan() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    assert_eq!(lab.json("plan lab.sdl.yaml --format json --allow egress")["revision"], 1);
}
