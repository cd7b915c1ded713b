use std::fmt::Write;

use reeve_sdl::{Bundle, Parameters, Severity, limits};

use crate::support::*;

#[track_caller]
fn over_limit(text: &str, words: &str) {
    assert_eq!(refused(text, words).code, "sdl.source_limit");
}

#[test]
fn sizes_and_depth_are_bounded() {
    over_limit(&" ".repeat(limits::FILE_BYTES + 1), "larger than 32 MiB");
    over_limit(&format!("name: a\ndescription: {}", "x".repeat(limits::SCALAR_BYTES + 1)), "longer than 1 MiB");
    over_limit(&format!("name: {}x", "\n - ".to_owned() + &"- ".repeat(100_000)), "nested more than 128");
    assert!(validate(&format!("name: {}", "[".repeat(100_000))).has_errors());
}

#[test]
fn aliases_cannot_multiply_a_file() {
    let doubling = |seed: &str| {
        (1..40).fold(format!("a0: &a0 {seed}\n"), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
    };
    over_limit(&doubling("x"), "aliases stand for more than");
    over_limit(&doubling(&"x".repeat(100_000)), "expands to more than");
    over_limit(&format!("a: &a x\nb: [{}]", "*a, ".repeat(limits::ALIASES + 1)), "more than 256 aliases");
}

#[test]
fn variables_cannot_multiply_a_file() {
    let (uses, value) = ("${v}".repeat(2_000), "x".repeat(100_000));
    let bundle = Bundle::from_text(format!(
        "name: a\ndescription: {uses}\nvariables: {{v: {{type: string, default: {value}}}}}"
    ));
    only(&reeve_sdl::load(&bundle, &Parameters::new()).unwrap_err(), Severity::Error, "expands to more than");
}

#[test]
fn imports_cannot_multiply_a_file() {
    let module = |next: usize| {
        format!(
            "name: m\nmodule: {{id: a/m, version: '1'}}\n\
             imports: [{{path: {next}.yaml, namespace: a}}, {{path: {next}.yaml, namespace: b}}]"
        )
    };
    let bundle =
        (1..20).fold(Bundle::from_text(module(1)), |bundle, n| bundle.with_file(format!("{n}.yaml"), module(n + 1)));
    let report = reeve_sdl::validate(&bundle.with_file("20.yaml", "name: m\nmodule: {id: a/m, version: '1'}"));
    assert!(
        report.has_errors() && report.problems.iter().all(|problem| problem.code == "sdl.source_limit"),
        "{report}"
    );
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut text = "name: a\nfeatures:\n  f0: {type: service}\n".to_owned();
    (1..20_000).for_each(|n| writeln!(text, "  f{n}: {{type: service, dependencies: [f{}]}}", n - 1).unwrap());
    assert_eq!(load(&text).features.len(), 20_000);
}

#[test]
fn a_flood_of_errors_is_counted_and_not_listed() {
    let nodes: String = (0..1_000).map(|n| format!("  n{n}: {{type: hub}}\n")).collect();
    let report = validate(&format!("name: a\nnodes:\n{nodes}"));
    assert_eq!((report.problems.len(), report.omitted), (100, 900));
}
