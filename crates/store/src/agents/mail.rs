//! Mailboxes: durable, ordered, and read by cursor.

use reeve_contracts::Json;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

/// How far a mailbox has been read, and the position of its last message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MailExtent {
    pub read: u64,
    pub newest: u64,
}

impl Store {
    /// `position` follows the newest. A mailbox takes one message for each `origin`.
    pub fn post_mail(
        &self,
        (environment, mailbox): (&str, &str),
        position: u64,
        origin: Option<&str>,
        envelope: &Json,
    ) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO mail (environment, mailbox, position, origin, envelope) VALUES ($1, $2, $3, $4, $5)",
            environment,
            mailbox,
            position,
            origin,
            self.seal_cell("envelope", envelope.as_str())?,
        )))
    }

    /// The envelopes after the one at `after`, in order.
    pub async fn mail(&self, (environment, mailbox): (&str, &str), after: u64, limit: u64) -> Result<Vec<Json>, Error> {
        let find = sql!(
            "SELECT envelope FROM mail WHERE environment = $1 AND mailbox = $2 AND position > $3
             ORDER BY position LIMIT $4",
            environment,
            mailbox,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| self.open_json(row, "envelope")).collect()
    }

    pub async fn mail_from(&self, (environment, mailbox): (&str, &str), origin: &str) -> Result<Option<Json>, Error> {
        const FIND: &str = "SELECT envelope FROM mail WHERE environment = $1 AND mailbox = $2 AND origin = $3";
        let row = sql!(FIND, environment, mailbox, origin).fetch_optional(&self.readers).await?;
        row.map(|row| self.open_json(&row, "envelope")).transpose()
    }

    pub async fn mail_extent(&self, (environment, mailbox): (&str, &str)) -> Result<MailExtent, Error> {
        let find = sql!(
            "SELECT COALESCE((SELECT position FROM mail_cursors WHERE environment = $1 AND mailbox = $2), 0) AS seen,
                    COALESCE((SELECT MAX(position) FROM mail WHERE environment = $1 AND mailbox = $2), 0) AS newest",
            environment,
            mailbox,
        );
        let row = find.fetch_one(&self.readers).await?;
        Ok(MailExtent { read: row.number("seen")?, newest: row.number("newest")? })
    }

    /// Moves the cursor, unless it is further on.
    pub fn advance_mail_cursor(&self, (environment, mailbox): (&str, &str), position: u64) -> Write {
        Write::of(sql!(
            "INSERT INTO mail_cursors (environment, mailbox, position) VALUES ($1, $2, $3)
             ON CONFLICT (environment, mailbox) DO UPDATE SET position = $3 WHERE mail_cursors.position < $3",
            environment,
            mailbox,
            position,
        ))
    }

    /// Moves the cursor, unless it is further back.
    pub fn rewind_mail_cursor(&self, (environment, mailbox): (&str, &str), position: u64) -> Write {
        const REWIND: &str =
            "UPDATE mail_cursors SET position = $3 WHERE environment = $1 AND mailbox = $2 AND position > $3";
        Write::of(sql!(REWIND, environment, mailbox, position))
    }
}
