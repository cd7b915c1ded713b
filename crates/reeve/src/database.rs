//! The options that put the records in PostgreSQL.

use std::{convert::Infallible, ffi::OsString, fmt, path::PathBuf, str::FromStr};

use clap::Args;
use reeve_engine::Postgres;

use crate::exit::{Exit, Failure};

pub(crate) const URL_VARIABLE: &str = "REEVE_DATABASE_URL";
const KEY_VARIABLE: &str = "REEVE_KEY_FILE";

#[derive(Debug, Args)]
pub(crate) struct Database {
    /// Keep the records in this PostgreSQL database. One with a password belongs in the variable
    #[arg(long, global = true, value_name = "URL", env = URL_VARIABLE, hide_env_values = true)]
    database_url: Option<Url>,
    /// With --database-url, the key that all replicas share [default: reeve.key in the state directory]
    #[arg(long, global = true, value_name = "FILE", env = KEY_VARIABLE)]
    key_file: Option<PathBuf>,
}

/// It is parsed later, since clap would quote a bad one.
#[derive(Clone)]
struct Url(String);

impl FromStr for Url {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Url")
    }
}

impl Database {
    pub(crate) fn is_named(&self) -> bool {
        self.database_url.is_some()
    }

    pub(crate) fn postgres(&self) -> Result<Option<Postgres>, Failure> {
        let Some(Url(url)) = &self.database_url else {
            let alone = || Failure::new(Exit::Usage, "--key-file goes with --database-url");
            return if self.key_file.is_some() { Err(alone()) } else { Ok(None) };
        };
        let mut postgres = Postgres::new(url).map_err(|error| Failure::new(Exit::Usage, error.to_string()))?;
        postgres.key_file.clone_from(&self.key_file);
        Ok(Some(postgres))
    }

    /// The same options, for an engine that starts in another directory.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        let url = self.database_url.as_ref().map(|Url(url)| (URL_VARIABLE, url.into()));
        let key_file = self.key_file.as_ref().and_then(|file| std::path::absolute(file).ok());
        url.into_iter().chain(key_file.map(|file| (KEY_VARIABLE, file.into())))
    }
}
