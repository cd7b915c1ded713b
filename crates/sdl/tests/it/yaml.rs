use serde_json::json;

use crate::support::*;

#[test]
fn plain_scalars_follow_the_core_schema() {
    let cases = [
        ("yes", json!("yes")),
        ("2020-01-01", json!("2020-01-01")),
        ("1_000", json!("1_000")),
        ("1:30", json!("1:30")),
        ("0b1", json!("0b1")),
        ("1.2.3", json!("1.2.3")),
        ("-inf", json!("-inf")),
        ("010", json!(10)),
        ("0o10", json!(8)),
        ("0x10", json!(16)),
        ("1e3", json!(1000.0)),
        ("-.5", json!(-0.5)),
        ("TRUE", json!(true)),
        ("'1'", json!("1")),
    ];
    for (written, value) in cases {
        let kind = if value.is_string() {
            "string"
        } else if value.is_number() {
            "number"
        } else {
            "boolean"
        };
        let text = format!("name: a\nvariables:\n  v:\n    type: {kind}\n    default: {written}\n");
        let variables = reeve_sdl::variables(&reeve_sdl::Bundle::from_text(text)).unwrap();
        assert_eq!(variables["v"].default, value, "{written}");
    }
}

#[test]
fn what_the_profile_forbids_has_its_own_code() {
    let cases = [
        ("name: [a", "sdl.parse"),
        ("name: a\n---\nname: b", "sdl.parse"),
        ("- a", "sdl.parse"),
        ("name: a\0", "sdl.parse"),
        ("%YAML 1.2\n---\nname: a", "sdl.directive"),
        ("name: !!str a", "sdl.explicit_tag"),
        ("name: a\nversion: .inf", "sdl.non_json_value"),
        ("name: a\nnodes: {1: {type: switch}}", "sdl.mapping_key_type"),
        ("name: a\nName: b", "sdl.mapping_key_conflict"),
        ("name: a\nnodes: &n {a: *n}", "sdl.alias_cycle"),
        ("name: A", "sdl.identifier.invalid"),
        ("name: a\nnodes:", "sdl.model.invalid"),
    ];
    for (text, code) in cases {
        let report = validate(text);
        let errors = report.problems.iter().filter(|it| it.severity == reeve_sdl::Severity::Error);
        assert_eq!(errors.map(|it| &*it.code).collect::<Vec<_>>(), [code], "{text}");
    }
}

#[test]
fn an_alias_is_a_copy() {
    let scenario = load("name: a\nnodes:\n  one: &host {type: compute, os: linux}\n  two: *host\n");
    assert_eq!(scenario.nodes["one"], scenario.nodes["two"]);
    assert_eq!(scenario.locate("/nodes/two").unwrap().line, 4);
}

#[test]
fn tabs_may_stand_in_quotes_blocks_and_comments() {
    let scenario = load("name: a # \tnote\nversion: \"1\t2\"\ndescription: |\n  a\tb\n");
    assert_eq!((&*scenario.version, &*scenario.description), ("1\t2", "a\tb\n"));
}

#[test]
fn a_syntax_error_hints_at_its_likely_cause() {
    refused("name:\u{a0}a\nnodes: {}\n", "no-break space");
    refused("name: a\ndescription: 'one\ntwo'\n", "indent the later lines");
}

#[test]
fn columns_count_characters() {
    let text = "name: a\ndescription: naïve 😀\nnodes: {é1: x, lan: {description: é, type: hub}}\n";
    let report = validate(text);
    assert_eq!(marked(text, report.problems.last().unwrap()), "hub");
}
