//! Counts of what an environment holds and has done.

use std::{collections::BTreeMap, str::FromStr};

use reeve_contracts::{OperationState, ResourceType};

use crate::{
    Error, Store,
    sql::{Columns, Statement, sql},
};

#[derive(Debug, Clone, Default)]
pub struct Counts {
    pub operations: BTreeMap<OperationState, u64>,
    pub allowed: u64,
    pub denied: u64,
}

impl Store {
    pub async fn resource_counts(&self, environment: &str) -> Result<BTreeMap<ResourceType, u64>, Error> {
        let count = sql!(
            "SELECT h.resource_type AS term, COUNT(*) AS total FROM snapshot s CROSS JOIN history h
             WHERE s.environment = $1 AND h.environment = s.environment AND h.operation = s.operation
             AND h.address = s.address GROUP BY h.resource_type",
            environment,
        );
        self.totals(count).await
    }

    pub async fn counts(&self, environment: &str) -> Result<Counts, Error> {
        let operations = sql!(
            "SELECT state AS term, COUNT(*) AS total FROM operations WHERE environment = $1 GROUP BY state",
            environment,
        );
        let audit = sql!(
            "SELECT CAST(allowed AS TEXT) AS term, COUNT(*) AS total FROM audit WHERE environment = $1 GROUP BY allowed",
            environment,
        );
        let audit: BTreeMap<u8, u64> = self.totals(audit).await?;
        let total = |allowed| audit.get(&allowed).copied().unwrap_or(0);
        Ok(Counts { operations: self.totals(operations).await?, allowed: total(1), denied: total(0) })
    }

    async fn totals<T: FromStr + Ord>(&self, count: Statement) -> Result<BTreeMap<T, u64>, Error> {
        let rows = count.fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.parsed("term")?, row.number("total")?))).collect()
    }
}
