//! An agent's long byte strings, in parts, so that a page of one costs no more than the page.

use crate::{Error, Store, Write, sql::sql};

impl Store {
    /// The size of each part of a blob but the last.
    pub const BLOB_PART_BYTES: usize = 256 << 10;

    /// Parts count from 0.
    pub fn put_blob_part(
        &self,
        (environment, agent, name): (&str, &str, &str),
        part: u64,
        bytes: &[u8],
    ) -> Result<Write, Error> {
        const PUT: &str =
            "INSERT INTO agent_blobs (environment, agent, name, part, content) VALUES ($1, $2, $3, $4, $5)";
        Ok(Write::of(sql!(PUT, environment, agent, name, part, self.seal_cell("content", bytes)?)))
    }

    pub fn drop_blob(&self, (environment, agent, name): (&str, &str, &str)) -> Write {
        const DROP: &str = "DELETE FROM agent_blobs WHERE environment = $1 AND agent = $2 AND name = $3";
        Write::of(sql!(DROP, environment, agent, name))
    }

    pub async fn blob_part(
        &self,
        (environment, agent, name): (&str, &str, &str),
        part: u64,
    ) -> Result<Option<Vec<u8>>, Error> {
        const FIND: &str =
            "SELECT content FROM agent_blobs WHERE environment = $1 AND agent = $2 AND name = $3 AND part = $4";
        let row = sql!(FIND, environment, agent, name, part).fetch_optional(&self.readers).await?;
        row.map_or(Ok(None), |row| self.open_cell(&row, "content"))
    }
}
