use std::{io, path::PathBuf, sync::Arc};

use reeve_contracts::IllegalTransition;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[source] Arc<sqlx::Error>),
    #[error("the database cannot be brought to this version's format: {0}")]
    Migration(#[source] Arc<sqlx::migrate::MigrateError>),
    #[error("the database is damaged: {0}")]
    Damaged(String),
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: Arc<io::Error> },
    #[error("{} is not the key that sealed this store; put the original back", .0.display())]
    WrongKey(PathBuf),
    #[error("the system gave no random bytes: {0}")]
    Random(#[from] getrandom::Error),
    /// Another process owns the environment now: stop, and call no backend.
    #[error("another engine has taken over this environment")]
    Fenced,
    #[error("the operation is no longer in the state that it was to leave")]
    Moved,
    #[error(transparent)]
    Transition(#[from] IllegalTransition),
    #[error("the store is closed")]
    Closed,
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.into(), source: Arc::new(source) }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}
