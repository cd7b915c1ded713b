//! Participants' private notes.

use reeve_contracts::Json;
use sqlx::AnyConnection;

use crate::{
    Error, Store,
    sql::{Columns, row, sql, with_values},
};

/// Whose notes they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mind {
    pub environment: String,
    pub participant: String,
    /// Empty for notes that outlast episodes.
    pub episode: String,
}

/// A statement about one mind, whose parts are `$1` to `$3`.
macro_rules! about {
    ($mind:expr, $text:expr $(, $value:expr)* $(,)?) => {
        sql!($text, $mind.environment.as_str(), $mind.participant.as_str(), $mind.episode.as_str() $(, $value)*)
    };
}

impl Store {
    /// Adds or replaces an item. `false`, and nothing is written, if it is new and there are already `room`.
    pub async fn remember(&self, mind: &Mind, key: String, item: Json, room: u64) -> Result<bool, Error> {
        let own = mind.clone();
        let write = self.writer.write_in(&mind.environment, move |connection| {
            Box::pin(async move {
                let count = about!(
                    own,
                    "SELECT COUNT(*) AS others FROM memories
                     WHERE environment = $1 AND participant = $2 AND episode = $3 AND key <> $4",
                    key.as_str(),
                );
                let fits = count.fetch_one(&mut *connection).await?.number("others")? < room;
                if fits {
                    put(connection, &own, vec![(key, item)]).await?;
                }
                Ok(fits)
            })
        });
        write.await
    }

    pub async fn memory(&self, mind: &Mind, key: &str) -> Result<Option<Json>, Error> {
        let find = about!(
            mind,
            "SELECT item FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3 AND key = $4",
            key,
        );
        find.fetch_optional(&self.readers).await?.map(|row| row.json("item")).transpose()
    }

    /// The items whose keys come after `after`, in the order of their keys.
    pub async fn memories(&self, mind: &Mind, after: &str, limit: u64) -> Result<Vec<(String, Json)>, Error> {
        let find = about!(
            mind,
            "SELECT key, item FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3 AND key > $4
             ORDER BY key LIMIT $5",
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| Ok((row.text("key")?, row.json("item")?))).collect()
    }

    /// Leaves the mind with exactly these items.
    pub async fn replace_memories(&self, mind: &Mind, items: Vec<(String, Json)>) -> Result<(), Error> {
        let own = mind.clone();
        let write = self.writer.write_in(&mind.environment, move |connection| {
            Box::pin(async move {
                let wipe =
                    about!(own, "DELETE FROM memories WHERE environment = $1 AND participant = $2 AND episode = $3");
                wipe.execute(&mut *connection).await?;
                put(connection, &own, items).await
            })
        });
        write.await
    }
}

async fn put(connection: &mut AnyConnection, mind: &Mind, items: Vec<(String, Json)>) -> Result<(), Error> {
    let Mind { environment, participant, episode } = mind;
    let rows = items.into_iter().map(|(key, item)| row![&**environment, &**participant, &**episode, key, &item]);
    with_values(
        connection,
        "INSERT INTO memories (environment, participant, episode, key, item)",
        rows.collect(),
        "ON CONFLICT (environment, participant, episode, key) DO UPDATE SET item = excluded.item",
    )
    .await
}
