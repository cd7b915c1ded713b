//! Where a test keeps its store. The engine's tests use this too.

use std::{env, path::Path, process::Command};

use reeve_store::{Error, Postgres, Store};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;

const SECOND_RUN: &str = "REEVE_TEST_SECOND_RUN";

/// A state directory and, on PostgreSQL, a schema. Both go when this does.
pub(crate) struct Home {
    folder: TempDir,
    schema: Option<Schema>,
}

struct Schema {
    server: String,
    name: String,
}

#[allow(clippy::print_stderr)]
fn server() -> Option<String> {
    let url = env::var("REEVE_TEST_POSTGRES").ok();
    if url.is_none() {
        assert!(env::var("CI").as_deref() != Ok("true"), "CI must set REEVE_TEST_POSTGRES");
        eprintln!("skipped: REEVE_TEST_POSTGRES names no server");
    }
    url
}

pub(crate) fn sqlite_url(directory: &Path) -> String {
    let path = directory.join("reeve.db").into_os_string().into_string().unwrap();
    format!("sqlite:{}", path.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>())
}

impl Home {
    pub(crate) fn sqlite() -> Self {
        Self { folder: tempfile::Builder::new().prefix("odd name?mode=ro#%41 é").tempdir().unwrap(), schema: None }
    }

    /// `None` if the test is to be skipped.
    pub(crate) async fn postgres() -> Option<Self> {
        let schema = Schema { server: server()?, name: format!("test_{:x}", getrandom::u64().unwrap()) };
        schema.run(format!("CREATE SCHEMA {}", schema.name)).await;
        Some(Self { schema: Some(schema), ..Self::sqlite() })
    }

    pub(crate) async fn of_this_run() -> Self {
        if env::var_os(SECOND_RUN).is_some() { Self::postgres().await.unwrap() } else { Self::sqlite() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn url(&self) -> Option<String> {
        let Schema { server, name } = self.schema.as_ref()?;
        Some(format!("{server}{}options=-csearch_path%3D{name}", if server.contains('?') { '&' } else { '?' }))
    }

    pub(crate) fn database(&self) -> Option<Postgres> {
        self.url().map(|url| Postgres::new(&url).unwrap())
    }

    pub(crate) async fn open(&self) -> Result<Store, Error> {
        match self.database() {
            Some(postgres) => Store::open_shared(self.path(), &postgres).await,
            None => Store::open(self.path()).await,
        }
    }
}

impl Schema {
    async fn run(&self, statement: String) {
        PgConnection::connect(&self.server).await.unwrap().execute(AssertSqlSafe(statement)).await.unwrap();
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        // The test's runtime stands still meanwhile, so a transaction that it has left open cannot end by itself.
        let name = &self.name;
        let remove = self.run(format!(
            "SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
             WHERE c.relnamespace = '{name}'::regnamespace AND c.relkind = 'r'; DROP SCHEMA {name} CASCADE"
        ));
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| drop(scope.spawn(|| runtime().block_on(remove)).join()));
    }
}

/// Runs the tests that `filters` pick once more, with PostgreSQL as the database of this run.
pub(crate) fn run_again_on_postgres(filters: &[&str]) {
    if env::var_os(SECOND_RUN).is_none() && server().is_some() {
        let ran = Command::new(env::current_exe().unwrap()).args(filters).env(SECOND_RUN, "1").output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
    }
}
