//! Writing to PostgreSQL, where environments go side by side.
//!
//! Each environment has a queue for as long as it has writes, and so takes one connection at most. A transaction
//! holds one environment's lock and no other's, so two replicas never wait for each other in a ring.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use sha2::{Digest, Sha256};
use sqlx::{AnyPool, AssertSqlSafe, Executor};
use tokio::sync::watch;

use super::{DEPTH, Group, Write};
use crate::{
    Error, keys,
    sql::{Columns, sql},
};

/// A connection that is cut off may never say so. After this long, it is taken to be.
const LONGEST_WRITE: Duration = Duration::from_mins(2);
const LONGEST_COMMIT: Duration = Duration::from_secs(15);
/// How long to keep asking whether a commit was made.
const LONGEST_INQUIRY: Duration = Duration::from_mins(1);
const ASK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Queues(Arc<Shared>);

struct Shared {
    store: String,
    environments: AnyPool,
    /// Apart, so that busy environments cannot keep a lease from being renewed.
    server: AnyPool,
    state: Mutex<State>,
    /// Each task holds a receiver.
    tasks: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    /// An environment is here exactly while a task serves it.
    waiting: HashMap<String, VecDeque<Write>>,
    /// Those that no transaction is using.
    stubs: Vec<Stub>,
    is_closed: bool,
}

/// A row of `_commits`. A transaction writes the next number there, which later shows whether it was committed.
///
/// `pg_xact_status` cannot show that: after a crash, the id of a lost transaction may be given to another.
#[derive(Clone, Copy)]
struct Stub {
    id: u64,
    number: u64,
}

impl Queues {
    pub(crate) fn new(store: &str, environments: AnyPool, server: AnyPool) -> Self {
        let (state, tasks) = Default::default();
        Self(Arc::new(Shared { store: store.to_owned(), environments, server, state, tasks }))
    }

    /// Once the queues are closed, the write is dropped.
    pub(super) fn push(&self, environment: Option<String>, write: Write) {
        let mut state = self.0.state();
        if state.is_closed {
            return;
        }
        let mut writes = match environment.clone().map(|name| state.waiting.entry(name)) {
            Some(Entry::Occupied(queue)) => return queue.into_mut().push_back(write),
            Some(Entry::Vacant(place)) => {
                place.insert(VecDeque::new());
                vec![write]
            }
            None => vec![write],
        };
        let (shared, counted) = (self.0.clone(), self.0.tasks.subscribe());
        drop(state);
        tokio::spawn(async move {
            let _counted = counted;
            while !writes.is_empty() {
                let mut group = Group::of(writes);
                let committed = shared.commit(environment.as_deref(), &mut group).await;
                group.answer(&committed);
                writes = environment.as_deref().map(|name| shared.next_writes(name)).unwrap_or_default();
            }
        });
    }

    pub(super) async fn close(&self) {
        self.0.state().is_closed = true;
        self.0.tasks.closed().await;
        self.0.environments.close().await;
        self.0.server.close().await;
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If there are none, the queue ends.
    fn next_writes(&self, environment: &str) -> Vec<Write> {
        let mut state = self.state();
        match state.waiting.get_mut(environment).filter(|queue| !queue.is_empty()) {
            Some(queue) => queue.drain(..queue.len().min(DEPTH)).collect(),
            None => state.waiting.remove(environment).unwrap_or_default().into(),
        }
    }

    async fn commit(&self, environment: Option<&str>, group: &mut Group) -> Result<(), Error> {
        let pool = if environment.is_some() { &self.environments } else { &self.server };
        let mut connection = pool.acquire().await?;
        let stub = self.next_stub()?;
        let written = within(LONGEST_WRITE, async {
            connection.execute(self.beginning(environment, stub)).await?;
            group.run(&mut connection).await
        });
        if let Err(error) = written.await {
            if within(LONGEST_COMMIT, connection.execute("ROLLBACK")).await.is_ok() {
                self.state().stubs.push(stub);
            } else {
                drop(connection.detach());
            }
            return Err(error);
        }
        if let Err(error) = within(LONGEST_COMMIT, connection.execute("COMMIT")).await {
            drop(connection.detach());
            if !self.was_committed(stub).await? {
                return Err(error);
            }
        }
        self.state().stubs.push(stub);
        Ok(())
    }

    fn next_stub(&self) -> Result<Stub, Error> {
        Ok(match self.state().stubs.pop() {
            Some(Stub { id, number }) => Stub { id, number: number + 1 },
            None => Stub { id: u64::from_be_bytes(keys::random()?) >> 1, number: 1 },
        })
    }

    /// One round trip, with only numbers put into it. The lock is by name, as the environment may have no row yet.
    fn beginning(&self, environment: Option<&str>, Stub { id, number }: Stub) -> AssertSqlSafe<String> {
        let lock = environment.map_or_else(String::new, |name| {
            let hash = Sha256::new().chain_update(&self.store).chain_update(name).finalize();
            let key = hash.iter().take(7).fold(0, |key, byte| key << 8 | u64::from(*byte));
            format!("SELECT 1 FROM pg_advisory_xact_lock({key});")
        });
        AssertSqlSafe(format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {lock} INSERT INTO _commits (id, number) VALUES ({id}, {number})
             ON CONFLICT (id) DO UPDATE SET number = excluded.number, at = excluded.at"
        ))
    }

    /// Writing to the stub's row waits for the transaction, should it still be going on.
    async fn was_committed(&self, stub: Stub) -> Result<bool, Error> {
        let inquiry = async {
            loop {
                let ask = sql!(
                    "INSERT INTO _commits (id, number) VALUES ($1, 0)
                     ON CONFLICT (id) DO UPDATE SET at = excluded.at RETURNING number",
                    stub.id,
                );
                // Only once all is read has the question's own transaction ended.
                match within(LONGEST_COMMIT, ask.fetch_all(&self.server)).await.as_deref() {
                    Ok([row]) => return Ok(row.number("number")? == stub.number),
                    _ => tokio::time::sleep(ASK_EVERY).await,
                }
            }
        };
        tokio::time::timeout(LONGEST_INQUIRY, inquiry).await.map_err(|_| Error::InDoubt)?
    }
}

async fn within<T, E: Into<Error>>(limit: Duration, call: impl Future<Output = Result<T, E>>) -> Result<T, Error> {
    let silent = |_| Error::Unavailable(format!("it gave no answer in {} s", limit.as_secs()));
    tokio::time::timeout(limit, call).await.map_err(silent)?.map_err(Into::into)
}

impl fmt::Debug for Queues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Queues")
    }
}
