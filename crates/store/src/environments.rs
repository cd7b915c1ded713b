//! Environments, and the fence that gives each one a single owner.

use reeve_contracts::{Digest, Timestamp};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    Error, Store,
    sql::{Columns, sql},
};

/// The fence of an environment that has had no other owner.
pub const FIRST_FENCE: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EnvironmentRecord {
    pub name: String,
    pub backend: String,
    pub fence: u64,
    /// The number of the latest journal record. While it stands still, nothing in the environment has changed.
    pub sequence: u64,
    pub revision: u64,
    /// The latest revision that changed an entry. Those since have changed only results.
    pub entries_since: u64,
    /// The sealed scenario that it should match; `None` once taken down.
    pub desired: Option<Digest>,
    /// Retention has forgotten the snapshots before this revision.
    pub earliest_revision: u64,
    pub scenario_name: Option<String>,
    pub created_at: Timestamp,
}

/// The right to execute in one environment. A write under a lease that was taken over fails with `Fenced`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub(crate) environment: String,
    pub(crate) fence: u64,
}

impl EnvironmentRecord {
    pub fn lease(&self) -> Lease {
        Lease { environment: self.name.clone(), fence: self.fence }
    }

    /// For one who is not its owner. No write passes with it.
    pub fn void_lease(&self) -> Lease {
        Lease { environment: self.name.clone(), fence: FIRST_FENCE - 1 }
    }

    fn read(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            name: row.text("name")?,
            backend: row.text("backend")?,
            fence: row.number("fence")?,
            sequence: row.number("sequence")?,
            revision: row.number("revision")?,
            entries_since: row.number("entries_since")?,
            earliest_revision: row.number("earliest_revision")?,
            desired: row.optional_parsed("desired")?,
            scenario_name: row.optional_text("scenario_name")?,
            created_at: row.time("created_at")?,
        })
    }
}

impl Lease {
    pub fn fence(&self) -> u64 {
        self.fence
    }

    /// Checks the fence, and returns the latest revision. No other write can move it before this one commits.
    pub(crate) async fn revision(&self, connection: &mut AnyConnection) -> Result<u64, Error> {
        let row = sql!(
            "UPDATE environments SET fence = fence WHERE name = $1 AND fence = $2 RETURNING revision",
            self.environment.as_str(),
            self.fence,
        );
        row.fetch_optional(connection).await?.ok_or(Error::Fenced)?.number("revision")
    }

    /// Checks the fence and takes `count` journal numbers. Returns the number before the first of them.
    pub(crate) async fn take_numbers(&self, connection: &mut AnyConnection, count: u64) -> Result<u64, Error> {
        let row = sql!(
            "UPDATE environments SET sequence = sequence + $3 WHERE name = $1 AND fence = $2 RETURNING sequence",
            self.environment.as_str(),
            self.fence,
            count,
        );
        Ok(row.fetch_optional(connection).await?.ok_or(Error::Fenced)?.number("sequence")? - count)
    }
}

impl Store {
    /// Makes the caller the owner of every environment, and ends all earlier leases.
    pub async fn take_over(&self) -> Result<(), Error> {
        let raise = sql!("UPDATE environments SET fence = fence + 1");
        self.writer.write(|connection| Box::pin(async { Ok(raise.execute(connection).await.map(drop)?) })).await
    }

    pub async fn environment(&self, name: &str) -> Result<Option<EnvironmentRecord>, Error> {
        find(&mut *self.readers.acquire().await?, name).await
    }

    pub async fn environments(&self) -> Result<Vec<EnvironmentRecord>, Error> {
        let rows = sql!("SELECT * FROM environments WHERE removed = 0 ORDER BY name").fetch_all(&self.readers).await?;
        rows.iter().map(EnvironmentRecord::read).collect()
    }
}

pub(crate) async fn find(connection: &mut AnyConnection, name: &str) -> Result<Option<EnvironmentRecord>, Error> {
    let row =
        sql!("SELECT * FROM environments WHERE name = $1 AND removed = 0", name).fetch_optional(connection).await?;
    row.as_ref().map(EnvironmentRecord::read).transpose()
}
