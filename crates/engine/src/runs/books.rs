use reeve_store::{Lease, Store};

use crate::{Environment, Error};

/// Where an environment's runs and results are kept. It holds no engine, so the engine may hold it.
#[derive(Debug)]
pub(super) struct Books {
    pub(super) store: Store,
    pub(super) lease: Lease,
    pub(super) environment: String,
}

impl Books {
    pub(super) async fn of(environment: &Environment) -> Result<Self, Error> {
        let record = environment.on_record().await?.ok_or_else(|| environment.unknown())?;
        Ok(Self {
            store: environment.store().clone(),
            lease: environment.lane().lease(&record),
            environment: record.name,
        })
    }
}
