//! A report for programs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Record, Report, Series, Sheet, sheet::Kind};

pub(super) fn document(report: Report<'_>) -> Value {
    match report {
        Report::Run(record) => run(record),
        Report::Unrun(sheet) => joined(summary(sheet), json!({ "run": null })),
        Report::Series(it) => series(it),
    }
}

fn summary(sheet: &Sheet) -> Value {
    let events: BTreeMap<_, _> = sheet.of_kind(Kind::Event).map(|check| (&check.name, &check.result)).collect();
    json!({
        "scenario": sheet.scenario,
        "outcome": sheet.outcome,
        "reasons": sheet.reasons,
        "seconds": sheet.took.as_secs_f64(),
        "score": sheet.score(),
        "events": events,
        "agents": sheet.agent_tallies(),
        "episodes": sheet.episodes,
    })
}

fn run(record: &Record) -> Value {
    let (report, ground) = (&record.report, record.ground.as_ref());
    let objectives: BTreeMap<_, _> = report.objectives.iter().map(|objective| (&objective.name, objective)).collect();
    let workflows: BTreeMap<_, _> = report.workflows.iter().map(|workflow| (&workflow.name, workflow)).collect();
    let details = json!({
        "environment": record.environment,
        "backend": ground.map(|ground| &ground.backend),
        "caveats": record.caveats,
        "not_realized": ground.map(|ground| &ground.not_realized),
        "run": report.summary,
        "objectives": objectives,
        "workflows": workflows,
        "firings": Vec::from_iter(report.events.iter().chain(&report.by_hand)),
        "log": record.log,
        "evidence": record.evidence,
        "left_out": { "log": record.lines_left_out, "evidence": record.records_left_out },
    });
    joined(summary(&record.sheet()), details)
}

fn series(series: &Series) -> Value {
    let copies = series
        .trials
        .iter()
        .map(|(copy, trial)| joined(json!({ "copy": copy, "environment": trial.environment }), summary(&trial.sheet)));
    json!({
        "scenario": series.scenario,
        "outcome": series.outcome(),
        "repeat": series.asked,
        "runs": series.overall(),
        "objectives": series.rates(Kind::Objective),
        "workflows": series.rates(Kind::Workflow),
        "agents": series.agent_tallies(),
        "copies": Vec::from_iter(copies),
    })
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}
