//! A build as people read it.

use reeve_client::wire::builds::{
    BuildPlan, BuildProgress, BuildStatus, ContractOutcome, ContractResult, ContractState,
};
use reeve_contracts::ChangeAction;

use crate::terminal::{
    Table,
    style::{self, Paint},
    words,
};

pub(super) fn plan(plan: &BuildPlan) -> String {
    let mut table = Table::indented();
    let mut counts = [(0, "to create"), (0, "to update"), (0, "to retest"), (0, "to delete")];
    for step in &plan.steps {
        let (kind, sign, colour, effect) = match step.action {
            ChangeAction::Create => (0, '+', style::GOOD, "build"),
            ChangeAction::Update if step.refresh => (2, '~', style::NOTICE, "retest"),
            ChangeAction::Update => (1, '~', style::NOTICE, "rebuild"),
            ChangeAction::Delete => (3, '-', style::BAD, "delete"),
            ChangeAction::Unchanged => continue,
        };
        counts[kind].0 += 1;
        let reason = step.reason.clone().unwrap_or_default();
        table.push([(colour, format!("{sign} {}", step.id)), (style::PLAIN, effect.into()), (style::DIM, reason)]);
    }
    words::tally(&counts).map_or_else(|| "Nothing to change.".into(), |counts| format!("{table}\n{counts}."))
}

pub(super) fn outcome(id: &str, outcome: &ContractOutcome) -> String {
    let colour = if outcome.result == ContractResult::Failed { style::BAD } else { style::GOOD };
    let cost = outcome.run.as_ref().filter(|run| run.tokens > 0).map(|run| cost(run.tokens, run.micro_usd));
    let line = format!("{:>10} {}  {}", outcome.result.paint(colour), words::harmless(id), cost.unwrap_or_default());
    line.trim_end().to_owned()
}

/// The table of contracts, and below it the whole reason of each that has failed.
pub(super) fn status(status: &BuildStatus) -> String {
    let (mut table, mut failures) = (Table::with_headings(["CONTRACT", "STATE", "NOTE"]), String::new());
    for contract in &status.contracts {
        let colour = match contract.state {
            ContractState::Built | ContractState::Verified => style::GOOD,
            ContractState::Failed => style::BAD,
            _ => style::NOTICE,
        };
        let realized =
            Some(&contract.realized_exports).filter(|it| !it.is_empty()).map(|it| format!("exports {}", it.join("; ")));
        let note = contract.reason.clone().or(realized).unwrap_or_default();
        let summary = note.lines().next().unwrap_or_default().to_owned();
        table.push([(style::PLAIN, contract.id.clone()), (colour, contract.state.to_string()), (style::DIM, summary)]);
        if contract.state == ContractState::Failed {
            let run = contract.latest.as_ref().and_then(|latest| latest.run.as_ref());
            let logs = run.map(|run| format!("\n  see: reeve pipeline logs {} --env {}", run.id, run.environment));
            failures += &format!("\n\n{}: {}{}", contract.id, note.replace('\n', "\n  "), logs.unwrap_or_default());
        }
    }
    format!("{table}{}", words::harmless(&failures))
}

pub(super) fn ending(build: &BuildStatus, apply: &BuildProgress) -> String {
    let outcomes = || build.contracts.iter().filter_map(|it| it.latest.as_ref()).filter(|it| it.apply == apply.number);
    let count = |result: &ContractResult| (outcomes().filter(|it| it.result == *result).count(), result.as_str());
    let blocked = build.contracts.iter().filter(|it| it.state == ContractState::Blocked).count();
    let counts = ContractResult::ALL.iter().map(count).chain([(blocked, "blocked"), (apply.deleted.len(), "deleted")]);
    let counts = words::tally(&Vec::from_iter(counts)).unwrap_or_else(|| "nothing was done".into());
    let spent = if apply.tokens == 0 { "no tokens".into() } else { cost(apply.tokens, apply.micro_usd) };
    format!("{}\n\nApply {} {}: {counts}; {spent}.", status(build), apply.number, apply.state)
}

fn cost(tokens: u64, micro_usd: u64) -> String {
    if micro_usd == 0 { format!("{tokens} tokens") } else { format!("{tokens} tokens, ${:.4}", micro_usd as f64 / 1e6) }
}
