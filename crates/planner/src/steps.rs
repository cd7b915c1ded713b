//! From what is wanted and what exists to an action for each unit, whatever the units are.

use std::collections::{BTreeSet, HashMap, VecDeque};

use reeve_contracts::{Address, ChangeAction, Resource};

use crate::order::{Planned, order};

/// Why a resource is updated.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause<Key = Address> {
    /// Its payload or its dependencies differ.
    Payload,
    /// It has credentials, which a snapshot does not hold, so they may differ. Nothing else does.
    Credentials,
    /// This refresh dependency is created or updated.
    Refresh(Key),
    /// It needs work whatever its payload says.
    Owed,
}

/// One operation of a plan. In a [`Diff`](crate::Diff), `U` is always [`Resource`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step<U: Planned = Resource> {
    pub action: ChangeAction,
    /// As planned, secrets included; for a delete, as the snapshot holds it.
    pub resource: U,
    /// Only an update has one.
    pub cause: Option<Cause<U::Key>>,
}

impl<U: Planned> Step<U> {
    fn update(&mut self, cause: Cause<U::Key>) {
        (self.action, self.cause) = (ChangeAction::Update, Some(cause));
    }

    /// Whether nothing is known to differ.
    fn is_quiet(&self) -> bool {
        self.action == ChangeAction::Unchanged || matches!(self.cause, Some(Cause::Credentials))
    }
}

/// A step for each of `wanted`, whose `positions` are by key.
///
/// `compare` takes a position. It gives `None` for what does not exist, and otherwise how that differs, if it does.
/// Differences spread along refresh dependencies. What is `owed` is updated even if it matches; that does not spread.
pub fn steps<U: Planned>(
    wanted: &[U],
    positions: &HashMap<U::Key, usize>,
    owed: &BTreeSet<U::Key>,
    compare: impl Fn(usize) -> Option<Option<Cause<U::Key>>>,
) -> Vec<Step<U>> {
    let step = |(position, unit): (usize, &U)| {
        let (action, cause) = match compare(position) {
            None => (ChangeAction::Create, None),
            Some(None) => (ChangeAction::Unchanged, None),
            Some(cause) => (ChangeAction::Update, cause),
        };
        Step { action, resource: unit.clone(), cause }
    };
    let mut steps: Vec<_> = wanted.iter().enumerate().map(step).collect();
    spread_refreshes(&mut steps, positions);
    for &position in owed.iter().filter_map(|key| positions.get(key)) {
        if steps[position].is_quiet() {
            steps[position].update(Cause::Owed);
        }
    }
    steps
}

/// The steps that delete `gone`, dependents first.
pub fn removals<U: Planned>(gone: &[&U]) -> Vec<Step<U>> {
    let delete = |index: usize| Step { action: ChangeAction::Delete, resource: gone[index].clone(), cause: None };
    order(gone).into_iter().rev().map(delete).collect()
}

/// Updates whatever reaches a change along refresh dependencies, across domains.
fn spread_refreshes<U: Planned>(steps: &mut [Step<U>], positions: &HashMap<U::Key, usize>) {
    let mut changed: VecDeque<usize> =
        (0..steps.len()).filter(|&at| steps[at].action != ChangeAction::Unchanged).collect();
    if changed.is_empty() || !steps.iter().any(Step::is_quiet) {
        return;
    }
    let mut watchers = vec![Vec::new(); steps.len()];
    for (watcher, step) in steps.iter().enumerate().filter(|(_, step)| step.is_quiet()) {
        for &watched in step.resource.refreshed_by().filter_map(|on| positions.get(on)) {
            watchers[watched].push(watcher);
        }
    }
    while let Some(source) = changed.pop_front() {
        for watcher in std::mem::take(&mut watchers[source]) {
            if steps[watcher].is_quiet() {
                let cause = Cause::Refresh(steps[source].resource.key().clone());
                steps[watcher].update(cause);
                changed.push_back(watcher);
            }
        }
    }
}
