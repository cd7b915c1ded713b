//! Reading what has changed.

use std::collections::BTreeSet;

use reeve_contracts::{Address, ChangeAction, ResourceType};
use sqlx::{AssertSqlSafe, any::AnyRow};

use crate::{
    Error, OperationNumber, Store,
    sql::{Columns, sql},
};

/// Ties the outcomes `h` to their operation `o`.
pub(crate) const OF_OPERATION: &str = "h.environment = o.environment AND h.operation = o.number";
/// The addresses that the operation `$2` of `$1` has changed.
pub(crate) const CHANGED: &str = "SELECT address FROM history WHERE environment = $1 AND operation = $2";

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
        let join = self.dialect().join("history", "h", OF_OPERATION);
        let find = format!("SELECT h.address FROM operations o {join} WHERE o.environment = $1 AND o.revision > $2");
        let find = sql!(AssertSqlSafe(find), environment, revision);
        find.fetch_all(&self.readers).await?.iter().map(|row| row.parsed("address")).collect()
    }
}
