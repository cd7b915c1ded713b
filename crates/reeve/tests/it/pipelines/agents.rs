//! Stages that agents do: their tools, hooks and faults.

use serde_json::json;

use super::{assert_has, course, ended, project, read};
use crate::runner::Model;

const WORKER: (&str, &str) = ("agents/worker.agent.yaml", "system_prompt: Work.\ntools: [shell, studio_run]");

fn call(expect_new: &str, command: &str) -> String {
    let arguments = format!("{{ command = '{command}' }}");
    format!(
        "[[conversation.turn]]\nexpect_new = '{expect_new}'\ncalls = [{{ tool = 'shell-run_command', arguments = {arguments} }}]\n"
    )
}

#[test]
fn only_calls_that_succeeded_count_and_hooks_see_each() {
    let pipeline = r#"stages:
  - name: work
    agent: worker
    contract: busy
    ralph: {retry_strategy: prompt_escalation, max_tool_calls: 3}
    hooks:
      pre_tool_use:
        - {matcher: shell-run_command, command: 'case "{{tool.command}}" in rm*) echo keep it; exit 1 ;; esac'}
      post_tool_use:
        - {matcher: shell.run_command, command: 'echo "{{tool.command}}" >>seen'}"#;
    let lab = project(&[
        WORKER,
        ("contracts/busy.contract.yaml", "tool_calls: {minimum: 1, required_tools: [exec]}"),
        ("pipelines/main.pipeline.yaml", pipeline),
    ]);
    let done = "[[conversation.turn]]\ntext = 'Here: {\"done\": true}'\n";
    let model = Model::of(&format!(
        "[[conversation]]\nwhen = ['no answer after 3 rounds', 'no call of `exec` succeeded']\n{}{done}\
         [[conversation]]\nwhen = 'no call of `exec` succeeded'\n{}repeat = 9\n\
         [[conversation]]\nwhen = 'Work.'\n{}{}{done}",
        call("", "true"),
        call("", ": again"),
        call("", "rm seen"),
        call("keep it", "false"),
    ));
    let run = ended(&lab, &format!("run main --out out {}", model.options()), 0);
    assert_eq!((&*course(&run), &run["output"]), ("work success 3", &json!({"done": true})));
    assert_eq!(read(&lab, "out/seen"), format!("false\n{}true\n", ": again\n".repeat(4)));
}

#[test]
fn a_fault_or_a_hook_that_fails_is_not_tried_again() {
    let pipeline =
        "stages: [{name: work, agent: worker, hooks: {pre_tool_use: [{command: 'false', on_failure: fail}]}}]";
    let lab = project(&[WORKER, ("pipelines/main.pipeline.yaml", pipeline)]);
    let (refusing, calling) = (
        Model::of("[[turn]]\nfaults = [401]"),
        Model::of(&format!("[[conversation]]\nwhen = 'Work'\n{}", call("", "true"))),
    );
    let cases = [
        (String::new(), 1, "configuration"),
        (refusing.options(), 4, "provider-error"),
        (calling.options(), 5, "tool-failed"),
    ];
    for (options, code, error) in cases {
        let run = ended(&lab, &format!("run main {options}"), code);
        assert_eq!((&*course(&run), &run["error"]), ("work failed 1", &json!(format!("pipeline.{error}"))));
    }
}

#[test]
fn an_agent_runs_pipelines_down_to_the_cap_and_pays_for_them() {
    let lab = project(&[
        WORKER,
        ("pipelines/main.pipeline.yaml", "stages: [{name: work, agent: worker, ralph: {max_attempts: 1}}]"),
    ]);
    let model = Model::of(
        "[[turn]]\ncalls = [{ tool = 'studio_run-run_pipeline', arguments = { pipeline = 'main', input = 'deeper' } }]\n\
         [[turn]]\ntext = 'back'",
    );
    let run = ended(&lab, &format!("run main {}", model.options()), 0);
    let requests = model.requests();
    assert_eq!((requests.len(), &run["usage"]["model_calls"], &run["output"]), (8, &json!(8), &json!("back")));
    assert_has(&requests[4], &["gateway.too-deep"]);
    assert_has(&requests[7], &["run_id", "success", "back"]);

    lab.write("pipelines.reeve.toml", "[budget]\nmodel_calls = 2");
    assert_has(
        &ended(&lab, &format!("run main {}", model.options()), 5)["reason"],
        &["budget of the whole run is spent"],
    );
    assert_eq!(model.requests().len(), 10);
}
