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
        let (store, name) = (environment.store().clone(), environment.name.to_string());
        let record = store.environment(&name).await?;
        let record = record.ok_or_else(|| Error::NotFound(format!("there is no environment `{name}`")))?;
        Ok(Self { store, lease: environment.lane().lease(&record), environment: name })
    }
}
