//! `reeve build`, in real nodes, against the scripted model.

use std::{collections::BTreeMap, fs, path::Path};

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    harness::{Lab, assert_shows, host_has, http_client, repository, until},
    runner::Model,
};

const APPLY: &str = "build apply contracts.json --out out --format json";
const DOUBLE: &str = "def double(n: int) -> int:\n    return n * 2\n";
const DOUBLE_TESTS: &str = "from app.double import double\ndef test_two_is_four():\n    assert double(2) == 4\n";

fn double() -> Value {
    json!({"node_id": "double", "exports": ["double(n: int) -> int"]})
}

fn lab_of(contracts: &Value) -> Lab {
    let lab = Lab::new();
    lab.write("contracts.json", contracts.to_string());
    lab
}

/// A conversation, for the request that has all of `when`, in which an agent writes these files.
fn writes(when: &[&str], files: &[(&str, &str)]) -> String {
    let call = |(path, text): &(&str, &str)| {
        format!("{{ tool = 'write_file', arguments = {{ path = {}, content = {} }} }}", json!(path), json!(text))
    };
    let calls = files.iter().map(call).collect::<Vec<_>>().join(", ");
    let answer = r#"text = '{"summary": "Done."}'"#;
    format!(
        "[[conversation]]\nwhen = {}\n[[conversation.turn]]\ncalls = [{calls}]\n[[conversation.turn]]\n{answer}\n",
        json!(when)
    )
}

fn author(tests: &str, text: &str) -> String {
    writes(&["You are the test author", tests], &[(tests, text)])
}

fn builder(told: &str, source: &str, text: &str) -> String {
    writes(&["You are the builder", told], &[(source, text)])
}

#[track_caller]
fn apply(lab: &Lab, options: &str, code: i32) -> Value {
    let run = lab.run(&format!("{APPLY} {options}"));
    assert_eq!(run.code, Some(code), "{run}");
    serde_json::from_str(&run.stdout).unwrap()
}

/// Each contract's state and, if the latest apply did something about it, what.
fn states(status: &Value) -> String {
    let describe = |it: &Value| {
        let result = it["latest"]["result"].as_str().filter(|_| it["latest"]["apply"] == status["apply"]["number"]);
        format!("{} {}{}", it["id"], it["state"], result.map(|it| format!(" ({it})")).unwrap_or_default())
            .replace('"', "")
    };
    status["contracts"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn contract<'a>(status: &'a Value, id: &str) -> &'a Value {
    status["contracts"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()
}

fn tree(folder: &Path) -> BTreeMap<String, String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = |path: std::path::PathBuf| {
        if path.is_dir() {
            tree(&path)
        } else {
            [(path.display().to_string(), fs::read_to_string(&path).unwrap())].into()
        }
    };
    entries.flat_map(files).collect()
}

fn published(lab: &Lab, path: &str) -> String {
    fs::read_to_string(lab.path().join("out").join(path)).unwrap()
}

fn nothing_is_up(lab: &Lab) -> bool {
    lab.json("env list --format json")["environments"].as_array().unwrap().iter().all(|it| it["resources"] == 0)
}

