//! The published outcomes of one address.

use reeve_contracts::{Address, ChangeAction, OperationId, Provenance, SnapshotEntry, Timestamp};
use sqlx::AssertSqlSafe;

use crate::{
    Error, OperationNumber, Store,
    history::OF_OPERATION,
    snapshot::read_provenance,
    sql::{Columns, sql},
};

#[derive(Debug, Clone)]
pub struct Version {
    pub operation: OperationNumber,
    pub operation_id: OperationId,
    pub actor: String,
    pub revision: u64,
    pub at: Timestamp,
    pub action: ChangeAction,
    /// A payload that is sealed stays so.
    pub entry: Option<SnapshotEntry>,
    pub provenance: Vec<Provenance>,
}

impl Store {
    /// What the operations before `before` published at an address, newest first.
    pub async fn versions(
        &self,
        environment: &str,
        address: &Address,
        before: OperationNumber,
        limit: u64,
    ) -> Result<Vec<Version>, Error> {
        let mut read = self.readers.begin().await?;
        let find = sql!(
            AssertSqlSafe(format!(
                "SELECT h.operation, h.action, h.entry, o.id, o.actor, o.revision, o.updated_at FROM history h {}
                 WHERE h.environment = $1 AND h.address = $2 AND h.operation < $3 AND o.revision IS NOT NULL
                 ORDER BY h.operation DESC LIMIT $4",
                self.dialect().join("operations", "o", OF_OPERATION),
            )),
            environment,
            address,
            before.0,
            limit,
        );
        let mut versions = Vec::new();
        for row in find.fetch_all(&mut *read).await? {
            let operation = OperationNumber(row.number("operation")?);
            let provenance = sql!(
                "SELECT * FROM provenance WHERE environment = $1 AND operation = $2 AND address = $3 ORDER BY position",
                environment,
                operation.0,
                address,
            );
            let provenance = provenance.fetch_all(&mut *read).await?;
            versions.push(Version {
                operation,
                operation_id: row.parsed("id")?,
                actor: row.text("actor")?,
                revision: row.number("revision")?,
                at: row.time("updated_at")?,
                action: row.parsed("action")?,
                entry: row.optional_json("entry")?,
                provenance: provenance.iter().map(read_provenance).collect::<Result<_, _>>()?,
            });
        }
        read.commit().await?;
        Ok(versions)
    }
}
