//! `reeve doctor`.

mod host;
mod state;

use serde::Serialize;
use serde_json::json;

use crate::{
    cli::{Place, Report},
    exit::{Exit, Outcome},
    patience::{Interrupt, awaiting},
    terminal::{
        style::{self, Paint},
        words,
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Ok,
    /// Some scenarios cannot be built in full, or trouble is near.
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
struct Finding {
    check: &'static str,
    verdict: Verdict,
    detail: String,
    remedy: Option<String>,
}

impl Finding {
    fn ok(check: &'static str, detail: impl Into<String>) -> Self {
        Self { check, verdict: Verdict::Ok, detail: detail.into(), remedy: None }
    }

    fn amiss(check: &'static str, verdict: Verdict, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { check, verdict, detail: detail.into(), remedy: Some(remedy.into()) }
    }
}

pub(super) async fn run(place: &Place, report: Report, interrupt: &Interrupt) -> Outcome {
    let database = place.database.postgres()?;
    // The trial's lab has to be taken down, whatever else happens.
    let interrupted = interrupt.defer();
    let mut findings = awaiting("a trial lab", host::examine()).await;
    if interrupted.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    findings.extend(
        awaiting("the store to be checked", state::examine(&place.state_directory()?, database.as_ref())).await,
    );
    report
        .format
        .print(&json!({ "checks": findings }), findings.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    Ok(if findings.iter().any(|finding| finding.verdict == Verdict::Failed) { Exit::Unable } else { Exit::Done })
}

fn describe(Finding { check, verdict, detail, remedy }: &Finding) -> String {
    let verdict = match verdict {
        Verdict::Ok => "ok  ".paint(style::GOOD),
        Verdict::Warning => "warn".paint(style::NOTICE),
        Verdict::Failed => "fail".paint(style::BAD),
    };
    // A remedy may be lines to paste, so those are not indented.
    let remedy =
        remedy.as_ref().map(|remedy| format!("\n      {}: {}", "hint".paint(style::ACCENT), words::harmless(remedy)));
    format!("{verdict}  {check:<9}  {}{}", words::harmless(detail), remedy.unwrap_or_default())
}
