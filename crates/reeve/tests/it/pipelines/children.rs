//! `call`, `map`, and ending a run from outside.

use serde_json::json;

use super::{assert_has, course, ended, id, keep_for_raes, project};
use crate::harness::until;

#[test]
fn a_fourth_level_of_nesting_starts_nothing() {
    let pipeline = "stages: [{name: mark, executor: script, script: scripts/mark.sh}, {call: again, pipeline: main}]";
    let lab = project(&[("scripts/mark.sh", "echo >>marks; echo 1"), ("pipelines/main.pipeline.yaml", pipeline)]);
    let run = ended(&lab, "run main", 1);
    assert_eq!(run["error"], "pipeline.configuration");
    assert_has(&run["reason"], &["child runs may go 3 deep"]);
    assert_eq!(lab.ok("exec workspace -- grep -c '' /workspace/marks"), "4\n");
}

#[test]
fn a_map_counts_its_items_and_does_none_twice_that_it_may_resume() {
    let each = |on_item_failure: &str| {
        format!(
            "stages:
  - {{call: optional, pipeline: item, input: {{word: bad}}, on_failure: continue}}
  - map: each
    over: input.words
    pipeline: item
    as: word
    input: {{word: '{{{{word}}}}', label: 'no. {{{{index}}}}', all: '{{{{input.words}}}}'}}
    concurrency: {}
    on_item_failure: {on_item_failure}
    resume: true",
            if on_item_failure == "fail-fast" { 1 } else { 3 },
        )
    };
    let lab = project(&[
        (
            "scripts/item.sh",
            r#"said=$(cat); echo >>runs; case $said in *'"word":"bad"'*) exit 1 ;; esac; printf %s "$said""#,
        ),
        (
            "pipelines/item.pipeline.yaml",
            "stages: [{name: do, executor: script, script: scripts/item.sh, ralph: {max_attempts: 1}}]",
        ),
        ("pipelines/fast.pipeline.yaml", &each("fail-fast")),
        ("pipelines/all.pipeline.yaml", &each("collect-all")),
    ]);
    lab.write("input.yaml", "words: [one, bad, '{{index}}']");
    let fast = ended(&lab, "run fast --input-file input.yaml", 5);
    assert_eq!(course(&fast), "optional failed 1, each failed 1");
    assert_has(&fast["reason"], &["`each` failed: item 1"]);
    assert_eq!(lab.ok("exec workspace -- grep -c '' /workspace/runs"), "3\n");

    let output = &ended(&lab, "run all --input-file input.yaml --keep", 0)["output"];
    assert_eq!(["total", "succeeded", "failed", "resumed"].map(|key| output[key].as_u64().unwrap()), [3, 2, 1, 1]);
    assert_eq!(
        output["outputs"][1]["input"],
        json!({"word": "{{index}}", "label": "no. 2", "all": ["one", "bad", "{{index}}"]})
    );
    assert_eq!(output["results"][1]["status"], "failed");
    assert_eq!(lab.ok("exec workspace -- grep -c '' /workspace/runs"), "3\n");
}

#[test]
fn a_cancel_or_a_down_ends_a_run_with_its_children() {
    let lab = project(&[
        ("scripts/hang.sh", "touch /tmp/begun; sleep 600"),
        (
            "pipelines/inner.pipeline.yaml",
            "stages: [{name: hang, executor: script, script: scripts/hang.sh, timeout_ms: 600000}]",
        ),
        ("pipelines/main.pipeline.yaml", "stages: [{call: inner}]"),
    ]);
    for (way, reason) in [("pipeline cancel", "it was cancelled"), ("down", "the environment was taken down")] {
        let mut running = lab.start("pipeline run main");
        let run_id = running.wait_for("Run pipe-").trim_start_matches("Run ").trim_end_matches(['.', '\n']).to_owned();
        until(|| lab.run("exec workspace -- test -e /tmp/begun").code == Some(0));
        assert_has(lab.run("pipeline run main"), &["exit 1", "is still going on"]);
        lab.ok(&if way == "down" { way.into() } else { format!("{way} {run_id}") });
        assert_has(running.finish(), &["exit 4", reason]);

        let run = lab.json(&format!("pipeline status {run_id} --format json"));
        assert_eq!((id(&run), &*course(&run)), (&*run_id, "inner cancelled 1"));
        keep_for_raes(&lab, &run);
        let child = run["stages"][0]["attempts"][0]["runs"][0].as_str().unwrap();
        assert_eq!(lab.json(&format!("pipeline status {child} --format json"))["status"], "cancelled");
    }
}
