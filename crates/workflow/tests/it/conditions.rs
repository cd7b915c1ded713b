use reeve_contracts::{ResourceType, evaluation::EvaluationResult};
use reeve_workflow::Smoother;

use crate::world::*;

/// Probes once a second. Each character of the answer is the change that a probe made: passed, missed or broken.
fn changes(settings: &str, exits: &[i32]) -> String {
    let text = format!(
        "name: t\nnodes: {{app: {{type: compute, conditions: [c]}}}}\nconditions: {{c: {{command: c, interval: 1{settings}}}}}"
    );
    let measures = measures(&compile(&text));
    let probe = measures.probes().next().unwrap();
    let mut smoother =
        Smoother::new(&EvaluationResult::pending(ResourceType::ConditionBinding, "r", second(0.0)), second(0.0));
    let change = |(at, exit): (u8, &i32)| match smoother.take(probe, Some(&reading(*exit, b"")), second(at.into())) {
        None => '.',
        Some(event) => event.passed.map_or('B', |passed| if passed { 'P' } else { 'M' }),
    };
    (0..).zip(exits).map(change).collect()
}

#[test]
fn a_result_changes_only_when_the_kind_of_reading_does() {
    assert_eq!(changes("", &[1, 2, 0, 0, 127, 126, 1, 0]), "M.P.B.MP");
}

#[test]
fn misses_in_the_start_period_do_not_count() {
    assert_eq!(changes(", start_period: 3", &[1, 127, 1, 1]), "...M");
    assert_eq!(changes(", start_period: 3", &[1, 0, 1]), ".PM");
}

#[test]
fn a_passing_condition_turns_after_its_retries() {
    assert_eq!(changes(", retries: 2", &[0, 1, 1, 0, 1, 127, 1, 0]), "P.....MP");
    assert_eq!(changes(", retries: 2", &[1]), "M");
}
