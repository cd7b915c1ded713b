use std::time::Duration;

use reeve_contracts::Receipt;

use crate::{
    Client, Error,
    wire::{Drift, Orphans, Period, PolicyChoice, Removed, RepairPolicy, Retention, Upkeep},
};

/// # Drift, repair, expiry and retention
impl Client {
    /// Has the backend look now. Nothing is repaired or recorded.
    pub async fn drift(&self) -> Result<Drift, Error> {
        self.get("/drift").reply().await
    }

    /// The repair policy, the expiry, and what holds repair back. No backend is asked.
    pub async fn upkeep(&self) -> Result<Upkeep, Error> {
        self.get("/upkeep").reply().await
    }

    /// Says what is done about drift in this environment. `None` leaves it to the server.
    pub async fn set_repair_policy(&self, policy: Option<RepairPolicy>) -> Result<Upkeep, Error> {
        self.put("/upkeep/policy").body(&PolicyChoice::new(policy)).reply().await
    }

    /// Has no repair begun until [`resume_repair`](Self::resume_repair).
    pub async fn pause_repair(&self) -> Result<Upkeep, Error> {
        self.post("/upkeep/pause").reply().await
    }

    /// Ends a pause, the restraint that follows a cancel, and any backoff.
    pub async fn resume_repair(&self) -> Result<Upkeep, Error> {
        self.post("/upkeep/resume").reply().await
    }

    /// Has drift repaired for the next five seconds whatever the server's policy, unless the environment has its own.
    pub async fn attend(&self) -> Result<Upkeep, Error> {
        self.post("/upkeep/attend").reply().await
    }

    /// Has the environment taken down this long from now, or with `None` never.
    pub async fn set_ttl(&self, ttl: Option<Duration>) -> Result<Upkeep, Error> {
        match ttl {
            Some(ttl) => self.put("/upkeep/ttl").body(&Period::from(ttl)).reply().await,
            None => self.delete("/upkeep/ttl").reply().await,
        }
    }

    /// What carries the environment's labels and has no record. [`collect`](Self::collect) removes it.
    pub async fn orphans(&self) -> Result<Orphans, Error> {
        self.get("/orphans").reply().await
    }

    /// Removes those of `orphans` that still are when the operation's turn comes.
    pub async fn collect(&self, orphans: &Orphans) -> Result<Receipt, Error> {
        self.post("/orphans/collect").body(orphans).reply().await
    }

    /// Forgets an environment that is down, with its history.
    pub async fn remove_environment(&self) -> Result<Removed, Error> {
        self.delete("/record").reply().await
    }

    /// How long the server keeps operations, plans, idempotency keys and audit records.
    pub async fn retention(&self) -> Result<Retention, Error> {
        self.get("/server/retention").server_wide().reply().await
    }

    /// Sets the [`retention`](Self::retention). What is older is forgotten at once.
    pub async fn set_retention(&self, period: Duration) -> Result<Retention, Error> {
        self.put("/server/retention").server_wide().body(&Period::from(period)).reply().await
    }
}
