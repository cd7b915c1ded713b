//! What has to change to get from a snapshot to a compiled scenario.

use std::collections::{BTreeSet, HashMap, VecDeque};

use reeve_contracts::{Address, ChangeAction, Domain, Resource, ResourceType};
use serde_json::Value;

use crate::{
    compiled::{Compiled, DOMAINS},
    order::Graph,
    runtime::Side,
};

/// A snapshot's entries. Collect it from references to them.
#[derive(Debug, Clone, Default)]
pub struct Baseline<'a>(HashMap<&'a Address, &'a Resource>);

impl<'a> FromIterator<&'a Resource> for Baseline<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Resource>>(entries: I) -> Self {
        Self(entries.into_iter().map(|entry| (&entry.address, entry)).collect())
    }
}

/// Why a resource is updated.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Its payload or its dependencies differ.
    Payload,
    /// It has credentials, which a snapshot does not hold, so they may differ. Nothing else does.
    Credentials,
    /// This refresh dependency is created or updated.
    Refresh(Address),
    /// It needs work whatever its payload says.
    Owed,
}

/// One operation of a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    pub action: ChangeAction,
    /// As planned, secrets included; for a delete, as the snapshot holds it.
    pub resource: Resource,
    /// Only an update has one.
    pub cause: Option<Cause>,
}

/// The operations of the three plans.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diff {
    steps: Vec<Step>,
}

impl Diff {
    /// Provisioning, orchestration and evaluation; in each, deletes come last, dependents first.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn domain(&self, domain: Domain) -> &[Step] {
        let start = self.steps.partition_point(|step| step.resource.domain() < domain);
        let end = self.steps.partition_point(|step| step.resource.domain() <= domain);
        &self.steps[start..end]
    }

    /// The steps that are not `unchanged`.
    pub fn changes(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.action != ChangeAction::Unchanged)
    }
}

impl Step {
    fn update(&mut self, cause: Cause) {
        (self.action, self.cause) = (ChangeAction::Update, Some(cause));
    }

    /// Whether nothing is known to differ.
    fn is_quiet(&self) -> bool {
        self.action == ChangeAction::Unchanged || self.cause == Some(Cause::Credentials)
    }
}

impl Compiled {
    /// Compares with `baseline`. An `owed` resource is updated even if it matches; that does not spread.
    pub fn diff(&self, baseline: &Baseline<'_>, owed: &BTreeSet<Address>) -> Diff {
        let mut steps: Vec<Step> = (0..self.resources.len()).map(|position| self.compare(position, baseline)).collect();
        self.spread_refreshes(&mut steps);
        for &position in owed.iter().filter_map(|address| self.positions.get(address)) {
            if steps[position].is_quiet() {
                steps[position].update(Cause::Owed);
            }
        }
        let gone: Vec<&Resource> =
            baseline.0.values().copied().filter(|entry| !self.positions.contains_key(&entry.address)).collect();
        if !gone.is_empty() {
            steps.extend(DOMAINS.into_iter().flat_map(|domain| deletes(&gone, domain)));
            steps.sort_by_key(|step| step.resource.domain());
        }
        Diff { steps }
    }

    fn compare(&self, position: usize, baseline: &Baseline<'_>) -> Step {
        let resource = self.resources[position].clone();
        let Some(entry) = baseline.0.get(&resource.address) else {
            return Step { action: ChangeAction::Create, resource, cause: None };
        };
        let cause = self.difference(position, entry);
        Step { action: if cause.is_some() { ChangeAction::Update } else { ChangeAction::Unchanged }, resource, cause }
    }

    fn difference(&self, position: usize, entry: &Resource) -> Option<Cause> {
        let planned = &self.resources[position];
        if entry.resource_type != planned.resource_type
            || entry.ordering_dependencies != planned.ordering_dependencies
            || entry.refresh_dependencies != planned.refresh_dependencies
        {
            Some(Cause::Payload)
        } else if self.authority.has_runtime(&planned.address) {
            (!self.same_runtime_node(position, entry)).then_some(Cause::Payload)
        } else if entry.payload == planned.payload {
            None
        } else if planned.resource_type == ResourceType::AccountPlacement
            && entry.payload == *self.recorded_at(position)
        {
            Some(Cause::Credentials)
        } else {
            Some(Cause::Payload)
        }
    }

    /// A `runtime` is compared through its concerns' projections, which ignore descriptions and such.
    fn same_runtime_node(&self, position: usize, entry: &Resource) -> bool {
        let recorded = self.recorded_at(position);
        if entry.payload.as_str() == recorded.as_str() {
            return true;
        }
        let (Ok(mut held), Ok(wanted)) = (entry.payload.parse::<Value>(), recorded.parse::<Value>()) else {
            return false;
        };
        self.record_runtime(&entry.address, &mut held, Side::Observed).is_ok() && held == wanted
    }

    /// Updates whatever reaches a change along refresh dependencies, across domains.
    fn spread_refreshes(&self, steps: &mut [Step]) {
        let mut changed: VecDeque<usize> =
            (0..steps.len()).filter(|&at| steps[at].action != ChangeAction::Unchanged).collect();
        if changed.is_empty() || !steps.iter().any(Step::is_quiet) {
            return;
        }
        let mut watchers = vec![Vec::new(); steps.len()];
        for (watcher, step) in steps.iter().enumerate().filter(|(_, step)| step.is_quiet()) {
            for &watched in step.resource.refresh_dependencies.iter().filter_map(|on| self.positions.get(on)) {
                watchers[watched].push(watcher);
            }
        }
        while let Some(source) = changed.pop_front() {
            for watcher in std::mem::take(&mut watchers[source]) {
                if steps[watcher].is_quiet() {
                    steps[watcher].update(Cause::Refresh(self.resources[source].address.clone()));
                    changed.push_back(watcher);
                }
            }
        }
    }
}

/// The steps that delete those of `gone` that are in `domain`, dependents first.
pub fn deletes(gone: &[&Resource], domain: Domain) -> Vec<Step> {
    let gone: Vec<&Resource> = gone.iter().copied().filter(|entry| entry.domain() == domain).collect();
    let delete = |index: usize| Step { action: ChangeAction::Delete, resource: gone[index].clone(), cause: None };
    Graph::new(&gone).order().into_iter().rev().map(delete).collect()
}
