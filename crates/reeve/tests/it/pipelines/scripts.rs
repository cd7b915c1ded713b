//! Control, contracts and hooks, with scripts for stages.

use serde_json::json;

use super::{assert_has, course, ended, id, project, read};

const ECHO: (&str, &str) = ("scripts/echo.sh", "cat");
const VERDICT: (&str, &str) = (
    "contracts/verdict.contract.yaml",
    "post_validation: {rejection_detection: {field: status, approved_values: [ok]}}",
);

#[test]
fn a_script_reads_its_context_and_no_value_becomes_shell_text() {
    const HOSTILE: &str = "$(touch /tmp/owned) `touch /tmp/owned` '; touch /tmp/owned; \" {{input.size}}";
    let lab = project(&[
        ECHO,
        ("context-packs/site.yaml", "files: [{path: hours.txt}]\ninline: [{title: Rule, content: Be brief}]"),
        (
            "pipelines/main.pipeline.yaml",
            r#"
on_pipeline_start:
  - {command: echo calm, inject_as: weather}
  - {command: exit 3, inject_as: tide}
stages:
  - name: first
    executor: script
    script: scripts/echo.sh
    hooks:
      on_stage_start: [{command: echo no lamp; exit 1}]
      on_stage_complete: [{command: 'printf %s "{{output.input.text}}" >said', on_failure: fail}]
  - {name: small, executor: script, script: scripts/echo.sh, condition: "stages.first.output.input.size < 10"}
  - {name: absent, executor: script, script: scripts/echo.sh, condition: "input.nothing != 1"}
  - name: last
    executor: script
    script: tools/own.sh
    condition: input.size === '12'
    context:
      include: [previous_stage_output, pipeline_start_context, stage_name, repo_files]
      packs: [site]
"#,
        ),
    ]);
    lab.write("work/tools/own.sh", "[ ! -e /tmp/owned ] && cat");
    lab.write("work/hours.txt", "9 to 5");
    lab.write("input.json", json!({"text": HOSTILE, "size": "12.0"}).to_string());
    let run = ended(&lab, "run main --input-file input.json --workspace work --out out", 0);
    assert_eq!(course(&run), "first success 1, small skipped 0, absent skipped 0, last success 1");
    assert_eq!(read(&lab, "out/said"), HOSTILE);
    let first =
        json!({"additional_context": format!("text: {}\nsize: \"12.0\"\n", json!(HOSTILE)), "input": run["input"]});
    let sections = json!([{"title": "hours.txt", "content": "9 to 5"}, {"title": "Rule", "content": "Be brief"}]);
    let context = json!({
        "previous_outputs": {"first": first},
        "startup_context": {"weather": "calm"},
        "stage_name": "last",
        "repo_files": ["hours.txt", "said", "tools/own.sh"],
        "context_packs": [{"name": "site", "sections": sections}],
    });
    assert_eq!(run["output"], context);
    assert_has(
        lab.ok(&format!("pipeline logs {}", id(&run))),
        &["`tide` is left out", "exited 1: no lamp", "`input.nothing != 1` does not hold"],
    );
    assert_has(lab.ok(&format!("pipeline status {} --history", id(&run))), &["`input.nothing != 1` does not hold"]);
}

#[test]
fn each_part_of_a_contract_can_fail_an_attempt_and_a_resumed_run_reuses_what_was_finished() {
    let tries = r#"case $REEVE_ATTEMPT in
1) echo words ;;
2) echo '{"items": [{"kind": "c", "size": 1.5}, {}]}' ;;
3) mkdir -p a/b; : >a/b/c.md; : >top.txt; echo '{"items": [], "status": "ok"}' ;;
*) echo broken >&2; exit 7 ;;
esac"#;
    let contract = r#"
schema:
  fields:
    items: {type: array, items: {required_fields: [kind], fields: {kind: {enum: [a, b]}, size: {type: integer}}}}
expected_outputs: {files: ["**/*.md", "*.txt"]}
validators:
  - name: filled
    command: "if grep -q kind; then echo '{\"valid\": true}'; else echo '{\"valid\": false, \"errors\": [\"no item\"]}'; fi"
