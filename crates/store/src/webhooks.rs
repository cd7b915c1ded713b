//! The bodies that webhooks have brought, and the outbox of what they are to send.

use reeve_contracts::{Digest, Json, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

/// A body that has come before.
#[derive(Debug, Clone)]
pub struct HeardRecord {
    pub received_at: Timestamp,
    /// `None` if it was not acted on to the end.
    pub result: Option<Json>,
}

#[derive(Debug, Clone)]
pub struct DeliveryRecord {
    pub id: String,
    pub webhook: String,
    pub event: String,
    pub queued_at: Timestamp,
    pub attempts: u64,
    /// `None` once it is delivered or given up.
    pub due_at: Option<Timestamp>,
    /// Why the latest attempt failed.
    pub problem: Option<String>,
    pub parcel: Json,
}

impl Store {
    pub async fn heard_body(
        &self,
        (environment, webhook): (&str, &str),
        digest: Digest,
    ) -> Result<Option<HeardRecord>, Error> {
        const FIND: &str =
            "SELECT received_at, result FROM webhook_bodies WHERE environment = $1 AND webhook = $2 AND digest = $3";
        let row = sql!(FIND, environment, webhook, digest).fetch_optional(&self.readers).await?;
        row.map(|row| Ok(HeardRecord { received_at: row.time("received_at")?, result: row.optional_json("result")? }))
            .transpose()
    }

    pub fn put_heard_body(&self, (environment, webhook): (&str, &str), digest: Digest, heard: &HeardRecord) -> Write {
        Write::of(sql!(
            "INSERT INTO webhook_bodies (environment, webhook, digest, received_at, result) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (environment, webhook, digest) DO UPDATE SET received_at = $4, result = $5",
            environment,
            webhook,
            digest,
            heard.received_at,
            heard.result.as_ref(),
        ))
    }

    pub fn forget_heard_bodies(&self, environment: &str, before: Timestamp) -> Write {
        Write::of(sql!("DELETE FROM webhook_bodies WHERE environment = $1 AND received_at < $2", environment, before))
    }

    /// Of a delivery that is there, only the attempts, the due time and the problem change.
    pub fn put_delivery(&self, environment: &str, delivery: &DeliveryRecord) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO webhook_outbox (environment, id, webhook, event, queued_at, attempts, due_at, problem, parcel)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (environment, id) DO UPDATE SET attempts = $6, due_at = $7, problem = $8",
            environment,
            delivery.id.as_str(),
            delivery.webhook.as_str(),
            delivery.event.as_str(),
            delivery.queued_at,
            delivery.attempts,
            delivery.due_at,
            delivery.problem.as_deref(),
            self.seal_cell("parcel", delivery.parcel.as_str())?,
        )))
    }

    /// The one that is due first, be that now or later.
    pub async fn next_delivery(&self, (environment, webhook): (&str, &str)) -> Result<Option<DeliveryRecord>, Error> {
        const FIND: &str = "SELECT * FROM webhook_outbox WHERE environment = $1 AND webhook = $2 AND due_at IS NOT NULL
                            ORDER BY due_at, id LIMIT 1";
        let row = sql!(FIND, environment, webhook).fetch_optional(&self.readers).await?;
        row.map(|row| self.delivery(&row)).transpose()
    }

    /// The newest first.
    pub async fn deliveries(&self, environment: &str, limit: u64) -> Result<Vec<DeliveryRecord>, Error> {
        const FIND: &str = "SELECT * FROM webhook_outbox WHERE environment = $1 ORDER BY queued_at DESC, id LIMIT $2";
        sql!(FIND, environment, limit).fetch_all(&self.readers).await?.iter().map(|row| self.delivery(row)).collect()
    }

    /// Each environment and webhook that has something to send.
    pub async fn with_due_deliveries(&self) -> Result<Vec<(String, String)>, Error> {
        let find = sql!("SELECT DISTINCT environment, webhook FROM webhook_outbox WHERE due_at IS NOT NULL");
        let rows = find.fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.text("environment")?, row.text("webhook")?))).collect()
    }

    fn delivery(&self, row: &AnyRow) -> Result<DeliveryRecord, Error> {
        Ok(DeliveryRecord {
            id: row.text("id")?,
            webhook: row.text("webhook")?,
            event: row.text("event")?,
            queued_at: row.time("queued_at")?,
            attempts: row.number("attempts")?,
            due_at: row.optional_time("due_at")?,
            problem: row.optional_text("problem")?,
            parcel: self.open_json(row, "parcel")?,
        })
    }
}
