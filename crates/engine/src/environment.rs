//! One environment, and the ways to follow its operations. Other modules add to it: `admission` changes it, and
//! `views` and `nodes` look into it.

use std::{fmt, str::FromStr, sync::Arc};

use reeve_contracts::{Digest, OperationId, RuntimeSnapshot, Status, Waiver};
use reeve_store::{EnvironmentRecord, OperationRecord, Store};
use reeve_wire::HistoryEntry;

use crate::{
    Actor, Engine, Error, Event, Permission,
    job::Job,
    lane::{Lane, lock, prune},
    ownership::Tenure,
};

/// The most events that one read returns.
pub(crate) const EVENT_PAGE: u64 = 1000;

/// The name of an environment. It is also a directory's name, and a label on all that is built there.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct EnvironmentName(Arc<str>);

impl EnvironmentName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for EnvironmentName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for EnvironmentName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if name.len() <= 64
            && name.starts_with(alphanumeric)
            && name.chars().all(|c| alphanumeric(c) || "_-".contains(c))
        {
            return Ok(Self(name.into()));
        }
        let rule = "an environment's name is 1 to 64 lower-case letters, digits, `_` and `-`, led by a letter or digit";
        Err(Error::Malformed(rule.into()))
    }
}

impl fmt::Display for EnvironmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One ADR-104 scope: a backend, a desired scenario, a snapshot and a history. Reads never wait for a mutation.
#[derive(Debug, Clone)]
pub struct Environment {
    pub(crate) engine: Engine,
    pub(crate) name: EnvironmentName,
    pub(crate) tenure: Arc<Tenure>,
}

pub(crate) fn history_entry(record: OperationRecord) -> Result<HistoryEntry, Error> {
    let job = Job::of(&record)?;
    let (subject, (request, scenario_name)) = (job.subject(), job.request(record.status.context.operation_kind));
    Ok(HistoryEntry {
        number: record.number.0,
        request,
        scenario_name,
        subject,
        revision: record.revision,
        status: record.status,
    })
}

impl Environment {
    pub(crate) fn new(engine: Engine, name: EnvironmentName) -> Self {
        Self { tenure: engine.tenure(), engine, name }
    }

    pub fn name(&self) -> &EnvironmentName {
        &self.name
    }

    /// The latest published revision, and its snapshot.
    pub async fn snapshot(&self) -> Result<(u64, RuntimeSnapshot), Error> {
        Ok(self.store().snapshot(self.name.as_str()).await?)
    }

    /// The snapshot as it was at a revision.
    pub async fn snapshot_at(&self, revision: u64) -> Result<RuntimeSnapshot, Error> {
        let found = self.store().snapshot_at(self.name.as_str(), revision).await?;
        found.ok_or_else(|| Error::NotFound(format!("the environment `{}` has no revision {revision}", self.name)))
    }

    pub async fn revision(&self) -> Result<u64, Error> {
        Ok(self.on_record().await?.map_or(0, |record| record.revision))
    }

    /// What the desired scenario asks for and does not get, by address and concern.
    pub async fn disclosures(&self) -> Result<Vec<Waiver>, Error> {
        Ok(self.store().disclosures(self.name.as_str()).await?)
    }

    pub async fn operation(&self, id: OperationId) -> Result<HistoryEntry, Error> {
        history_entry(self.record(id).await?)
    }

    /// The operations that are running or waiting, in the order in which they run.
    pub async fn queue(&self) -> Result<Vec<HistoryEntry>, Error> {
        self.store().unfinished(self.name.as_str()).await?.into_iter().map(history_entry).collect()
    }

    /// Waits for an operation to end. It is safe to cancel.
    pub async fn wait(&self, id: OperationId) -> Result<Status, Error> {
        self.watch(id, |record| async { Ok(record.status.state.is_terminal().then_some(record.status)) }).await
    }

    /// The next page of an operation's events after the one numbered `after`. It is safe to cancel.
    ///
    /// It waits for one if there is none yet, so an empty page means that the operation has ended.
    pub async fn events(&self, id: OperationId, after: u64) -> Result<Vec<Event>, Error> {
        let look = |record: OperationRecord| async move {
            let page = self.store().journal(self.name.as_str(), record.number, after, EVENT_PAGE).await?;
            let answer = !page.is_empty() || record.status.state.is_terminal();
            answer.then(|| page.into_iter().map(Event::read).collect()).transpose()
        };
        self.watch(id, look).await
    }

    /// See [`Engine::authorize`].
    pub async fn authorize(&self, actor: &Actor, permission: Permission, action: &str) -> Result<(), Error> {
        self.engine.authorize(actor, permission, Some(&self.name), action).await
    }

    pub(crate) fn store(&self) -> &Store {
        self.engine.store()
    }

    pub(crate) fn lane(&self) -> Arc<Lane> {
        let open = || Arc::new(Lane::new(self.engine.progress(&self.name), self.tenure.is_sole()));
        let mut lanes = lock(&self.tenure.lanes);
        prune(&mut lanes, Lane::is_in_use);
        lanes.entry(self.name.clone()).or_insert_with(open).clone()
    }

    pub(crate) async fn record(&self, id: OperationId) -> Result<OperationRecord, Error> {
        let found = self.store().operation(self.name.as_str(), id).await?;
        found.ok_or_else(|| Error::NotFound(format!("the environment `{}` has no such operation", self.name)))
    }

    /// Its row in the store, which it has from its first operation on.
    pub(crate) async fn on_record(&self) -> Result<Option<EnvironmentRecord>, Error> {
        Ok(self.store().environment(self.name.as_str()).await?)
    }

    /// Names the sealed scenario that it should match. `None` if nothing is up.
    pub(crate) async fn desired(&self) -> Result<Option<Digest>, Error> {
        Ok(self.on_record().await?.and_then(|record| record.desired))
    }

    pub(crate) fn unknown(&self) -> Error {
        Error::NotFound(format!("there is no environment `{}`", self.name))
    }

    pub(crate) fn nothing_up(&self) -> Error {
        Error::NotFound(format!("nothing is up in the environment `{}`", self.name))
    }

    /// Shows `look` an operation, now and after each commit, until it has an answer.
    async fn watch<T, F>(&self, id: OperationId, look: impl Fn(OperationRecord) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Option<T>, Error>>,
    {
        // A name that a caller made up gets no lane.
        let has_lane = lock(&self.tenure.lanes).contains_key(&self.name);
        if !has_lane && let Some(answer) = look(self.record(id).await?).await? {
            return Ok(answer);
        }
        let mut progress = self.lane().progress();
        loop {
            let fault = progress.borrow_and_update().clone();
            if let Some(answer) = look(self.record(id).await?).await? {
                return Ok(answer);
            }
            fault.map_or(Ok(()), Err)?;
            progress.changed().await.map_err(|_| Error::ShuttingDown)?;
        }
    }
}
