//! What has to be done to get from a ledger to an input. The planner decides; this says how a contract differs.

use std::collections::BTreeSet;

use reeve_contracts::ChangeAction;
use reeve_planner::{Cause, Step};
use reeve_wire::builds::{BuildPlan, BuildStep};
use serde_json::{Map, Value, json};

use crate::{
    input::{Input, Unit},
    ledger::Ledger,
};

/// A step for each of the input's units, in their order.
pub(crate) fn steps<'a>(input: &'a Input, ledger: &Ledger) -> Vec<Step<&'a Unit>> {
    let owed = input.units.iter().filter(|unit| debt(input, ledger, unit).is_some()).map(|unit| unit.id().clone());
    reeve_planner::steps(&Vec::from_iter(&input.units), &input.positions, &owed.collect(), |position| {
        let unit = &input.units[position];
        let built = &ledger.built(unit.id())?.unit;
        if (built.digest, &built.paths) != (unit.digest, &unit.paths) {
            return Some(Some(Cause::Payload));
        }
        // Unlike other debts, an edited source is a change for its dependents too.
        Some(unit.paths.source.iter().any(|path| ledger.is_newly_edited(unit.id(), path)).then_some(Cause::Owed))
    })
}

/// The contracts that a change to one refreshes, at any distance.
pub(crate) fn watchers<'a>(input: &'a Input, changed: &str) -> impl Iterator<Item = &'a Unit> + use<'a> {
    let compare = |position: usize| Some((input.units[position].id() == changed).then_some(Cause::Payload));
    let steps = reeve_planner::steps(&Vec::from_iter(&input.units), &input.positions, &BTreeSet::new(), compare);
    steps.into_iter().filter(|step| matches!(step.cause, Some(Cause::Refresh(_)))).map(|step| step.resource)
}

/// The built contracts that are gone from the input, dependents first.
pub(crate) fn deletes<'a>(input: &Input, ledger: &'a Ledger) -> Vec<Step<&'a Unit>> {
    let built = ledger.entries.values().filter_map(|entry| Some(&entry.built.as_ref()?.unit));
    let gone: Vec<&Unit> = built.filter(|unit| !input.positions.contains_key(unit.id())).collect();
    reeve_planner::removals(&Vec::from_iter(&gone))
}

/// Whether the step only runs tests again, unless they fail.
pub(crate) fn is_refresh(step: &Step<&Unit>) -> bool {
    step.action == ChangeAction::Update && step.cause != Some(Cause::Payload)
}

pub(crate) fn describe(input: &Input, ledger: &Ledger) -> BuildPlan {
    let describe = |step: &Step<&Unit>| BuildStep {
        id: step.resource.id().clone(),
        action: step.action,
        refresh: is_refresh(step),
        reason: reason(input, ledger, step),
    };
    BuildPlan { steps: steps(input, ledger).iter().chain(&deletes(input, ledger)).map(describe).collect() }
}

pub(crate) fn reason(input: &Input, ledger: &Ledger, step: &Step<&Unit>) -> Option<String> {
    let unit = step.resource;
    match step.cause.as_ref()? {
        Cause::Refresh(other) => Some(format!("because {other} changes")),
        Cause::Payload => {
            let fields: Vec<_> = changes(&ledger.built(unit.id())?.unit, unit).into_iter().map(|(it, _)| it).collect();
            Some(if fields.is_empty() { "its files move".into() } else { format!("changed: {}", fields.join(", ")) })
        }
        _ => debt(input, ledger, unit),
    }
}

/// Each field that differs, with its value `before` and `after`.
pub(crate) fn changes(before: &Unit, after: &Unit) -> Map<String, Value> {
    let (before, after) = (json!(before.contract), json!(after.contract));
    let fields = [&before, &after].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let differing = fields.filter(|field| *field != "stage" && before[field] != after[field]);
    differing.map(|field| (field.clone(), json!({"before": before[field], "after": after[field]}))).collect()
}

/// Why a contract's tests must run again, even if no contract changes in this plan.
fn debt(input: &Input, ledger: &Ledger, unit: &Unit) -> Option<String> {
    let (entry, built) = (ledger.entry(unit.id())?, ledger.built(unit.id())?);
    if let Some(path) = unit.paths.iter().find(|path| ledger.is_newly_edited(unit.id(), path)) {
        Some(format!("{path} was edited"))
    } else if let Some(other) = &entry.owed {
        Some(format!("because {other} changed"))
    } else if built.commands != input.commands {
        Some("the commands that test it changed".into())
    } else {
        entry.failure.as_ref().map(|_| "it failed".into())
    }
}
