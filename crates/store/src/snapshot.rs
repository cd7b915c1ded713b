//! Reading a published revision whole.

use reeve_contracts::{Provenance, RuntimeSnapshot, SnapshotEntry};
use sqlx::{AnyConnection, AssertSqlSafe, any::AnyRow};

use crate::{
    Error, Store,
    dialect::Dialect,
    environments,
    history::OF_OPERATION,
    results,
    sql::{Columns, Statement, sql},
};

const ENTRY: &str = "t.entry, t.sealed_payload AS digest, (SELECT ciphertext FROM sealed WHERE digest = t.sealed_payload) AS ciphertext";

/// The rows `t` that belong to the outcome `s`.
pub(crate) const OF_OUTCOME: &str =
    "t.environment = s.environment AND t.operation = s.operation AND t.address = s.address";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Revision {
    Latest,
    /// Its cost grows with the environment's history, where that of the latest does not.
    Earlier(u64),
}

impl Revision {
    /// `columns` of `table`, which is keyed like `history`, for the outcomes that make up this revision.
    fn select(self, dialect: Dialect, environment: &str, columns: &str, table: &str, order: &str) -> Statement {
        let join = dialect.join(table, "t", OF_OUTCOME);
        let text = |outcomes: &str| {
            AssertSqlSafe(format!(
                "SELECT {columns} FROM {outcomes} s {join} WHERE s.environment = $1 ORDER BY {order}"
            ))
        };
        match self {
            Self::Latest => sql!(text("snapshot"), environment),
            Self::Earlier(revision) => {
                let outcomes = format!(
                    "(SELECT h.environment, h.address, MAX(h.operation) AS operation FROM operations o {}
                      WHERE o.environment = $1 AND o.revision <= $2 GROUP BY h.environment, h.address)",
                    dialect.join("history", "h", OF_OPERATION),
                );
                sql!(text(&outcomes), environment, revision)
            }
        }
    }

    fn results(self, environment: &str) -> Statement {
        match self {
            Self::Latest => sql!(
                "SELECT key, field, document FROM results WHERE environment = $1 AND until IS NULL
                 ORDER BY key, field, position",
                environment,
            ),
            Self::Earlier(revision) => sql!(
                "SELECT key, field, document FROM results
                 WHERE environment = $1 AND since <= $2 AND (until IS NULL OR until > $2) ORDER BY key, field, position",
                environment,
                revision,
            ),
        }
    }
}

impl Store {
    /// The latest published snapshot and its revision. An environment that does not exist is empty, at revision 0.
    pub async fn snapshot(&self, name: &str) -> Result<(u64, RuntimeSnapshot), Error> {
        let mut read = self.readers.begin().await?;
        let revision = environments::find(&mut read, name).await?.map_or(0, |record| record.revision);
        let snapshot = self.read_snapshot(&mut read, name, Revision::Latest).await?;
        read.commit().await?;
        Ok((revision, snapshot))
    }

    /// The snapshot as it was at `revision`, or `None` if there has been no such revision yet, or it is forgotten.
    pub async fn snapshot_at(&self, name: &str, revision: u64) -> Result<Option<RuntimeSnapshot>, Error> {
        let mut read = self.readers.begin().await?;
        let record = environments::find(&mut read, name).await?;
        if !record.map_or(0..=0, |record| record.earliest_revision..=record.revision).contains(&revision) {
            return Ok(None);
        }
        let snapshot = self.read_snapshot(&mut read, name, Revision::Earlier(revision)).await?;
        read.commit().await?;
        Ok(Some(snapshot))
    }

    async fn read_snapshot(
        &self,
        connection: &mut AnyConnection,
        name: &str,
        at: Revision,
    ) -> Result<RuntimeSnapshot, Error> {
        let mut snapshot = results::snapshot_of(&at.results(name).fetch_all(&mut *connection).await?)?;
        let entries = self.read_entries(connection, name, at).await?;
        snapshot.entries = entries.into_iter().map(|entry| (entry.address.clone(), entry)).collect();
        let provenance = at
            .select(self.dialect(), name, "t.*", "provenance", "s.address, t.position")
            .fetch_all(&mut *connection)
            .await?;
        snapshot.realization_provenance = provenance.iter().map(read_provenance).collect::<Result<_, _>>()?;
        let seen = at.select(self.dialect(), name, "t.document", "observations", "s.address, t.requirement_kind");
        let seen = seen.fetch_all(connection).await?;
        snapshot.realization_observations = seen.iter().map(|row| row.json("document")).collect::<Result<_, _>>()?;
        Ok(snapshot)
    }

    pub(crate) async fn read_entries(
        &self,
        connection: &mut AnyConnection,
        name: &str,
        at: Revision,
    ) -> Result<Vec<SnapshotEntry>, Error> {
        let rows = at.select(self.dialect(), name, ENTRY, "history", "s.address").fetch_all(connection).await?;
        // The last outcome of an address that was deleted has no entry.
        rows.iter().filter_map(|row| self.read_entry(row).transpose()).collect()
    }

    fn read_entry(&self, row: &AnyRow) -> Result<Option<SnapshotEntry>, Error> {
        let mut entry: Option<SnapshotEntry> = row.optional_json("entry")?;
        if let (Some(entry), Some(_)) = (&mut entry, row.optional_text("digest")?) {
            entry.payload = self.unseal_row(row)?;
        }
        Ok(entry)
    }
}

pub(crate) fn read_provenance(row: &AnyRow) -> Result<Provenance, Error> {
    let mut provenance = Provenance::new(
        row.parsed("address")?,
        row.text("field_path")?,
        row.text("requirement_kind")?,
        row.parsed("explicitness")?,
        row.parsed("provenance")?,
        row.optional_text("governing_scope")?,
    );
    provenance.domain = row.text("domain")?;
    provenance.artifact_satisfaction = row.optional_json("artifact_satisfaction")?;
    Ok(provenance)
}
