//! The record of every mutation and every denial.

use reeve_contracts::{OperationId, Timestamp};
use sqlx::{AnyConnection, AssertSqlSafe, any::AnyRow};

use crate::{
    Error, Store,
    sql::{Columns, sql},
};

/// One mutation or one denial.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditRecord {
    pub at: Timestamp,
    pub environment: Option<String>,
    /// `None` if the caller was not recognised.
    pub actor: Option<String>,
    pub action: String,
    pub allowed: bool,
    pub operation_id: Option<OperationId>,
    pub reason: Option<String>,
}

/// What is `None` matches every record.
#[derive(Debug, Clone, Copy, Default)]
pub struct AuditFilter<'a> {
    pub environment: Option<&'a str>,
    pub actor: Option<&'a str>,
    pub allowed: Option<bool>,
}

impl Store {
    pub async fn audit(&self, record: AuditRecord) -> Result<(), Error> {
        self.writer.write(|connection| Box::pin(record.put(connection))).await
    }

    /// Adds a record that has no actor, and drops all but the latest `keep` of those.
    pub async fn audit_stranger(&self, record: AuditRecord, keep: u64) -> Result<(), Error> {
        let forget = sql!(
            "DELETE FROM audit WHERE actor IS NULL
             AND id <= (SELECT id FROM audit WHERE actor IS NULL ORDER BY id DESC LIMIT 1 OFFSET $1)",
            keep,
        );
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                record.put(connection).await?;
                Ok(forget.execute(connection).await.map(drop)?)
            })
        });
        write.await
    }

    /// The records numbered below `before`, newest first, each with its number.
    pub async fn audit_trail(
        &self,
        filter: AuditFilter<'_>,
        before: u64,
        limit: u64,
    ) -> Result<Vec<(u64, AuditRecord)>, Error> {
        // Joined by `OR`, the two would use no index.
        let place = if filter.environment.is_some() { "environment = $1" } else { "$1 IS NULL" };
        let text = format!(
            "SELECT * FROM audit WHERE {place} AND id < $2 AND ($3 IS NULL OR actor = $3)
             AND ($4 IS NULL OR allowed = $4) ORDER BY id DESC LIMIT $5"
        );
        let find = sql!(AssertSqlSafe(text), filter.environment, before, filter.actor, filter.allowed, limit);
        let rows = find.fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.number("id")?, AuditRecord::read(row)?))).collect()
    }
}

impl AuditRecord {
    fn read(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            at: row.time("at")?,
            environment: row.optional_text("environment")?,
            actor: row.optional_text("actor")?,
            action: row.text("action")?,
            allowed: row.number("allowed")? != 0,
            operation_id: row.optional_parsed("operation_id")?,
            reason: row.optional_text("reason")?,
        })
    }

    pub(crate) async fn put(self, connection: &mut AnyConnection) -> Result<(), Error> {
        sql!(
            "INSERT INTO audit (at, environment, actor, action, allowed, operation_id, reason)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.at,
            self.environment,
            self.actor,
            self.action,
            self.allowed,
            self.operation_id,
            self.reason,
        )
        .execute(connection)
        .await?;
        Ok(())
    }
}
