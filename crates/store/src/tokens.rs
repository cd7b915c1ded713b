//! Who may call. A token itself is never stored.

use reeve_contracts::{Digest, Json, Role, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    AuditRecord, Error, Store,
    sql::{Columns, sql},
};

/// What a token stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenRecord {
    pub id: String,
    pub actor: String,
    pub role: Role,
    pub environment: Option<String>,
    pub controls: Option<Json>,
    pub quota: Option<Json>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

impl TokenRecord {
    fn read(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            id: row.text("id")?,
            actor: row.text("actor")?,
            role: row.parsed("role")?,
            environment: row.optional_text("environment")?,
            controls: row.optional_json("controls")?,
            quota: row.optional_json("quota")?,
            created_at: row.time("created_at")?,
            expires_at: row.optional_time("expires_at")?,
            revoked_at: row.optional_time("revoked_at")?,
        })
    }
}

impl Store {
    pub async fn add_token(&self, digest: Digest, token: &TokenRecord, audit: AuditRecord) -> Result<(), Error> {
        let add = sql!(
            "INSERT INTO tokens (digest, id, actor, role, environment, controls, created_at, expires_at, quota)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            digest,
            token.id.as_str(),
            token.actor.as_str(),
            token.role.as_str(),
            token.environment.as_deref(),
            token.controls.as_ref(),
            token.created_at,
            token.expires_at,
            token.quota.as_ref(),
        );
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                add.execute(&mut *connection).await?;
                audit.put(connection).await
            })
        });
        write.await
    }

    /// Revokes a token and audits that, unless it is revoked already or does not exist.
    pub async fn revoke_token(&self, id: &str, audit: AuditRecord) -> Result<(), Error> {
        let revoke = sql!("UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL", id, audit.at);
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                let revoked = revoke.execute(&mut *connection).await?.rows_affected() > 0;
                if revoked { audit.put(connection).await } else { Ok(()) }
            })
        });
        write.await
    }

    pub async fn token(&self, digest: Digest) -> Result<Option<TokenRecord>, Error> {
        let row = sql!("SELECT * FROM tokens WHERE digest = $1", digest).fetch_optional(&self.readers).await?;
        row.as_ref().map(TokenRecord::read).transpose()
    }

    pub async fn token_by_id(&self, id: &str) -> Result<Option<TokenRecord>, Error> {
        let row = sql!("SELECT * FROM tokens WHERE id = $1", id).fetch_optional(&self.readers).await?;
        row.as_ref().map(TokenRecord::read).transpose()
    }

    /// Oldest first.
    pub async fn tokens(&self) -> Result<Vec<TokenRecord>, Error> {
        let rows = sql!("SELECT * FROM tokens ORDER BY created_at, id").fetch_all(&self.readers).await?;
        rows.iter().map(TokenRecord::read).collect()
    }
}
