//! The one connection that writes to SQLite.

use sqlx::{AnyConnection, Connection, Executor};
use tokio::sync::{mpsc, oneshot};

use super::{DEPTH, Group, Write};
use crate::Error;

enum Message {
    Write(Write),
    Close(oneshot::Sender<()>),
}

#[derive(Debug, Clone)]
pub(crate) struct Queue(mpsc::Sender<Message>);

impl Queue {
    pub(crate) fn spawn(connection: AnyConnection) -> Self {
        let (sender, receiver) = mpsc::channel(DEPTH);
        tokio::spawn(serve(connection, receiver));
        Self(sender)
    }

    /// Once the queue is closed, the write is dropped.
    pub(super) async fn push(&self, write: Write) {
        let _ = self.0.send(Message::Write(write)).await;
    }

    pub(super) async fn close(&self) {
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
            let mut group = Group::of(writes);
            let committed = commit(&mut connection, &mut group).await;
            if committed.is_err() {
                // It fails only if the database has already rolled back.
                let _ = connection.execute("ROLLBACK").await;
            }
            group.answer(&committed);
        }
    }
    // Every write is already durable; closing only tidies the log away.
    let _ = connection.close().await;
    drop(closers);
}

async fn commit(connection: &mut AnyConnection, group: &mut Group) -> Result<(), Error> {
    // Takes the write lock at once, so that a transaction never fails halfway for the want of it.
    connection.execute("BEGIN IMMEDIATE").await?;
    group.run(connection).await?;
    connection.execute("COMMIT").await?;
    Ok(())
}
