//! Opening a store in SQLite.

use std::{io, path::Path, sync::Arc};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::{AnyConnection, Connection, any::AnyPoolOptions};

use super::{DATABASE_FILE, KEY_FILE, MARK_FILE, identify, recognise};
use crate::{
    Error, Store,
    dialect::Dialect,
    writer::{Queue, Writer},
};

/// What undoes a single statement is kept in memory. A crash needs only the log.
const WRITER_SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192";
const READERS: u32 = 4;
/// SQLite's 512, less the longest suffix that it adds.
const MAX_PATH_BYTES: usize = 504;

impl Store {
    /// Opens the store in `directory`, making or migrating it as needed. The caller must be its only user.
    pub async fn open(directory: &Path) -> Result<Self, Error> {
        let url = url(directory, "rwc")?;
        let mut connection = AnyConnection::connect(&url).await?;
        sqlx::raw_sql(WRITER_SETTINGS).execute(&mut connection).await?;
        Dialect::Sqlite.migrations().run_direct(None, &mut connection, false).await?;
        let (id, keys) = identify(&mut connection, &directory.join(KEY_FILE)).await?;

        let readers = AnyPoolOptions::new().max_connections(READERS).test_before_acquire(false);
        // No timers, so that an idle engine uses no CPU.
        let readers = readers.idle_timeout(None).max_lifetime(None).connect_lazy(&url)?;
        let writer = Writer::Sqlite(Queue::spawn(connection));
        Ok(Self { id: id.into(), keys: Arc::new(keys), postgres: None, readers, writer })
    }
}

/// The failures that a user can do something about, by SQLite's result codes.
pub(crate) fn diagnose(error: &sqlx::Error) -> Option<Error> {
    const CORRUPT: u32 = 11;
    const FULL: u32 = 13;
    const NOT_A_DATABASE: u32 = 26;
    /// The log's index could not grow.
    const IOERR_SHMSIZE: u32 = 4874;
    let error: &dyn sqlx::error::DatabaseError =
        error.as_database_error()?.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
    let code: u32 = error.code()?.parse().ok()?;
    match code & 0xff {
        CORRUPT | NOT_A_DATABASE => Some(Error::Damaged(error.message().to_owned())),
        primary => (primary == FULL || code == IOERR_SHMSIZE).then_some(Error::Full),
    }
}

/// `mode` is `rw`, or `rwc` to make the database if it is not there.
pub(crate) fn url(directory: &Path, mode: &str) -> Result<String, Error> {
    sqlx::any::install_default_drivers();
    if directory.join(MARK_FILE).exists() {
        let why = "its records are in PostgreSQL; give --database-url, or set REEVE_DATABASE_URL";
        return Err(Error::Setup(why.into()));
    }
    let path = std::path::absolute(directory.join(DATABASE_FILE)).map_err(Error::file(directory))?;
    if path.as_os_str().len() > MAX_PATH_BYTES {
        let why = format!("SQLite takes no path over {MAX_PATH_BYTES} bytes; keep the state in a shorter one");
        return Err(Error::file(path)(io::Error::new(io::ErrorKind::InvalidFilename, why)));
    }
    // SQLite takes a file that is gone or empty for a new database, which would forget the lab without a word.
    // The key is made only after the tables are.
    if directory.join(KEY_FILE).exists() && !path.metadata().is_ok_and(|database| database.len() > 0) {
        return Err(Error::Damaged(format!("{DATABASE_FILE} is missing or empty")));
    }
    Ok(format!("sqlite:{}?mode={mode}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)))
}

pub(super) async fn visit(directory: &Path) -> Result<AnyConnection, Error> {
    let mut connection = AnyConnection::connect(&url(directory, "rw")?).await?;
    sqlx::raw_sql("PRAGMA query_only = ON").execute(&mut connection).await?;
    let made = recognise(&mut connection, &directory.join(KEY_FILE)).await?;
    made.map(|_| connection).ok_or_else(|| Error::Setup("its store is still being made".into()))
}
