//! Forgetting an environment that holds nothing.

use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    AuditRecord, Error, Room, Store,
    catalogue::{self, quoted},
    environments,
    sql::sql,
};

/// These name environments without belonging to them.
const OUTLIVE: [&str; 2] = ["audit", "tokens"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Removal {
    Removed,
    Unknown,
    /// It has a desired scenario, a holding or an unfinished operation, and nothing was written.
    InUse,
}

impl Store {
    /// Deletes every row of an environment but its audit records and tokens.
    pub async fn remove_environment(&self, name: &str, audit: AuditRecord) -> Result<Removal, Error> {
        let owned = name.to_owned();
        self.writer
            .write_in(name, move |connection| Box::pin(async move { remove(connection, &owned, audit).await }))
            .await
    }
}

async fn remove(connection: &mut AnyConnection, name: &str, audit: AuditRecord) -> Result<Removal, Error> {
    let Some(record) = environments::find(connection, name).await? else { return Ok(Removal::Unknown) };
    let holding = sql!("SELECT address FROM holdings WHERE environment = $1 LIMIT 1", name);
    if record.desired.is_some()
        || holding.fetch_optional(&mut *connection).await?.is_some()
        || !Room::Below(1).is_left(connection, name).await?
    {
        return Ok(Removal::InUse);
    }
    let tables = catalogue::tables(connection).await?;
    for table in tables.iter().rev().filter(|table| table.has("environment") && !OUTLIVE.contains(&table.name.as_str()))
    {
        let delete = AssertSqlSafe(format!("DELETE FROM {} WHERE environment = $1", quoted(&table.name)));
        sql!(delete, name).execute(&mut *connection).await?;
    }
    let retire = sql!(
        "UPDATE environments SET removed = 1, revision = 0, entries_since = 0, earliest_revision = 0, scenario_name = NULL
         WHERE name = $1",
        name,
    );
    retire.execute(&mut *connection).await?;
    audit.put(connection).await.map(|()| Removal::Removed)
}
