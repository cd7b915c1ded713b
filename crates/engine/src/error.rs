use std::sync::Arc;

use reeve_contracts::{Diagnostic, Role, canonical::NotCanonical};
use reeve_sdl::Report;

use crate::{EnvironmentName, InvalidToken, Permission, Preview, UnknownBackend};

/// Why a request was not carried out. A *refusal* is not one of these: it is a receipt that is not accepted.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the scenario is not valid")]
    InvalidScenario(Arc<Report>),
    /// The preview's obstacles say why.
    #[error("the scenario cannot be built on {}", .0.backend)]
    Unbuildable(Arc<Preview>),
    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    UnknownBackend(#[from] UnknownBackend),
    #[error(transparent)]
    InvalidToken(#[from] InvalidToken),
    /// The token is not for this environment, or this participant.
    #[error("{0}")]
    Denied(String),
    #[error("the role {role} may not {permission}")]
    Forbidden { role: Role, permission: Permission },
    #[error("this environment's planner did not record that plan; make it with POST /plans")]
    UnrecordedPlan,
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("too many operations are waiting in this environment")]
    Busy,
    #[error("the engine is shutting down")]
    ShuttingDown,
    #[error(transparent)]
    Backend(#[from] reeve_backend::Error),
    /// The store could not be read or written; the message says why.
    #[error("{0}")]
    Store(String),
    /// The database is away, which says nothing about the request.
    #[error("{0}")]
    StoreAway(String),
    #[error("{}", reeve_store::Error::Full)]
    StoreFull,
    #[error("{}", reeve_store::Error::Fenced)]
    TakenOver,
    /// `site` names the state directory of its last owner, if nobody has it now.
    #[error("no replica that can be reached owns the environment `{environment}`{}", site.as_ref().map_or_else(String::new, |site| {
        format!("; if it is built on one host, start the replica whose state directory is the site {site}")
    }))]
    Ownerless { environment: EnvironmentName, site: Option<String> },
    #[error("a bug in Reeve: {0}")]
    Internal(String),
}

impl Error {
    /// Whether work that met this is to be taken up again after a pause.
    pub(crate) fn is_the_stores(&self) -> bool {
        matches!(self, Self::Store(_) | Self::StoreAway(_) | Self::StoreFull)
    }
}

impl From<reeve_store::Error> for Error {
    fn from(error: reeve_store::Error) -> Self {
        match error {
            reeve_store::Error::Closed => Self::ShuttingDown,
            reeve_store::Error::Full => Self::StoreFull,
            reeve_store::Error::Fenced => Self::TakenOver,
            reeve_store::Error::Unavailable(_) | reeve_store::Error::InDoubt => Self::StoreAway(error.to_string()),
            error => Self::Store(error.to_string()),
        }
    }
}

impl From<NotCanonical> for Error {
    fn from(error: NotCanonical) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_cancelled() { Self::ShuttingDown } else { Self::Internal(error.to_string()) }
    }
}

pub(crate) const REJECTED: &str = "runtime.control-plane.rejected";

/// Why the engine itself, and no backend, refuses a request or fails an operation.
pub(crate) fn rejected(address: &str, why: impl Into<String>) -> Diagnostic {
    Diagnostic::error(REJECTED, "runtime", address, why.into())
}

/// Reads a document that the engine stored. The parser's message could quote a secret, so only its place is kept.
pub(crate) fn decode<T: serde::de::DeserializeOwned>(document: &reeve_contracts::Json, what: &str) -> Result<T, Error> {
    document.parse().map_err(|error| {
        Error::Store(format!(
            "a stored {what} cannot be read (at byte {}); was it written by a newer Reeve?",
            error.column()
        ))
    })
}
