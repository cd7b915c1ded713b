//! A report for a CI server.

use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use super::{Case, Outcome, Report};

impl Report {
    /// JUnit XML. A case that was required and could not be judged is an error, so that no build passes on it.
    pub fn to_junit(&self) -> String {
        let mut suite = TestSuite::new(self.subject.as_deref().unwrap_or("fixtures"));
        suite.add_property(Property::new("profile", self.profile.as_str()));
        suite.add_property(Property::new("verdict", self.verdict().as_str()));
        suite.add_properties(self.corpora.iter().map(|corpus| Property::new("corpus", corpus.to_string())));
        suite.add_properties(self.not_covered().into_iter().map(|what| Property::new("not-covered", what)));
        suite.add_test_cases(self.cases.iter().map(test_case));
        for diagnostic in self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(diagnostic.message.as_str());
            suite.add_test_case(TestCase::new(diagnostic.code.as_str(), status));
        }
        let mut report = quick_junit::Report::new("reeve conformance");
        report.add_test_suite(suite);
        report.to_string().expect("writing to memory does not fail")
    }
}

fn test_case(case: &Case) -> TestCase {
    let mut status = match case.outcome {
        Outcome::Passed => TestCaseStatus::success(),
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Skipped => TestCaseStatus::skipped(),
        Outcome::Unsupported => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    if let Some(reason) = case.reason() {
        status.set_message(reason);
    }
    if let Some(diagnostic) = case.diagnostics.first() {
        status.set_type(diagnostic.code.as_str());
    }
    let mut test = TestCase::new(case.id(), status);
    test.set_classname(case.group.as_str());
    test
}
