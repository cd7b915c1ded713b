use reeve_contracts::{Json, RuntimeSnapshot};

use crate::{
    Client, Error,
    wire::{EnvironmentStatus, Standing},
};

/// # What an environment holds
impl Client {
    /// RAES's record of what was built, and of its results. No backend is asked: [`status`](Self::status) does that.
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

    /// Has the backend look now at each node, with its addresses, services and processes, and at what else was built.
    pub async fn status(&self) -> Result<EnvironmentStatus, Error> {
        self.get("/status").reply().await
    }
}
