//! What concerns all tables, with rows that are made from the schema, so that a new table is covered unasked.

use std::collections::BTreeMap;

use reeve_store::{Horizon, Removal};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

use super::*;

/// Writes to a store behind its back.
pub(crate) struct Tables {
    connection: AnyConnection,
    /// Those that belong to environments, with each column's name and type.
    columns: BTreeMap<String, Vec<(String, String)>>,
}

impl Tables {
    pub(crate) async fn of(home: &Home) -> Self {
        const COLUMNS: &str = "SELECT t.name, CAST(c.name AS TEXT), CAST(c.type AS TEXT)
            FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT IN ('audit', 'tokens')";
        let url = |home: &Home| home.url().unwrap_or_else(|| home::sqlite_url(home.path()));
        let pattern = Home::sqlite();
        pattern.open().await.unwrap();
        let mut columns = BTreeMap::<String, Vec<(String, String)>>::new();
        let mut connection = AnyConnection::connect(&url(&pattern)).await.unwrap();
        for (table, column, kind) in sqlx::query_as(COLUMNS).fetch_all(&mut connection).await.unwrap() {
            columns.entry(table).or_default().push((column, kind));
        }
        columns.retain(|_, columns| columns.iter().any(|(name, _)| name == "environment"));
        Self { connection: AnyConnection::connect(&url(home)).await.unwrap(), columns }
    }

    /// A row of `lab`. Text is `x` and numbers are 1, but for what `given` has, as `column=literal …`.
    async fn add(&mut self, table: &str, given: &str) {
        let given: BTreeMap<_, _> = given.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
        let values = self.columns[table].iter().map(|(name, kind)| match (given.get(&**name), &**name, &**kind) {
            (Some(literal), ..) => literal,
            (None, "environment", _) => "'lab'",
            (None, _, "BIGINT") => "1",
            (None, _, "BLOB") if self.connection.backend_name() == "SQLite" => "x'00ff'",
            _ => "'x'",
        });
        let insert = format!("INSERT INTO {table} VALUES ({})", values.collect::<Vec<_>>().join(", "));
        self.connection.execute(AssertSqlSafe(insert)).await.unwrap();
    }

    /// A row in each. The environment must exist.
    pub(crate) async fn fill(&mut self) {
        self.connection.execute("INSERT INTO plans VALUES ('x', 'x')").await.unwrap();
        for table in self.columns.clone().keys() {
            self.add(table, "number=900 sequence=900").await;
        }
    }

    async fn values(&mut self, table: &str, column: &str) -> Vec<String> {
        let find = format!("SELECT CAST({column} AS TEXT) FROM {table} ORDER BY 1");
        sqlx::query_scalar(AssertSqlSafe(find)).fetch_all(&mut self.connection).await.unwrap()
    }
}

#[tokio::test]
async fn a_removed_environment_leaves_no_row() {
    let (home, store) = open().await;
    Running::start(&store, 1).await.conclude(OperationState::Failed, Batch::default()).await.unwrap();
    let mut tables = Tables::of(&home).await;
    tables.fill().await;
    assert_eq!(store.remove_environment(LAB, audit("remove")).await.unwrap(), Removal::InUse);
    tables.connection.execute("DELETE FROM holdings").await.unwrap();
    assert_eq!(store.remove_environment(LAB, audit("remove")).await.unwrap(), Removal::Removed);
    for table in tables.columns.clone().keys() {
        assert_eq!(tables.values(table, "environment").await, [""; 0], "{table}");
    }
}

#[tokio::test]
async fn retention_forgets_spent_agents_read_mail_and_overwritten_state() {
    let (home, store) = open().await;
    Running::start(&store, 1).await;
    let mut tables = Tables::of(&home).await;
    let of_agents = tables.columns.iter().filter(|(_, columns)| columns.iter().any(|(name, _)| name == "agent"));
    let of_agents: Vec<_> = of_agents.map(|(table, _)| table.clone()).collect();
    let agents = [
        ("live", "a", "NULL"),
        ("old", "b", "5"),
        ("old-in-a-live-series", "a", "5"),
        ("recent", "c", "100"),
        ("scored", "d", "25"),
    ];
    tables.add("runs", "started_at=20 ended_at=30").await;
    for (number, (id, series, ended_at)) in agents.into_iter().enumerate() {
        tables.add("agents", &format!("id='{id}' series='{series}' ended_at={ended_at}")).await;
        tables.add("memories", &format!("episode='{id}'")).await;
        for table in &of_agents {
            tables.add(table, &format!("agent='{id}' id='{id}' number={number}")).await;
        }
    }
    for (number, at) in [(1, 5), (2, 100), (3, 5), (4, 5), (5, 5)] {
        tables.add("mail", &format!("position={number} origin=NULL posted_at={at}")).await;
        tables.add("shared_changes", &format!("revision={number} at={at}")).await;
    }
    tables.add("mail_cursors", "position=3").await;
    tables.add("shared_keys", "revision=3").await;

    store.prune(Horizon { before: Timestamp::from_micros(50), newest: 1 }, NOW).await.unwrap();
    for (table, column) in
        of_agents.iter().map(|it| (&**it, "agent")).chain([("agents", "id"), ("memories", "episode")])
    {
        assert_eq!(tables.values(table, column).await, ["live", "old-in-a-live-series", "recent", "scored"], "{table}");
    }
    assert_eq!(tables.values("mail", "position").await, ["2", "4", "5"]);
    assert_eq!(tables.values("shared_changes", "revision").await, ["2", "3", "5"]);
}
