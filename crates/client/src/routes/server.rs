use reeve_contracts::Json;

use crate::{
    Client, Error,
    transport::read_body,
    wire::{Environments, Health},
};

/// # The server as a whole
impl Client {
    /// Succeeds if the server can take work.
    pub async fn ready(&self) -> Result<Health, Error> {
        self.get("/health/ready").server_wide().reply().await
    }

    /// Each environment, with its backend and the scenario that it should match.
    pub async fn environments(&self) -> Result<Environments, Error> {
        self.get("/environments").server_wide().reply().await
    }

    /// The server's metrics, in the OpenMetrics text format that Prometheus reads.
    pub async fn metrics(&self) -> Result<String, Error> {
        let reply = self.get("/metrics").server_wide().send().await?;
        Ok(String::from_utf8_lossy(&read_body(reply).await?).into_owned())
    }

    /// The server's own description of its routes.
    pub async fn openapi(&self) -> Result<Json, Error> {
        self.get("/openapi.json").server_wide().reply().await
    }
}
