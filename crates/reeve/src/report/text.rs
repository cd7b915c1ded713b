//! A report for a terminal.

use std::collections::BTreeMap;

use reeve_contracts::run::RunOutcome;

use super::{
    Record, Report, Series, Sheet,
    agents::{Episode, Tally},
    sheet::{Kind, styled},
};
use crate::{
    backend,
    terminal::{
        Table,
        style::{self, Paint},
        words,
    },
};

/// Of a series. The other shapes have them all.
const MOST_REASONS: usize = 10;

pub(super) fn render(report: Report<'_>) -> String {
    match report {
        Report::Run(record) => run(record),
        Report::Unrun(sheet) => paragraphs([reasons(sheet.reasons.iter()), Some(heading(sheet) + ": it did not run.")]),
        Report::Series(it) => series(it),
    }
}

fn run(record: &Record) -> String {
    let sheet = record.sheet();
    let tables = [Kind::Workflow, Kind::Event, Kind::Objective].map(|kind| table(&sheet, kind));
    // The tables tell of objectives and workflows already.
    let is_news = |reason: &&String| !reason.starts_with("objective ") && !reason.starts_with("workflow ");
    let is_simulated = record.ground.as_ref().is_some_and(|ground| ground.backend == backend::SIM);
    let score = match (sheet.score().words(), sheet.of_kind(Kind::Objective).count()) {
        (Some(score), count) => format!("of {}, {score}", words::count(count, "objective")),
        (None, 0) => "it has no objective".to_owned(),
        (None, _) => "no objective is judged yet".to_owned(),
    };
    let verdict = format!(
        "{}{}: {score}. Run {}, {}.",
        heading(&sheet),
        if is_simulated { " (simulated)" } else { "" },
        record.report.summary.number,
        words::duration(sheet.took),
    );
    let verdict =
        [verdict].into_iter().chain(sheet.caveats.iter().map(|it| words::harmless(it))).collect::<Vec<_>>().join("\n");
    let agents = agent_table(Episode::HEADINGS, sheet.episodes.iter().map(Episode::cells));
    let notes = reasons(sheet.episodes.iter().flat_map(Episode::notes));
    paragraphs(
        [agents, notes].into_iter().chain(tables).chain([reasons(sheet.reasons.iter().filter(is_news)), Some(verdict)]),
    )
}

fn table(sheet: &Sheet, kind: Kind) -> Option<String> {
    let mut table = Table::with_headings([&kind.noun().to_uppercase(), "RESULT", "WHY"]);
    for check in sheet.of_kind(kind) {
        let result = (styled(check.outcome).0, check.result.clone());
        table.push([(style::ACCENT, check.name.clone()), result, (style::PLAIN, check.why.clone())]);
    }
    (!table.is_empty()).then(|| table.to_string())
}

fn agent_table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
    let mut table = Table::with_headings(headings.map(str::to_uppercase).each_ref().map(String::as_str));
    let mut rows = rows.map(|cells| cells.map(|text| (style::PLAIN, text))).peekable();
    rows.peek()?;
    for mut row in rows {
        row[0].0 = style::ACCENT;
        table.push(row);
    }
    Some(table.to_string())
}

fn series(series: &Series) -> String {
    let mut table = Table::with_headings(["", "PASSED", "FAILED", "NO VERDICT", "PASS RATE (95% INTERVAL)"]);
    for (label, rate) in series.labelled_rates() {
        let [passed, failed, undecided] =
            [rate.score.passed, rate.score.failed, rate.score.no_verdict].map(|it| (style::PLAIN, it.to_string()));
        table.push([(style::ACCENT, label), passed, failed, undecided, (style::PLAIN, rate.to_string())]);
    }
    let sheets = || series.trials.values().map(|trial| &trial.sheet);
    let endings = commonest(sheets().flat_map(Sheet::early_endings));
    let whys = endings.chain(commonest(sheets().flat_map(|sheet| sheet.reasons.clone())));
    let undone = series.asked - series.ended();
    let parts = [series.overall().score.words(), words::tally(&[(undone, "not begun")])];
    let verdict = format!(
        "{}: of {}, {}.",
        named(&series.scenario, Some(series.outcome())),
        words::count(series.asked, "run"),
        parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
    );
    let agents = agent_table(Tally::HEADINGS, series.agent_tallies().iter().map(|(name, tally)| tally.cells(name)));
    paragraphs([Some(table.to_string()), agents, reasons(whys), Some(verdict)])
}

fn commonest(reasons: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut counts = BTreeMap::<_, usize>::new();
    reasons.for_each(|it| *counts.entry(it).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(MOST_REASONS).map(|(reason, count)| format!("{count} × {reason}"))
}

fn heading(sheet: &Sheet) -> String {
    named(&sheet.scenario, sheet.outcome)
}

fn named(scenario: &str, outcome: Option<RunOutcome>) -> String {
    let (style, word) = styled(outcome);
    let verb = match outcome {
        Some(RunOutcome::NoVerdict) => "has ",
        Some(_) => "",
        None => "is still ",
    };
    format!("{} {verb}{}", words::harmless(scenario).bold(), word.paint(style))
}

fn reasons(reasons: impl Iterator<Item = impl AsRef<str>>) -> Option<String> {
    let lines: Vec<_> = reasons.map(|reason| format!("- {}", words::harmless(reason.as_ref()))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
