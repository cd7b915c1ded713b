//! The one path of every call, and the episodes that calls belong to.
//!
//! The store has the state. An environment's owner keeps a copy of what is live in a [`Venue`], decides there, and
//! writes under its fence before it acts or answers.

mod agent;
mod assignment;
mod books;
mod call;
mod checkpoint;
mod control;
mod failure;
mod flights;
mod grants;
mod hooks;
mod inbox;
mod joining;
mod lifetime;
mod node;
mod registry;
mod spending;
mod stages;
mod token;
mod tool;
mod tools;
mod venue;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
};

use reeve_contracts::Json;
use reeve_engine::{Engine, Environment, EnvironmentName, Error};

pub use self::{
    agent::Agent,
    assignment::{Assignment, Footing},
    call::Call,
    failure::Failure,
    flights::Progress,
    grants::Shell,
    inbox::mask_within,
    node::{Capture, Job, Ran},
    tools::{ChildRuns, original_tool},
};
pub(crate) use self::{
    agent::Enrolment,
    grants::{Grants, name_of, settings_of},
    spending::Reservation,
    tool::{Builtin, Tool, builtin},
    venue::Venue,
};
use crate::{Courier, runner::Runners};

/// The agents of all of an engine's environments. Clones share it.
#[derive(Debug, Clone)]
pub struct Gateway(Arc<Shared>);

/// Held while an environment's venue is opened, so that it has only one.
type Site = Arc<tokio::sync::Mutex<Weak<Venue>>>;

#[derive(Debug)]
struct Shared {
    engine: Engine,
    venues: Mutex<HashMap<EnvironmentName, Site>>,
    runners: Runners,
    courier: OnceLock<Arc<dyn Courier>>,
    child_runs: OnceLock<Box<dyn ChildRuns>>,
}

impl Gateway {
    /// An engine has one gateway.
    pub fn new(engine: Engine) -> Self {
        Self(Arc::new(Shared {
            engine,
            venues: Mutex::default(),
            runners: Runners::default(),
            courier: OnceLock::new(),
            child_runs: OnceLock::new(),
        }))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Names who serves `run_pipeline`. The first stands. It must not hold the gateway.
    pub fn serve_child_runs(&self, runs: Box<dyn ChildRuns>) {
        let _ = self.0.child_runs.set(runs);
    }

    /// Names who sends what is in the outbox. The first stands.
    pub fn serve_outbox(&self, courier: Arc<dyn Courier>) {
        let _ = self.0.courier.set(courier);
    }

    pub(crate) fn courier(&self) -> Option<Arc<dyn Courier>> {
        self.0.courier.get().cloned()
    }

    pub(crate) fn runners(&self) -> &Runners {
        &self.0.runners
    }

    /// Takes up the episodes that another engine left live: now, and whenever this one takes environments over.
    pub async fn resume(&self) -> Result<(), Error> {
        let gateway = self.clone();
        let take_up = move || {
            let gateway = gateway.clone();
            async move { gateway.take_up().await }
        };
        self.at_each_adoption("agents", take_up).await
    }

    /// Awaits `take_up` now, and again, until it succeeds, whenever the engine takes environments over.
    pub async fn at_each_adoption<F: Future<Output = Result<(), Error>> + Send>(
        &self,
        what: &'static str,
        take_up: impl Fn() -> F + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let (engine, mut adoptions) = (self.engine().clone(), self.engine().adoptions());
        take_up().await?;
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    () = engine.shutting_down() => return,
                    _ = adoptions.changed() => {}
                }
                while let Err(error) = take_up().await
                    && !engine.is_shutting_down()
                {
                    tracing::warn!("cannot look for {what} to take up: {error}");
                    tokio::time::sleep(lifetime::RETRY_PAUSE).await;
                }
            }
        });
        Ok(())
    }

    async fn take_up(&self) -> Result<(), Error> {
        for name in self.engine().store().with_live_agents().await? {
            let environment = self.engine().environment(name.parse()?);
            if environment.is_owned()
                && let Err(error) = self.venue(&environment).await
            {
                tracing::error!(environment = name, "cannot take its agents up: {error}");
            }
        }
        Ok(())
    }

    /// A venue lasts while an agent is live in it, and is otherwise opened for each request.
    pub(crate) async fn venue(&self, environment: &Environment) -> Result<Arc<Venue>, Error> {
        let site = self.site(environment.name());
        let mut site = site.lock_owned().await;
        if let Some(venue) = site.upgrade().filter(|venue| !venue.custody.is_over()) {
            return Ok(venue);
        }
        let (gateway, environment) = (self.clone(), environment.clone());
        // Opening starts tasks, so a caller who hangs up must not leave it half done.
        let open = self.engine().spawn(async move {
            let venue = Venue::open(gateway, &environment).await?;
            *site = Arc::downgrade(&venue);
            Ok(venue)
        });
        open.await?
    }

    fn site(&self, name: &EnvironmentName) -> Site {
        let mut venues = lock(&self.0.venues);
        if !venues.contains_key(name) {
            let is_vacant = |site: &Site| site.try_lock().is_ok_and(|venue| venue.strong_count() == 0);
            venues.retain(|_, site| Arc::strong_count(site) > 1 || !is_vacant(site));
        }
        venues.entry(name.clone()).or_default().clone()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A list for a message.
pub(crate) fn quoted(names: impl Iterator<Item = impl std::fmt::Display>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// `kind`, a dash and `BYTES` random bytes in hexadecimal.
pub(crate) fn new_id<const BYTES: usize>(kind: &str) -> Result<String, Error> {
    let mut random = [0; BYTES];
    getrandom::fill(&mut random).map_err(reeve_store::Error::from)?;
    Ok(format!("{kind}-{}", hex::encode(random)))
}

/// Reads a document that was stored here. The parser's message could quote a secret, so it is dropped.
pub(crate) fn decode<T: serde::de::DeserializeOwned>(document: &Json) -> Result<T, Error> {
    document.parse().map_err(|_| Error::Store("a record of an agent cannot be read; is it a newer Reeve's?".into()))
}
