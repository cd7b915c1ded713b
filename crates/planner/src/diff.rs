//! What has to change to get from a snapshot to a compiled scenario.

use std::collections::{BTreeSet, HashMap};

use reeve_contracts::{Address, ChangeAction, Domain, Resource, ResourceType};
use serde_json::Value;

use crate::{
    compiled::{Compiled, DOMAINS},
    runtime::Side,
    steps::{Cause, Step, removals, steps},
};

/// A snapshot's entries. Collect it from references to them; the default says that nothing exists yet.
#[derive(Debug, Clone, Default)]
pub struct Baseline<'a>(HashMap<&'a Address, &'a Resource>);

impl<'a> FromIterator<&'a Resource> for Baseline<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Resource>>(entries: I) -> Self {
        Self(entries.into_iter().map(|entry| (&entry.address, entry)).collect())
    }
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

    /// The steps of one of the three plans, in its order.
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

impl Compiled {
    /// Compares with `baseline`. An `owed` resource is updated even if it matches; that does not spread.
    pub fn diff(&self, baseline: &Baseline<'_>, owed: &BTreeSet<Address>) -> Diff {
        let mut steps = steps(&self.resources, &self.positions, owed, |position| {
            baseline.0.get(&self.resources[position].address).map(|entry| self.difference(position, entry))
        });
        let gone: Vec<&Resource> =
            baseline.0.values().copied().filter(|entry| !self.positions.contains_key(&entry.address)).collect();
        if !gone.is_empty() {
            steps.extend(DOMAINS.into_iter().flat_map(|domain| deletes(&gone, domain)));
            steps.sort_by_key(|step| step.resource.domain());
        }
        Diff { steps }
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
}

/// The steps that delete those of `gone` that are in `domain`, dependents first.
pub fn deletes(gone: &[&Resource], domain: Domain) -> Vec<Step> {
    let gone: Vec<&Resource> = gone.iter().copied().filter(|entry| entry.domain() == domain).collect();
    removals(&gone)
}
