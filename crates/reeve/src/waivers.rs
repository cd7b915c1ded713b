//! What was not realized, in few lines however many resources it concerns.

use std::collections::BTreeMap;

use reeve_contracts::Waiver;

use crate::terminal::{
    Table,
    style::{self, Paint},
    words,
};

/// The most resources that are named for one reason.
const MOST_NAMES: usize = 3;
/// The most waivers that `up` lists in full.
const FEW: usize = 5;

/// A line for each concern and reason, with what it applies to; nothing if there are no waivers.
pub(crate) fn list(waivers: &[Waiver]) -> Option<String> {
    let mut groups: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for waiver in waivers {
        groups.entry((&waiver.concern, &waiver.reason)).or_default().push(&waiver.address);
    }
    let (mut table, mut previous) = (Table::indented(), None);
    for ((concern, reason), addresses) in groups {
        let label = if previous.replace(concern) == Some(concern) { "" } else { concern };
        table.push([(style::NOTICE, label.into()), (style::PLAIN, format!("{}: {reason}", subjects(&addresses)))]);
    }
    (!waivers.is_empty()).then(|| format!("{}\n{table}", "Not realized:".bold()))
}

/// The [`list`] if it is short, and otherwise a count for each concern and the `command` that lists them.
pub(crate) fn summarize(waivers: &[Waiver], command: &str) -> Option<String> {
    if waivers.len() <= FEW {
        return list(waivers);
    }
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    waivers.iter().for_each(|waiver| *counts.entry(&waiver.concern).or_default() += 1);
    let counts: Vec<_> = counts.iter().map(|(concern, count)| format!("{concern} ({count})")).collect();
    Some(format!("{} {}. `{command}` says why.", "Not realized:".bold(), words::harmless(&counts.join(", "))))
}

/// `node db, web and 12 more`: a kind is said once for a run of names.
fn subjects(addresses: &[&str]) -> String {
    let mut said = None;
    let named = addresses.iter().take(MOST_NAMES).map(|address| match words::kind_and_name(address) {
        Some((kind, name)) if said.replace(kind) == Some(kind) => name.to_owned(),
        _ => words::resource(address),
    });
    let named = named.collect::<Vec<_>>().join(", ");
    match addresses.len().saturating_sub(MOST_NAMES) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
