//! Participants' private notes.

use reeve_contracts::Json;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

/// Whose notes they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mind<'a> {
    pub environment: &'a str,
    pub participant: &'a str,
    /// Empty for notes that outlast episodes.
    pub episode: &'a str,
}

/// A statement about one mind, whose parts are `$1` to `$3`.
macro_rules! about {
    ($mind:expr, $text:expr $(, $value:expr)* $(,)?) => {
        sql!($text, $mind.environment, $mind.participant, $mind.episode $(, $value)*)
    };
}

impl Store {
    /// Adds or replaces an item.
    pub fn remember(&self, mind: Mind<'_>, key: &str, item: &Json) -> Result<Write, Error> {
        Ok(Write::of(about!(
            mind,
            "INSERT INTO memories (environment, participant, episode, key, item) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (environment, participant, episode, key) DO UPDATE SET item = excluded.item",
            key,
            self.seal_cell("item", item.as_str())?,
        )))
    }

    pub fn forget(&self, mind: Mind<'_>) -> Write {
        Write::of(about!(mind, "DELETE FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3"))
    }

    /// How many items there are under other keys.
    pub async fn memories_besides(&self, mind: Mind<'_>, key: &str) -> Result<u64, Error> {
        let count = about!(
            mind,
            "SELECT COUNT(*) AS others FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3 AND key <> $4",
            key,
        );
        count.fetch_one(&self.readers).await?.number("others")
    }

    pub async fn memory(&self, mind: Mind<'_>, key: &str) -> Result<Option<Json>, Error> {
        let find = about!(
            mind,
            "SELECT item FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3 AND key = $4",
            key,
        );
        find.fetch_optional(&self.readers).await?.map(|row| self.open_json(&row, "item")).transpose()
    }

    /// The items whose keys come after `after`, in the order of their keys.
    pub async fn memories(&self, mind: Mind<'_>, after: &str, limit: u64) -> Result<Vec<Json>, Error> {
        let find = about!(
            mind,
            "SELECT item FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3 AND key > $4
             ORDER BY key LIMIT $5",
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| self.open_json(row, "item")).collect()
    }
}
