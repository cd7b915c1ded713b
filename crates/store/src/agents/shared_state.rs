//! Values and locks that participants share. Each method takes an environment and a space in it.

use reeve_contracts::{Json, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SharedChange {
    pub key: String,
    /// Counts the changes of the whole space.
    pub revision: u64,
    /// `None` deletes the key.
    pub value: Option<Json>,
    pub writer: String,
    pub at: Timestamp,
}

/// The latest lease on a lock, which may have ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SharedLock {
    pub fence: u64,
    pub revision: u64,
    pub holder: String,
    pub episode: String,
    pub expires_at: Timestamp,
}

impl Store {
    /// The present values of the keys from `first` on, in the order of their keys.
    pub async fn shared_values(
        &self,
        (environment, space): (&str, &str),
        first: &str,
        limit: u64,
    ) -> Result<Vec<SharedChange>, Error> {
        const LATEST: &str = "c.environment = k.environment AND c.space = k.space AND c.revision = k.revision";
        let find = sql!(
            sqlx::AssertSqlSafe(format!(
                "SELECT c.key, c.revision, c.value, c.writer, c.at FROM shared_keys k {}
                 WHERE k.environment = $1 AND k.space = $2 AND k.key >= $3 ORDER BY k.key LIMIT $4",
                self.dialect().join("shared_changes", "c", LATEST),
            )),
            environment,
            space,
            first,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| self.change(row)).collect()
    }

    /// The changes after the revision `after` to keys that start with `prefix`, in order.
    pub async fn shared_changes(
        &self,
        (environment, space): (&str, &str),
        prefix: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<SharedChange>, Error> {
        let find = sql!(
            "SELECT key, revision, value, writer, at FROM shared_changes
             WHERE environment = $1 AND space = $2 AND revision > $4 AND SUBSTR(key, 1, LENGTH($3)) = $3
             ORDER BY revision LIMIT $5",
            environment,
            space,
            prefix,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| self.change(row)).collect()
    }

    /// The revision of the space's last change.
    pub async fn shared_revision(&self, space: (&str, &str)) -> Result<u64, Error> {
        self.of_space(
            space,
            "SELECT COALESCE(MAX(revision), 0) AS found FROM shared_changes WHERE environment = $1 AND space = $2",
        )
        .await
    }

    pub async fn count_shared_values(&self, space: (&str, &str)) -> Result<u64, Error> {
        self.of_space(space, "SELECT COUNT(*) AS found FROM shared_keys WHERE environment = $1 AND space = $2").await
    }

    pub async fn count_shared_locks(&self, space: (&str, &str)) -> Result<u64, Error> {
        self.of_space(space, "SELECT COUNT(*) AS found FROM shared_locks WHERE environment = $1 AND space = $2").await
    }

    /// The revision of `change` follows the space's last.
    pub fn change_shared(
        &self,
        (environment, space): (&str, &str),
        change: &SharedChange,
    ) -> Result<[Write; 2], Error> {
        let SharedChange { key, revision, value, writer, at } = change;
        let about = |statement| sql!(statement, environment, space, key.as_str(), *revision);
        let (log, index) = match value {
            Some(value) => (
                sql!(
                    "INSERT INTO shared_changes (environment, space, key, revision, writer, at, value)
                     VALUES ($1, $2, $3, $4, $5, $6, $7)",
                    environment,
                    space,
                    key.as_str(),
                    *revision,
                    writer.as_str(),
                    *at,
                    self.seal_cell("value", value.as_str())?,
                ),
                about(
                    "INSERT INTO shared_keys (environment, space, key, revision) VALUES ($1, $2, $3, $4)
                     ON CONFLICT (environment, space, key) DO UPDATE SET revision = excluded.revision",
                ),
            ),
            None => (
                sql!(
                    "INSERT INTO shared_changes (environment, space, key, revision, writer, at) VALUES ($1, $2, $3, $4, $5, $6)",
                    environment,
                    space,
                    key.as_str(),
                    *revision,
                    writer.as_str(),
                    *at,
                ),
                about("DELETE FROM shared_keys WHERE environment = $1 AND space = $2 AND key = $3 AND revision < $4"),
            ),
        };
        Ok([log, index].map(Write::of))
    }

    pub async fn shared_lock(
        &self,
        (environment, space): (&str, &str),
        key: &str,
    ) -> Result<Option<SharedLock>, Error> {
        let find = sql!(
            "SELECT * FROM shared_locks WHERE environment = $1 AND space = $2 AND key = $3",
            environment,
            space,
            key
        );
        let read = |row: AnyRow| {
            let (fence, revision, expires_at) =
                (row.number("fence")?, row.number("revision")?, row.time("expires_at")?);
            Ok(SharedLock { fence, revision, holder: row.text("holder")?, episode: row.text("episode")?, expires_at })
        };
        find.fetch_optional(&self.readers).await?.map(read).transpose()
    }

    pub fn put_shared_lock(&self, (environment, space): (&str, &str), key: &str, lock: &SharedLock) -> Write {
        Write::of(sql!(
            "INSERT INTO shared_locks (environment, space, key, fence, revision, holder, episode, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (environment, space, key) DO UPDATE
             SET fence = $4, revision = $5, holder = $6, episode = $7, expires_at = $8",
            environment,
            space,
            key,
            lock.fence,
            lock.revision,
            lock.holder.as_str(),
            lock.episode.as_str(),
            lock.expires_at,
        ))
    }

    async fn of_space(&self, (environment, space): (&str, &str), find: &'static str) -> Result<u64, Error> {
        sql!(find, environment, space).fetch_one(&self.readers).await?.number("found")
    }

    fn change(&self, row: &AnyRow) -> Result<SharedChange, Error> {
        let (key, revision, value) =
            (row.text("key")?, row.number("revision")?, self.open_optional_json(row, "value")?);
        Ok(SharedChange { key, revision, value, writer: row.text("writer")?, at: row.time("at")? })
    }
}
