//! A plan as people read it.

use reeve_contracts::{Address, ChangeAction};

use crate::{
    exit::Failure,
    terminal::{
        self, Table,
        style::{self, Paint},
        words,
    },
};

/// The effect of a change that touches nothing that runs.
pub(crate) const RECORD_ONLY: &str = "record only";

/// One resource that a plan changes.
#[derive(Debug)]
pub(crate) struct Row<'a> {
    pub(crate) action: ChangeAction,
    pub(crate) address: &'a Address,
    /// What that does to the running environment.
    pub(crate) effect: &'a str,
    /// The first is shown on the resource's line, and the others below it.
    pub(crate) reasons: Vec<String>,
}

/// A heading, a line for each change, and their count.
pub(crate) fn render<'a>(heading: &str, rows: impl IntoIterator<Item = Row<'a>>) -> String {
    let (mut table, mut created, mut updated, mut deleted) = (Table::indented(), 0, 0, 0);
    for Row { action, address, effect, reasons } in rows {
        let (sign, colour, count) = match action {
            ChangeAction::Create => ('+', style::GOOD, &mut created),
            ChangeAction::Update => ('~', style::NOTICE, &mut updated),
            ChangeAction::Delete => ('-', style::BAD, &mut deleted),
            ChangeAction::Unchanged => continue,
        };
        *count += 1;
        let mut reasons = reasons.into_iter().map(|reason| (style::DIM, reason));
        let resource = format!("{sign} {}", words::resource(address.as_str()));
        table.push([
            (colour, resource),
            (if effect == RECORD_ONLY { style::DIM } else { style::PLAIN }, effect.into()),
            reasons.next().unwrap_or_default(),
        ]);
        reasons.for_each(|reason| table.push([Default::default(), Default::default(), reason]));
    }
    match words::tally(&[(created, "to create"), (updated, "to update"), (deleted, "to delete")]) {
        Some(counts) => format!("{}\n{table}\n{counts}.", heading.bold()),
        None => format!("{}\nNothing to change.", heading.bold()),
    }
}

/// Prints the difference between a plan and a snapshot that no backend stands behind.
pub(crate) fn print_diff(heading: &str, diff: &reeve_planner::Diff) -> Result<(), Failure> {
    let rows = diff.steps().iter().map(|step| {
        let reason = match &step.cause {
            Some(reeve_planner::Cause::Refresh(other)) => Some(because(other)),
            Some(reeve_planner::Cause::Credentials) => Some("it has credentials, which are never compared".into()),
            _ => None,
        };
        let (action, address) = (step.action, &step.resource.address);
        Row { action, address, effect: action.as_str(), reasons: reason.into_iter().collect() }
    });
    terminal::result(render(heading, rows))
}

pub(crate) fn because(other: &Address) -> String {
    format!("because {} changes", words::resource(other.as_str()))
}
