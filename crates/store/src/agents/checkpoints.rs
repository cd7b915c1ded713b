//! Saved states of agents. Each one's archive is a blob of its agent's, under the checkpoint's id.

use reeve_contracts::{Json, Timestamp};

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckpointRecord {
    pub id: String,
    pub agent: String,
    pub participant: String,
    pub taken_at: Timestamp,
    /// It is stored in clear.
    pub summary: Json,
    pub state: Json,
}

impl Store {
    pub fn add_checkpoint(&self, environment: &str, checkpoint: &CheckpointRecord) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO agent_checkpoints (environment, id, agent, participant, taken_at, summary, state)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            environment,
            checkpoint.id.as_str(),
            checkpoint.agent.as_str(),
            checkpoint.participant.as_str(),
            checkpoint.taken_at,
            &checkpoint.summary,
            self.seal_cell("state", checkpoint.state.as_str())?,
        )))
    }

    pub async fn checkpoint(&self, environment: &str, id: &str) -> Result<Option<CheckpointRecord>, Error> {
        let find = sql!("SELECT * FROM agent_checkpoints WHERE environment = $1 AND id = $2", environment, id);
        let Some(row) = find.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(CheckpointRecord {
            id: row.text("id")?,
            agent: row.text("agent")?,
            participant: row.text("participant")?,
            taken_at: row.time("taken_at")?,
            summary: row.json("summary")?,
            state: self.open_json(&row, "state")?,
        }))
    }

    /// The summaries of a participant's checkpoints, oldest first.
    pub async fn checkpoints(&self, environment: &str, participant: &str) -> Result<Vec<Json>, Error> {
        const FIND: &str =
            "SELECT summary FROM agent_checkpoints WHERE environment = $1 AND participant = $2 ORDER BY taken_at";
        let rows = sql!(FIND, environment, participant).fetch_all(&self.readers).await?;
        rows.iter().map(|row| row.json("summary")).collect()
    }
}
