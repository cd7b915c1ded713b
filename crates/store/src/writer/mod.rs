//! Writing. Whatever writes are waiting run in one transaction and are answered after the commit, so concurrent
//! writes share an fsync with no timer. A caller that goes away cannot leave a write half done.

mod postgres;
mod sqlite;

use futures_util::future::BoxFuture;
use sqlx::{AnyConnection, Executor};
use tokio::sync::oneshot;

pub(crate) use self::{postgres::Queues, sqlite::Queue};
use crate::{Error, Lease};

/// The most writes that share one commit.
const DEPTH: usize = 256;

/// Runs a write's statements, and says whether to keep them.
type Statements = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<(), Error>> + Send>;
/// Tells the caller how its write ended.
type Reply = oneshot::Sender<Result<(), Error>>;

struct Write {
    statements: Statements,
    reply: Reply,
}

#[derive(Debug, Clone)]
pub(crate) enum Writer {
    Sqlite(Queue),
    Postgres(Queues),
}

impl Writer {
    /// Runs `statements` atomically, after the environment's earlier writes and beside none of them, be they another
    /// process's. They are durable if this returns `Ok`, and are not made on any error but `InDoubt`.
    pub(crate) fn write_in<T, F>(&self, environment: &str, statements: F) -> BoxFuture<'_, Result<T, Error>>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<T, Error>> + Send + 'static,
    {
        Box::pin(self.submit(Some(environment.to_owned()), statements))
    }

    /// The same, in the environment of a lease. It is for `statements` to check the fence, as they take what they need.
    pub(crate) fn write_under<T, F>(&self, lease: &Lease, statements: F) -> BoxFuture<'_, Result<T, Error>>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection, &'c Lease) -> BoxFuture<'c, Result<T, Error>> + Send + 'static,
    {
        let owned = lease.clone();
        self.write_in(&lease.environment, |connection| Box::pin(async move { statements(connection, &owned).await }))
    }

    /// The same, for what belongs to no one environment. Any write may run beside it, so each of its statements must
    /// hold its own precondition.
    pub(crate) async fn write<T, F>(&self, statements: F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<T, Error>> + Send + 'static,
    {
        self.submit(None, statements).await
    }

    async fn submit<T, F>(&self, environment: Option<String>, statements: F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<T, Error>> + Send + 'static,
    {
        let ((keep, value), (reply, answer)) = (oneshot::channel(), oneshot::channel());
        let statements: Statements = Box::new(move |connection| {
            Box::pin(async move { statements(connection).await.map(|value| _ = keep.send(value)) })
        });
        match self {
            Self::Sqlite(queue) => queue.push(Write { statements, reply }).await,
            Self::Postgres(queues) => queues.push(environment, Write { statements, reply }),
        }
        answer.await.map_err(|_| Error::Closed)??;
        value.await.map_err(|_| Error::Closed)
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(queue) => queue.close().await,
            Self::Postgres(queues) => queues.close().await,
        }
    }
}

/// Writes that share a transaction.
struct Group {
    statements: Vec<Statements>,
    replies: Vec<Reply>,
    /// For each write that has run.
    outcomes: Vec<Result<(), Error>>,
}

impl Group {
    fn of(writes: Vec<Write>) -> Self {
        let (statements, replies) = writes.into_iter().map(|write| (write.statements, write.reply)).unzip();
        Self { statements, replies, outcomes: Vec::new() }
    }

    /// Runs the writes in a transaction that has begun. It is to be committed only if this returns `Ok`.
    async fn run(&mut self, connection: &mut AnyConnection) -> Result<(), Error> {
        let is_alone = self.statements.len() == 1;
        for statements in std::mem::take(&mut self.statements) {
            if is_alone {
                return statements(connection).await;
            }
            connection.execute("SAVEPOINT write").await?;
            let outcome = statements(connection).await;
            let ending = if outcome.is_ok() { "RELEASE write" } else { "ROLLBACK TO write; RELEASE write" };
            self.outcomes.push(outcome);
            // A full disk can end the whole transaction. The savepoint is then gone, so this fails, and so do all.
            connection.execute(ending).await?;
        }
        Ok(())
    }

    fn answer(self, committed: &Result<(), Error>) {
        let mut outcomes = self.outcomes.into_iter();
        for reply in self.replies {
            let _ = reply.send(outcomes.next().unwrap_or(Ok(())).and_then(|()| committed.clone()));
        }
    }
}
