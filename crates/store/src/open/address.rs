//! Where a shared store is. The URL may hold a password, so neither it nor an error in it is ever shown whole.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use sqlx::{ConnectOptions, any::AnyConnectOptions, postgres::PgConnectOptions};

use super::{DATABASE_FILE, KEY_FILE};
use crate::Error;

/// The driver would pass over any other, be it a misspelt `sslmode`, and log its value.
const PARAMETERS: [&str; 12] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

/// A PostgreSQL database, which any number of processes may use at once.
#[derive(Clone)]
#[non_exhaustive]
pub struct Postgres {
    pub(crate) options: AnyConnectOptions,
    shown: String,
    /// The key that they all have. By default it is `reeve.key` in the state directory.
    pub key_file: Option<PathBuf>,
    /// The server ends a write whose process has been silent for this long, which frees what it had locked.
    pub abandon_after: Duration,
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self, Error> {
        let bad = |why: &str| Error::Setup(format!("the database URL {why}"));
        let form = || bad("is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE");
        let options: AnyConnectOptions = url.trim().parse().map_err(|_| form())?;
        let url = &options.database_url;
        if !matches!(url.scheme(), "postgres" | "postgresql") || url.cannot_be_a_base() {
            return Err(form());
        }
        // Part of the password would be taken for the host or the database, and those are shown.
        if url.fragment().is_some() || url.path().contains('@') || url.query().is_some_and(|it| it.contains('@')) {
            return Err(bad("has a stray `@` or `#`; in a password, write `@ # / ?` as `%40 %23 %2F %3F`"));
        }
        if url.query_pairs().any(|(name, _)| !PARAMETERS.contains(&&*name)) {
            return Err(bad(&format!("has a parameter that is none of {}", PARAMETERS.join(", "))));
        }
        let parsed = PgConnectOptions::from_url(url).map_err(|_| bad("has a bad `sslmode`, `port` or `hostaddr`"))?;
        let host = parsed.get_socket().map_or_else(|| parsed.get_host().into(), |path| path.to_string_lossy());
        let shown = format!("{host}:{}/{}", parsed.get_port(), parsed.get_database().unwrap_or(parsed.get_username()));
        Ok(Self { options, shown, key_file: None, abandon_after: Duration::from_secs(10) })
    }

    pub fn key_file_for(&self, directory: &Path) -> PathBuf {
        self.key_file.clone().unwrap_or_else(|| directory.join(KEY_FILE))
    }

    /// Refuses a state directory that has a store of its own, whose labs would be forgotten.
    pub fn may_serve(&self, directory: &Path) -> Result<(), Error> {
        if !directory.join(DATABASE_FILE).exists() {
            return Ok(());
        }
        Err(Error::Setup(format!(
            "{} has a SQLite store; name another --state, or move it to {self} with `reeve backup FILE` and then \
             `reeve restore FILE --force --database-url URL`",
            directory.display()
        )))
    }
}

impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PostgreSQL at {}", self.shown)
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
