//! `--agent NAME=COMMAND`.

use std::fs;

use serde_json::json;

use super::{depot, ending, entries, report};
use crate::{
    archives::{export, shell},
    harness::{Lab, host_has, until},
};

const CALL: &str = r#"call() { curl -s --noproxy '*' -H "Authorization: Bearer $REEVE_AGENT_TOKEN" --json "$2" "$REEVE_GATEWAY/tools/$1"; }
"#;
const SOLVE: &str = r#"call exec '{"command": "rm /var/spool/orders/.lock"}'; call submit '{"answer": "done"}'"#;
const RUN: &str = "run lab.sdl.yaml --agent clerk='sh agent.sh' --format json";

fn with_program(script: &str) -> Option<Lab> {
    host_has("curl").then(|| depot("")).inspect(|lab| lab.write("agent.sh", format!("{CALL}{script}\n")))
}

fn remove_workflow(lab: &Lab) {
    lab.edit("workflows:\n  shift:\n    start: work\n    timeout: 600\n    steps:\n", "");
    lab.edit("      work: {type: objective, execution_mode: objective, objective: ship-orders, on_success: done}\n      done: {type: end}\n", "");
}

#[test]
fn a_program_reaches_the_gateway_and_nothing_else() {
    let probe = r#"for path in gateway/tools snapshot gateway/../snapshot; do
        curl -s --noproxy '*' --path-as-is -o /dev/null -w '%{http_code} ' "${REEVE_GATEWAY%gateway}$path"
    done >codes; echo "$REEVE_TOKEN" >>codes"#;
    let Some(lab) = with_program(&format!("{probe}\n{SOLVE}")) else { return };
    let lab = lab.with_variable("REEVE_TOKEN", "an-operators");
    assert_eq!(ending(&report(&lab, RUN, 0)).0, "completed");
    assert_eq!(fs::read_to_string(lab.path().join("codes")).unwrap(), "401 404 404 \n");
    assert_eq!(Vec::from_iter(entries(&lab, "result").iter().map(|it| &it["tool"])), ["exec", "submit"]);
}

#[test]
fn a_program_that_leaves_is_judged_and_one_that_never_ran_is_not() {
    let Some(lab) = with_program("echo out of ideas >&2; exit 3") else { return };
    let failed = report(&lab, RUN, 5);
    assert!(
        ending(&failed).1.contains("exited with status 3 without submitting: out of ideas"),
        "{}",
        failed["episodes"]
    );
    let undecided = report(&lab, "run lab.sdl.yaml --agent clerk=./absent --format json", 4);
    assert!(undecided["reasons"][0].as_str().unwrap().contains("could not be started"), "{undecided}");
}

#[test]
fn a_program_that_hangs_is_ended_with_its_children() {
    let Some(lab) = with_program("sleep 600 & echo $! >child; wait") else { return };
    assert_eq!(ending(&report(&lab, &format!("{RUN} --agent-timeout 1s"), 5)).0, "timed_out");
    let status = format!("/proc/{}/cmdline", fs::read_to_string(lab.path().join("child")).unwrap().trim());
    until(|| fs::read(&status).unwrap_or_default().is_empty());
}

#[test]
fn a_program_waits_for_its_step_or_with_no_workflow_is_waited_for() {
    let Some(lab) = with_program(SOLVE) else { return };
    lab.edit("start: work", "start: lock");
    lab.edit("      done:", "      lock: {type: retry, objective: ship-orders, max_attempts: 1, on_success: done, on_exhausted: work}\n      done:");
    lab.write("lab.reeve.toml", "[step.shift.lock]\nnode = 'depot'\nrun = 'sleep 0.5'");
    let log = report(&lab, RUN, 0)["log"].clone();
    let attempts = log.as_array().unwrap().iter().filter(|event| event["kind"] == "attempt");
    assert_eq!(Vec::from_iter(attempts.map(|event| &event["truth"])), ["false", "true"]);

    let Some(lab) = with_program(&format!("sleep 0.5; {SOLVE}")) else { return };
    remove_workflow(&lab);
    assert_eq!(report(&lab, RUN, 0)["agents"]["clerk"]["end_reasons"], json!({ "completed": 1 }));
}

#[test]
fn a_series_says_why_its_episodes_ended_and_where_its_reports_are() {
    let Some(lab) = with_program("echo out of ideas >&2; exit 3") else { return };
    let run = lab.run("run lab.sdl.yaml --agent clerk='sh agent.sh' --repeat 2 --jobs 2 --report r.html");
    let why = "agent clerk interrupted: its program exited with status 3 without submitting: out of ideas";
    assert!(run.stdout.contains(&format!("- 2 × {why}\n")), "{run}");
    assert_eq!(fs::read_to_string(lab.path().join("r.html")).unwrap().matches(why).count(), 2);
    for line in ["export", "export 1", "runs", "runs show", "agent list", "agent transcript clerk"] {
        let run = lab.run(line);
        assert!(run.stderr.contains("runs/repeat-"), "{line}\n{run}");
    }
}

#[test]
fn an_earlier_transcript_is_found_by_either_id() {
    let Some(lab) = with_program(SOLVE) else { return };
    let first = report(&lab, RUN, 0)["episodes"][0].clone();
    report(&lab, "run lab.sdl.yaml --agent clerk=true --format json", 5);
    let ids = ["id", "episode_id"].map(|name| first[name].as_str().unwrap());
    for id in ids {
        assert!(lab.ok(&format!("agent transcript clerk --id {id}")).contains("> submit"));
    }
    let run = lab.run("agent transcript clerk --id 1");
    assert!(run.code == Some(1) && run.stderr.contains(ids[0]), "{run}");
}

#[test]
fn an_archive_has_the_runs_own_page_and_transcripts_with_no_secret() {
    for has_workflow in [true, false] {
        let Some(lab) = with_program(r#"call exec '{"command": "echo hunter3"}'"#) else { return };
        lab.edit(
            "content:\n",
            "content:\n  key: {type: file, target: depot, path: /key, text: hunter3, sensitive: true}\n",
        );
        if !has_workflow {
            remove_workflow(&lab);
        }
        report(&lab, "run lab.sdl.yaml --agent clerk=true --format json", 5);
        let run = report(&lab, "run lab.sdl.yaml --agent clerk='sh agent.sh; echo; echo hunter3' --format json", 5);
        assert!(ending(&run).1.ends_with(": [secret]"), "{}", run["episodes"]);
        let digest = export(&lab);
        shell(&lab, "for file in report.html transcript-clerk.jsonl; do cmp a/$file .reeve/runs/2/$file || exit; done");
        shell(&lab, "grep -q '<h2>Agents' a/report.html && grep -q micro_usd a/episodes.json");
        assert_eq!(shell(&lab, "grep -rl hunter a; ls a/transcript*"), "a/transcript-clerk.jsonl\n");
        lab.ok(&format!("verify a.tar.gz --digest {digest}"));
        assert_eq!(lab.json("export --format json")["digest"], digest);
        assert_eq!(lab.json("runs show --format json")["episodes"], run["episodes"]);
    }
}
