//! What the engine does unasked: it repairs drift, takes down what has expired, and forgets old history.
//!
//! Every change that it makes to an environment is an ordinary operation, by the actor `reconciler`.

mod expiry;
mod keeper;
mod pacing;
mod pass;
mod policy;
mod repairing;
mod retention;
mod settings;
mod view;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use reeve_wire::RepairPolicy;
pub use settings::LONGEST_TTL;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;

use self::keeper::Keeper;
use crate::{Backoff, Engine, Environment, EnvironmentName, Error, lane::lock};

/// How an engine looks after its environments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpkeepConfig {
    /// The policy of an environment that has none of its own. With `None`, as suits an engine that comes and goes,
    /// only an environment that is [attended](Environment::attend) is looked at.
    pub policy: Option<RepairPolicy>,
    /// The least time between looks for the drift of which no hint tells.
    pub interval: Duration,
    /// The pauses between repairs that fail, or that do not last.
    pub backoff: Backoff,
}

impl UpkeepConfig {
    pub fn new(policy: Option<RepairPolicy>) -> Self {
        let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(300) };
        Self { policy, interval: Duration::from_secs(2), backoff }
    }
}

/// An engine's background tasks, and what they share with its requests.
#[derive(Debug, Default)]
pub(crate) struct Caretaker {
    /// Set once upkeep has started.
    config: OnceLock<UpkeepConfig>,
    /// Changes whenever an expiry may have been set or spent.
    expiries: watch::Sender<()>,
    tasks: TaskTracker,
    reading: Reading,
}

/// Keepers take turns at the store. Thousands wake at a takeover, and would keep requests from it until all timed out.
#[derive(Debug)]
struct Reading(Semaphore);

impl Default for Reading {
    fn default() -> Self {
        Self(Semaphore::new(3))
    }
}

/// The keepers of one tenure's environments.
#[derive(Debug, Default)]
pub(crate) struct Keepers(Mutex<HashMap<EnvironmentName, Arc<Keeper>>>);

impl Caretaker {
    pub(crate) fn expiry_changed(&self) {
        self.expiries.send_replace(());
    }

    /// Resolves once the engine is shutting down and every task has seen that.
    pub(crate) async fn dismissed(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

impl Engine {
    /// Starts to look after the environments, until the engine shuts down. A second call changes nothing.
    pub async fn start_upkeep(&self, config: UpkeepConfig) -> Result<(), Error> {
        if self.caretaker().config.set(config).is_err() {
            return Ok(());
        }
        self.in_background(expiry::enforce(self.clone()));
        self.in_background(retention::enforce(self.clone()));
        if config.policy.is_some() {
            for record in self.store().environments().await?.iter().filter(|record| record.desired.is_some()) {
                self.environment(record.name.parse()?).reconsider();
            }
        }
        Ok(())
    }

    /// Runs a task that does not count as work: it keeps no engine from leaving, and is dropped when one does.
    fn in_background(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.caretaker().tasks.spawn(self.closing().clone().run_until_cancelled_owned(task));
    }
}

impl Environment {
    /// Says that something has changed, so that the reconciler looks again, if one looks at all.
    pub(crate) fn reconsider(&self) {
        let stands_guard = self.engine.caretaker().config.get().is_some_and(|config| config.policy.is_some());
        if stands_guard {
            self.tell_keeper(Keeper::wake);
        } else if let Some(keeper) = self.keeper() {
            keeper.wake();
        }
    }

    fn keeper(&self) -> Option<Arc<Keeper>> {
        lock(&self.tenure.keepers.0).get(&self.name).cloned()
    }

    /// Tells the environment's one keeper, which is started if need be. Only an owner has one, once upkeep has started.
    fn tell_keeper(&self, tell: fn(&Keeper)) {
        let Some(&config) = self.engine.caretaker().config.get().filter(|_| self.is_owned()) else { return };
        let start = || {
            let keeper = Arc::new(Keeper::new(config));
            let (environment, keep) = (self.clone(), Box::pin(keeper.clone().run(self.clone())));
            self.engine.in_background(async move { _ = environment.while_owned(keep).await });
            keeper
        };
        tell(lock(&self.tenure.keepers.0).entry(self.name.clone()).or_insert_with(start));
    }

    /// Lets go of a keeper that has nothing to keep, unless it has been told something since. Returns whether it did.
    fn dismiss(&self, keeper: &Keeper) -> bool {
        let mut keepers = lock(&self.tenure.keepers.0);
        !keeper.was_woken() && keepers.remove(&self.name).is_some()
    }
}
