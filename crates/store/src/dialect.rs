//! All the SQL that differs between SQLite and PostgreSQL, but for how a connection is made and a write begun.
//!
//! PostgreSQL's statistics take a new environment for a row or two, however large it is, and it then joins by comparing
//! every pair. So a statement that joins an environment's rows says how: with [`Dialect::join`], with
//! [`Dialect::among`], or with `LIMIT 1 OFFSET 0` in an `EXISTS`, which keeps that a lookup for each row.

use sqlx::{AnyConnection, migrate::Migrator};

static SQLITE: Migrator = sqlx::migrate!("migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("migrations/postgres");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    pub(crate) fn of(connection: &AnyConnection) -> Self {
        if connection.backend_name() == "PostgreSQL" { Self::Postgres } else { Self::Sqlite }
    }

    pub(crate) fn migrations(self) -> &'static Migrator {
        match self {
            Self::Sqlite => &SQLITE,
            Self::Postgres => &POSTGRES,
        }
    }

    /// `($1, $2), ($3, $4)`. SQLite finds a numbered parameter by searching all of them, so it gets `?`.
    pub(crate) fn placeholders(self, rows: usize, columns: usize) -> String {
        let rows: Vec<_> = match self {
            Self::Sqlite => vec![vec!["?"; columns].join(", "); rows],
            Self::Postgres => {
                let numbered: Vec<_> = (1..=rows * columns).map(|number| format!("${number}")).collect();
                numbered.chunks(columns).map(|row| row.join(", ")).collect()
            }
        };
        format!("({})", rows.join("), ("))
    }

    /// Joins the rows of `table` that an index finds for each row of what precedes.
    pub(crate) fn join(self, table: &str, alias: &str, on: &str) -> String {
        match self {
            Self::Sqlite => format!("CROSS JOIN {table} {alias} ON {on}"),
            Self::Postgres => format!("CROSS JOIN LATERAL (SELECT * FROM {table} {alias} WHERE {on} OFFSET 0) {alias}"),
        }
    }

    /// Follows an indexed column, and has each value of `select` looked up in it.
    pub(crate) fn among(self, select: &str) -> String {
        match self {
            Self::Sqlite => format!("IN ({select})"),
            Self::Postgres => format!("= ANY (ARRAY({select}))"),
        }
    }

    /// Lists `owner`, `name` and `kind` for each column of our tables. A table comes after those that it refers to.
    pub(crate) fn columns(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "SELECT t.name AS owner, CAST(c.name AS TEXT) AS name, CAST(c.type AS TEXT) AS kind
                 FROM sqlite_schema t, pragma_table_info(t.name) c
                 WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB '_*' ORDER BY t.rowid, c.cid"
            }
            // The order in which they were made does not survive `pg_dump`.
            Self::Postgres => {
                "WITH RECURSIVE ours (id, depth) AS (
                     SELECT c.oid, 0 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                     WHERE n.nspname = current_schema() AND c.relkind = 'r' AND NOT starts_with(c.relname, '_')
                     UNION SELECT conrelid, depth + 1 FROM pg_constraint JOIN ours ON confrelid = id
                     WHERE conrelid <> confrelid AND depth < 16)
                 SELECT CAST(t.relname AS TEXT) AS owner, CAST(c.attname AS TEXT) AS name,
                        upper(format_type(c.atttypid, NULL)) AS kind
                 FROM (SELECT id, MAX(depth) AS depth FROM ours GROUP BY id) o
                 JOIN pg_class t ON t.oid = o.id JOIN pg_attribute c ON c.attrelid = o.id
                 WHERE c.attnum > 0 AND NOT c.attisdropped ORDER BY o.depth, t.relname, c.attnum"
            }
        }
    }

    /// Waits for the writes that have stored a plan or a sealed document, and holds off others until the commit.
    pub(crate) fn lock_documents(self) -> Option<&'static str> {
        (self == Self::Postgres).then_some("LOCK TABLE sealed, plans IN SHARE ROW EXCLUSIVE MODE")
    }
}
