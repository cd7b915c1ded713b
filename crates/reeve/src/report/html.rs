//! A report as one page, which has no script and loads nothing. The template escapes every value.

use askama::Template;
use reeve_contracts::{
    Digest, Timestamp,
    run::{CommandEvidence, Evidence, Excerpt, Finding, RunEvent, RunOutcome},
};

use super::{
    Record, Report, Series, Sheet,
    agents::{Episode, Tally},
    narration::{self, Line},
    record::cited_by_event,
    sheet::{Check, Kind, styled, verdict},
};
use crate::terminal::words;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    scenario: &'a str,
    outcome: Option<RunOutcome>,
    /// Of a run that never began.
    reasons: &'a [String],
    series: Option<&'a Series>,
    run: Option<RunView<'a>>,
}

/// Words that have names between backticks. Its own template escapes them.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for part in parts %}{% if loop.index % 2 == 0 %}<code>{{ part }}</code>{% else %}{{ part }}{% endif %}{% endfor %}"
)]
struct Sentence {
    parts: Vec<String>,
}

impl askama::filters::HtmlSafe for Sentence {}

struct RunView<'a> {
    record: &'a Record,
    sheet: Sheet,
}

pub(super) fn render(report: Report<'_>) -> askama::Result<String> {
    let view = |record| RunView { record, sheet: Record::sheet(record) };
    let blank = Page { scenario: "", outcome: None, reasons: &[], series: None, run: None };
    let page = match report {
        Report::Run(record) => {
            let summary = &record.report.summary;
            Page { scenario: &summary.scenario_name, outcome: summary.outcome, run: Some(view(record)), ..blank }
        }
        Report::Unrun(sheet) => {
            Page { scenario: &sheet.scenario, outcome: sheet.outcome, reasons: &sheet.reasons, ..blank }
        }
        Report::Series(series) => Page {
            scenario: &series.scenario,
            outcome: Some(series.outcome()),
            series: Some(series),
            run: series.specimen.as_ref().map(|(_, record)| view(record)),
            ..blank
        },
    };
    page.render()
}

/// The template hands its arguments over by reference.
impl Page<'_> {
    fn class(&self, outcome: &Option<RunOutcome>) -> &'static str {
        outcome.map_or("open", RunOutcome::as_str)
    }

    fn word(&self, outcome: &Option<RunOutcome>) -> &'static str {
        styled(*outcome).1
    }

    fn finding_class(&self, finding: &Finding) -> &'static str {
        verdict(finding.truth).as_str()
    }

    fn duration(&self, sheet: &Sheet) -> String {
        words::duration(sheet.took)
    }

    fn harmless(&self, text: &str) -> String {
        words::harmless(text)
    }

    fn sentence(&self, text: &str) -> Sentence {
        let text = words::harmless(text);
        let is_paired = text.matches('`').count().is_multiple_of(2);
        Sentence { parts: if is_paired { text.split('`').map(Into::into).collect() } else { vec![text] } }
    }

    /// Whether its line says all that its one finding would.
    fn says_all(&self, check: &Check, findings: &[Finding]) -> bool {
        matches!(findings, [only] if check.why.starts_with(&only.why))
    }

    fn tallies(&self, series: &Series) -> Vec<[String; 7]> {
        series.agent_tallies().iter().map(|(name, tally)| tally.cells(name)).collect()
    }

    fn streams<'a>(&self, command: &'a CommandEvidence) -> [(&'static str, &'a Excerpt); 2] {
        [("stdout", &command.stdout), ("stderr", &command.stderr)]
    }

    fn command_line(&self, command: &CommandEvidence) -> String {
        words::harmless(&command.command.iter().map(|word| words::quoted(word)).collect::<Vec<_>>().join(" "))
    }
}

impl RunView<'_> {
    fn started(&self) -> String {
        words::moment(self.record.report.summary.started_at)
    }

    fn at(&self, moment: &Timestamp) -> String {
        words::duration(self.record.since_start(*moment))
    }

    fn objectives(&self) -> Vec<(&Check, &[Finding])> {
        let findings = self.record.report.objectives.iter().map(|objective| objective.findings.as_slice());
        self.sheet.of_kind(Kind::Objective).zip(findings).collect()
    }

    fn workflows_and_events(&self) -> Vec<&Check> {
        self.sheet.checks.iter().filter(|check| check.kind != Kind::Objective).collect()
    }

    fn lines(&self) -> Vec<(&RunEvent, Line, &[Digest])> {
        let log = self.record.log.iter();
        log.filter_map(|event| Some((event, narration::line(&event.happening)?, cited_by_event(event)))).collect()
    }

    /// The anchors of those records that the page has.
    fn links(&self, cited: &[Digest]) -> Vec<String> {
        cited.iter().filter(|digest| self.record.evidence.contains_key(digest)).map(Digest::hex).collect()
    }

    /// In the order in which they were made.
    fn evidence(&self) -> Vec<(&Digest, &Evidence)> {
        let mut records = Vec::from_iter(&self.record.evidence);
        records.sort_by_key(|(_, record)| match record {
            Evidence::Command(command) => Some(command.started_at),
            _ => None,
        });
        records
    }
}
