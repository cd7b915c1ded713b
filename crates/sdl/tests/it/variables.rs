use reeve_sdl::{Bundle, Parameters, Report, Scenario, Severity};

use crate::support::*;

fn load_with(text: &str, texts: &[(&str, &str)]) -> Result<Scenario, Report> {
    let bundle = Bundle::from_text(text);
    reeve_sdl::load(&bundle, &Parameters::from_texts(&bundle, texts.iter().copied())?)
}

#[test]
fn a_text_is_read_by_the_type_of_its_variable() {
    let dump = dump(&load_with(RANGE, &[("size", "3"), ("memory", "2000000")]).unwrap());
    assert_eq!(dump["infrastructure"]["web"]["count"], 3);
    assert_eq!(dump["nodes"]["web"]["resources"]["ram"], 2_000_000);
    assert_eq!(dump["description"], "A shop on 3 hosts");
}

#[test]
fn a_bad_value_names_its_variable() {
    let cases = [
        (("sise", "3"), "did you mean `size`?"),
        (("size", "many"), "`size` is given a value that is no integer"),
        (("size", "4"), "must be `1`, `2` or `3`"),
        (("memory", "${size}"), "holds another variable"),
        (("memory", "lots"), "`ram` must be a size"),
    ];
    for (given, words) in cases {
        only(&load_with(RANGE, &[given]).unwrap_err(), Severity::Error, words);
    }
}

#[test]
fn a_variable_with_no_value_is_valid_but_cannot_be_loaded() {
    let required = "name: a\nvariables: {cpus: {type: integer, required: true}}";
    let used = "name: a\ndescription: ${cpus} and ${cpus}\nvariables: {cpus: {type: integer}}";
    for text in [required, used] {
        assert!(validate(text).is_empty());
        let words = "the integer variable `cpus` has no value; give one with `--var cpus=...`";
        only(&load_with(text, &[]).unwrap_err(), Severity::Error, words);
        load_with(text, &[("cpus", "2")]).unwrap();
    }
}

#[test]
fn a_value_keeps_its_type_alone_and_is_spelt_out_in_a_text() {
    let text = |description: &str| {
        format!(
            "name: a\ndescription: '{description}'\nvariables: {{on: {{type: boolean, default: true}}, \
             one: {{type: number, default: 1.0}}, tiny: {{type: number, default: 1e-7}}}}"
        )
    };
    assert_eq!(load(&text("${on} ${one} ${tiny} ${NOPE} $on")).description, "True 1.0 1e-07 ${NOPE} $on");
    only(&load_with(&text("${one}"), &[]).unwrap_err(), Severity::Error, "must be text");
}

#[test]
fn variables_are_declared_and_never_keys() {
    refused(&range_with("${memory}", "${memroy}"), "did you mean `memory`?");
    refused(&range_with("Home-Town", "'${size}'"), "a key cannot hold a variable");
}

#[test]
fn references_are_checked_again_with_their_values() {
    let text = range_with("dependencies: [db]", "dependencies: ['${family}']");
    assert!(validate(&text).is_empty());
    only(&load_with(&text, &[]).unwrap_err(), Severity::Error, "`linux` is not declared");
}
