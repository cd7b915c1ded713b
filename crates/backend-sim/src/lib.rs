//! A backend that builds nothing. It keeps a simulated world that outlives the engine, for tests, for dry runs
//! and for hosts that cannot run another backend.
//!
//! A test keeps a clone of the [`SimBackend`] that it hands over, and with that makes calls go wrong, removes resources
//! and answers commands:
//!
//! ```
//! use reeve_backend::{Address, Exit};
//! use reeve_backend_sim::{Call, Fault, SimBackend, process};
//!
//! let sim = SimBackend::new();
//! let web: Address = "provision.node.web".parse().expect("it is an address");
//! sim.inject(Call::Start, &web, Fault::Transient);
//! sim.answer_commands(|node, _command| process(format!("this is {node}"), async { Exit::SUCCESS }));
//! assert!(sim.existing().is_empty());
//! ```

mod commands;
mod faults;
mod offer;
mod world;

use std::{
    collections::{HashMap, hash_map::Entry},
    io,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

pub use commands::process;
pub use faults::{Call, Fault};
use reeve_backend::{
    Backend, Change, Command, Error, Hint, Hints, Holding, Instance, Intent, LogStream, Observed, Presence, Process,
    Realized, Scope, async_trait,
    futures_util::{StreamExt, stream},
};
use reeve_contracts::{Address, ResourceType, Target};
use tokio::sync::watch;

use crate::{commands::Shell, faults::Script, world::World};

/// The `sim` backend. Clones share their worlds, faults and record of calls.
#[derive(Debug, Clone, Default)]
pub struct SimBackend {
    latency: Duration,
    is_undisturbed: bool,
    /// Where the worlds are, if not in the state directory.
    shared: Option<PathBuf>,
    worlds: Arc<Mutex<HashMap<PathBuf, World>>>,
    script: Arc<Mutex<Script>>,
    /// Changes whenever something is done behind the engine's back.
    meddled: watch::Sender<()>,
    looks: Arc<AtomicU64>,
    shell: Arc<Mutex<Shell>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SimBackend {
    /// A backend with no latency and no fault, which keeps each world in its environment's directory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every call that changes something take this long.
    #[must_use]
    pub fn with_latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// Keeps the worlds in a directory that several engines reach, so that an environment's next owner finds its own.
    #[must_use]
    pub fn with_worlds_in(self, directory: PathBuf) -> Self {
        Self { shared: Some(directory), ..self }
    }

    /// Says that no fault will be [injected](Self::inject). One gives no hint, so otherwise the engine keeps looking.
    #[doc(hidden)]
    #[must_use]
    pub fn undisturbed(self) -> Self {
        Self { is_undisturbed: true, ..self }
    }

    /// Makes the next `call` for `address` go wrong, once.
    pub fn inject(&self, call: Call, address: &Address, fault: Fault) {
        lock(&self.script).inject(call, address.clone(), fault);
    }

    /// Has `answer` stand in for every command from now on. It is given the node. Without one, no command can be run.
    pub fn answer_commands(&self, answer: impl Fn(&str, &Command) -> Process + Send + Sync + 'static) {
        *lock(&self.shell) = Shell(Arc::new(answer));
    }

    /// The calls that changed something since this was last asked. Nothing is kept until it has been asked once.
    pub fn take_calls(&self) -> Vec<(Call, Address)> {
        lock(&self.script).take_calls()
    }

    /// How many times a resource has been observed.
    #[doc(hidden)]
    pub fn looks(&self) -> u64 {
        self.looks.load(Ordering::Relaxed)
    }

    /// What exists in the worlds that this backend has opened.
    pub fn existing(&self) -> Vec<Address> {
        lock(&self.worlds).values().flat_map(World::addresses).collect()
    }

    /// Removes a resource behind the engine's back, with all that is placed on it.
    pub fn destroy(&self, address: &Address) -> io::Result<()> {
        lock(&self.worlds).values_mut().try_for_each(|world| world.remove(address))?;
        self.meddled.send_replace(());
        Ok(())
    }

    fn directory(&self, scope: &Scope) -> PathBuf {
        let below = |shared: &PathBuf| shared.join(&scope.store_id).join(&scope.environment_id);
        self.shared.as_ref().map_or_else(|| scope.directory.clone(), below)
    }

    /// A shared world is changed by other processes too, so the highest fence is kept beside it.
    fn change_world(&self, scope: &Scope, act: impl FnOnce(&mut World) -> io::Result<()>) -> Result<(), Error> {
        if self.shared.is_some() {
            Scope::new(&scope.store_id, &scope.environment_id, scope.fence, self.directory(scope)).claim()?;
        }
        self.in_world(scope, act)
    }

    fn in_world<T>(&self, scope: &Scope, act: impl FnOnce(&mut World) -> io::Result<T>) -> Result<T, Error> {
        let directory = self.directory(scope);
        let failed = |error| Error::failed(format!("the simulated world in {}: {error}", directory.display()));
        let mut worlds = lock(&self.worlds);
        let world = match worlds.entry(directory.clone()) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(closed) => closed.insert(World::open(&directory, scope.fence).map_err(failed)?),
        };
        world.admit(scope.fence).and_then(|()| act(world)).map_err(failed)
    }

    /// Runs one effect, under whatever fault was injected for it.
    async fn perform(
        &self,
        scope: &Scope,
        call: Call,
        intent: &Intent,
        effect: impl FnOnce(&mut World) -> io::Result<()>,
    ) -> Result<Realized, Error> {
        let fault = lock(&self.script).begin(call, &intent.resource.address);
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        match fault {
            Some(Fault::FailBefore) => return Err(Error::failed("a simulated failure").without_effect()),
            Some(Fault::Transient) => return Err(Error::failed("a simulated hiccup").without_effect().transient()),
            Some(Fault::HangBefore) => std::future::pending().await,
            _ => self.change_world(scope, effect)?,
        }
        match fault {
            Some(Fault::FailAfter) => Err(Error::failed("a simulated failure")),
            Some(Fault::HangAfter) => std::future::pending().await,
            Some(Fault::Panic) => panic!("a simulated crash"),
            Some(fault) => Ok(fault.distort(intent, offer::account_of(intent))),
            None => Ok(offer::account_of(intent)),
        }
    }
}

#[async_trait]
impl Backend for SimBackend {
    fn target(&self) -> Target {
        offer::target()
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.perform(scope, Call::Apply, &change.intent, |world| world.put(&change.intent)).await
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.perform(scope, Call::Start, &change.intent, |world| world.start(&change.intent.resource.address)).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        let intent = holding.latest();
        self.perform(scope, Call::Delete, intent, |world| world.remove(&intent.resource.address)).await.map(drop)
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.looks.fetch_add(1, Ordering::Relaxed);
        let resource = &intent.resource;
        if lock(&self.script).fault(Call::Observe, &resource.address).is_some() {
            return Presence::Unknown("a simulated failure".into()).into();
        }
        let presence = self.in_world(scope, |world| Ok(world.compare(intent)));
        let mut observed = Observed::from(presence.unwrap_or_else(|error| Presence::Unknown(error.to_string())));
        if resource.resource_type == ResourceType::Node && matches!(observed.presence, Presence::Present(_)) {
            observed.instances.extend(offer::node_name(intent).map(Instance::new));
        }
        observed
    }

    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        let counted = node.rsplit_once('-').filter(|(_, index)| index.parse::<u64>().is_ok()).map(|(name, _)| name);
        let has = |world: &World, name| world.has(&format!("provision.node.{name}"));
        if !self.in_world(scope, |world| Ok(has(world, node) || counted.is_some_and(|name| has(world, name))))? {
            return Err(Error::not_found(format!("there is no simulated node `{node}`")));
        }
        let Shell(answer) = lock(&self.shell).clone();
        Ok(answer(node, &command))
    }

    /// Nothing runs, so nothing has been written.
    async fn logs(&self, _: &Scope, _: Option<&str>) -> Result<LogStream, Error> {
        Ok(stream::empty().boxed())
    }

    fn builds_outages(&self) -> bool {
        true
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        self.in_world(scope, |world| Ok(world.addresses().collect()))
    }

    async fn discard(&self, scope: &Scope, address: &Address) -> Result<(), Error> {
        self.change_world(scope, |world| world.remove(address))
    }

    async fn watch(&self, _: &Scope) -> Result<Hints, Error> {
        let next =
            async |mut meddled: watch::Receiver<()>| meddled.changed().await.ok().map(|()| (Hint::Anything, meddled));
        Ok(stream::unfold(self.meddled.subscribe(), next).boxed())
    }

    fn hints_at_all_drift(&self) -> bool {
        self.is_undisturbed
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        self.change_world(scope, World::erase)
    }
}
