//! The runner's log of each episode.

use reeve_contracts::Json;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

impl Store {
    /// Entries count from 1. One that is there already stays as it is.
    pub fn add_turn(&self, environment: &str, agent: &str, sequence: u64, entry: &Json) -> Result<Write, Error> {
        const ADD: &str = "INSERT INTO agent_turns (environment, agent, sequence, entry) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        Ok(Write::of(sql!(ADD, environment, agent, sequence, self.seal_cell("entry", entry.as_str())?)))
    }

    /// Begins the log of `to` with the first `count` entries of `from`.
    pub fn copy_turns(&self, environment: &str, from: &str, count: u64, to: &str) -> Write {
        const COPY: &str = "INSERT INTO agent_turns (environment, agent, sequence, entry)
            SELECT environment, $4, sequence, entry FROM agent_turns WHERE environment = $1 AND agent = $2 AND sequence <= $3";
        Write::of(sql!(COPY, environment, from, count, to))
    }

    pub async fn turns(&self, environment: &str, agent: &str, after: u64, limit: u64) -> Result<Vec<Json>, Error> {
        const FIND: &str = "SELECT entry FROM agent_turns WHERE environment = $1 AND agent = $2 AND sequence > $3 ORDER BY sequence LIMIT $4";
        let rows = sql!(FIND, environment, agent, after, limit).fetch_all(&self.readers).await?;
        rows.iter().map(|row| self.open_json(row, "entry")).collect()
    }

    pub async fn count_turns(&self, environment: &str, agent: &str) -> Result<u64, Error> {
        const COUNT: &str =
            "SELECT COALESCE(MAX(sequence), 0) AS turns FROM agent_turns WHERE environment = $1 AND agent = $2";
        sql!(COUNT, environment, agent).fetch_one(&self.readers).await?.number("turns")
    }
}
