//! Reading what has changed.

use std::collections::BTreeSet;

use reeve_contracts::Address;
use sqlx::AssertSqlSafe;

use crate::{
    Error, OperationNumber, Store,
    sql::{Columns, Statement, sql},
};

/// Ties the outcomes `h` to their operation `o`.
pub(crate) const OF_OPERATION: &str = "h.environment = o.environment AND h.operation = o.number";
/// The addresses that the operation `$2` of `$1` has changed.
pub(crate) const CHANGED: &str = "SELECT address FROM history WHERE environment = $1 AND operation = $2";

impl Store {
    /// The addresses at which an operation has an outcome so far.
    pub async fn outcomes(&self, environment: &str, operation: OperationNumber) -> Result<BTreeSet<Address>, Error> {
        self.addresses(sql!(CHANGED, environment, operation.0)).await
    }

    /// The owed addresses that a running operation has settled. Their marks go only when it is published.
    pub async fn paid(&self, environment: &str) -> Result<BTreeSet<Address>, Error> {
        let join = self.dialect().join("history", "h", OF_OPERATION);
        let find = format!(
            "SELECT h.address FROM operations o {join} WHERE o.environment = $1 AND o.state IN ('accepted', 'running')
             AND h.mark >= (SELECT owed.mark FROM owed WHERE owed.environment = $1 AND owed.address = h.address)"
        );
        self.addresses(sql!(AssertSqlSafe(find), environment)).await
    }

    /// The addresses that revisions after `revision` created, updated or deleted.
    pub async fn changed_since(&self, environment: &str, revision: u64) -> Result<BTreeSet<Address>, Error> {
        let join = self.dialect().join("history", "h", OF_OPERATION);
        let find = format!("SELECT h.address FROM operations o {join} WHERE o.environment = $1 AND o.revision > $2");
        self.addresses(sql!(AssertSqlSafe(find), environment, revision)).await
    }

    async fn addresses(&self, find: Statement) -> Result<BTreeSet<Address>, Error> {
        find.fetch_all(&self.readers).await?.iter().map(|row| row.parsed("address")).collect()
    }
}
