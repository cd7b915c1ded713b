//! The state of each contract, which follows from the plan and the ledger.

use reeve_contracts::ChangeAction;
use reeve_planner::Step;
use reeve_wire::builds::{BuildProgress, BuildStatus, BuiltFile, ContractState, ContractStatus};

use crate::{
    input::{Input, Unit},
    ledger::Ledger,
    plan,
};

/// One for each step. None is `Verified` yet.
pub(crate) fn states(input: &Input, ledger: &Ledger, steps: &[Step<&Unit>], building: &[String]) -> Vec<ContractState> {
    let mut states = Vec::with_capacity(steps.len());
    for Step { resource: unit, action, .. } in steps {
        let failure = ledger.entry(unit.id()).and_then(|entry| entry.failure.as_ref());
        states.push(if building.contains(unit.id()) {
            ContractState::Building
        } else if failure.is_some_and(|failure| failure.digest == unit.digest) {
            ContractState::Failed
        } else if obstacle(input, &states, unit).is_some() {
            ContractState::Blocked
        } else if *action == ChangeAction::Unchanged {
            ContractState::Built
        } else {
            ContractState::Pending
        });
    }
    states
}

/// A structural dependency that is failed or blocked.
fn obstacle<'a>(input: &Input, states: &[ContractState], unit: &'a Unit) -> Option<(&'a String, ContractState)> {
    let mut dependencies = unit.contract.deps.iter().map(|id| (id, states[input.positions[id]]));
    dependencies.find(|(_, state)| matches!(state, ContractState::Failed | ContractState::Blocked))
}

pub(crate) fn describe(
    (name, revision): (&str, u64),
    input: &Input,
    ledger: &Ledger,
    apply: Option<BuildProgress>,
) -> BuildStatus {
    let steps = plan::steps(input, ledger);
    let states = states(input, ledger, &steps, apply.as_ref().map_or(&[], |it| &it.building));
    // For what a test contract names, whether all such have passed.
    let mut passed = vec![None; states.len()];
    for (test, state) in input.units.iter().zip(&states).filter(|(unit, _)| unit.is_test()) {
        for target in &test.contract.deps {
            *passed[input.positions[target]].get_or_insert(true) &= *state == ContractState::Built;
        }
    }
    let contract = |(position, step): (usize, &Step<&Unit>)| {
        let (unit, state) = (step.resource, states[position]);
        let (entry, built) = (ledger.entry(unit.id()), ledger.built(unit.id()));
        let reason = match state {
            ContractState::Failed => entry.and_then(|entry| Some(entry.failure.as_ref()?.reason.clone())),
            ContractState::Blocked => obstacle(input, &states, unit).map(|(id, state)| format!("{id} is {state}")),
            _ => plan::reason(input, ledger, step),
        };
        let is_verified = state == ContractState::Built && passed[position] == Some(true);
        ContractStatus {
            id: unit.id().clone(),
            stage: unit.contract.stage.clone(),
            digest: unit.digest,
            state: if is_verified { ContractState::Verified } else { state },
            reason,
            realized_exports: built.map(|it| it.realized_exports.clone()).unwrap_or_default(),
            written_by: built.and_then(|it| it.written_by.clone()),
            latest: entry.and_then(|it| it.latest.clone()),
        }
    };
    let files = ledger.entries.values().filter_map(|entry| entry.built.as_ref()).flat_map(|built| {
        built.files.iter().map(|(path, it)| BuiltFile {
            path: path.clone(),
            contract: built.unit.id().clone(),
            digest: it.digest,
            edited: it.edited,
        })
    });
    let contracts = steps.iter().enumerate().map(contract).collect();
    BuildStatus { name: name.to_owned(), revision, contracts, files: files.collect(), apply }
}
