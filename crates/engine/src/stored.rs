//! What the store says of an environment, in the terms that planning uses.

use std::collections::{BTreeMap, btree_map::Entry};

use reeve_backend::{Holding, Intent};
use reeve_contracts::{Address, Resource};
use reeve_store::{EnvironmentRecord, Owed, State};

use crate::{Config, Environment, Error, error::decode, off_thread, planning::Waivers};

#[derive(Debug, Default)]
pub(crate) struct Stored {
    /// `None` before the environment's first operation.
    pub(crate) record: Option<EnvironmentRecord>,
    /// The snapshot.
    pub(crate) entries: BTreeMap<Address, Resource>,
    /// All that the backend may hold: the snapshot's provisioning entries, and whatever was tried and did not succeed.
    pub(crate) held: BTreeMap<Address, Holding>,
    pub(crate) owed: Owed,
    pub(crate) disclosures: Waivers,
}

impl Stored {
    fn read(state: State) -> Result<Self, Error> {
        let mut held = BTreeMap::<_, Holding>::new();
        for record in state.holdings {
            let intent: Intent = decode(&record.intent, "intent")?;
            match held.entry(record.address) {
                Entry::Occupied(mut holding) => holding.get_mut().attempt(intent),
                Entry::Vacant(place) if record.settled => _ = place.insert(Holding::settled(intent)),
                Entry::Vacant(place) => _ = place.insert(Holding::attempted(intent)),
            }
        }
        let entries = state.entries.into_iter().map(|entry| (entry.address.clone(), entry.into())).collect();
        Ok(Self {
            record: state.environment,
            entries,
            held,
            owed: state.owed,
            disclosures: state.disclosures.into_iter().collect(),
        })
    }

    /// What the backend may hold, as it was last intended.
    pub(crate) fn held_resources(&self) -> Vec<&Resource> {
        self.held.values().map(|holding| &holding.latest().resource).collect()
    }

    pub(crate) fn revision(&self) -> u64 {
        self.record.as_ref().map_or(0, |record| record.revision)
    }

    pub(crate) fn sequence(&self) -> u64 {
        self.record.as_ref().map_or(0, |record| record.sequence)
    }

    /// The backend that a request gets. An environment keeps its own until it holds nothing.
    pub(crate) fn backend_for<'a>(&'a self, asked: Option<&'a str>, config: &'a Config) -> Result<&'a str, Error> {
        let in_use = self.record.as_ref().filter(|record| record.desired.is_some() || !self.held.is_empty());
        match (in_use, asked) {
            (Some(record), Some(asked)) if asked != record.backend && !self.held.is_empty() => {
                Err(Error::Conflict(format!(
                    "the environment `{}` is built on {}; take it down before building on {asked}, or use another",
                    record.name, record.backend
                )))
            }
            (_, Some(asked)) => Ok(asked),
            (Some(record), None) => Ok(&record.backend),
            (None, None) => Ok(config.default_backend()),
        }
    }
}

impl Environment {
    pub(crate) async fn stored(&self) -> Result<Stored, Error> {
        let state = self.store().state(self.name.as_str()).await?;
        off_thread(|| Stored::read(state)).await
    }
}
