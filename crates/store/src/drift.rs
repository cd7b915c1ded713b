//! The record of what the reconciler has noticed.

use std::collections::BTreeMap;

use reeve_contracts::{Address, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    Error, Lease, Store,
    sql::{Columns, row, sql, with_values},
};

/// One spell during which a resource was not as it was built.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DriftRecord {
    pub address: Address,
    /// How it differed when it was noticed.
    pub detail: String,
    pub noticed_at: Timestamp,
    /// `None` while it lasts.
    pub ended_at: Option<Timestamp>,
}

impl DriftRecord {
    fn read(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            address: row.parsed("address")?,
            detail: row.text("detail")?,
            noticed_at: row.time("noticed_at")?,
            ended_at: row.optional_time("ended_at")?,
        })
    }
}

impl Store {
    /// The drift that has been noticed and has not ended.
    pub async fn lasting_drift(&self, environment: &str) -> Result<Vec<DriftRecord>, Error> {
        let find = sql!("SELECT * FROM drift WHERE environment = $1 AND ended_at IS NULL", environment);
        find.fetch_all(&self.readers).await?.iter().map(DriftRecord::read).collect()
    }

    /// The latest spells of drift, newest first.
    pub async fn drift(&self, environment: &str, limit: u64) -> Result<Vec<DriftRecord>, Error> {
        let find = sql!(
            "SELECT * FROM drift WHERE environment = $1 ORDER BY noticed_at DESC, address LIMIT $2",
            environment,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(DriftRecord::read).collect()
    }

    pub async fn record_drift(
        &self,
        lease: &Lease,
        at: Timestamp,
        noticed: BTreeMap<Address, String>,
        ended: Vec<Address>,
    ) -> Result<(), Error> {
        let write = self.writer.write_under(lease, move |connection, lease| {
            Box::pin(async move {
                let environment = lease.environment.as_str();
                lease.take_numbers(connection, 0).await?;
                for address in &ended {
                    let end = sql!(
                        "UPDATE drift SET ended_at = $3 WHERE environment = $1 AND address = $2 AND ended_at IS NULL",
                        environment,
                        address,
                        at,
                    );
                    end.execute(&mut *connection).await?;
                }
                let rows = noticed.into_iter().map(|(address, detail)| row![environment, at, &address, detail]);
                let head = "INSERT INTO drift (environment, noticed_at, address, detail)";
                with_values(connection, head, rows.collect(), "ON CONFLICT DO NOTHING").await
            })
        });
        write.await
    }
}