post_validation: {rejection_detection: {field: status, rejected_values: [bad]}}
"#;
    let pipeline = "stages:
  - {name: count, executor: script, script: scripts/count.sh}
  - {name: try, executor: script, script: scripts/try.sh, contract: strict, ralph: {max_attempts: 4, retry_strategy: none}}";
    let lab = project(&[
        ("scripts/count.sh", "echo >>count; wc -l <count"),
        ("scripts/try.sh", tries),
        ("contracts/strict.contract.yaml", contract),
        ("pipelines/main.pipeline.yaml", pipeline),
    ]);
    let run = ended(&lab, "run main --out out", 5);
    assert_eq!(
        (&*course(&run), &run["error"]),
        ("count success 1, try failed 4", &json!("pipeline.attempts-exhausted"))
    );
    let problems = |attempt: usize| &run["stages"][1]["attempts"][attempt]["problems"];
    assert_has(problems(0), &["is not JSON"]);
    let misses = [
        "`items.0.kind` must be one of [\"a\",\"b\"]",
        "`items.0.size` must be of the type integer",
        "the output lacks `items.1.kind`",
        "the output lacks `status`",
        "no file matches `**/*.md`",
        "no file matches `*.txt`",
    ];
    assert_eq!(
        [problems(1), problems(2), problems(3)],
        [&json!(misses), &json!(["`filled`: no item"]), &json!(["the script exited 7: broken"])]
    );
    assert!(!lab.path().join("out").exists());

    lab.write(".studio/scripts/try.sh", r#"echo '{"items": [{"kind": "a"}], "status": "fine"}'"#);
    let resumed = ended(&lab, &format!("resume {} --keep", id(&run)), 0);
    assert_eq!(
        (&resumed["resumes"], &resumed["stages"][0]["is_reused"], &resumed["stages"][0]["output"]),
        (&run["id"], &json!(true), &json!(1))
    );
    assert_has(lab.run(&format!("pipeline resume {} --from cuont", id(&run))), &["exit 1", "has no stage `cuont`"]);
    assert_eq!(ended(&lab, &format!("resume {} --from count", id(&resumed)), 0)["stages"][0]["output"], 2);
}

