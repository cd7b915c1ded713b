use reeve_contracts::Address;

use crate::{
    Client, Error,
    lines::Lines,
    wire::{EnvironmentEvent, PageQuery, ResourceHistory},
};

/// # What happens in an environment
impl Client {
    /// A page of what was published at an address, newest first.
    pub async fn history_of(&self, address: &Address, page: &PageQuery) -> Result<ResourceHistory, Error> {
        self.get(format!("/resources/{address}/history")).query(page).reply().await
    }

    /// Follows every operation of the environment, after the event numbered `after` or else from now on.
    pub async fn follow(&self, after: Option<u64>) -> Result<Following, Error> {
        let mut following = Following {
            lines: self.get("/events").query([("after", after)]).send().await?.into(),
            seen: 0,
            block: Block::default(),
        };
        // The stream opens with the number that it starts after.
        following.next_block().await?;
        Ok(following)
    }
}

/// An environment's events, as they happen.
#[derive(Debug)]
pub struct Following {
    lines: Lines,
    seen: u64,
    /// Kept here so that no line is lost when a read is cancelled.
    block: Block,
}

/// The lines of a stream of server-sent events up to a blank one.
#[derive(Debug, Default)]
struct Block {
    id: Option<u64>,
    data: String,
}

impl Following {
    /// It is safe to cancel. After an error, [follow](Client::follow) again after [`seen`](Self::seen) to miss nothing.
    pub async fn next(&mut self) -> Result<EnvironmentEvent, Error> {
        loop {
            let data = self.next_block().await?;
            if !data.is_empty() {
                return serde_json::from_str(&data).map_err(Error::Malformed);
            }
        }
    }

    /// The number of the last event that was returned, or that the stream started after.
    pub fn seen(&self) -> u64 {
        self.seen
    }

    async fn next_block(&mut self) -> Result<String, Error> {
        loop {
            let line = self.lines.next().await?.ok_or_else(|| Error::disconnected("the server ended the stream"))?;
            match line.split_once(':') {
                Some(("id", id)) => self.block.id = id.trim().parse().ok(),
                Some(("data", data)) => self.block.data += data,
                None if line.is_empty() => {
                    let Block { id, data } = std::mem::take(&mut self.block);
                    self.seen = id.unwrap_or(self.seen);
                    return Ok(data);
                }
                _ => {}
            }
        }
    }
}
