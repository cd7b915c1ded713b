//! Counts of what an environment holds and has done. No entry and no history is read for them.

use std::{collections::BTreeMap, str::FromStr};

use reeve_contracts::{OperationState, ResourceType};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    Error, Store, environments,
    snapshot::OF_OUTCOME,
    sql::{Columns, Statement, sql},
};

/// All as of one instant. What there is none of has no key.
#[derive(Debug, Clone, Default)]
pub struct Counts {
    pub revision: u64,
    pub resources_by_type: BTreeMap<ResourceType, u64>,
    pub resources_by_status: BTreeMap<String, u64>,
    /// The records, or the items of all histories, in each result field of the snapshot.
    pub results: BTreeMap<String, u64>,
    pub provenance: u64,
    pub operations: BTreeMap<OperationState, u64>,
    pub allowed: u64,
    pub denied: u64,
}

const OPERATIONS: &str =
    "SELECT state AS term, COUNT(*) AS total FROM operations WHERE environment = $1 GROUP BY state";

impl Store {
    pub async fn resource_count(&self, environment: &str) -> Result<u64, Error> {
        let count = sql!("SELECT COUNT(*) AS total FROM snapshot WHERE environment = $1", environment);
        count.fetch_one(&self.readers).await?.number("total")
    }

    pub async fn operation_counts(&self, environment: &str) -> Result<BTreeMap<OperationState, u64>, Error> {
        totals(&mut *self.readers.acquire().await?, sql!(OPERATIONS, environment)).await
    }

    pub async fn counts(&self, environment: &str) -> Result<Counts, Error> {
        const RESULTS: &str = "SELECT field AS term, COUNT(*) AS total FROM results
            WHERE environment = $1 AND until IS NULL GROUP BY field";
        const AUDIT: &str = "SELECT CAST(allowed AS TEXT) AS term, COUNT(*) AS total FROM audit
            WHERE environment = $1 GROUP BY allowed";
        let mut read = self.readers.begin().await?;
        let of = |text: &'static str| sql!(text, environment);
        // Counts the rows of a table that belong to the latest snapshot.
        let current = |table: &str, by: &str| {
            let join = self.dialect().join(table, "t", OF_OUTCOME);
            let text = format!(
                "SELECT t.{by} AS term, COUNT(*) AS total FROM snapshot s {join} WHERE s.environment = $1 GROUP BY t.{by}"
            );
            sql!(AssertSqlSafe(text), environment)
        };
        let audit = totals::<u8>(&mut read, of(AUDIT)).await?;
        let counts = Counts {
            revision: environments::find(&mut read, environment).await?.map_or(0, |record| record.revision),
            resources_by_type: totals(&mut read, current("history", "resource_type")).await?,
            resources_by_status: totals(&mut read, current("history", "status")).await?,
            results: totals(&mut read, of(RESULTS)).await?,
            provenance: totals::<String>(&mut read, current("provenance", "domain")).await?.values().sum(),
            operations: totals(&mut read, of(OPERATIONS)).await?,
            allowed: audit.get(&1).copied().unwrap_or(0),
            denied: audit.get(&0).copied().unwrap_or(0),
        };
        read.commit().await?;
        Ok(counts)
    }
}

async fn totals<T: FromStr + Ord>(connection: &mut AnyConnection, count: Statement) -> Result<BTreeMap<T, u64>, Error> {
    let rows = count.fetch_all(connection).await?;
    rows.iter().map(|row| Ok((row.parsed("term")?, row.number("total")?))).collect()
}
