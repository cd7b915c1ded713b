use reeve_sdl::{
    Bundle, Report, Severity,
    pipeline::{Condition, ONE_NODE, SCENARIO_FILE, read_input, yaml_text},
};
use serde_json::json;

use crate::support::*;

fn bundle(pipeline: &str) -> Bundle {
    Bundle::new(SCENARIO_FILE, ONE_NODE)
        .with_file(".studio/pipelines/main.pipeline.yaml", pipeline)
        .with_file(".studio/agents/writer.agent.yaml", "system_prompt: Write.")
        .with_file(".studio/contracts/notes.contract.yaml", "schema: {required_fields: [text]}")
}

fn report(stages: &str) -> (String, Report) {
    let text = format!("stages:\n  - {{name: first, agent: writer}}\n  - {stages}\n");
    let report = reeve_sdl::validate(&bundle(&text));
    (text, report)
}

#[test]
fn a_mistake_is_an_error_at_its_place() {
    let cases = [
        ("{name: a, agent: writre}", "writre", "did you mean `writer`?"),
        ("{name: a, agent: writer, contract: note}", "note", "did you mean `notes`?"),
        ("{name: a, agent: writer, context: {packs: [site]}}", "site", "no `context-packs/site.yaml`"),
        ("{name: a, agent: writer, context: {include: [inputs]}}", "inputs", "did you mean `input`?"),
        ("{name: a, agent: writer, node: desk}", "desk", "no compute node `desk`"),
        ("{name: a, agent: writer, tools: {required: [exce]}}", "exce", "there is no tool `exce`"),
        ("{name: first, agent: writer}", "first", "given twice"),
        ("{name: 'a:b', agent: writer}", "'a:b'", "1 to 64 letters"),
        ("{name: a}", "a", "needs an `agent`"),
        ("{name: a, executor: script}", "script", "needs a `script`"),
        ("{name: a, executor: robot}", "robot", "must be `script`"),
        ("{loop: a}", "loop", "no kind of stage"),
        ("{group: g, stages: [{group: h}]}", "group", "cannot hold a group"),
        ("{group: g, max_iterations: 21, stages: [{call: main}]}", "21", "at most 20"),
        ("{call: other}", "other", "no `pipelines/other.pipeline.yaml`"),
        ("{call: main, input: '{{item}}'}", "'{{item}}'", "`item` names no value"),
        ("{map: main, over: stages.frist.output}", "stages.frist.output", "did you mean `first`?"),
        ("{call: main, condition: input.a = 1}", "input.a = 1", "must be a path"),
        ("{call: main, condition: input.a == 1 && input.b == 2}", "input.a == 1 && input.b == 2", "must be a path"),
        ("{call: main, condition: input.a > many}", "input.a > many", "have a number"),
        ("{call: main, condition: stages.main.output == 1}", "stages.main.output == 1", "no stage `main` ends before"),
        (
            "{name: a, agent: writer, hooks: {on_stage_start: [{command: 'echo {{tool.x}}'}]}}",
            "'echo {{tool.x}}'",
            "has no value",
        ),
        (
            "{name: a, agent: writer, hooks: {pre_tool_use: [{command: 'sh -c {{tool.x}}'}]}}",
            "'sh -c {{tool.x}}'",
            "{{tool.x}}",
        ),
    ];
    for (stage, place, words) in cases {
        let (text, report) = report(stage);
        let problem = only(&report, Severity::Error, words);
        assert_eq!((&*problem.place.file, &*marked(&text, &problem)), (".studio/pipelines/main.pipeline.yaml", place));
    }
}

#[test]
fn what_is_not_read_or_cannot_work_in_the_node_is_a_warning() {
    only(
        &report("{group: g, stages: [{name: a, agent: writer, colour: red}]}").1,
        Severity::Warning,
        "does not read `colour`",
    );
    only(
        &report("{name: a, agent: writer, hooks: {on_stage_complete: [{command: git push}]}}").1,
        Severity::Warning,
        "needs a way out",
    );
    let with = |path, text| reeve_sdl::validate(&bundle("stages: [{name: a, agent: writer}]").with_file(path, text));
    only(&with(".studio/agents/writer.agent.yaml", "provider: acme"), Severity::Warning, "no `[model.acme]`");
    only(
        &with(".studio/contracts/notes.contract.yaml", "custom_rules: [Be kind]"),
        Severity::Warning,
        "nothing checks them",
    );
}

#[test]
fn a_pipeline_has_a_limit_of_steps() {
    let group = |count| {
        let stages: Vec<_> = (0..count).map(|number| format!("{{name: s{number}, agent: writer}}")).collect();
        report(&format!("{{group: g, max_iterations: 20, stages: [{}]}}", stages.join(", "))).1
    };
    assert!(group(21).is_empty());
    only(&group(22), Severity::Error, "more than 1000 steps");
}

#[test]
fn conditions_compare_numbers_as_numbers_and_are_false_of_what_is_missing() {
    let values =
        json!({"a": {"n": 9, "s": "10", "t": "two words", "b": true, "l": [1], "id": 9007199254740993_u64, "z": null}});
    let holds = |text: &str| Condition::parse(text).unwrap().holds(&values);
    for text in [
        "a.n<10",
        "a.s > 9",
        "a.s === 1e1",
        "a.n >= '9'",
        "a.t == 'two words'",
        "a.t !== two",
        "a.b == true",
        "a.l.0 <= 1",
        "a.id != 9007199254740992",
    ] {
        assert!(holds(text), "{text}");
    }
    for text in ["a.n != 9.0", "a.t > 1", "a.t <= 1", "a.b == false", "a.none != 1", "a.z != 1", "a.n.deeper != 1"] {
        assert!(!holds(text), "{text}");
    }
}

#[test]
fn a_map_as_yaml_text_reads_back_the_same() {
    let input = json!({"plain": "a b", "tricky": ["no", "1", "a: b", "x\ny", "", null], "deep": [{"a": {"b": 1.5}, "c": []}, [{"d": {}}]]});
    assert_eq!(read_input("input.yaml", &yaml_text(&input)).unwrap(), input);
}

#[test]
fn a_step_names_a_pipeline_of_the_project_and_where_it_runs() {
    let cases = [
        ("pipeline = 'mian'\nnode = 'web'", "did you mean `main`?"),
        ("pipeline = 'main'\nnode = 'web'\nrun = 'x'", "takes no `pipeline`"),
        ("pipeline = 'main'\nuser = 'ada'", "takes no `user`"),
        ("node = 'web'", "needs `run` or `pipeline`"),
    ];
    for (table, words) in cases {
        let bundle = Bundle::new("range.sdl.yaml", RANGE)
            .with_file(".studio/pipelines/main.pipeline.yaml", "stages: [{call: main}]")
            .with_side_file(format!("[step.drill.left]\n{table}"));
        only(&reeve_sdl::validate(&bundle), Severity::Error, words);
    }
}
