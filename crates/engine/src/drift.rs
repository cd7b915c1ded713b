//! What counts as drift, and the record of it.

use std::collections::BTreeMap;

use reeve_backend::{Observed, Presence};
use reeve_contracts::Address;
use reeve_store::{DriftRecord, Owed};
use reeve_wire::{Condition, Drift, DriftSpell};

use crate::{Environment, EnvironmentStatus, Error, ResourceStatus, stored::Stored};

const MOST_SPELLS: u64 = 100;

/// What is held and is known not to be as it was built, with a few words on how. What cannot be seen is not drift.
pub(crate) fn drifted(stored: &Stored, observed: &BTreeMap<Address, Observed>) -> Owed {
    let how = |(address, seen): (&Address, &Observed)| {
        let how = match &seen.presence {
            Presence::Absent => "it is missing",
            Presence::Different(how) => how,
            Presence::Present(_) => stored.owed.get(address)?,
            Presence::Unknown(_) => return None,
        };
        Some((address.clone(), how.to_owned()))
    };
    observed.iter().filter_map(how).collect()
}

impl Environment {
    /// Asks the backend, once, how the environment differs from its scenario. Nothing is written.
    pub async fn drift(&self) -> Result<Drift, Error> {
        let EnvironmentStatus { scenario_name, resources, operations, .. } = self.status().await?;
        let mut drift = Drift { scenario_name, resources: resources.len(), operations, ..Drift::default() };
        for ResourceStatus { address, presence, .. } in resources {
            let (list, condition, note) = match presence {
                Presence::Present(_) => continue,
                Presence::Absent => (&mut drift.drifted, Condition::Missing, None),
                Presence::Different(how) => (&mut drift.drifted, Condition::Drifted, Some(how)),
                Presence::Unknown(why) => (&mut drift.unknown, Condition::Unknown, Some(why)),
            };
            list.push(reeve_wire::ResourceStatus { address, condition, note });
        }
        let spell = |DriftRecord { address, detail, noticed_at, ended_at }| DriftSpell {
            address,
            note: detail,
            noticed_at,
            ended_at,
        };
        drift.recorded = self.store().drift(self.name.as_str(), MOST_SPELLS).await?.into_iter().map(spell).collect();
        Ok(drift)
    }
}
