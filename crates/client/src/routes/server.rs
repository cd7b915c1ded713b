use reeve_contracts::Json;

use crate::{
    Client, Error,
    wire::{Environments, Health},
};

impl Client {
    /// Succeeds if the server can take work.
    pub async fn ready(&self) -> Result<Health, Error> {
        self.get("/health/ready").server_wide().reply().await
    }

    pub async fn environments(&self) -> Result<Environments, Error> {
        self.get("/environments").server_wide().reply().await
    }

    /// The server's own description of its routes.
    pub async fn openapi(&self) -> Result<Json, Error> {
        self.get("/openapi.json").server_wide().reply().await
    }
}
