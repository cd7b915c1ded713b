//! Opening a store. Its records are in SQLite or in PostgreSQL, and its key is in a file.

mod address;
pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::path::Path;

use sqlx::AnyConnection;

pub use self::address::Postgres;
use crate::{
    Error, Store,
    keys::{self, Keys},
    sql::{Columns, sql},
};

const DATABASE_FILE: &str = "reeve.db";
pub(crate) const KEY_FILE: &str = "reeve.key";
/// Stands where the database would, and holds the id of the store in PostgreSQL.
const MARK_FILE: &str = "reeve.postgres";

impl Store {
    /// The files that a store is made of, the database first.
    pub const FILES: [&str; 5] = [DATABASE_FILE, MARK_FILE, "reeve.db-wal", "reeve.db-shm", KEY_FILE];

    /// Whether `directory` holds a store. One that cannot be looked into may, and opening it says what is wrong.
    pub fn exists_in(directory: &Path) -> bool {
        [DATABASE_FILE, MARK_FILE, KEY_FILE].iter().any(|file| directory.join(file).try_exists().unwrap_or(true))
    }
}

/// A connection for one who only reads, beside any engine. The key is known to fit.
pub(crate) async fn visit(directory: &Path, database: Option<&Postgres>) -> Result<AnyConnection, Error> {
    match database {
        Some(database) => postgres::visit(directory, database).await,
        None => sqlite::visit(directory).await,
    }
}

/// The id and key of the store, if it has been made.
async fn recognise(connection: &mut AnyConnection, key_file: &Path) -> Result<Option<(String, Keys)>, Error> {
    let Some(row) = sql!("SELECT id, key_digest FROM store").fetch_optional(connection).await? else { return Ok(None) };
    if key_file.try_exists().is_ok_and(|exists| !exists) {
        return Err(Error::NoKey(key_file.to_owned()));
    }
    let (id, keys) = (row.text("id")?, Keys::read(key_file)?);
    let fits = row.text("key_digest")? == keys.digest(id.as_bytes()).to_string();
    if fits { Ok(Some((id, keys))) } else { Err(Error::WrongKey(key_file.to_owned())) }
}

/// The store's id and key, both made on first use. A lost key is never replaced, as that would lose the secrets.
async fn identify(connection: &mut AnyConnection, key_file: &Path) -> Result<(String, Keys), Error> {
    if let Some(identity) = recognise(connection, key_file).await? {
        return Ok(identity);
    }
    let (id, keys) = (hex::encode(keys::random::<8>()?), Keys::create(key_file)?);
    let make = sql!("INSERT INTO store (id, key_digest) VALUES ($1, $2)", id.as_str(), keys.digest(id.as_bytes()));
    make.execute(connection).await?;
    Ok((id, keys))
}