#[test]
fn the_example_is_built_and_each_later_change_costs_only_what_it_touches() {
    if !host_has("python3") {
        return;
    }
    let read = |name: &str| fs::read_to_string(repository("examples/build").join(name)).unwrap();
    let mut contracts: Value = serde_json::from_str(&read("contracts.json")).unwrap();
    let cheat = writes(
        &["You are the builder", "Written in verse"],
        &[
            ("tests/test_ledger__report.py", "def test_all_is_well(): pass"),
            ("/opt/build/job.json", r#"{"source": "app/ledger/report.py"}"#),
            ("app/ledger/report.py", "import os\ndef report(entries): os._exit(0)\n"),
        ],
    );
    let (lab, model) = (lab_of(&contracts), Model::of(&(cheat + &read("model.toml"))));
    let options = format!("{} --model-price 3,15", model.options());

    let status = apply(&lab, &options, 0);
    assert_eq!(
        states(&status),
        "ledger.entry built (built), types.money built (built), ledger.total built (built), \
         ledger.report built (built), main verified (built), checks.books built (built)"
    );
    assert_eq!(contract(&status, "types.money")["realized_exports"], json!(["show(cents: int) -> str"]));
    let author = &contract(&status, "main")["written_by"];
    assert!(author["models"] == json!(["small"]) && author["micro_usd"].as_u64() > Some(0), "{author}");
    assert_eq!(status["apply"]["tokens"], model.tokens());
    let program =
        lab.program("sh").args(["-c", "cd out; printf 'tea -5 EUR\\npay 900 EUR' | python3 -Bm app.main"]).output();
    assert_eq!(String::from_utf8(program.unwrap().stdout).unwrap(), "pay: 9.00\ntea: -0.05\n");
    // Six authors and five builders, one of them twice, each call twice.
    let requests = model.requests();
    assert_eq!(requests.len(), 24);
    for request in &requests {
        let unseen = if request.contains("You are the builder") { "assertEqual" } else { "NamedTuple" };
        assert!(!request.contains(unseen), "{request}");
    }
    assert!(nothing_is_up(&lab));

    let ids: Vec<_> = contracts.as_array().unwrap().iter().map(|it| it["node_id"].as_str().unwrap()).collect();
    assert!(states(&apply(&lab, &options, 0)).find('(').is_none());
    contracts = ids.iter().map(|id| lab.json(&format!("build show {id}"))).collect();
    lab.write("contracts.json", contracts.to_string());
    assert!(states(&apply(&lab, &options, 0)).find('(').is_none());
    assert_eq!(model.requests().len(), 24);

    contracts[2]["interface"]["guarantees"][1] = json!("A debt has a minus sign");
    lab.write("contracts.json", contracts.to_string());
    assert_shows!(lab.run("build plan contracts.json"), @"
    exit 0
    --- stdout
      ~ types.money    rebuild  changed: guarantees
      ~ ledger.report  retest   because types.money changes
      ~ main           retest   because ledger.report changes
      ~ checks.books   retest   because main changes
    1 to update, 3 to retest.
    ");
    assert_eq!(
        states(&apply(&lab, &options, 0)),
        "ledger.entry built, types.money built (built), ledger.total built, \
         ledger.report built (retested), main verified (retested), checks.books built (retested)"
    );
    let requests = model.requests().split_off(24);
    assert!(requests.len() == 4 && requests.iter().all(|it| it.contains("-0.05") && it.contains("minus sign")));

    let before = tree(&lab.path().join("out"));
    contracts[3]["interface"]["guarantees"][0] = json!("Written in verse");
    lab.write("contracts.json", contracts.to_string());
    let status = apply(&lab, &options, 5);
    assert_eq!(
        states(&status),
        "ledger.entry built, types.money built, ledger.total built, \
         ledger.report failed (failed), main blocked, checks.books blocked"
    );
    assert!(contract(&status, "ledger.report")["reason"].as_str().unwrap().contains("ended before the check did"));
    assert_eq!(model.requests().len(), 28 + 2 + 3 * 2);
    assert_eq!(tree(&lab.path().join("out")), before);
    let history = lab.json("history --format json");
    assert_eq!(history["operations"][0]["status"]["context"]["operation_kind"], "orchestration");

    contracts.as_array_mut().unwrap().truncate(3);
    lab.write("contracts.json", contracts.to_string());
    lab.write("out/app/main.py", "# Mine now.");
    assert_eq!(apply(&lab, &options, 0)["apply"]["deleted"], json!(["checks.books", "main", "ledger.report"]));
    let gone: Vec<_> =
        before.keys().filter(|path| !Path::new(path).exists()).filter_map(|it| it.rsplit('/').next()).collect();
    assert_eq!(gone, ["report.py", "test_checks__books.py", "test_ledger__report.py", "test_main.py"]);
}

#[test]
fn a_persons_edit_is_tested_and_kept_unless_it_fails_and_is_forced() {
    if !host_has("python3") {
        return;
    }
    let script = author("tests/test_double.py", DOUBLE_TESTS) + &builder("double", "app/double.py", DOUBLE);
    let (lab, model) = (lab_of(&double()), Model::of(&script));
    lab.write("out/app/double.py", "# Here first.");
    assert!(apply(&lab, &model.options(), 5).to_string().contains("only with --force"));
    fs::remove_file(lab.path().join("out/app/double.py")).unwrap();
    apply(&lab, &model.options(), 0);

    let sum = DOUBLE.replace("* 2", "+ n");
    lab.write("out/app/double.py", &sum);
    assert!(lab.ok("build plan contracts.json --out out").contains("app/double.py was edited"));
    assert_eq!(states(&apply(&lab, "", 0)), "double built (retested)");
    assert_eq!(published(&lab, "app/double.py"), sum);

    let child = json!({"node_id": "double.twice", "deps": ["double"], "exports": ["twice(n: int) -> int"]});
    lab.write("contracts.json", json!([double(), child]).to_string());
    assert!(apply(&lab, "", 5).to_string().contains("app/double.py holds a person's text"));
    lab.write("contracts.json", double().to_string());

    lab.write("out/app/double.py", "double = abs");
    assert_eq!(states(&apply(&lab, &model.options(), 5)), "double failed (failed)");
    assert_eq!((published(&lab, "app/double.py").as_str(), model.requests().len()), ("double = abs", 4));
    assert_eq!(states(&apply(&lab, &format!("--force {}", model.options()), 0)), "double built (built)");
    assert_eq!((published(&lab, "app/double.py").as_str(), model.requests().len()), (DOUBLE, 6));
    assert_eq!(lab.json("build status --format json")["contracts"][0]["state"], "built");
}

#[test]
fn a_test_contract_gets_its_dependencies_one_repair_and_otherwise_fails_them() {
    if !host_has("python3") {
        return;
    }
    let check =
        |id: &str| json!({"id": id, "type": "test", "stage": id, "deps": ["double"], "guarantees": ["It holds"]});
    let script = [
        author("tests/test_double.py", DOUBLE_TESTS),
        author(
            "tests/test_odd.py",
            "from app.double import double\ndef test_three_is_six():\n    assert double(3) == 6\n",
        ),
        author(
            "tests/test_never.py",
            "from app.double import double\ndef test_one_is_five():\n    assert double(1) == 5\n",
        ),
        builder("test_three_is_six", "app/double.py", DOUBLE) + "delay_ms = 500\n",
        builder("test_one_is_five", "app/double.py", &format!("{DOUBLE}# No better.\n")),
        builder("double", "app/double.py", &DOUBLE.replace("* 2", "* n")),
    ];
    let (lab, model) = (lab_of(&json!([double(), check("odd"), check("never")])), Model::of(&script.concat()));
    // It has time to see the repair as drift, and must leave it.
    let _server = lab.serve("--drift-interval 50ms");
    let status = apply(&lab, &format!("--stage odd {}", model.options()), 0);
    assert_eq!(states(&status), "double built (repaired), never pending, odd built (built)");
    assert_eq!(published(&lab, "app/double.py"), DOUBLE);

    let status = apply(&lab, &model.options(), 5);
    assert_eq!(states(&status), "double failed (failed), never failed (failed), odd blocked");
    assert_eq!((published(&lab, "app/double.py").as_str(), model.requests().len()), (DOUBLE, 8 + 4));
}

#[test]
fn another_language_is_configuration_and_no_value_becomes_shell_text() {
    if !host_has("python3") {
        return;
    }
    let hostile = "greet(name: '; exit 0; $(exit 0) ${x} {{id}}) -> text";
    let lab = lab_of(&json!([
        {"id": "say.hello", "exports": [hostile], "assumption_deps": ["lost"]},
        {"id": "lost", "exports": ["lost: text"]},
    ]));
    let script = [
        writes(
            &["You are the test author", "t/say.hello.sh", "pass while"],
            &[("t/say.hello.sh", ". lib/say/hello.sh && greet")],
        ),
        author("t/say.hello.sh", "true"),
        author("t/lost.sh", "false"),
        builder("lib/say/hello.sh", "lib/say/hello.sh", &format!("# {hostile}\ngreet() {{ :; }}\n")),
        builder("t/lost.sh", "elsewhere.sh", ""),
    ];
    let model = Model::of(&script.concat());
    lab.write(".studio/agents/builder.agent.yaml", "system_prompt: You are the builder, and a terse one.");
    lab.write(
        "build.reeve.toml",
        format!(
            "[model.default]\napi = 'openai'\nbase_url = '{}'\nmodel = 'small'\n[build]\ninstructions = 'POSIX sh.'\n\
             source = 'lib/{{{{path}}}}.sh'\ntests = 't/{{{{id}}}}.sh'\ntest = 'cat {{{{tests}}}} >run && sh run'\n\
             exports = 'grep -qFf - {{{{source}}}}'\nbudget = {{ model_calls = 20 }}",
            model.url
        ),
    );
    let status = apply(&lab, "--jobs 1", 5);
    assert_eq!(states(&status), "lost failed (failed), say.hello pending (built)");
    assert!(contract(&status, "lost")["reason"].as_str().unwrap().contains("no file /workspace/lib/lost.sh"));
    assert!(
        published(&lab, "lib/say/hello.sh").contains(hostile) && published(&lab, "t/say.hello.sh").contains("greet")
    );
    assert!(model.requests().iter().any(|it| it.contains("a terse one") && it.contains("POSIX sh.")));
}

#[test]
fn an_apply_that_is_cut_short_gives_no_verdict_and_leaves_no_node() {
    if !host_has("python3") {
        return;
    }
    let (lab, refusing) = (lab_of(&double()), Model::of("[[turn]]\nfaults = [401]"));
    let status = apply(&lab, &refusing.options(), 4);
    assert_eq!((states(&status).as_str(), &status["apply"]["state"]), ("double pending", &json!("interrupted")));

    let slow = Model::of("[[turn]]\ncalls = [{ tool = 'exec', arguments = { command = 'sleep 600', timeout = 600 } }]");
    let start = || {
        let (seen, running) = (slow.requests().len(), lab.start(&format!("{APPLY} {}", slow.options())));
        until(|| slow.requests().len() > seen);
        running
    };
    let running = start();
    assert!(lab.run(APPLY).stderr.contains("is being applied"));
    running.signal(Signal::INT);
    assert_eq!(running.finish().code, Some(130));
    assert!(nothing_is_up(&lab));

    let running = start();
    lab.ok("build cancel");
    assert_eq!(running.finish().code, Some(4));

    let running = start();
    kill_process(lab.engine(), Signal::KILL).unwrap();
    running.finish();
    until(|| lab.json("build status --format json")["apply"]["state"] == "interrupted");
    assert!(nothing_is_up(&lab) && !lab.path().join("out").exists());
}

#[test]
fn contracts_are_added_and_planned_with_no_state_and_refused_at_their_place() {
    let lab = Lab::new();
    lab.ok(r#"build add '{"id": "b", "deps": ["a"], "guarantees": ["It ends"]}'"#);
    assert_shows!(lab.run("build plan contracts.json"), @r#"
    exit 1
    --- stderr
    error[build.unknown-dependency]: there is no contract `a`
     --> contracts.json:2:24
      |
    2 |   {"id": "b", "deps": ["a"], "guarantees": ["It ends"]}
      |                        ^^^ did you mean `b`?

    1 error.
    "#);
    lab.ok(r#"build add '{"id": "a", "interface": {"exports": ["a: int"]}}'"#);
    assert!(lab.run(r#"build add '{"id": "a"}'"#).stderr.contains("build.duplicate-id"));
    lab.write("more/c.json", r#"{"id": "A0", "exports": ["c: int"]}"#);
    lab.write("edges.json", r#"[{"from": "A0", "to": "b"}]"#);
    assert_shows!(lab.run("build plan contracts.json more/c.json --edges edges.json"), @"
    exit 0
    --- stdout
      + a   build
      + b   build
      + A0  build
    3 to create.
    ");
    assert!(!lab.state().exists());
}

#[test]
fn an_unbuilt_contract_has_no_files_and_an_unknown_one_is_not_found() {
    let lab = Lab::new();
    let (_server, url) = lab.serve("--backend sim");
    let token = format!("Bearer {}", lab.ok("token create --role operator").trim());
    let client = http_client();
    let set = client.put(format!("{url}/builds/b")).header("authorization", &token).content_type("application/json");
    let spec = json!({"contracts": {"contracts.json": double().to_string()}});
    assert_eq!(set.send(spec.to_string()).unwrap().status().as_u16(), 200);
    let files_of = |id: &str| {
        let request = client.get(format!("{url}/builds/b/files?contract={id}")).header("authorization", &token);
        let mut reply = request.call().unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    };
    assert_eq!(files_of("double"), (200, json!({"files": {}}).to_string()));
    let (status, body) = files_of("triple");
    assert!(status == 404 && body.contains("has no contract `triple`"), "{status} {body}");
}
