use reeve_sdl::{Bundle, Parameters, Problem, Report, Scenario, Severity};
use serde_json::Value;

pub(crate) const RANGE: &str = include_str!("range.sdl.yaml");

/// The range, with the first `old` replaced.
#[track_caller]
pub(crate) fn range_with(old: &str, new: &str) -> String {
    assert!(RANGE.contains(old), "the range has no `{old}`");
    RANGE.replacen(old, new, 1)
}

#[track_caller]
pub(crate) fn load_bundle(bundle: &Bundle) -> Scenario {
    reeve_sdl::load(bundle, &Parameters::new()).unwrap_or_else(|report| panic!("{report}"))
}

#[track_caller]
pub(crate) fn load(text: &str) -> Scenario {
    load_bundle(&Bundle::from_text(text))
}

pub(crate) fn dump(scenario: &Scenario) -> Value {
    serde_json::to_value(&**scenario).unwrap_or_default()
}

pub(crate) fn validate(text: &str) -> Report {
    reeve_sdl::validate(&Bundle::from_text(text))
}

/// The one problem of a report, which must be this grave and say this, in its message or its hint.
#[track_caller]
pub(crate) fn only(report: &Report, severity: Severity, words: &str) -> Problem {
    let [problem] = &report.problems[..] else { panic!("expected only `{words}`, found:\n{report}") };
    assert_eq!(problem.severity, severity, "{problem}");
    assert!(problem.to_string().contains(words), "expected `{words}`, found: {problem}");
    problem.clone()
}

#[track_caller]
pub(crate) fn refused(text: &str, words: &str) -> Problem {
    only(&validate(text), Severity::Error, words)
}

/// Each change to the range, `(old, new, words)`, draws one error that has these words.
#[track_caller]
pub(crate) fn refuses_each(changes: &[(&str, &str, &str)]) {
    for (old, new, words) in changes {
        refused(&range_with(old, new), words);
    }
}

/// The text that a problem points at.
pub(crate) fn marked(text: &str, problem: &Problem) -> String {
    let line = text.lines().nth(problem.place.line - 1).unwrap_or_default();
    line.chars().skip(problem.place.column - 1).take(problem.place.width).collect()
}
