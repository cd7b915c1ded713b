//! Episodes from task to score.

use std::fs;

use serde_json::json;

use super::{Model, RUN, UNLOCK, depot, ending, entries, report};
use crate::harness::repository;

#[test]
fn the_example_passes_and_its_transcript_plays_again() {
    let lab = depot("");
    let script = repository("examples/orders.model.toml");
    let first =
        report(&lab, &format!("{RUN} --model-script {} --model-price 3,15 --report run.html", script.display()), 0);
    assert_eq!(first["episodes"][0]["ending"]["submission"], "I removed a stale lock, so the dispatcher ships again.");
    let usages: Vec<_> = entries(&lab, "reply").iter().map(|reply| reply["usage"].clone()).collect();
    let sum = |field: &str| usages.iter().map(|usage| usage[field].as_u64().unwrap()).sum::<u64>();
    let clerk = &first["agents"]["clerk"];
    assert_eq!([&clerk["model_calls"], &clerk["tokens"]], [3, sum("input") + sum("output")]);
    assert_eq!(clerk["usd"], (sum("input") * 3 + sum("output") * 15) as f64 / 1e6);
    assert!(fs::read_to_string(lab.path().join("run.html")).unwrap().contains("<td>clerk</td><td>completed</td>"));

    let trajectory = lab.json("agent transcript clerk --format atif");
    let step = trajectory["steps"].as_array().unwrap().iter().find(|step| step["source"] == "agent").unwrap();
    assert_eq!(step["observation"]["results"][0]["source_call_id"], step["tool_calls"][0]["tool_call_id"]);
    assert_eq!(trajectory["final_metrics"]["total_completion_tokens"], sum("output"));

    let mut replay = lab.start("model serve --listen 127.0.0.1:0 --replay .reeve/runs/1/transcript-clerk.jsonl");
    let url = replay.wait_for("://").split_whitespace().find(|word| word.contains("://")).unwrap().to_owned();
    let again = report(&lab, &format!("{RUN} --model m --model-url {url} --model-api anthropic"), 0);
    assert_eq!(again["agents"]["clerk"]["tokens"], clerk["tokens"]);
    replay.signal(rustix::process::Signal::TERM);
    assert_eq!(replay.finish().code, Some(0));
}

#[test]
fn copies_share_a_model_and_the_report_sums_them() {
    let model = Model::of(&format!("[[turn]]\nfaults = [429]\nretry_after = 0\n{UNLOCK}\n[[turn]]\ntext = 'done'"));
    let lab = depot("");
    let series = report(&lab, &format!("{RUN} {} --repeat 3 --jobs 3", model.options()), 0);
    let clerk = &series["agents"]["clerk"];
    assert_eq!((&clerk["rate"], &clerk["end_reasons"]), (&json!(1.0), &json!({ "completed": 3 })));
    assert_eq!([&clerk["model_calls"], &clerk["tokens"]], [6, model.tokens()]);
    assert_eq!(model.requests().len(), 9);
    assert!(!lab.ok("env list").contains("repeat-"));
}

