//! A report for a CI system: a suite for each run, which has a failure or an error just when the run did not pass.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use reeve_contracts::run::RunOutcome;

use super::{Report, Sheet};
use crate::terminal::words::harmless;

pub(super) fn document(report: Report<'_>) -> quick_junit::Report {
    let alone = |sheet: &Sheet| vec![suite(&sheet.scenario, sheet)];
    let suites = match report {
        Report::Run(record) => alone(&record.sheet()),
        Report::Unrun(sheet) => alone(sheet),
        Report::Series(series) => {
            let unbegun = Sheet::unrun(&series.scenario, vec!["it was not begun".into()]);
            let sheet = |copy| series.trials.get(&copy).map_or(&unbegun, |trial| &trial.sheet);
            (1..=series.asked).map(|copy| suite(&format!("{} #{copy}", series.scenario), sheet(copy))).collect()
        }
    };
    let mut document = quick_junit::Report::new("reeve");
    document.set_time(suites.iter().filter_map(|suite| suite.time).sum()).add_test_suites(suites);
    document
}

fn suite(name: &str, sheet: &Sheet) -> TestSuite {
    let mut suite = TestSuite::new(harmless(name));
    let class = |noun| format!("{}.{noun}", sheet.scenario);
    let checks = sheet.checks.iter().map(|it| case(&class(it.kind.noun()), &it.name, it.outcome, &it.why));
    // A run that was stopped, or a step without a verdict, shows in no other case.
    let mut whole = case(&class("run"), "outcome", sheet.outcome, &sheet.reasons.join("\n"));
    whole.set_time(sheet.took);
    if !sheet.caveats.is_empty() {
        whole.set_system_out(harmless(&sheet.caveats.join("\n")));
    }
    suite.set_time(sheet.took).add_test_cases(checks.chain([whole]));
    suite
}

fn case(class: &str, name: &str, outcome: Option<RunOutcome>, why: &str) -> TestCase {
    let mut status = match outcome {
        Some(RunOutcome::Passed) => TestCaseStatus::success(),
        Some(RunOutcome::Failed) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Some(RunOutcome::NoVerdict) => TestCaseStatus::non_success(NonSuccessKind::Error),
        None => TestCaseStatus::skipped(),
    };
    let why = harmless(why);
    status.set_message(why.lines().next().unwrap_or_default()).set_description(&why);
    let mut case = TestCase::new(harmless(name), status);
    case.set_classname(harmless(class));
    case
}
