//! What waits, or waited, for a person.

use reeve_contracts::{Json, Timestamp};

use crate::{Error, Store, Write, sql::sql};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InboxRecord {
    pub id: String,
    pub agent: String,
    pub opened_at: Timestamp,
    pub closed: bool,
    pub item: Json,
}

impl Store {
    /// Adds an item, or replaces one that is still open.
    pub fn put_inbox_item(&self, environment: &str, record: &InboxRecord) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO agent_inbox (environment, id, agent, opened_at, closed, item) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (environment, id) DO UPDATE SET closed = $5, item = $6 WHERE agent_inbox.closed = 0",
            environment,
            record.id.as_str(),
            record.agent.as_str(),
            record.opened_at,
            record.closed,
            self.seal_cell("item", record.item.as_str())?,
        )))
    }

    pub async fn inbox_item(&self, environment: &str, id: &str) -> Result<Option<Json>, Error> {
        let find = sql!("SELECT item FROM agent_inbox WHERE environment = $1 AND id = $2", environment, id);
        find.fetch_optional(&self.readers).await?.map(|row| self.open_json(&row, "item")).transpose()
    }

    /// The newest of those that are closed, or of those that are open; newest first.
    pub async fn inbox(&self, environment: &str, closed: bool, limit: u64) -> Result<Vec<Json>, Error> {
        const FIND: &str =
            "SELECT item FROM agent_inbox WHERE environment = $1 AND closed = $2 ORDER BY opened_at DESC LIMIT $3";
        let rows = sql!(FIND, environment, closed, limit).fetch_all(&self.readers).await?;
        rows.iter().map(|row| self.open_json(row, "item")).collect()
    }
}
