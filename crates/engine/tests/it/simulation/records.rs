//! The test's own way into the database: to read what is on record, and to make writes fail.

use std::{collections::BTreeSet, fs, path::Path, sync::LazyLock};

use reeve_backend_sim::SimBackend;
use reeve_contracts::SnapshotEntry;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection, sqlite::SqliteConnectOptions};
use tempfile::TempDir;

use crate::lab::engine_life;

const FILES: [&str; 2] = ["reeve.db", "reeve.key"];

/// From the journal record numbered `outage.since` on, every transaction that writes one fails.
const OUTAGE: &str = "CREATE TABLE outage (since BIGINT); INSERT INTO outage VALUES (NULL);
    CREATE TRIGGER outage BEFORE INSERT ON journal WHEN NEW.sequence >= (SELECT since FROM outage)
    BEGIN SELECT RAISE(ABORT, 'a simulated outage'); END";

/// A new store's files, so that no seed pays for the migrations.
static TEMPLATE: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    engine_life(folder.path(), SimBackend::new(), async |lab| {
        lab.engine.shutdown().await;
        let mut records = Records::open(folder.path()).await;
        records.run(OUTAGE).await;
        records.run("PRAGMA wal_checkpoint(TRUNCATE)").await;
    });
    FILES.map(|file| fs::read(folder.path().join(file)).unwrap())
});

/// In memory where the host allows it, since a simulation has no use for a real fsync.
pub(super) fn state_directory() -> TempDir {
    let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
    FILES.iter().zip(&*TEMPLATE).for_each(|(file, bytes)| fs::write(folder.path().join(file), bytes).unwrap());
    folder
}

/// It stays open across crashes, so that a dropped engine leaves its log as a killed one does.
pub(super) struct Records(SqliteConnection);

impl Records {
    pub(super) async fn open(state: &Path) -> Self {
        Self(SqliteConnection::connect_with(&SqliteConnectOptions::new().filename(state.join(FILES[0]))).await.unwrap())
    }

    pub(super) async fn run(&mut self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(&mut self.0).await.unwrap();
    }

    pub(super) async fn column(&mut self, query: &'static str) -> Vec<String> {
        sqlx::query_scalar(query).fetch_all(&mut self.0).await.unwrap()
    }

    /// Lets this many more journal records be written; with `None`, any number.
    pub(super) async fn fail_after(&mut self, records: Option<u8>) {
        let arm = "UPDATE outage SET since = 1 + $1 + COALESCE((SELECT sequence FROM environments), 0)";
        sqlx::query(arm).bind(records).execute(&mut self.0).await.unwrap();
    }

    pub(super) async fn held(&mut self) -> BTreeSet<String> {
        self.column("SELECT address FROM holdings").await.into_iter().collect()
    }

    /// The snapshot, and for each entry whether it is owed.
    pub(super) async fn entries(&mut self) -> Vec<(SnapshotEntry, bool)> {
        let query = "SELECT h.entry, o.address IS NOT NULL FROM snapshot s
            JOIN history h USING (environment, operation, address) LEFT JOIN owed o USING (environment, address)";
        let rows: Vec<(String, bool)> = sqlx::query_as(query).fetch_all(&mut self.0).await.unwrap();
        rows.into_iter().map(|(entry, owed)| (serde_json::from_str(&entry).unwrap(), owed)).collect()
    }
}
