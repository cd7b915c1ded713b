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
    #[non_exhaustive]
    Connect { server: String, source: std::io::Error },
    /// The request may or may not have taken effect. Under [a key](crate::Client::with_key) it is safe to repeat.
    #[error("the connection to the engine was lost")]
    Disconnected(#[source] Box<dyn StdError + Send + Sync>),
    /// The server, or a proxy before it, answered with a status that is no success.
    #[error("{}", problem.detail)]
    #[non_exhaustive]
    Refused { status: StatusCode, problem: Box<Problem> },
    /// What answered is not Reeve, or is a later version that says what this client does not know.
    #[error("the server's answer is not one of Reeve's")]
    Malformed(#[source] serde_json::Error),
}

impl Error {
    pub(crate) fn disconnected(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Disconnected(cause.into())
    }

    /// `body` may be a proxy's page, and no [`Problem`].
    pub(crate) fn refused(status: StatusCode, body: &[u8]) -> Self {
        let problem =
            serde_json::from_slice(body).unwrap_or_else(|_| Problem::new(format!("the server said {status}")));
        Self::refusal(status, problem)
    }

    #[doc(hidden)]
    pub fn refusal(status: StatusCode, problem: Problem) -> Self {
        Self::Refused { status, problem: Box::new(problem) }
    }
}
