//! Language models behind one trait, and a scripted server of them. It is a part of Reeve, and no interface for others.
#![doc(hidden)]

mod chat;
mod fault;
mod provider;
pub mod script;
mod translate;

pub use self::{
    chat::{Call, Message, Reasoning, Reply, Request, Speech, Tool, Usage},
    provider::{Api, Provider, http_client},
};

#[async_trait::async_trait]
pub trait Model: Send + Sync {
    /// Gives the next turn of a conversation, and shows `watcher` its pieces as they come.
    ///
    /// What may pass is tried again here, so an error is final. Dropping the future abandons the request.
    async fn reply(&self, request: &Request, watcher: &mut Watcher<'_>) -> Result<Reply, Error>;
}

pub type Watcher<'a> = dyn FnMut(Piece<'_>) + Send + 'a;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// The pieces so far are void, and the request is sent again after the pause.
    Retry {
        pause: std::time::Duration,
        why: &'a str,
    },
}

/// None of these holds the key.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Configuration(String),
    #[error("the model at {url} failed: {why}")]
    Refused { url: String, why: String },
    #[error("the model at {url} is unavailable after {attempts} attempts: {why}")]
    Unavailable { url: String, attempts: u32, why: String },
}
