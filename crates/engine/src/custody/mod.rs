//! What the engine lends a layer above it: fenced writes, word of commits, and a place in the history.

mod scene;

use reeve_contracts::{Diagnostic, Digest, OperationKind, Receipt};
use reeve_store::{Lease, Store, Write};
use serde_json::Value;
use tokio::sync::watch;

pub use self::scene::Scene;
use crate::{
    Actor, Environment, Error,
    act::{Act, Petition},
};

/// This engine's hold on one environment. What is kept in memory under it is void once it is over.
#[derive(Debug, Clone)]
pub struct Custody {
    environment: Environment,
    lease: Lease,
}

/// Tells when an operation or a run has written something.
#[derive(Debug)]
pub struct Commits(watch::Receiver<Option<Error>>);

impl Environment {
    pub async fn custody(&self) -> Result<Custody, Error> {
        let record = self.on_record().await?.ok_or_else(|| self.unknown())?;
        self.require_ownership()?;
        Ok(Custody { environment: self.clone(), lease: self.lane().lease(&record) })
    }

    /// Awaits `work`, and if it succeeds puts it in the history as an operation. A retry with the same key gets
    /// the first receipt, and its `work` is dropped. The history calls it `action`, if that is a [`Request`](crate::Request).
    pub async fn attest(
        &self,
        actor: &Actor,
        (action, kind, request): (&'static str, OperationKind, Value),
        key: Option<&str>,
        work: impl Future<Output = Result<(), Error>>,
    ) -> Result<Receipt, Error> {
        let petition = Petition::new(Act::Attest { request: action.parse().ok() }, action, kind, request);
        self.petition(actor, petition, key, async { work.await.map(|()| None) }).await
    }

    /// Puts a request in the history as an operation that failed.
    pub async fn attest_failure(
        &self,
        actor: &Actor,
        (action, kind, request): (&'static str, OperationKind, Value),
        key: Option<&str>,
        why: Diagnostic,
    ) -> Result<Receipt, Error> {
        let act = Act::AttestFailure { request: action.parse().ok(), why };
        self.petition(actor, Petition::new(act, action, kind, request), key, async { Ok(None) }).await
    }
}

impl Custody {
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn store(&self) -> &Store {
        self.environment.store()
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    /// One transaction, which fails with [`Error::TakenOver`] if another engine has the environment now.
    pub async fn write(&self, writes: Vec<Write>) -> Result<(), Error> {
        Ok(self.store().write(&self.lease, writes).await?)
    }

    /// Names the scenario that the environment should match. `None` once it is taken down.
    pub async fn desired(&self) -> Result<Option<Digest>, Error> {
        self.environment.desired().await
    }

    /// Subscribe before reading the store, and no commit is missed.
    pub fn commits(&self) -> Commits {
        Commits(self.environment.lane().progress())
    }

    /// Starts a task that keeps the engine from idling. Only the loss of the environment to another engine drops it.
    pub fn spawn<T, F>(&self, task: F) -> impl Future<Output = Result<T, Error>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let task = self.environment.spawn(task);
        async { task.await?.ok_or(Error::TakenOver)? }
    }

    /// Whether the engine is stopping, or owns the environment no longer.
    pub fn is_over(&self) -> bool {
        self.environment.engine.is_shutting_down() || !self.environment.is_owned()
    }

    /// Resolves when it [is over](Self::is_over). It is safe to cancel.
    pub async fn over(&self) {
        self.environment.while_owned(self.environment.engine.closing().cancelled()).await;
    }
}

impl Commits {
    /// Whether there has been one since this was last asked.
    pub fn take(&mut self) -> bool {
        self.0.borrow_and_update().has_changed()
    }

    /// It is safe to cancel.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}