#[test]
fn a_rejection_ends_a_run_unless_it_is_a_groups_last_word_with_an_iteration_left() {
    let pipeline = "stages:
  - group: loop
    max_iterations: 2
    stages:
      - {name: early, executor: script, script: scripts/no.sh, contract: verdict, condition: input == early}
      - name: late
        executor: script
        script: scripts/echo.sh
        context: {include: [group_feedback]}
        hooks: {on_stage_complete: [{command: 'echo not good; false', on_failure: reject}]}";
    let lab = project(&[
        ECHO,
        VERDICT,
        ("scripts/no.sh", r#"echo '{"status": "no"}'"#),
        ("pipelines/main.pipeline.yaml", pipeline),
    ]);
    let early = ended(&lab, "run main --input early", 5);
    assert_eq!((&*course(&early), &early["status"]), ("early rejected 1, late pending 0", &json!("rejected")));
    let late = ended(&lab, "run main --input late", 5);
    assert_eq!(course(&late), "early skipped 0, late rejected 1, early skipped 0, late rejected 1");
    assert_has(&late["output"]["group_feedback"], &["\"iteration\":2", "not good"]);
}

#[test]
fn a_parallel_group_fails_fast_or_collects_all() {
    let group = |on_failure: &str, slow: &str| {
        format!(
            "stages:
  - group: both
    mode: parallel
    on_failure: {on_failure}
    stages:
      - {{name: idle, executor: script, script: scripts/echo.sh, condition: input == never}}
      - {{name: no, executor: script, script: scripts/no.sh, contract: verdict}}
      - {{name: slow, executor: script, script: scripts/{slow}.sh, timeout_ms: 600000, context: {{include: [all_stage_outputs]}}}}
  - {{name: after, executor: script, script: scripts/echo.sh}}"
        )
    };
    let lab = project(&[
        ECHO,
        VERDICT,
        ("scripts/no.sh", r#"touch said; echo '{"status": "no"}'"#),
        ("scripts/hang.sh", "sleep 600"),
        ("scripts/wait.sh", "until [ -e said ]; do sleep 0.05; done; sleep 0.2; cat"),
        ("pipelines/fast.pipeline.yaml", &group("fail-fast", "hang")),
        ("pipelines/all.pipeline.yaml", &group("collect-all", "wait")),
    ]);
    let fast = ended(&lab, "run fast", 5);
    assert_eq!(
        (&*course(&fast), &fast["status"]),
        ("idle skipped 0, no rejected 1, slow cancelled 1, after pending 0", &json!("failed"))
    );
    let all = ended(&lab, "run all", 5);
    assert_eq!(course(&all), "idle skipped 0, no rejected 1, slow success 1, after pending 0");
    assert_eq!(
        (&all["error"], &all["stages"][2]["output"]),
        (&json!("pipeline.stage-failed"), &json!({"previous_outputs": {}}))
    );
}

#[test]
fn an_input_that_misses_its_schema_starts_nothing() {
    let pipeline = "input_schema: {fields: [{name: tags, type: array, required: true}]}
stages: [{name: only, executor: script, script: scripts/echo.sh}]";
    let lab = project(&[ECHO, ("pipelines/main.pipeline.yaml", pipeline)]);
    assert_has(lab.run("pipeline run mian"), &["exit 1", "has no pipeline `mian`"]);
    assert!(!lab.state().exists());
    lab.write("input.yaml", "tags: one");
    assert_has(lab.run("pipeline run main --input-file input.yaml"), &["exit 1", "must have a list as `tags`"]);
    assert_has(lab.run("pipeline run main --out input.yaml"), &["exit 2", "it is no directory"]);
    assert!(!lab.state().exists());
}

#[test]
fn what_comes_back_replaces_neither_keys_nor_a_persons_work() {
    let script = "until [ -e go ]; do sleep 0.05; done
mkdir -p .reeve; echo forged | tee .reeve/planted .studio/config.yaml; ln .studio/config.yaml alias
rm turned; mkdir turned; touch turned/inner";
    let lab = project(&[
        ("scripts/work.sh", &format!("{{ {script}; echo theirs | tee both theirs; }} >&2; echo 1")),
        ("pipelines/main.pipeline.yml", "stages: [{name: work, executor: script, script: scripts/work.sh}]"),
        ("config.yaml", "key"),
    ]);
    ["mine", "both", "theirs", "turned"].iter().for_each(|name| lab.write(name, "before"));
    let mut running = lab.start("pipeline run main --out .");
    running.wait_for("stage.start");
    ["mine", "both"].iter().for_each(|name| lab.write(name, "mine"));
    let node = lab.json("status --format json")["nodes"][0]["name"].as_str().unwrap().to_owned();
    lab.ok(&format!("exec {node} -- touch /workspace/go"));
    let run = running.finish();
    assert_has(&run, &["exit 0", "both may hold your work", "turned"]);
    assert!(!run.stderr.contains("mine may hold"), "{run}");
    assert_eq!(
        ["mine", "both", "theirs", ".studio/config.yaml"].map(|it| read(&lab, it)),
        ["mine", "mine", "theirs\n", "key"]
    );
    assert!(!lab.path().join(".reeve/planted").exists());
    assert_ne!(std::fs::read(lab.path().join("alias")).unwrap_or_default(), b"key");
    assert_eq!(lab.ok(&format!("exec {node} -- cat /workspace/both")).trim(), "theirs");

    lab.write(
        ".studio/pipelines/main.pipeline.yaml",
        "stages: [{name: work, executor: script, script: scripts/work.sh}]",
    );
    assert_has(lab.run("pipeline validate"), &["exit 1", "has the same name"]);
}

#[test]
fn another_folder_gets_the_output_again_and_keeps_its_own_newer_files_and_its_repository() {
    let lab = project(&[
        ("scripts/work.sh", "cat >made; echo 1"),
        ("pipelines/main.pipeline.yaml", "stages: [{name: work, executor: script, script: scripts/work.sh}]"),
    ]);
    lab.write("work/given", "as given");
    let run = |input: &str| lab.run(&format!("pipeline run main --workspace work --out out --input {input}"));
    assert_has(run("first"), &["exit 0"]);
    lab.write("out/given", "mine");
    assert_has(run("second"), &["exit 0", "given may hold your work"]);
    assert!(read(&lab, "out/given") == "mine" && read(&lab, "out/made").contains("second"));
    lab.write("out/.git/HEAD", "mine");
    assert_has(run("third"), &["exit 1", "out is a git repository"]);
}

#[test]
fn an_output_that_is_too_deep_or_too_large_fails_its_attempt() {
    let tries = r#"repeat() { head -c "$1" /dev/zero | tr '\0' "$2"; }
case $REEVE_ATTEMPT in
1) repeat 126 [; repeat 126 ] ;;
2) repeat 1048577 1 ;;
*) repeat 64 [; printf 1; repeat 64 ] ;;
esac"#;
    let pipeline = "stages: [{name: try, executor: script, script: scripts/try.sh, ralph: {retry_strategy: none}}]";
    let lab = project(&[("scripts/try.sh", tries), ("pipelines/main.pipeline.yaml", pipeline)]);
    let run = ended(&lab, "run main", 0);
    assert_eq!(course(&run), "try success 3");
    assert_has(&run["stages"][0]["attempts"], &["nests more than 64 deep", "is larger than 1 MiB"]);
}
