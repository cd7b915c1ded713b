//! Deleting old history, and the plans and sealed documents that nothing names any more.

mod agents;

use std::{collections::HashSet, time::Duration};

use futures_util::TryStreamExt;
use reeve_contracts::Timestamp;
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    AuditRecord, Error, Store,
    catalogue::{self, Kind, Table, quoted},
    sql::{Columns, row, sql, with_values},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RetentionRecord {
    /// How long history is kept, if an operator has said.
    pub period: Option<Duration>,
    pub pruned_at: Option<Timestamp>,
}

/// What may be forgotten.
#[derive(Debug, Clone, Copy)]
pub struct Horizon {
    pub before: Timestamp,
    /// This many of each environment's operations stay, however old. It is at least 1.
    pub newest: u64,
}

/// Each takes the environment and the number of the first operation that stays whole. Of those before it there stay
/// the entries that made up the snapshot at that point, so that every later revision can still be read, and the rows
/// and transitions of the operations that wrote them.
const FORGET: [&str; 4] = [
    "UPDATE environments SET earliest_revision =
     (SELECT COALESCE(MAX(revision), 0) FROM operations WHERE environment = $1 AND number < $2)
     WHERE name = $1 AND earliest_revision < (SELECT MAX(revision) FROM operations WHERE environment = $1 AND number < $2)",
    // `IS TRUE` has PostgreSQL hash the list, where it might search it for each row.
    "DELETE FROM history WHERE environment = $1 AND ((operation, address) IN
     (SELECT operation, address FROM
      (SELECT operation, address, entry IS NULL AS gone, MAX(operation) OVER (PARTITION BY address) AS latest
       FROM history WHERE environment = $1 AND operation < $2) AS old
      WHERE gone OR operation < latest)) IS TRUE",
    "DELETE FROM provenance WHERE environment = $1 AND operation < $2 AND NOT EXISTS
     (SELECT 1 FROM history h
      WHERE h.environment = $1 AND h.operation = provenance.operation AND h.address = provenance.address LIMIT 1 OFFSET 0)",
    "DELETE FROM observations WHERE environment = $1 AND operation < $2 AND NOT EXISTS
     (SELECT 1 FROM history h
      WHERE h.environment = $1 AND h.operation = observations.operation AND h.address = observations.address LIMIT 1 OFFSET 0)",
];
const FORGET_OPERATIONS: &str = "DELETE FROM operations WHERE environment = $1 AND number < $2 AND NOT EXISTS
     (SELECT 1 FROM history h WHERE h.environment = $1 AND h.operation = operations.number LIMIT 1 OFFSET 0)
     AND number NOT IN (SELECT number FROM operations WHERE environment = $1 AND number < $2
                        AND plan IS NOT NULL AND revision IS NOT NULL ORDER BY revision DESC LIMIT 1)";
const FORGET_JOURNAL: &str = "DELETE FROM journal WHERE environment = $1 AND operation < $2 AND (detail IS NOT NULL
     OR NOT EXISTS (SELECT 1 FROM operations o WHERE o.environment = $1 AND o.number = journal.operation LIMIT 1 OFFSET 0))";

/// What belongs only to forgotten revisions. Nothing could tell any more whether a plan made against one is stale.
const OUTDATED: [&str; 2] = [
    "DELETE FROM results WHERE environment = $1 AND until <= (SELECT earliest_revision FROM environments WHERE name = $1)",
    "DELETE FROM plan_forms
     WHERE environment = $1 AND revision < (SELECT earliest_revision FROM environments WHERE name = $1)",
];

const EXPIRE: [&str; 7] = [
    "DELETE FROM webhook_outbox WHERE due_at IS NULL AND queued_at < $1",
    "DELETE FROM audit WHERE at < $1",
    "DELETE FROM drift WHERE ended_at < $1",
    "DELETE FROM plan_forms WHERE recorded_at < $1",
    // An environment's latest run stays, so that no number is used twice.
    "DELETE FROM runs WHERE ended_at < $1
     AND number < (SELECT MAX(number) FROM runs later WHERE later.environment = runs.environment)",
    "DELETE FROM run_events WHERE run < (SELECT MIN(number) FROM runs WHERE environment = run_events.environment)",
    "DELETE FROM evidence WHERE recorded_at < $1
     AND NOT EXISTS (SELECT 1 FROM runs WHERE environment = evidence.environment
                     AND evidence.recorded_at >= started_at AND (ended_at IS NULL OR evidence.recorded_at <= ended_at))
     AND NOT EXISTS (SELECT 1 FROM results WHERE environment = evidence.environment AND until IS NULL
                     AND document LIKE '%' || evidence.digest || '%')",
];

/// The large tables that only tell of the past, so that a digest in them keeps nothing alive.
const CHRONICLES: [&str; 15] = [
    "agent_blobs",
    "agent_calls",
    "agent_turns",
    "audit",
    "drift",
    "evidence",
    "journal",
    "mail",
    "observations",
    "pipeline_events",
    "pipeline_inputs",
    "provenance",
    "run_events",
    "run_inputs",
    "shared_changes",
];

