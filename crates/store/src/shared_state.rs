//! Values and locks that participants share. A write is made on condition that what its caller saw still stands.

use reeve_contracts::{Json, Timestamp};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    Error, Lease, ResultWrite, Store, results,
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
    pub holder: String,
    pub episode: String,
    pub expires_at: Timestamp,
}

/// What a write was decided on.
#[derive(Debug, Clone)]
pub struct Seen {
    /// The key's revision, or 0 if it had no value. `None` if that does not matter.
    pub revision: Option<u64>,
    /// The latest leases on some locks.
    pub locks: Vec<(String, Option<SharedLock>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum SharedWrite {
    Written(u64),
    /// What was seen has changed.
    Overtaken,
    /// The key is new, and the space has no room for it.
    Full,
}

impl Store {
    /// The present values of the keys from `first` on, in the order of their keys.
    pub async fn shared_values(
        &self,
        environment: &str,
        space: &str,
        first: &str,
        limit: u64,
    ) -> Result<Vec<SharedChange>, Error> {
        let find = sql!(
            "SELECT c.key, c.revision, c.value, c.writer, c.at FROM shared_keys k JOIN shared_changes c
             ON c.environment = k.environment AND c.space = k.space AND c.revision = k.revision
             WHERE k.environment = $1 AND k.space = $2 AND k.key >= $3 ORDER BY k.key LIMIT $4",
            environment,
            space,
            first,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(change).collect()
    }

    pub async fn shared_changes(
        &self,
        environment: &str,
        space: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<SharedChange>, Error> {
        let find = sql!(
            "SELECT key, revision, value, writer, at FROM shared_changes
             WHERE environment = $1 AND space = $2 AND revision > $3 ORDER BY revision LIMIT $4",
            environment,
            space,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(change).collect()
    }

    /// The revision of the space's last change.
    pub async fn shared_revision(&self, environment: &str, space: &str) -> Result<u64, Error> {
        newest(&mut *self.readers.acquire().await?, environment, space).await
    }

    pub async fn shared_lock(&self, environment: &str, space: &str, key: &str) -> Result<Option<SharedLock>, Error> {
        lock(&mut *self.readers.acquire().await?, environment, space, key).await
    }

    /// Gives `change` its revision. `records` gets that and the key's earlier one, and is published with it.
    pub async fn write_shared(
        &self,
        lease: &Lease,
        (space, room): (&str, u64),
        (change, seen): (SharedChange, Seen),
        records: impl FnOnce(u64, Option<u64>) -> Vec<ResultWrite> + Send + 'static,
    ) -> Result<SharedWrite, Error> {
        let (own, space) = (lease.clone(), space.to_owned());
        let write = self.writer.write_in(&lease.environment, move |connection| {
            Box::pin(async move {
                let environment = own.environment.as_str();
                let earlier = revision_of(connection, environment, &space, &change.key).await?;
                if seen.revision.is_some_and(|seen| seen != earlier.unwrap_or(0)) {
                    return Ok(SharedWrite::Overtaken);
                }
                for (key, seen) in &seen.locks {
                    if lock(connection, environment, &space, key).await? != *seen {
                        return Ok(SharedWrite::Overtaken);
                    }
                }
                let count = "SELECT COUNT(*) AS taken FROM shared_keys WHERE environment = $1 AND space = $2";
                if earlier.is_none()
                    && change.value.is_some()
                    && taken(connection, count, environment, &space).await? >= room
                {
                    return Ok(SharedWrite::Full);
                }
                let revision = append(connection, environment, &space, change).await?;
                results::publish(connection, &own, &records(revision, earlier)).await?;
                Ok(SharedWrite::Written(revision))
            })
        });
        write.await
    }

    /// Replaces the lease that was `seen`, and publishes `records` with it. Gives its fence.
    pub async fn write_shared_lock(
        &self,
        lease: &Lease,
        (space, room): (&str, u64),
        (key, seen, new): (&str, Option<SharedLock>, SharedLock),
        records: Vec<ResultWrite>,
    ) -> Result<SharedWrite, Error> {
        let (own, space, key) = (lease.clone(), space.to_owned(), key.to_owned());
        let write = self.writer.write_in(&lease.environment, move |connection| {
            Box::pin(async move {
                let environment = own.environment.as_str();
                if lock(connection, environment, &space, &key).await? != seen {
                    return Ok(SharedWrite::Overtaken);
                }
                let count = "SELECT COUNT(*) AS taken FROM shared_locks WHERE environment = $1 AND space = $2";
                if seen.is_none() && taken(connection, count, environment, &space).await? >= room {
                    return Ok(SharedWrite::Full);
                }
                let put = sql!(
                    "INSERT INTO shared_locks (environment, space, key, fence, holder, episode, expires_at)
                     VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (environment, space, key) DO UPDATE
                     SET fence = $4, holder = $5, episode = $6, expires_at = $7",
                    environment,
                    space,
                    key,
                    new.fence,
                    new.holder,
                    new.episode,
                    new.expires_at,
                );
                put.execute(&mut *connection).await?;
                results::publish(connection, &own, &records).await?;
                Ok(SharedWrite::Written(new.fence))
            })
        });
        write.await
    }
}

fn change(row: &AnyRow) -> Result<SharedChange, Error> {
    Ok(SharedChange {
        key: row.text("key")?,
        revision: row.number("revision")?,
        value: row.optional_json("value")?,
        writer: row.text("writer")?,
        at: row.time("at")?,
    })
}

async fn taken(db: &mut AnyConnection, count: &'static str, environment: &str, space: &str) -> Result<u64, Error> {
    sql!(count, environment, space).fetch_one(db).await?.number("taken")
}

async fn newest(db: &mut AnyConnection, environment: &str, space: &str) -> Result<u64, Error> {
    let find = "SELECT COALESCE(MAX(revision), 0) AS taken FROM shared_changes WHERE environment = $1 AND space = $2";
    taken(db, find, environment, space).await
}

async fn revision_of(db: &mut AnyConnection, environment: &str, space: &str, key: &str) -> Result<Option<u64>, Error> {
    let find = sql!(
        "SELECT revision FROM shared_keys WHERE environment = $1 AND space = $2 AND key = $3",
        environment,
        space,
        key
    );
    find.fetch_optional(db).await?.map(|row| row.number("revision")).transpose()
}

async fn lock(db: &mut AnyConnection, environment: &str, space: &str, key: &str) -> Result<Option<SharedLock>, Error> {
    let find = sql!(
        "SELECT fence, holder, episode, expires_at FROM shared_locks WHERE environment = $1 AND space = $2 AND key = $3",
        environment,
        space,
        key,
    );
    let read = |row: AnyRow| {
        let (holder, episode) = (row.text("holder")?, row.text("episode")?);
        Ok(SharedLock { fence: row.number("fence")?, holder, episode, expires_at: row.time("expires_at")? })
    };
    find.fetch_optional(db).await?.map(read).transpose()
}

async fn append(db: &mut AnyConnection, environment: &str, space: &str, change: SharedChange) -> Result<u64, Error> {
    let (revision, key) = (newest(db, environment, space).await? + 1, change.key.as_str());
    let log = sql!(
        "INSERT INTO shared_changes (environment, space, key, revision, value, writer, at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        environment,
        space,
        key,
        revision,
        change.value.as_ref(),
        change.writer,
        change.at,
    );
    log.execute(&mut *db).await?;
    let index = match change.value {
        Some(_) => sql!(
            "INSERT INTO shared_keys (environment, space, key, revision) VALUES ($1, $2, $3, $4)
             ON CONFLICT (environment, space, key) DO UPDATE SET revision = excluded.revision",
            environment,
            space,
            key,
            revision,
        ),
        None => {
            sql!("DELETE FROM shared_keys WHERE environment = $1 AND space = $2 AND key = $3", environment, space, key)
        }
    };
    index.execute(db).await?;
    Ok(revision)
}
