//! The tables as the database lists them, for what concerns them all. A new table thus needs no mention here.

use sqlx::AnyConnection;

use crate::{
    Error,
    dialect::Dialect,
    sql::{Columns, sql},
};

#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) columns: Vec<Column>,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Integer,
    Text,
    Bytes,
}

impl Table {
    pub(crate) fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|own| own.name == column)
    }
}

/// A name from the catalogue, as a statement must have it.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn listed<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| quoted(&column.name)).collect::<Vec<_>>().join(", ")
}

/// Our tables, each after those that it refers to.
pub(crate) async fn tables(connection: &mut AnyConnection) -> Result<Vec<Table>, Error> {
    let find = sql!(Dialect::of(connection).columns());
    let mut tables = Vec::<Table>::new();
    for row in find.fetch_all(connection).await? {
        let kind = match row.text("kind")?.as_str() {
            "TEXT" => Kind::Text,
            "BLOB" | "BYTEA" => Kind::Bytes,
            _ => Kind::Integer,
        };
        let (owner, column) = (row.text("owner")?, Column { name: row.text("name")?, kind });
        match tables.last_mut().filter(|table| table.name == owner) {
            Some(table) => table.columns.push(column),
            None => tables.push(Table { name: owner, columns: vec![column] }),
        }
    }
    Ok(tables)
}
