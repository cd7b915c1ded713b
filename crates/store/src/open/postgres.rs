//! Opening a store in PostgreSQL.

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, ConnectOptions, Connection, Executor, any::AnyPoolOptions};

use super::{MARK_FILE, Postgres, identify, recognise};
use crate::{
    Error, Store, catalogue,
    dialect::Dialect,
    sql::{Columns, sql},
    write_privately,
    writer::{Queues, Writer},
};

const READERS: u32 = 6;
const ENVIRONMENT_WRITERS: u32 = 6;
const SERVER_WRITERS: u32 = 3;
/// How long a call waits for a connection, and so for a server that is restarting.
const READ_PATIENCE: Duration = Duration::from_secs(10);
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

/// A transaction that reads sees one instant, as in SQLite.
const READING: &str = "SET default_transaction_isolation = 'repeatable read'; SET default_transaction_read_only = on";
/// Whatever the server's defaults, a commit is durable. A stricter setting stays.
pub(crate) const WRITING: &str = "SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// Whoever makes, migrates or restores the store does so alone.
const FOUNDING: &str = "SELECT 1 FROM pg_advisory_xact_lock(hashtext('reeve'), hashtext(current_schema()))";

impl Store {
    /// Opens a store that other processes may be using or opening, making or migrating it as needed.
    pub async fn open_shared(directory: &Path, postgres: &Postgres) -> Result<Self, Error> {
        postgres.may_serve(directory)?;
        let mut connection = postgres.connect(WRITING).await?;
        let founded = async {
            let mut transaction = connection.begin().await?;
            // One that stops here would keep all others from starting.
            transaction.execute("SET LOCAL idle_in_transaction_session_timeout = '1min'").await?;
            begin_founding(&mut transaction, postgres).await?;
            Dialect::Postgres.migrations().run_direct(None, &mut *transaction, false).await?;
            let found = sql!("SELECT id FROM store").fetch_optional(&mut *transaction).await?;
            check_mark(directory, postgres, found.map(|row| row.text("id")).transpose()?.as_deref())?;
            let identity = identify(&mut transaction, &postgres.key_file_for(directory)).await.map_err(reword)?;
            let tidy = "DELETE FROM _commits WHERE id IN
                (SELECT id FROM _commits WHERE at < now() - INTERVAL '1 day' FOR UPDATE SKIP LOCKED)";
            transaction.execute(tidy).await?;
            transaction.commit().await?;
            Ok::<_, Error>(identity)
        };
        let founded = founded.await;
        let _ = connection.close().await;
        let (id, keys) = founded?;
        mark(directory, &id)?;

        let abandon_after = postgres.abandon_after.as_millis().clamp(1, i32::MAX.unsigned_abs().into());
        let writing = format!("{WRITING}; SET idle_in_transaction_session_timeout = {abandon_after}");
        let writers = |size| postgres.pool(size, WRITE_PATIENCE, &writing);
        Ok(Self {
            writer: Writer::Postgres(Queues::new(&id, writers(ENVIRONMENT_WRITERS), writers(SERVER_WRITERS))),
            readers: postgres.pool(READERS, READ_PATIENCE, READING),
            id: id.into(),
            keys: Arc::new(keys),
            postgres: Some(Arc::new(postgres.clone())),
        })
    }
}

impl Postgres {
    /// Says at once why it cannot connect, where a pool would keep trying.
    pub(crate) async fn connect(&self, settings: &'static str) -> Result<AnyConnection, Error> {
        sqlx::any::install_default_drivers();
        let unable = |why: String| Error::Setup(format!("cannot connect to {self}: {why}"));
        let connecting = tokio::time::timeout(READ_PATIENCE, self.options.connect()).await;
        let connected = connecting.map_err(|_| unable("it gives no answer".into()))?;
        let mut connection = connected.map_err(|error| unable(cause(&error)))?;
        connection.execute(session(settings)).await?;
        Ok(connection)
    }

    /// It tests a connection before it hands it out, and so outlives a restart of the server.
    fn pool(&self, size: u32, patience: Duration, settings: &str) -> AnyPool {
        let settings = settings.to_owned();
        let pool = AnyPoolOptions::new().max_connections(size).acquire_timeout(patience);
        let pool = pool.after_connect(move |connection, _| {
            let session = session(&settings);
            Box::pin(async move { connection.execute(session).await.map(drop) })
        });
        pool.connect_lazy_with(self.options.clone())
    }
}

/// A plan that was made while a table was small is kept as it grows, so none may scan a table that has an index for it.
fn session(settings: &str) -> AssertSqlSafe<String> {
    const PLANNING: &str = "SET enable_seqscan = off; SET jit = off; SET work_mem = '32MB'";
    AssertSqlSafe(format!("SET client_min_messages = error; {PLANNING}; {settings}"))
}

