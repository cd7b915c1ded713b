//! Reading what has changed.

use std::collections::BTreeSet;

use reeve_contracts::{Address, ChangeAction, ResourceType};
use sqlx::any::AnyRow;

use crate::{
    Error, OperationNumber, Store,
    sql::{Columns, sql},
};

/// One resource that one operation changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryRecord {
    pub address: Address,
    pub resource_type: ResourceType,
    pub action: ChangeAction,
}

impl Store {
    /// An operation's outcomes so far, by address.
    pub async fn outcomes(&self, environment: &str, operation: OperationNumber) -> Result<Vec<HistoryRecord>, Error> {
        let find = sql!(
            "SELECT address, resource_type, action FROM history WHERE environment = $1 AND operation = $2
             ORDER BY address",
            environment,
            operation.0,
        );
        let read = |row: &AnyRow| {
            Ok(HistoryRecord {
                address: row.parsed("address")?,
                resource_type: row.parsed("resource_type")?,
                action: row.parsed("action")?,
            })
        };
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    /// The addresses that revisions after `revision` created, updated or deleted.
    pub async fn changed_since(&self, environment: &str, revision: u64) -> Result<BTreeSet<Address>, Error> {
        let find = sql!(
            "SELECT h.address FROM operations o CROSS JOIN history h
             WHERE o.environment = $1 AND o.revision > $2 AND h.environment = o.environment AND h.operation = o.number",
            environment,
            revision,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| row.parsed("address")).collect()
    }
}
