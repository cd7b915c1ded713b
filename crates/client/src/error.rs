use std::error::Error as StdError;

use http::StatusCode;

use crate::wire::Problem;

/// Why a call to the API gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's URL or the token cannot be used as given.
    #[error("{0}")]
    Configuration(&'static str),
    /// Nothing was sent.
    #[error("cannot connect to {server}")]
    Connect { server: String, source: std::io::Error },
    /// The request may or may not have taken effect.
    #[error("the connection to the engine was lost")]
    Disconnected(#[source] Box<dyn StdError + Send + Sync>),
    /// The server said no.
    #[error("{}", problem.detail)]
    Refused { status: StatusCode, problem: Box<Problem> },
    /// What answered is not Reeve, or is a version that this client does not understand.
    #[error("the server's answer is not one of Reeve's")]
    Malformed(#[source] serde_json::Error),
}

impl Error {
    pub(crate) fn disconnected(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Disconnected(cause.into())
    }
}
