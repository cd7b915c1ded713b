//! The one connection that writes.
//!
//! It takes whatever writes are waiting, runs them in one transaction and answers after the commit, so concurrent
//! writes share an fsync with no timer. A caller that goes away cannot leave a write half done.

use futures_util::future::BoxFuture;
use sqlx::{AnyConnection, Connection};
use tokio::sync::{mpsc, oneshot};

use crate::{Error, open::BEGIN_WRITE};

/// The most writes that wait, and that share one commit.
const DEPTH: usize = 256;

/// Tells the caller how its write ended, given how the commit did.
type Reply = Box<dyn FnOnce(Result<(), Error>) + Send>;
/// Runs a write's statements, and says whether to keep them.
type Write = Box<dyn for<'c> FnOnce(Result<&'c mut AnyConnection, Error>) -> BoxFuture<'c, (bool, Reply)> + Send>;

enum Message {
    Write(Write),
    Close(oneshot::Sender<()>),
}

#[derive(Debug, Clone)]
pub(crate) struct Writer(mpsc::Sender<Message>);

impl Writer {
    pub(crate) fn spawn(connection: AnyConnection) -> Self {
        let (sender, receiver) = mpsc::channel(DEPTH);
        tokio::spawn(serve(connection, receiver));
        Self(sender)
    }

    /// Runs `statements` atomically. They are durable if this returns `Ok`.
    pub(crate) async fn write<T, F>(&self, statements: F) -> Result<T, Error>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, Result<T, Error>> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        let write: Write = Box::new(move |connection| {
            Box::pin(async move {
                let result = async { statements(connection?).await }.await;
                let keep = result.is_ok();
                let reply = move |committed: Result<(), Error>| {
                    let _ = sender.send(result.and_then(|value| committed.map(|()| value)));
                };
                (keep, Box::new(reply) as Reply)
            })
        });
        self.0.send(Message::Write(write)).await.map_err(|_| Error::Closed)?;
        answer.await.map_err(|_| Error::Closed)?
    }

    pub(crate) async fn close(&self) {
        let (sender, closed) = oneshot::channel();
        if self.0.send(Message::Close(sender)).await.is_ok() {
            let _ = closed.await;
        }
    }
}

async fn serve(mut connection: AnyConnection, mut queue: mpsc::Receiver<Message>) {
    let (mut messages, mut closers) = (Vec::new(), Vec::new());
    while queue.recv_many(&mut messages, DEPTH).await > 0 {
        let mut writes = Vec::new();
        for message in messages.drain(..) {
            match message {
                Message::Write(write) => writes.push(write),
                Message::Close(closer) => {
                    queue.close();
                    closers.push(closer);
                }
            }
        }
        if !writes.is_empty() {
            commit_together(&mut connection, writes).await;
        }
    }
    // Every write is already durable; closing only tidies the log away.
    let _ = connection.close().await;
    drop(closers);
}

async fn commit_together(connection: &mut AnyConnection, writes: Vec<Write>) {
    let mut replies = Vec::with_capacity(writes.len());
    let mut transaction = run(connection, BEGIN_WRITE).await;
    for write in writes {
        if transaction.is_ok() {
            transaction = run(connection, "SAVEPOINT write").await;
        }
        let (keep, reply) = write(transaction.clone().map(|()| &mut *connection)).await;
        replies.push(reply);
        // A full disk can end the whole transaction. The savepoint is then gone, so this fails, and so do all.
        if transaction.is_ok() {
            transaction =
                run(connection, if keep { "RELEASE write" } else { "ROLLBACK TO write; RELEASE write" }).await;
        }
    }
    if transaction.is_ok() {
        transaction = run(connection, "COMMIT").await;
    }
    if transaction.is_err() {
        // It fails only if the database has already rolled back.
        let _ = run(connection, "ROLLBACK").await;
    }
    for reply in replies {
        reply(transaction.clone());
    }
}

async fn run(connection: &mut AnyConnection, statement: &'static str) -> Result<(), Error> {
    sqlx::query(statement).execute(connection).await?;
    Ok(())
}
