//! Who may call, and the record of who did.

use reeve_contracts::{Digest, OperationId, Role, Timestamp};
use sqlx::AnyConnection;

use crate::{
    Error, Store,
    sql::{Columns, sql},
};

/// What a token stands for. The token itself is never stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenRecord {
    pub actor: String,
    pub role: Role,
}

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

impl Store {
    pub async fn add_token(&self, digest: Digest, token: TokenRecord, audit: AuditRecord) -> Result<(), Error> {
        let add = sql!(
            "INSERT INTO tokens (digest, actor, role, created_at) VALUES ($1, $2, $3, $4)",
            digest,
            token.actor,
            token.role.as_str(),
            audit.at,
        );
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                add.execute(&mut *connection).await?;
                audit.put(connection).await
            })
        });
        write.await
    }

    pub async fn token(&self, digest: Digest) -> Result<Option<TokenRecord>, Error> {
        let row =
            sql!("SELECT actor, role FROM tokens WHERE digest = $1", digest).fetch_optional(&self.readers).await?;
        row.map(|row| Ok(TokenRecord { actor: row.text("actor")?, role: row.parsed("role")? })).transpose()
    }

    pub async fn audit(&self, record: AuditRecord) -> Result<(), Error> {
        self.writer.write(|connection| Box::pin(record.put(connection))).await
    }
}

impl AuditRecord {
    pub(crate) async fn put(self, connection: &mut AnyConnection) -> Result<(), Error> {
        sql!(
            "INSERT INTO audit (at, environment, actor, action, allowed, operation_id, reason)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.at,
            self.environment,
            self.actor,
            self.action,
            self.allowed,
            self.operation_id.map(|id| id.to_string()),
            self.reason,
        )
        .execute(connection)
        .await?;
        Ok(())
    }
}
