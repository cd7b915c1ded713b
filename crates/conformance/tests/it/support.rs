use std::sync::Arc;

use reeve_backend::Backend;
use reeve_conformance::{Outcome, Report, Suite, Verdict};

pub(crate) async fn judge(backend: impl Backend, suite: Suite) -> Report {
    suite.judge_backend(Arc::new(backend)).await.unwrap()
}

pub(crate) fn ids(report: &Report, outcome: Outcome) -> Vec<String> {
    report.cases.iter().filter(|case| case.outcome == outcome).map(|case| case.id()).collect()
}

/// Runs one case, which must fail with this code and these words.
pub(crate) async fn assert_fails(backend: impl Backend, id: &str, code: &str, words: &str) {
    let report = judge(backend, Suite::new().only(id)).await;
    assert_eq!((report.verdict(), ids(&report, Outcome::Failed)), (Verdict::Failed, vec![id.to_owned()]), "{report}");
    let first = &report.cases[0].diagnostics[0];
    assert!(first.code == format!("conformance.{code}") && first.message.contains(words), "{}\n{report}", first.code);
}
