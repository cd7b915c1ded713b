//! Copying a whole store, key included, to a file and back.

mod fill;
mod format;
mod restore;

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use futures_util::TryStreamExt;
use reeve_contracts::Timestamp;
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row, any::AnyRow};

use self::format::{Header, Line, Writer};
pub use self::restore::{Backup, Succession, write_privately};
use crate::{
    Error, Postgres, Store,
    catalogue::{self, Column, Kind, listed, quoted},
    open::{self, KEY_FILE},
    sql::{Columns, sql},
};

/// Small text files that travel with a store, by their paths in its directory.
pub type Attachments = BTreeMap<String, String>;

/// What a backup holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BackupSummary {
    pub made_at: Timestamp,
    pub rows: u64,
}

impl Store {
    /// Writes the store in `directory` as it is at one instant. An engine may be using it, and is not held up.
    pub async fn back_up(
        directory: &Path,
        database: Option<&Postgres>,
        at: Timestamp,
        attachments: Attachments,
        sink: impl Write,
    ) -> Result<BackupSummary, Error> {
        let mut connection = open::visit(directory, database).await?;
        let key_file = database.map_or_else(|| directory.join(KEY_FILE), |it| it.key_file_for(directory));
        let copied = async {
            let key = fs::read_to_string(&key_file).map_err(Error::file(&key_file))?;
            let mut instant = connection.begin().await?;
            let latest = sql!("SELECT MAX(version) AS version FROM _sqlx_migrations").fetch_one(&mut *instant).await?;
            let schema = latest.optional_integer("version")?.unwrap_or_default();
            let header = Header { schema, made_at: at.as_micros(), key, attachments };
            copy(&mut instant, Writer::begin(sink, &header)?).await
        };
        let copied = copied.await;
        let _ = connection.close().await;
        Ok(BackupSummary { made_at: at, rows: copied? })
    }

    /// Fails if the store or its key is unsound. A SQLite file is read whole. An engine may be using it.
    pub async fn verify(directory: &Path, database: Option<&Postgres>) -> Result<(), Error> {
        let mut connection = open::visit(directory, database).await?;
        if database.is_some() {
            return Ok(connection.close().await?);
        }
        let verdict = sql!("PRAGMA integrity_check(1)").fetch_one(&mut connection).await;
        let _ = connection.close().await;
        match verdict?.try_get::<String, _>(0)? {
            verdict if verdict == "ok" => Ok(()),
            fault => Err(Error::Damaged(fault.replace('\n', " "))),
        }
    }
}

async fn copy(connection: &mut AnyConnection, mut writer: Writer<impl Write>) -> Result<u64, Error> {
    let mut count = 0;
    for table in catalogue::tables(connection).await? {
        let columns = table.columns.iter().map(|column| column.name.clone()).collect();
        writer.write(&Line::Table { name: table.name.clone(), columns })?;
        let select = format!("SELECT {} FROM {}", listed(&table.columns), quoted(&table.name));
        let mut rows = sql!(AssertSqlSafe(select)).fetch(&mut *connection);
        while let Some(row) = rows.try_next().await? {
            let values = table.columns.iter().map(|column| value(&row, column));
            writer.write(&Line::Row(values.collect::<Result<_, _>>()?))?;
            count += 1;
        }
    }
    writer.end(count).map(|()| count)
}

fn value(row: &AnyRow, Column { name, kind }: &Column) -> Result<Value, Error> {
    Ok(match kind {
        Kind::Integer => row.optional_integer(name)?.into(),
        Kind::Text => row.optional_text(name)?.into(),
        Kind::Bytes => row.try_get::<Option<Vec<u8>>, _>(name.as_str())?.map(hex::encode).into(),
    })
}
