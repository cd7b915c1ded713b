//! Making a store from a backup. Nothing in the file is trusted: it names no table or column that we do not have.

use std::{
    fs::File,
    io::{Read, Write},
    path::Path,
};

use futures_util::TryStreamExt;
use reeve_contracts::Timestamp;
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::{
    Attachments, BackupSummary,
    format::{Line, Reader},
};
use crate::{
    AuditRecord, Error, Store,
    catalogue::{self, Kind, Table, listed, quoted},
    dialect::Dialect,
    open::{KEY_FILE, sqlite as open},
    sql::{Cell, Statement, placeholders, row, sql, with_values},
};

impl Store {
    /// Makes a store in the empty `directory`, in this version's format, and checks that its key opens all it holds.
    pub async fn restore(source: impl Read, directory: &Path) -> Result<(Self, BackupSummary, Attachments), Error> {
        let (reader, header) = Reader::begin(source)?;
        if !Dialect::Sqlite.migrations().version_exists(header.schema) {
            return Err(Error::Backup("was made by a newer Reeve, and only that can restore it".into()));
        }
        let mut connection = AnyConnection::connect(&open::url(directory, "rwc")?).await?;
        let filled = async {
            // The rows go into the tables that they came from, and opening the store migrates them.
            Dialect::Sqlite.migrations().run_direct(Some(header.schema), &mut connection, false).await?;
            let mut transaction = connection.begin().await?;
            let rows = fill(&mut transaction, reader).await?;
            transaction.commit().await?;
            Ok::<_, Error>(rows)
        };
        let filled = filled.await;
        connection.close().await?;
        let summary = BackupSummary { made_at: Timestamp::from_micros(header.made_at), rows: filled? };

        let key_file = directory.join(KEY_FILE);
        write_privately(&key_file, &header.key).map_err(Error::file(&key_file))?;

        let unfit = |_| Error::Backup("is damaged: its key does not open its secrets".into());
        let store = Self::open(directory).await.map_err(|error| match error {
            Error::WrongKey(_) => unfit(error),
            other => other,
        })?;
        if let Err(error) = store.unseal_all().await {
            store.close().await;
            return Err(unfit(error));
        }
        Ok((store, summary, header.attachments))
    }

    /// Gives every environment at least this fence, and makes a record of each of `others` that has none.
    pub async fn take_over_at(
        &self,
        fence: u64,
        others: &[String],
        backend: &str,
        audit: AuditRecord,
    ) -> Result<(), Error> {
        let rows = others.iter().map(|name| row![name.as_str(), backend, fence, 0, 0, audit.at]).collect();
        let write = self.writer.write(move |connection| {
            Box::pin(async move {
                let head = "INSERT INTO environments (name, backend, fence, sequence, revision, created_at)";
                with_values(connection, head, rows, "ON CONFLICT (name) DO UPDATE SET removed = 0").await?;
                sql!("UPDATE environments SET fence = $1 WHERE fence < $1", fence).execute(&mut *connection).await?;
                audit.put(connection).await
            })
        });
        write.await
    }

    async fn unseal_all(&self) -> Result<(), Error> {
        let mut rows = sql!("SELECT digest, ciphertext FROM sealed").fetch(&self.readers);
        while let Some(row) = rows.try_next().await? {
            self.unseal_row(&row)?;
        }
        Ok(())
    }
}

/// Makes a durable file that only its owner can read.
pub fn write_privately(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
}

async fn fill(connection: &mut AnyConnection, mut reader: Reader<impl Read>) -> Result<u64, Error> {
    let mut awaited = catalogue::tables(connection).await?;
    let (mut current, mut count) = (None, 0);
    loop {
        match reader.next_line()? {
            Line::Table { name, columns } => {
                let is_it =
                    |table: &Table| table.name == name && table.columns.iter().map(|column| &column.name).eq(&columns);
                let place = awaited.iter().position(is_it);
                let place = place.ok_or_else(|| reader.damaged("this version of Reeve has no such table"))?;
                current = Some(awaited.swap_remove(place));
            }
            Line::Row(values) => {
                let insert = current.as_ref().and_then(|table| insertion(table, values));
                let insert = insert.ok_or_else(|| reader.damaged("the row does not fit its table"))?;
                insert.execute(&mut *connection).await.map_err(|error| match error.as_database_error() {
                    Some(refusal) if refusal.kind() != sqlx::error::ErrorKind::Other => reader.damaged(refusal),
                    _ => error.into(),
                })?;
                count += 1;
            }
            Line::End { rows } if rows == count && awaited.is_empty() => return reader.end().map(|()| count),
            Line::End { .. } => return Err(reader.damaged("rows or tables are missing")),
        }
    }
}

fn insertion(table: &Table, values: Vec<Value>) -> Option<Statement> {
    let width = Some(values.len()).filter(|width| *width == table.columns.len())?;
    let (name, columns) = (quoted(&table.name), listed(&table.columns));
    let insert = sql!(AssertSqlSafe(format!("INSERT INTO {name} ({columns}) VALUES {}", placeholders(1, width))));
    table.columns.iter().zip(values).try_fold(insert, |insert, (column, value)| {
        let cell = match (column.kind, value) {
            (Kind::Integer, Value::Null) => Cell::Integer(None),
            (Kind::Integer, Value::Number(number)) => Cell::Integer(Some(number.as_i64()?)),
            (Kind::Text, Value::Null) => Cell::Text(None),
            (Kind::Text, Value::String(text)) => Cell::Text(Some(text)),
            (Kind::Bytes, Value::Null) => return Some(insert.bind(None::<Vec<u8>>)),
            (Kind::Bytes, Value::String(digits)) => Cell::Bytes(hex::decode(digits).ok()?),
            _ => return None,
        };
        Some(cell.bind_to(insert))
    })
}
