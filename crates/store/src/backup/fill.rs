//! Putting a backup's rows into their tables. Nothing in the file is trusted: it names no table or column that we
//! do not have.

use std::io::Read;

use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, error::ErrorKind};

use super::format::{Line, Reader};
use crate::{
    Error,
    catalogue::{self, Kind, Table, listed, quoted},
    dialect::Dialect,
    sql::{Cell, ROWS_PER_STATEMENT, sql},
};

const BYTES_PER_STATEMENT: usize = 1 << 20;

/// Rows of one table that have been read and not yet inserted.
struct Pending {
    table: Table,
    cells: Vec<Cell>,
    bytes: usize,
}

/// Returns the count of rows.
pub(super) async fn fill(connection: &mut AnyConnection, mut reader: Reader<impl Read>) -> Result<u64, Error> {
    let mut awaited = catalogue::tables(connection).await?;
    let (mut current, mut count) = (None::<Pending>, 0);
    loop {
        let line = reader.next_line()?;
        if let Some(pending) = current.as_mut().filter(|it| it.is_full() || !matches!(line, Line::Row(_))) {
            pending.insert(connection).await.map_err(|error| match error.as_database_error() {
                Some(refusal) if refusal.kind() != ErrorKind::Other => {
                    reader.damaged(format_args!("a row shortly before is refused ({})", refusal.message()))
                }
                _ => error.into(),
            })?;
        }
        match line {
            Line::Table { name, columns } => {
                let is_it =
                    |table: &Table| table.name == name && table.columns.iter().map(|column| &column.name).eq(&columns);
                let place = awaited.iter().position(is_it);
                let place = place.ok_or_else(|| reader.damaged("this version of Reeve has no such table"))?;
                current = Some(Pending { table: awaited.swap_remove(place), cells: Vec::new(), bytes: 0 });
            }
            Line::Row(values) => {
                let added = current.as_mut().and_then(|pending| pending.add(values));
                added.ok_or_else(|| reader.damaged("the row does not fit its table"))?;
                count += 1;
            }
            Line::End { rows } if rows == count && awaited.is_empty() => return reader.end().map(|()| count),
            Line::End { .. } => return Err(reader.damaged("rows or tables are missing")),
        }
    }
}

impl Pending {
    fn rows(&self) -> usize {
        self.cells.len() / self.table.columns.len()
    }

    fn is_full(&self) -> bool {
        self.rows() >= ROWS_PER_STATEMENT || self.bytes >= BYTES_PER_STATEMENT
    }

    /// `None` if the row does not fit.
    fn add(&mut self, values: Vec<Value>) -> Option<()> {
        (values.len() == self.table.columns.len()).then_some(())?;
        for (column, value) in self.table.columns.iter().zip(values) {
            self.bytes += value.as_str().map_or(0, str::len);
            self.cells.push(match (column.kind, value) {
                (Kind::Integer, Value::Null) => Cell::Integer(None),
                (Kind::Integer, Value::Number(number)) => Cell::Integer(Some(number.as_i64()?)),
                (Kind::Text, Value::Null) => Cell::Text(None),
                (Kind::Text, Value::String(text)) => Cell::Text(Some(text)),
                (Kind::Bytes, Value::Null) => Cell::NoBytes,
                (Kind::Bytes, Value::String(digits)) => Cell::Bytes(hex::decode(digits).ok()?),
                _ => return None,
            });
        }
        Some(())
    }

    async fn insert(&mut self, connection: &mut AnyConnection) -> Result<(), sqlx::Error> {
        if self.cells.is_empty() {
            return Ok(());
        }
        let Table { name, columns } = &self.table;
        let values = Dialect::of(connection).placeholders(self.rows(), columns.len());
        let insert = sql!(AssertSqlSafe(format!("INSERT INTO {} ({}) VALUES {values}", quoted(name), listed(columns))));
        self.bytes = 0;
        self.cells.drain(..).fold(insert, |insert, cell| cell.bind_to(insert)).execute(connection).await.map(drop)
    }
}