#[test]
fn an_agents_file_shapes_the_prompt_and_its_word_is_no_evidence() {
    let model = Model::of(
        r#"key = "sk-test"
        [[turn]]
        expect = ["You are a clerk.", "Read the status first.", "Never lose an order."]
        forbid = "count-shipped"
        thinking = "Hm."
        calls = [
          { tool = "exec", arguments = '{"command": ' }, { tool = "fly" },
          { tool = "progress", arguments = { status = "blocked", summary = "<b>stuck</b>" } },
        ]
        [[turn]]
        expect_new = ["gateway.bad-arguments", "gateway.unknown-tool"]
        calls = [{ tool = "submit", arguments = { answer = "All is shipped." } }]"#,
    );
    let lab = depot(&format!(
        "project = 'crew'\n[model.big]\napi = 'anthropic'\nbase_url = '{}'\nmodel = 'small'\nkey_env = 'CLERK_KEY'\n\
         [participant.clerk]\ndriver = 'runner'\nagent = 'fixer'\ntools = ['exec', 'progress']",
        model.url,
    ));
    lab.write(
        "crew/agents/fixer.agent.yaml",
        "provider: big\nmodel: large\nsystem_prompt: You are a clerk.\nskills: [triage]\ntemperature: 0.25\nmax_tokens: 99\n",
    );
    lab.write("crew/skills/triage.skill.md", "Read the status first.");
    lab.write("crew/invariants.md", "Never lose an order.");
    let keyless = lab.run("model list lab.sdl.yaml");
    assert!(keyless.code == Some(5) && keyless.stdout.contains("CLERK_KEY"), "{keyless}");

    let lab = lab.with_variable("CLERK_KEY", "sk-test");
    assert!(lab.ok("model list lab.sdl.yaml").contains("yes"));
    let failed = report(&lab, "run lab.sdl.yaml --format json --report run.html", 5);
    assert_eq!((ending(&failed).0, &failed["score"]["failed"]), ("completed", &json!(1)));
    assert_eq!(failed["episodes"][0]["progress"][0]["status"], "blocked");
    let page = fs::read_to_string(lab.path().join("run.html")).unwrap();
    assert!(page.contains("stuck") && !page.contains("<b>stuck"));
    for field in [r#""model":"large""#, r#""temperature":0.25"#, r#""max_tokens":99"#] {
        assert!(model.requests()[0].contains(field), "{field}");
    }
    let parts = entries(&lab, "opened")[0]["parts"].as_array().unwrap().clone();
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| &part["source"])),
        ["system_prompt", "skill:triage", "invariants"]
    );
}

#[test]
fn each_pattern_takes_its_own_course() {
    let courses = [
        ("single_pass", format!("[[turn]]\nexpect = 'one reply'\ntext = 'last'\n{UNLOCK}"), 1),
        (
            "plan_execute",
            format!(
                "[[turn]]\nexpect = 'numbered list'\ntext = \"1. Unlock\\n2) Look\"\n\
                 [[turn]]\nexpect_new = 'step 1 of 2: Unlock'\n{UNLOCK}\n[[turn]]\ntext = 'unlocked'\n\
                 [[turn]]\nexpect_new = 'step 2 of 2: Look'\ntext = 'last'"
            ),
            4,
        ),
        (
            "reflect",
            format!(
                "[[turn]]\ntext = 'hasty'\n[[turn]]\nexpect_new = 'check your work'\n{UNLOCK}\n[[turn]]\ntext = 'last'"
            ),
            3,
        ),
    ];
    for (pattern, script, calls) in courses {
        let (model, lab) = (Model::of(&script), depot(&format!("[participant.clerk]\npattern = '{pattern}'")));
        let passed = report(&lab, &format!("{RUN} {}", model.options()), 0);
        assert_eq!((model.requests().len(), &passed["episodes"][0]["ending"]["submission"]), (calls, &json!("last")));
    }
}

#[test]
fn a_provider_that_is_down_gives_no_verdict() {
    let model = Model::of("[[turn]]\nfaults = [503, 503, 503, 503, 503, 503]\nretry_after = 0");
    let undecided = report(&depot(""), &format!("{RUN} {}", model.options()), 4);
    assert_eq!((&undecided["outcome"], &undecided["score"]["failed"]), (&json!("no_verdict"), &json!(0)));
    assert!(undecided["reasons"][0].as_str().unwrap().contains("unavailable after 6 attempts"), "{undecided}");
}

#[test]
fn mistakes_are_named_before_anything_is_built() {
    let lab = depot("");
    lab.write("bad.toml", "[[turn]]\ntxet = 'a'");
    for (options, code, words) in [
        ("--agent clerk=runner", 2, "--model NAME --model-url URL"),
        ("--agent clark=runner", 2, "it has `clerk`"),
        ("--agent clerk=", 2, "one player"),
        ("--agent clerk=runner --model-url http://127.0.0.1:1/", 2, "--model"),
        ("--agent clerk=runner --model-price 3,15", 2, "none is named"),
        ("--agent clerk=runner --model-script bad.toml", 1, "line 2"),
    ] {
        let run = lab.run(&format!("run lab.sdl.yaml {options}"));
        assert!(run.code == Some(code) && run.stderr.contains(words), "{options}\n{run}");
    }
    assert!(!lab.state().exists());
}
