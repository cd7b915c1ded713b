//! Binding values and reading columns, in the three types that every database shares.

use std::str::FromStr;

use reeve_contracts::{Address, Digest, Json, OperationId, Timestamp};
use serde::de::DeserializeOwned;
use sqlx::{
    Any, AnyConnection, AssertSqlSafe, Row,
    any::{AnyArguments, AnyRow},
    query::Query,
};

use crate::{Error, dialect::Dialect};

/// Enough to spread a statement's cost, and far below any database's limit on parameters.
pub(crate) const ROWS_PER_STATEMENT: usize = 64;

pub(crate) type Statement = Query<'static, Any, AnyArguments>;

/// A value to bind.
pub(crate) enum Cell {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
    NoBytes,
}

impl Cell {
    pub(crate) fn bind_to(self, statement: Statement) -> Statement {
        match self {
            Self::Integer(value) => statement.bind(value),
            Self::Text(value) => statement.bind(value.map(escape)),
            Self::Bytes(value) => statement.bind(value),
            Self::NoBytes => statement.bind(None::<Vec<u8>>),
        }
    }
}

/// PostgreSQL takes no NUL in text, so that and the character after it are stored as pairs, which sort as they do.
fn escape(text: String) -> String {
    let is_plain = !text.as_bytes().contains(&0) && !text.as_bytes().contains(&1);
    if is_plain { text } else { text.replace('\x01', "\x01\x02").replace('\0', "\x01\x01") }
}

fn unescape(text: String) -> String {
    if text.as_bytes().contains(&1) { text.replace("\x01\x01", "\0").replace("\x01\x02", "\x01") } else { text }
}

/// What stands for a caller's text in an index, since PostgreSQL indexes none over 2.7 kB.
pub(crate) fn indexable(text: &str) -> String {
    const LONGEST: usize = 256;
    if text.len() > LONGEST { Digest::of(text.as_bytes()).to_string() } else { text.to_owned() }
}

macro_rules! cells {
    ($($variant:ident from $type:ty: |$value:ident| $convert:expr;)+) => {$(
        impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                Self::$variant(Some($convert))
            }
        }

        impl From<Option<$type>> for Cell {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map(|$value| $convert))
            }
        }
    )+};
}

cells! {
    Integer from u64: |count| i64::try_from(count).unwrap_or(i64::MAX);
    Integer from bool: |flag| flag.into();
    Integer from Timestamp: |at| at.as_micros();
    Text from String: |text| text;
    Text from &str: |text| text.to_owned();
    Text from &Address: |address| address.to_string();
    Text from Digest: |digest| digest.to_string();
    Text from OperationId: |id| id.to_string();
    Text from &Json: |json| json.as_str().to_owned();
}

/// A statement with its parameters bound in order.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {{
        let statement: $crate::sql::Statement = sqlx::query($text);
        $(let statement = $crate::sql::Cell::from($value).bind_to(statement);)*
        statement
    }};
}
pub(crate) use sql;

/// One row for [`with_values`].
macro_rules! row {
    ($($value:expr),+ $(,)?) => { [$($crate::sql::Cell::from($value)),+] };
}
pub(crate) use row;

/// Runs `head`, a `VALUES` list and `tail`, in a few statements.
pub(crate) async fn with_values<const N: usize>(
    connection: &mut AnyConnection,
    head: &'static str,
    rows: Vec<[Cell; N]>,
    tail: &'static str,
) -> Result<(), Error> {
    let mut rows = rows.into_iter();
    while rows.len() > 0 {
        // A connection keeps 100 prepared statements, so they come in few sizes.
        let count = if rows.len() < 4 { rows.len() } else { 1 << rows.len().min(ROWS_PER_STATEMENT).ilog2() };
        // Only placeholders are generated; every value is bound.
        let values = Dialect::of(connection).placeholders(count, N);
        let statement = sqlx::query(AssertSqlSafe(format!("{head} VALUES {values} {tail}")));
        let statement = rows.by_ref().take(count).flatten().fold(statement, |statement, cell| cell.bind_to(statement));
        statement.execute(&mut *connection).await?;
    }
    Ok(())
}

/// Typed readers for a row. A value that does not parse is named by its column, and never shown.
pub(crate) trait Columns {
    fn optional_text(&self, column: &str) -> Result<Option<String>, Error>;
    fn optional_integer(&self, column: &str) -> Result<Option<i64>, Error>;

    fn text(&self, column: &str) -> Result<String, Error> {
        self.optional_text(column)?.ok_or_else(|| damaged(column))
    }

    fn optional_number(&self, column: &str) -> Result<Option<u64>, Error> {
        self.optional_integer(column)?.map(|value| value.try_into().map_err(|_| damaged(column))).transpose()
    }

    fn number(&self, column: &str) -> Result<u64, Error> {
        self.optional_number(column)?.ok_or_else(|| damaged(column))
    }

    fn optional_time(&self, column: &str) -> Result<Option<Timestamp>, Error> {
        Ok(self.optional_integer(column)?.map(Timestamp::from_micros))
    }

    fn time(&self, column: &str) -> Result<Timestamp, Error> {
        self.optional_time(column)?.ok_or_else(|| damaged(column))
    }

    fn optional_parsed<T: FromStr>(&self, column: &str) -> Result<Option<T>, Error> {
        self.optional_text(column)?.map(|text| text.parse().map_err(|_| damaged(column))).transpose()
    }

    fn parsed<T: FromStr>(&self, column: &str) -> Result<T, Error> {
        self.optional_parsed(column)?.ok_or_else(|| damaged(column))
    }

    fn optional_json<T: DeserializeOwned>(&self, column: &str) -> Result<Option<T>, Error> {
        self.optional_text(column)?.map(|text| serde_json::from_str(&text).map_err(|_| damaged(column))).transpose()
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T, Error> {
        self.optional_json(column)?.ok_or_else(|| damaged(column))
    }
}

impl Columns for AnyRow {
    fn optional_text(&self, column: &str) -> Result<Option<String>, Error> {
        Ok(self.try_get::<Option<String>, _>(column)?.map(unescape))
    }

    fn optional_integer(&self, column: &str) -> Result<Option<i64>, Error> {
        Ok(self.try_get(column)?)
    }
}

pub(crate) fn damaged(column: &str) -> Error {
    Error::Damaged(format!("a value in the column `{column}` cannot be read"))
}
