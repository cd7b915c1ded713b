//! A score is the work of the player that was named, and what cannot be played is refused before the build.

use std::fs;

use serde_json::json;

use super::{Model, RUN, UNLOCK, depot, report};
use crate::harness::{Lab, until};

const IDLE: &str = "run lab.sdl.yaml --agent clerk=true";

#[track_caller]
fn refused(lab: &Lab, line: &str, words: &str) {
    let run = lab.run(line);
    assert!(run.code == Some(1) && run.stderr.contains(words), "reeve {line}\n{run}");
}

#[test]
fn an_earlier_episodes_work_is_not_scored_unless_that_is_asked_for_and_then_the_report_says_so() {
    let lab = depot("");
    lab.ok("up lab.sdl.yaml");
    lab.ok(r#"agent call clerk exec '{"command": "rm /var/spool/orders/.lock"}'"#);
    lab.ok("agent call clerk submit");
    refused(&lab, IDLE, "earlier episodes of `clerk` have acted");
    assert!(lab.ok(&format!("{IDLE} --as-is --report run.xml")).contains("Earlier episodes had acted"));
    for file in [".reeve/runs/1/report.json", ".reeve/runs/1/report.html", "run.xml"] {
        let text = fs::read_to_string(lab.path().join(file)).unwrap();
        assert!(text.contains("Earlier episodes had acted") && text.contains("had drifted"), "{file}");
    }

    lab.ok("down");
    lab.ok("up lab.sdl.yaml");
    let failed = report(&lab, &format!("{IDLE} --format json"), 5);
    assert_eq!(failed["caveats"], json!(["The lab was up already, and was not built afresh."]));
}

#[test]
fn a_run_is_taken_up_only_by_the_player_and_model_that_began_it() {
    let wait = "echo >/tmp/waiting; until [ -e /tmp/go ]; do sleep 0.05; done";
    let model = Model::of(&format!("{}[[turn]]\n{UNLOCK}\n[[turn]]\ntext = 'done'", super::turn("", wait)));
    let (lab, line) = (depot(""), format!("{RUN} {}", model.options()));
    let _server = lab.serve("");
    let mut first = lab.start(&line);
    first.wait_for("/tmp/waiting");
    drop(first);
    let others = [IDLE.to_owned(), line.replace("--model small", "--model large")];
    let all_are_refused = || others.iter().for_each(|other| refused(&lab, other, "not with this player and model"));
    all_are_refused();
    lab.ok("exec depot -- touch /tmp/go");
    until(|| lab.run("runs show 1").stdout.contains("orders passed"));
    all_are_refused();
    assert_eq!(report(&lab, &line, 0)["run"]["number"], 1);
}

#[test]
fn only_an_operator_of_the_whole_server_names_a_model_endpoint() {
    let (model, lab) = (Model::of("[[turn]]\ntext = 'done'"), depot("").with_variable("SERVERS_KEY", "made-up"));
    let (_server, url) = lab.serve("");
    lab.ok("up lab.sdl.yaml");
    let options = format!("--server {url} {} --model-key-env SERVERS_KEY", model.options());
    let table = format!("[model.default]\napi = 'openai'\nbase_url = '{}'\nmodel = 'small'", model.url);
    lab.write("other.sdl.yaml", fs::read(lab.path().join("lab.sdl.yaml")).unwrap());
    lab.write("other.reeve.toml", table);
    let as_holder = |limit: &str, line: &str| {
        let token = lab.ok(&format!("token create --role operator {limit}"));
        lab.run_as(token.trim(), line)
    };
    for limit in ["--env default", "--max-nodes 9"] {
        for line in [
            format!("{RUN} {options}"),
            format!("{IDLE} {options}"),
            format!("agent run clerk {options}"),
            format!("agent chat clerk {options}"),
            format!("up other.sdl.yaml --server {url}"),
        ] {
            let run = as_holder(limit, &line);
            assert!(run.code == Some(1) && run.stderr.contains("may not name a model's endpoint"), "{line}\n{run}");
        }
    }
    assert_eq!(model.requests().len(), 0);
    assert_eq!((as_holder("", &format!("agent run clerk {options}")).code, model.requests().len()), (Some(0), 1));
}

#[test]
fn a_player_that_cannot_begin_is_refused_before_the_build() {
    let (model, lab) = (Model::of("[[turn]]\ntext = 'done'"), depot("participant.clerk.budget.usd = 1"));
    refused(&lab, IDLE, "cannot see an external driver's model");
    refused(&lab, &format!("{RUN} {}", model.options()), "needs the prices of `small`");
    refused(&lab, &format!("{RUN} {} --model-price 1,1 --model-key-env UNSET_KEY", model.options()), "UNSET_KEY");
    assert!(!lab.run("history").stdout.contains("orders"));
}

#[test]
fn an_agent_that_nobody_played_is_named_with_the_option_for_it() {
    let run = depot("").run("run lab.sdl.yaml");
    assert!(run.stdout.contains("the agent `clerk` has no live episode, so the step only checks\n"), "{run}");
    assert!(run.code == Some(5) && run.stderr.contains("--agent clerk=runner"), "{run}");
}

#[test]
fn new_rules_are_told_of_although_no_resource_changes() {
    let lab = depot("participant.clerk.tools = ['exec']");
    lab.ok("up lab.sdl.yaml");
    lab.write("lab.reeve.toml", "participant.clerk.tools = ['search']");
    let is_told = |line: &str| lab.run(line).to_string().contains("a live episode keeps its old rules");
    assert_eq!(
        ["plan", "up", "plan", "up"].map(|it| is_told(&format!("{it} lab.sdl.yaml"))),
        [true, true, false, false]
    );

    lab.ok("agent join clerk");
    refused(&lab, "agent chat clerk", "`reeve agent abort clerk` ends that episode");
}