impl Store {
    pub async fn retention(&self) -> Result<RetentionRecord, Error> {
        let row = sql!("SELECT retention, pruned_at FROM store").fetch_one(&self.readers).await?;
        Ok(RetentionRecord {
            period: row.optional_number("retention")?.map(Duration::from_secs),
            pruned_at: row.optional_time("pruned_at")?,
        })
    }

    pub async fn set_retention(&self, period: Duration, audit: AuditRecord) -> Result<(), Error> {
        let set = sql!("UPDATE store SET retention = $1", period.as_secs());
        let write = self.writer.write(|connection| {
            Box::pin(async move {
                set.execute(&mut *connection).await?;
                audit.put(connection).await
            })
        });
        write.await
    }

    /// Forgets what lies beyond the horizon, and returns the count of operations. Each environment is a transaction
    /// of its own, so that other writes get their turn.
    pub async fn prune(&self, horizon: Horizon, at: Timestamp) -> Result<u64, Error> {
        for statement in EXPIRE.into_iter().chain(agents::EXPIRE).chain(crate::pipelines::EXPIRE) {
            let expire = sql!(statement, horizon.before);
            self.writer.write(|connection| Box::pin(async { Ok(expire.execute(connection).await.map(drop)?) })).await?;
        }
        let mut forgotten = 0;
        for environment in self.environments().await? {
            let write = self.writer.write_in(&environment.name.clone(), move |connection| {
                Box::pin(async move { forget(connection, &environment.name, horizon).await })
            });
            forgotten += write.await?;
        }
        let lock = self.dialect().lock_documents();
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                if let Some(lock) = lock {
                    sql!(lock).execute(&mut *connection).await?;
                }
                // Plans go first, since they name scenarios.
                sweep(connection, "plans", "DELETE FROM plans WHERE digest IN (").await?;
                sweep(connection, "sealed", "DELETE FROM sealed WHERE digest IN (").await?;
                sql!("UPDATE store SET pruned_at = $1", at).execute(connection).await?;
                Ok(())
            })
        });
        write.await.map(|()| forgotten)
    }
}

async fn forget(connection: &mut AnyConnection, environment: &str, horizon: Horizon) -> Result<u64, Error> {
    let first_kept = sql!(
        "SELECT MIN(number) AS number FROM operations WHERE environment = $1
         AND (updated_at >= $2 OR state IN ('accepted', 'running')
              OR number IN (SELECT number FROM operations WHERE environment = $1 ORDER BY number DESC LIMIT $3))",
        environment,
        horizon.before,
        horizon.newest,
    );
    let first_kept = first_kept.fetch_one(&mut *connection).await?.optional_number("number")?.unwrap_or(0);
    for statement in FORGET {
        sql!(statement, environment, first_kept).execute(&mut *connection).await?;
    }
    let forgotten = sql!(FORGET_OPERATIONS, environment, first_kept).execute(&mut *connection).await?.rows_affected();
    sql!(FORGET_JOURNAL, environment, first_kept).execute(&mut *connection).await?;
    for statement in OUTDATED {
        sql!(statement, environment).execute(&mut *connection).await?;
    }
    agents::forget(connection, environment, horizon.before).await.map(|()| forgotten)
}

/// Deletes the documents of `table` whose digest is nowhere else, be it as a column or inside JSON.
async fn sweep(connection: &mut AnyConnection, table: &str, delete: &'static str) -> Result<(), Error> {
    let all = sql!(AssertSqlSafe(format!("SELECT digest FROM {}", quoted(table)))).fetch_all(&mut *connection).await?;
    let mut unnamed = all.iter().map(|row| row.text("digest")).collect::<Result<HashSet<_>, _>>()?;
    if !unnamed.is_empty() {
        let mut others = catalogue::tables(connection).await?;
        others.retain(|other| other.name != table && !CHRONICLES.contains(&other.name.as_str()));
        strike_named(connection, &others, &mut unnamed).await?;
    }
    with_values(connection, delete, unnamed.into_iter().map(|digest| row![digest]).collect(), ")").await
}

/// One statement reads all the tables, so that a name cannot slip past by moving from one to another meanwhile.
async fn strike_named(
    connection: &mut AnyConnection,
    tables: &[Table],
    digests: &mut HashSet<String>,
) -> Result<(), Error> {
    const PREFIX: &str = "sha256:";
    let select = |table: &Table| {
        let texts = table.columns.iter().filter(|column| column.kind == Kind::Text);
        let texts: Vec<_> = texts.map(|column| format!("COALESCE({}, '')", quoted(&column.name))).collect();
        (!texts.is_empty()).then(|| format!("SELECT {} AS texts FROM {}", texts.join(" || "), quoted(&table.name)))
    };
    let selects: Vec<_> = tables.iter().filter_map(select).collect();
    let mut rows = sql!(AssertSqlSafe(selects.join(" UNION ALL "))).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        let text = row.text("texts")?;
        for (start, _) in text.match_indices(PREFIX) {
            digests.remove(text.get(start..start + PREFIX.len() + 64).unwrap_or_default());
        }
    }
    Ok(())
}
