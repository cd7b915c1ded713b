//! Mailboxes: durable, ordered, and read by cursor.

use reeve_contracts::Json;
use sqlx::AnyConnection;

use crate::{
    Error, Store,
    sql::{Columns, sql},
};

#[derive(Debug, Clone)]
pub struct NewMail {
    pub mailbox: String,
    /// A mailbox takes one message for each origin.
    pub origin: Option<String>,
    pub envelope: Json,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MailRecord {
    pub position: u64,
    pub envelope: Json,
}

impl Store {
    /// Gives the message, or the earlier one of its origin. `None`, and nothing is written, if `room` are unread.
    pub async fn post_mail(&self, environment: &str, mail: NewMail, room: u64) -> Result<Option<MailRecord>, Error> {
        let name = environment.to_owned();
        self.writer.write_in(environment, move |db| Box::pin(async move { post(db, &name, mail, room).await })).await
    }

    pub async fn mail(
        &self,
        environment: &str,
        mailbox: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<MailRecord>, Error> {
        let find = sql!(
            "SELECT position, envelope FROM mail WHERE environment = $1 AND mailbox = $2 AND position > $3
             ORDER BY position LIMIT $4",
            environment,
            mailbox,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(record).collect()
    }

    /// How far the mailbox has been read, and the position of its last message.
    pub async fn mail_cursor(&self, environment: &str, mailbox: &str) -> Result<(u64, u64), Error> {
        extent(&mut *self.readers.acquire().await?, environment, mailbox).await
    }

    /// It may move back, as when a checkpoint is restored.
    pub async fn set_mail_cursor(&self, environment: &str, mailbox: &str, position: u64) -> Result<(), Error> {
        let set = sql!(
            "INSERT INTO mail_cursors (environment, mailbox, position) VALUES ($1, $2, $3)
             ON CONFLICT (environment, mailbox) DO UPDATE SET position = excluded.position",
            environment,
            mailbox,
            position,
        );
        self.writer.write_in(environment, |db| Box::pin(async move { Ok(set.execute(db).await.map(drop)?) })).await
    }
}

fn record(row: &sqlx::any::AnyRow) -> Result<MailRecord, Error> {
    Ok(MailRecord { position: row.number("position")?, envelope: row.json("envelope")? })
}

async fn extent(connection: &mut AnyConnection, environment: &str, mailbox: &str) -> Result<(u64, u64), Error> {
    let find = sql!(
        "SELECT COALESCE((SELECT position FROM mail_cursors WHERE environment = $1 AND mailbox = $2), 0) AS seen,
                COALESCE((SELECT MAX(position) FROM mail WHERE environment = $1 AND mailbox = $2), 0) AS newest",
        environment,
        mailbox,
    );
    let row = find.fetch_one(connection).await?;
    Ok((row.number("seen")?, row.number("newest")?))
}

async fn post(
    connection: &mut AnyConnection,
    environment: &str,
    NewMail { mailbox, origin, envelope }: NewMail,
    room: u64,
) -> Result<Option<MailRecord>, Error> {
    if let Some(origin) = origin.as_deref() {
        let find = sql!(
            "SELECT position, envelope FROM mail WHERE environment = $1 AND mailbox = $2 AND origin = $3",
            environment,
            mailbox.as_str(),
            origin,
        );
        if let Some(first) = find.fetch_optional(&mut *connection).await? {
            return record(&first).map(Some);
        }
    }
    let (seen, newest) = extent(connection, environment, &mailbox).await?;
    if newest.saturating_sub(seen) >= room {
        return Ok(None);
    }
    let add = sql!(
        "INSERT INTO mail (environment, mailbox, position, origin, envelope) VALUES ($1, $2, $3, $4, $5)",
        environment,
        mailbox,
        newest + 1,
        origin,
        &envelope,
    );
    add.execute(connection).await?;
    Ok(Some(MailRecord { position: newest + 1, envelope }))
}
