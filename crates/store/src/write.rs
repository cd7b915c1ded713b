//! Writes that are put together above the store, and committed as one.

use std::fmt;

use futures_util::future::BoxFuture;
use sqlx::AnyConnection;

use crate::{Error, Lease, ResultWrite, Store, results, sql::Statement};

type Work = dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<(), Error>> + Send + Sync;

/// One part of a transaction. It does nothing until it is given to [`Store::write`].
#[must_use]
pub struct Write(Part);

enum Part {
    Work(Box<Work>),
    Result(ResultWrite),
    Late(Box<dyn FnOnce() -> Option<ResultWrite> + Send + Sync>),
}

impl Write {
    /// A result that is worked out as its transaction runs, and so in the order of commits.
    pub fn late(result: impl FnOnce() -> Option<ResultWrite> + Send + Sync + 'static) -> Self {
        Self(Part::Late(Box::new(result)))
    }

    pub(crate) fn of(statement: Statement) -> Self {
        Self::with(|connection| Box::pin(async { Ok(statement.execute(connection).await.map(drop)?) }))
    }

    pub(crate) fn with<F>(work: F) -> Self
    where
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<(), Error>> + Send + Sync + 'static,
    {
        Self(Part::Work(Box::new(work)))
    }
}

impl From<ResultWrite> for Write {
    fn from(write: ResultWrite) -> Self {
        Self(Part::Result(write))
    }
}

impl fmt::Debug for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Write(..)")
    }
}

impl Store {
    /// Checks the fence and makes `writes` in order, all or none. Those of results are one snapshot revision.
    pub async fn write(&self, lease: &Lease, writes: Vec<Write>) -> Result<(), Error> {
        self.writer.write_under(lease, |connection, lease| Box::pin(make(connection, lease, writes))).await
    }
}

async fn make(connection: &mut AnyConnection, lease: &Lease, writes: Vec<Write>) -> Result<(), Error> {
    lease.revision(connection).await?;
    let mut results = Vec::new();
    for Write(part) in writes {
        match part {
            Part::Work(work) => work(connection).await?,
            Part::Result(result) => results.push(result),
            Part::Late(result) => results.extend(result()),
        }
    }
    if results.is_empty() { Ok(()) } else { results::publish(connection, lease, &results).await.map(drop) }
}
