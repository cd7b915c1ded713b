//! Opening a SQLite store. All that is particular to SQLite is here.

use std::{io, path::Path, sync::Arc};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::{AnyConnection, Connection, Row, any::AnyPoolOptions, migrate::Migrator};

use crate::{
    Error, Store,
    keys::{self, Keys},
    writer::Writer,
};

pub(crate) static MIGRATIONS: Migrator = sqlx::migrate!("migrations/sqlite");

const DATABASE_FILE: &str = "reeve.db";
pub(crate) const KEY_FILE: &str = "reeve.key";
const READERS: u32 = 4;
/// SQLite's 512, less the longest suffix that it adds.
const MAX_PATH_BYTES: usize = 504;

/// Takes the write lock at once, so that a transaction never fails halfway for the want of it.
pub(crate) const BEGIN_WRITE: &str = "BEGIN IMMEDIATE";

impl Store {
    /// The files that a store is made of, the database first.
    pub const FILES: [&str; 4] = [DATABASE_FILE, "reeve.db-wal", "reeve.db-shm", KEY_FILE];

    /// Whether `directory` holds a store. One that cannot be looked into may, and opening it says what is wrong.
    pub fn exists_in(directory: &Path) -> bool {
        [DATABASE_FILE, KEY_FILE].iter().any(|file| directory.join(file).try_exists().unwrap_or(true))
    }

    /// Opens the store in `directory`, making or migrating it as needed. The caller must be its only user.
    pub async fn open(directory: &Path) -> Result<Self, Error> {
        let url = url(directory, "rwc")?;
        let mut connection = AnyConnection::connect(&url).await?;
        sqlx::raw_sql("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").execute(&mut connection).await?;
        MIGRATIONS.run_direct(None, &mut connection, false).await?;
        let (id, keys) = identify(&mut connection, &directory.join(KEY_FILE)).await?;

        let readers = AnyPoolOptions::new().max_connections(READERS).test_before_acquire(false);
        // No timers, so that an idle engine uses no CPU.
        let readers = readers.idle_timeout(None).max_lifetime(None).connect_lazy(&url)?;
        Ok(Self { id: id.into(), keys: Arc::new(keys), readers, writer: Writer::spawn(connection) })
    }
}

/// The failures that a user can do something about, by SQLite's result codes.
pub(crate) fn diagnose(error: &sqlx::Error) -> Option<Error> {
    const CORRUPT: u32 = 11;
    const FULL: u32 = 13;
    const NOT_A_DATABASE: u32 = 26;
    /// The log's index could not grow.
    const IOERR_SHMSIZE: u32 = 4874;
    let error = error.as_database_error()?;
    let code: u32 = error.code()?.parse().ok()?;
    match code & 0xff {
        CORRUPT | NOT_A_DATABASE => Some(Error::Damaged(error.message().to_owned())),
        primary => (primary == FULL || code == IOERR_SHMSIZE).then_some(Error::Full),
    }
}

/// `mode` is `rw`, or `rwc` to make the database if it is not there.
pub(crate) fn url(directory: &Path, mode: &str) -> Result<String, Error> {
    sqlx::any::install_default_drivers();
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

/// A connection for one who only reads, beside any engine. The key is known to fit.
pub(crate) async fn visit(directory: &Path) -> Result<AnyConnection, Error> {
    let mut connection = AnyConnection::connect(&url(directory, "rw")?).await?;
    sqlx::raw_sql("PRAGMA query_only = ON").execute(&mut connection).await?;
    // A store that is still being made has no row yet, and must not get one from us.
    sqlx::query("SELECT id FROM store").fetch_one(&mut connection).await?;
    identify(&mut connection, &directory.join(KEY_FILE)).await.map(|_| connection)
}

/// The store's id and key, both made on first use. A lost key is never replaced, as that would lose the secrets.
async fn identify(connection: &mut AnyConnection, key_file: &Path) -> Result<(String, Keys), Error> {
    if let Some(row) = sqlx::query("SELECT id, key_digest FROM store").fetch_optional(&mut *connection).await? {
        if key_file.try_exists().is_ok_and(|exists| !exists) {
            return Err(Error::NoKey(key_file.to_owned()));
        }
        let (id, keys): (String, _) = (row.try_get("id")?, Keys::read(key_file)?);
        let fits = row.try_get::<String, _>("key_digest")? == keys.digest(id.as_bytes()).to_string();
        return if fits { Ok((id, keys)) } else { Err(Error::WrongKey(key_file.to_owned())) };
    }
    let (id, keys) = (hex::encode(keys::random::<8>()?), Keys::create(key_file)?);
    sqlx::query("INSERT INTO store (id, key_digest) VALUES ($1, $2)")
        .bind(&id)
        .bind(keys.digest(id.as_bytes()).to_string())
        .execute(connection)
        .await?;
    Ok((id, keys))
}
