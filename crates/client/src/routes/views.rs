use reeve_contracts::{Json, RuntimeSnapshot};

use crate::{
    Client, Error,
    wire::{EnvironmentStatus, Standing},
};

impl Client {
    pub async fn snapshot(&self) -> Result<RuntimeSnapshot, Error> {
        self.get("/snapshot").reply().await
    }

    /// The snapshot as it was at a revision.
    pub async fn snapshot_at(&self, revision: u64) -> Result<RuntimeSnapshot, Error> {
        self.get("/snapshot").query([("revision", revision)]).reply().await
    }

    /// RAES's operational summary, which has no schema.
    pub async fn summary(&self) -> Result<Json, Error> {
        self.get("/apparatus/operational-summary").reply().await
    }

    /// What is on record about the environment.
    pub async fn standing(&self) -> Result<Standing, Error> {
        self.get("/scenario").reply().await
    }

    /// Has the backend look at the environment now.
    pub async fn status(&self) -> Result<EnvironmentStatus, Error> {
        self.get("/status").reply().await
    }
}
