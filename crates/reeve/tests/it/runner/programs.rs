//! `--agent NAME=COMMAND`.

use std::fs;

use serde_json::json;

use super::{depot, ending, entries, report};
use crate::harness::{Lab, host_has, until};

const CALL: &str = r#"call() { curl -s --noproxy '*' -H "Authorization: Bearer $REEVE_AGENT_TOKEN" --json "$2" "$REEVE_GATEWAY/tools/$1"; }
"#;
const SOLVE: &str = r#"call exec '{"command": "rm /var/spool/orders/.lock"}'; call submit '{"answer": "done"}'"#;
const RUN: &str = "run lab.sdl.yaml --agent clerk='sh agent.sh' --format json";

fn with_program(script: &str) -> Option<Lab> {
    host_has("curl").then(|| depot("")).inspect(|lab| lab.write("agent.sh", format!("{CALL}{script}\n")))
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
    lab.edit("workflows:\n  shift:\n    start: work\n    timeout: 600\n    steps:\n", "");
    lab.edit("      work: {type: objective, execution_mode: objective, objective: ship-orders, on_success: done}\n      done: {type: end}\n", "");
    assert_eq!(report(&lab, RUN, 0)["agents"]["clerk"]["end_reasons"], json!({ "completed": 1 }));
}
