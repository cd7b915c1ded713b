//! Which engine works in an environment.
//!
//! An engine owns environments for a *tenure*. With SQLite there is one, which owns them all and lasts as long as the
//! lock on the directory. With PostgreSQL a tenure is one lease, which owns what it has claimed. Nothing is ever taken
//! from a tenure that lasts, and one that lapses loses all at once: its tasks are dropped and its memory is thrown
//! away, as in a crash. So the rest of the engine needs no way to stop other than the one that it has for `kill -9`.

mod member;
mod replica;
mod warrant;
mod whereabouts;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio::{sync::watch, task::JoinHandle};

pub(crate) use self::{replica::Replica, warrant::Warrant};
pub use self::{
    replica::ReplicaConfig,
    whereabouts::{Owner, Peer},
};
use crate::{
    Engine, Environment, EnvironmentName, Error,
    lane::{Lane, lock},
    upkeep::Keepers,
};

/// All that an engine keeps in memory as an owner. A handle on an environment belongs to one for good.
#[derive(Debug, Default)]
pub(crate) struct Tenure {
    /// The id of its lease. One that needs none owns every environment.
    lease: Option<String>,
    pub(crate) warrant: Warrant,
    pub(crate) lanes: Mutex<HashMap<EnvironmentName, Arc<Lane>>>,
    pub(crate) keepers: Keepers,
}

impl Tenure {
    fn leased() -> Self {
        Self { lease: Some(uuid::Uuid::now_v7().simple().to_string()), ..Self::default() }
    }

    pub(crate) fn is_sole(&self) -> bool {
        self.lease.is_none()
    }

    fn end(&self) {
        self.warrant.revoke();
        // The lanes hold the runs, whose tasks hold handles on this.
        let lanes = std::mem::take(&mut *lock(&self.lanes));
        drop(lanes);
    }
}

impl Engine {
    /// Whether it needs a lease and has none, since the database has not answered for too long.
    pub fn lacks_lease(&self) -> bool {
        let tenure = self.tenure();
        !tenure.is_sole() && (tenure.warrant.until().is_none() || !tenure.warrant.holds())
    }

    /// Changes whenever this engine has taken over environments, other than those that it had when it opened.
    pub fn adoptions(&self) -> watch::Receiver<()> {
        self.replica().adoptions.subscribe()
    }
}

impl Environment {
    /// Whether this engine is the one that works here. A handle for which that has ceased to be so stays that way.
    pub fn is_owned(&self) -> bool {
        let is_claimed = || lock(&self.tenure.lanes).get(&self.name).is_some_and(|lane| lane.is_granted());
        (self.tenure.is_sole() || is_claimed()) && self.tenure.warrant.holds()
    }

    /// The result of `work`, unless this engine is not the owner, or ceases to be: then `work` is dropped at once.
    pub(crate) async fn while_owned<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        if self.is_owned() { self.tenure.warrant.during(work).await } else { None }
    }

    pub(crate) fn require_ownership(&self) -> Result<(), Error> {
        self.is_owned().then_some(()).ok_or(Error::TakenOver)
    }

    /// [`Engine::spawn`], for an owner's work.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        let (environment, task) = (self.clone(), Box::pin(task));
        self.engine.spawn(async move { environment.while_owned(task).await })
    }
}
