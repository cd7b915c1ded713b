use std::{io, path::PathBuf, sync::Arc};

use reeve_contracts::IllegalTransition;
use sqlx::migrate::MigrateError;

const START_OVER: &str = "bring back a backup with `reeve restore FILE --force`, or move reeve.db and reeve.key out of the state \
                          directory and run `reeve up`, which builds the lab afresh";

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[source] Arc<sqlx::Error>),
    #[error("the database cannot be brought to this version's format: {0}")]
    Migration(#[source] Arc<MigrateError>),
    /// It may pass. A write that fails so was not made.
    #[error("the database cannot be reached: {0}")]
    Unavailable(String),
    #[error("the database went away during a commit, and has not come back to say whether it was made")]
    InDoubt,
    /// The database, the key and the state directory do not go together; the message says what to do.
    #[error("{0}")]
    Setup(String),
    #[error("the database is damaged: {0}; {START_OVER}")]
    Damaged(String),
    #[error("the disk that holds Reeve's state is full; nothing acknowledged is lost, so make room and try again")]
    Full,
    #[error("{} is missing, and the database cannot be read without it; put it back, {START_OVER}", .0.display())]
    NoKey(PathBuf),
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: Arc<io::Error> },
    #[error("{} is not the key that sealed this store; put the original back, {START_OVER}", .0.display())]
    WrongKey(PathBuf),
    #[error("the backup {0}")]
    Backup(String),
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
        |source| match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::File { path: path.into(), source: Arc::new(source) },
        }
    }
}

fn diagnose(error: &sqlx::Error) -> Option<Error> {
    crate::open::sqlite::diagnose(error).or_else(|| crate::open::postgres::diagnose(error))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        diagnose(&error).unwrap_or_else(|| Self::Database(Arc::new(error)))
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        let diagnosed = match &error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => diagnose(cause),
            _ => None,
        };
        diagnosed.unwrap_or_else(|| Self::Migration(Arc::new(error)))
    }
}