/// Takes the founders' lock, and refuses a database that is unfit or is another program's. Says whether it has a store.
pub(crate) async fn begin_founding(connection: &mut AnyConnection, postgres: &Postgres) -> Result<bool, Error> {
    let unfit = |why: &str| Err(Error::Setup(format!("{postgres} {why}")));
    connection.execute(FOUNDING).await?;
    let facts = "SELECT current_setting('server_encoding') AS encoding, CAST(current_schema() AS TEXT) AS schema";
    let facts = connection.fetch_one(facts).await?;
    if facts.text("encoding")? != "UTF8" {
        return unfit("is not in UTF-8; make a database with `createdb --encoding UTF8 --template template0`");
    }
    if facts.optional_text("schema")?.is_none() {
        return unfit("has no schema on the search path that this user may use");
    }
    let tables = catalogue::tables(connection).await?;
    if !tables.is_empty() && !tables.iter().any(|table| table.name == "store" && table.has("key_digest")) {
        return unfit("holds another program's tables; give Reeve a database or a schema of its own");
    }
    Ok(!tables.is_empty())
}

pub(super) async fn visit(directory: &Path, postgres: &Postgres) -> Result<AnyConnection, Error> {
    postgres.may_serve(directory)?;
    let mut connection = postgres.connect(READING).await?;
    let none = || Error::Setup(format!("{postgres} holds no store"));
    catalogue::tables(&mut connection).await?.iter().find(|table| table.has("key_digest")).ok_or_else(none)?;
    let made = recognise(&mut connection, &postgres.key_file_for(directory)).await.map_err(reword)?;
    check_mark(directory, postgres, Some(&made.ok_or_else(none)?.0)).map(|()| connection)
}

/// A directory serves one store for life, so that a mistyped URL cannot start an empty one beside running labs.
fn check_mark(directory: &Path, postgres: &Postgres, found: Option<&str>) -> Result<(), Error> {
    let path = directory.join(MARK_FILE);
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::file(path)(error)),
        Ok(id) if id.trim().is_empty() || Some(id.trim()) == found => Ok(()),
        Ok(_) => Err(Error::Setup(format!(
            "{postgres} does not hold the store that this state directory served before; check the URL, or name \
             another --state, or delete {} if that store is gone",
            path.display()
        ))),
    }
}

pub(crate) fn mark(directory: &Path, id: &str) -> Result<(), Error> {
    let path = directory.join(MARK_FILE);
    if path.metadata().is_ok_and(|mark| mark.len() > 0) {
        return Ok(());
    }
    // A crash can leave it empty.
    let _ = fs::remove_file(&path);
    write_privately(&path, &format!("{id}\n")).map_err(Error::file(path))
}

/// A shared store's key is had from another replica, and starting over is no remedy.
fn reword(error: Error) -> Error {
    let (path, fault) = match error {
        Error::NoKey(path) => (path, "is missing"),
        Error::WrongKey(path) => (path, "is not the key that sealed this store"),
        other => return other,
    };
    let remedy = "all replicas share one key, so copy the first one's reeve.key there, or name it with --key-file";
    Error::Setup(format!("{} {fault}; {remedy}", path.display()))
}

/// The failures that pass, or that an operator can do something about, by their SQLSTATE.
pub(crate) fn diagnose(error: &sqlx::Error) -> Option<Error> {
    const DISK_FULL: &str = "53100";
    const NOT_PERMITTED: &str = "42501";
    /// The connection failed; the server is going or coming; the write was abandoned; it is a standby; it is full.
    const AWAY: [&str; 5] = ["08", "57P", "25P03", "25006", "53300"];
    let is_away = match error {
        sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut => true,
        sqlx::Error::Database(refusal) => {
            let code = refusal.try_downcast_ref::<sqlx::postgres::PgDatabaseError>()?.code();
            if code == DISK_FULL {
                return Some(Error::Full);
            }
            if code == NOT_PERMITTED {
                let remedy = "make the URL's user the owner of the database, or of a schema on its search path";
                return Some(Error::Setup(format!("PostgreSQL refuses Reeve's user: {}; {remedy}", refusal.message())));
            }
            AWAY.iter().any(|class| code.starts_with(class))
        }
        _ => false,
    };
    is_away.then(|| Error::Unavailable(cause(error)))
}

fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Io(error) => error.to_string(),
        sqlx::Error::PoolTimedOut => "no connection was to be had in time".into(),
        sqlx::Error::Database(refusal) => refusal.message().to_owned(),
        other => other.to_string(),
    }
}
