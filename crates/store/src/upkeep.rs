//! What an operator has said about keeping an environment: its repair policy, a pause, and when it expires.

use reeve_contracts::Timestamp;

use crate::{
    Admission, AuditRecord, Error, NewOperation, Store, environments, operations,
    sql::{Columns, Statement, sql},
};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct UpkeepRecord {
    pub policy: Option<String>,
    pub paused: bool,
    /// The latest journal record when repair was last resumed.
    pub resumed_after: u64,
    pub expires_at: Option<Timestamp>,
    /// When the lifetime of a quota ends.
    pub deadline: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UpkeepEdit {
    Policy(Option<&'static str>),
    Pause,
    Resume,
    Expiry(Option<Timestamp>),
}

impl UpkeepEdit {
    fn statement(self, environment: &str, sequence: u64) -> Statement {
        match self {
            Self::Policy(policy) => sql!("UPDATE upkeep SET policy = $2 WHERE environment = $1", environment, policy),
            Self::Pause => sql!("UPDATE upkeep SET paused = 1 WHERE environment = $1", environment),
            Self::Resume => {
                sql!("UPDATE upkeep SET paused = 0, resumed_after = $2 WHERE environment = $1", environment, sequence)
            }
            Self::Expiry(at) => sql!("UPDATE upkeep SET expires_at = $2 WHERE environment = $1", environment, at),
        }
    }
}

impl Store {
    pub async fn upkeep(&self, environment: &str) -> Result<UpkeepRecord, Error> {
        let find = sql!("SELECT * FROM upkeep WHERE environment = $1", environment);
        let Some(row) = find.fetch_optional(&self.readers).await? else { return Ok(UpkeepRecord::default()) };
        Ok(UpkeepRecord {
            policy: row.optional_text("policy")?,
            paused: row.number("paused")? != 0,
            resumed_after: row.number("resumed_after")?,
            deadline: row.optional_time("deadline")?,
            expires_at: row.optional_time("expires_at")?,
        })
    }

    /// Returns whether there is such an environment. If there is none, nothing is written.
    pub async fn edit_upkeep(&self, environment: &str, edit: UpkeepEdit, audit: AuditRecord) -> Result<bool, Error> {
        let (name, environment) = (environment, environment.to_owned());
        let write = self.writer.write_in(name, move |connection| {
            Box::pin(async move {
                let Some(record) = environments::find(connection, &environment).await? else { return Ok(false) };
                let make = sql!("INSERT INTO upkeep (environment) VALUES ($1) ON CONFLICT DO NOTHING", &*environment);
                make.execute(&mut *connection).await?;
                edit.statement(&environment, record.sequence).execute(&mut *connection).await?;
                // A repair that was decided before this must not be admitted after it.
                if !matches!(edit, UpkeepEdit::Expiry(_)) {
                    let mark = sql!("UPDATE environments SET sequence = sequence + 1 WHERE name = $1", &*environment);
                    mark.execute(&mut *connection).await?;
                }
                audit.put(connection).await.map(|()| true)
            })
        });
        write.await
    }

    /// The environment that expires first, and when.
    pub async fn next_expiry(&self) -> Result<Option<(String, Timestamp)>, Error> {
        let find = sql!("SELECT * FROM upkeep WHERE expires_at IS NOT NULL ORDER BY expires_at LIMIT 1");
        let row = find.fetch_optional(&self.readers).await?;
        row.map(|row| Ok((row.text("environment")?, row.time("expires_at")?))).transpose()
    }

    /// [Admits](Self::admit) a `down`. The lab's expiry, pause and drift end with it, so none passes to the next lab.
    pub async fn admit_down(&self, operation: NewOperation) -> Result<Admission, Error> {
        let (environment, at) = (operation.environment.as_str(), operation.receipt.submitted_at);
        let endings = [
            sql!(
                "UPDATE upkeep SET paused = 0, expires_at = NULL, deadline = NULL WHERE environment = $1",
                environment
            ),
            sql!("UPDATE drift SET ended_at = $2 WHERE environment = $1 AND ended_at IS NULL", environment, at),
        ];
        let write = self.writer.write_in(&operation.environment.clone(), move |connection| {
            Box::pin(async move {
                let admission = operations::admit(connection, operation).await?;
                if let Admission::Stored(_) = admission {
                    for ending in endings {
                        ending.execute(&mut *connection).await?;
                    }
                }
                Ok(admission)
            })
        });
        write.await
    }
}
