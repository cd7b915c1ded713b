//! What is really there now, beside what is wanted. Nothing here is copied from a plan.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::{Instance, Observed, Outage, Presence};
use reeve_contracts::{Address, Domain, ResourceType, Waiver};

use crate::{Environment, Error, HistoryEntry};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EnvironmentStatus {
    /// `None` if nothing is desired.
    pub scenario_name: Option<String>,
    /// The name that the desired scenario's file had.
    pub scenario_path: Option<String>,
    /// `None` before the first operation.
    pub backend: Option<String>,
    pub revision: u64,
    /// Every provisioning resource that is wanted or may exist, by address.
    pub resources: Vec<ResourceStatus>,
    pub not_realized: Vec<Waiver>,
    /// What is running or waiting, in order.
    pub operations: Vec<HistoryEntry>,
    /// Only in a [status](Environment::status), and not before the first operation.
    pub upkeep: Option<reeve_wire::Upkeep>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceStatus {
    pub address: Address,
    pub resource_type: ResourceType,
    /// Present only if it was built to the end and is seen to be so.
    pub presence: Presence,
    pub instances: Vec<Instance>,
    /// What is meant to be down.
    pub outages: BTreeSet<Outage>,
}

impl Environment {
    /// The part of the [status](Self::status) that is on record. It asks no backend, so it lists no resources.
    pub async fn standing(&self) -> Result<EnvironmentStatus, Error> {
        let Some(record) = self.on_record().await? else { return Ok(Default::default()) };
        Ok(EnvironmentStatus {
            scenario_name: record.desired.and(record.scenario_name),
            backend: Some(record.backend),
            revision: record.revision,
            operations: self.queue().await?,
            not_realized: self.disclosures().await?,
            ..Default::default()
        })
    }

    /// Asks the backend, once, about all that the environment holds.
    pub async fn status(&self) -> Result<EnvironmentStatus, Error> {
        // First, so that an operation which is published between the two reads leaves no mark that it has paid.
        let paid = self.store().paid(self.name.as_str()).await?;
        let stored = self.stored().await?;
        let Some(record) = &stored.record else { return Ok(EnvironmentStatus::default()) };
        let mut observed = self.substrate(&stored, None).await?.survey(&stored.held).await;
        let mut generation = None;
        if let Some(scenario) = record.desired {
            generation = Some(self.generation(scenario).await?);
        }

        let wanted = generation.iter().flat_map(|generation| generation.compiled.resources());
        let all = stored.held.values().map(|holding| &holding.latest().resource).chain(wanted);
        let all = all.filter(|resource| resource.domain() == Domain::Provisioning);
        let all: BTreeMap<_, _> = all.map(|resource| (&resource.address, resource.resource_type)).collect();
        let resources = all.into_iter().map(|(address, resource_type)| {
            let Observed { presence, instances, .. } = observed.remove(address).unwrap_or(Presence::Absent.into());
            let unwanted = generation.as_ref().is_none_or(|generation| generation.compiled.resource(address).is_none());
            let presence = match (presence, stored.owed.get(address).filter(|_| !paid.contains(address))) {
                (Presence::Present(_), _) if unwanted => Presence::Different("it is no longer wanted".into()),
                (Presence::Present(_), Some(why)) => Presence::Different(why.clone()),
                (presence, _) => presence,
            };
            let outages = stored.held.get(address).map(|held| held.latest().inputs.outages.clone()).unwrap_or_default();
            ResourceStatus { address: address.clone(), resource_type, presence, instances, outages }
        });
        Ok(EnvironmentStatus {
            resources: resources.collect(),
            scenario_name: generation.as_ref().map(|generation| generation.name().to_owned()),
            scenario_path: generation.as_ref().map(|generation| generation.desired.bundle.root_name().to_owned()),
            backend: Some(record.backend.clone()),
            revision: record.revision,
            operations: self.queue().await?,
            not_realized: stored.disclosures.all().to_vec(),
            upkeep: Some(self.upkeep().await?),
        })
    }
}
