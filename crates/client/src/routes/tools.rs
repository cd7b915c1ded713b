use reeve_contracts::{OperationId, Receipt};

use crate::{
    Client, Error,
    call::segment,
    wire::{Preview, Resolution, Rollback},
};

impl Client {
    /// [`down`](Self::down), giving each delete this long before the backend is released as a whole.
    pub async fn down_within(&self, timeout_ms: u64) -> Result<Receipt, Error> {
        self.delete("/scenario").query([("timeout_ms", timeout_ms)]).reply().await
    }

    /// Admits the operation that deletes one node and makes it again, with all that is placed on it.
    pub async fn reset(&self, node: &str) -> Result<Receipt, Error> {
        self.post(format!("/nodes/{}/reset", segment(node))).reply().await
    }

    /// Makes the scenario of an earlier revision the desired one again.
    pub async fn rollback(&self, rollback: Rollback) -> Result<Receipt, Error> {
        self.post("/scenario/rollback").body(&rollback).reply().await
    }

    /// What [`rollback`](Self::rollback) would do now. Nothing is recorded.
    pub async fn preview_rollback(&self, rollback: Rollback) -> Result<Preview, Error> {
        self.post("/scenario/rollback/preview").body(&rollback).reply().await
    }

    /// Settles an `indeterminate` operation by a child of it. It needs [a key](Self::with_key).
    pub async fn resolve(&self, id: OperationId, resolution: Resolution) -> Result<Receipt, Error> {
        self.post(format!("/operations/{id}/resolution")).body(&resolution).reply().await
    }
}
