//! Writes and backend calls follow the change, not the size of the environment. These count, and never time.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use crate::lab::*;

fn fleet(nodes: usize, text: &str) -> Value {
    let mut fleet = json!({"name": "fleet"});
    for n in 0..nodes {
        let node = format!("node-{n}");
        // The old spelling is disclosed, which gives every node a waiver.
        fleet["nodes"][&node] = json!({"type": "vm"});
        let text = if n == 0 { text } else { "" };
        fleet["content"][format!("file-{n}")] = json!({"type": "file", "target": node, "path": "/note", "text": text});
    }
    fleet
}

/// Brings `scenario` up, and returns the rows written to each table and the number of backend calls.
async fn cost(lab: &Lab, scenario: &Value) -> (BTreeMap<String, i64>, usize) {
    let mut database = lab.database().await;
    let mut script = String::from("CREATE TABLE IF NOT EXISTS written (name TEXT); DELETE FROM written;");
    for table in lab.column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'written'").await {
        for write in ["INSERT", "UPDATE", "DELETE"] {
            script += &format!(
                "CREATE TRIGGER IF NOT EXISTS count_{write}_{table} AFTER {write} ON {table}
                 BEGIN INSERT INTO written VALUES ('{table}'); END;"
            );
        }
    }
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut database).await.unwrap();
    let calls = lab.up(scenario).await.len();
    let rows =
        sqlx::query_as("SELECT name, COUNT(*) FROM written GROUP BY name").fetch_all(&mut database).await.unwrap();
    (rows.into_iter().collect(), calls)
}

#[tokio::test]
async fn one_edit_costs_the_same_at_any_size() {
    let mut costs = Vec::new();
    for nodes in [3, 150] {
        let lab = Lab::new().await;
        lab.up(&fleet(nodes, "before")).await;
        costs.push(cost(&lab, &fleet(nodes, "after")).await);
    }
    assert_eq!(costs[0], costs[1]);
    assert_eq!((costs[0].0["history"], costs[0].1), (1, 1));
}

#[tokio::test]
async fn an_up_with_nothing_to_do_writes_only_its_operation() {
    let lab = Lab::new().await;
    lab.up(&fleet(20, "same")).await;
    lab.up(&fleet(20, "same")).await;
    let (rows, calls) = cost(&lab, &fleet(20, "same")).await;
    // The environment's row hands out the journal's numbers.
    assert_eq!(
        (rows.keys().map(String::as_str).collect(), calls),
        (vec!["audit", "environments", "journal", "operations"], 0)
    );
}
