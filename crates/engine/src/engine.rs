use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use reeve_backend::Scope;
use reeve_store::{EnvironmentRecord, Store};
use reeve_wire::EnvironmentSummary;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    Config, Contractor, Environment, EnvironmentName, Error, StateDirectory, directory,
    lane::{Progress, lock, prune},
    ownership::{Replica, Tenure},
    upkeep::Caretaker,
    worker,
};

/// How long an engine that is leaving gives its backends to kill the commands that were dropped.
const DRAIN_PATIENCE: Duration = Duration::from_secs(10);

/// The one user of a state directory, and the owner of its environments or of a share of a database's. Clones share it.
#[derive(Debug, Clone)]
pub struct Engine(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    directory: StateDirectory,
    config: Config,
    store: Store,
    tenure: Mutex<Arc<Tenure>>,
    replica: Replica,
    /// It outlives a tenure, as those who follow an environment do not care who owns it.
    progress: Mutex<HashMap<EnvironmentName, Progress>>,
    /// How many tasks must end before the engine is idle.
    tasks: watch::Sender<usize>,
    closing: CancellationToken,
    /// Changes whenever a token is revoked.
    revocations: watch::Sender<()>,
    caretaker: Caretaker,
    engagement: watch::Sender<Option<Arc<dyn Contractor>>>,
}

impl Engine {
    /// Opens the store, and takes up whatever an earlier engine left unfinished.
    pub async fn open(directory: StateDirectory, config: Config) -> Result<Self, Error> {
        let store = match &config.postgres {
            Some(postgres) => {
                let mut postgres = postgres.clone();
                // The write of a replica that is paused or cut off must not outlast its lease, and hold off the next owner.
                postgres.abandon_after = config.replica.lease;
                Store::open_shared(directory.path(), &postgres).await?
            }
            None => Store::open(directory.path()).await?,
        };
        let replica = if store.is_shared() { Replica::of(directory.path())? } else { Replica::default() };
        let (tenure, progress, tasks, closing, revocations, caretaker, engagement) = Default::default();
        let shared = Shared {
            directory,
            config,
            store,
            tenure,
            replica,
            progress,
            tasks,
            closing,
            revocations,
            caretaker,
            engagement,
        };
        let engine = Self(Arc::new(shared));
        if engine.store().is_shared() {
            return engine.replica().join(&engine).await.map(|()| engine);
        }
        engine.store().take_over().await?;
        for name in engine.store().with_unfinished_work().await? {
            worker::wake(&engine.environment(name.parse()?));
        }
        crate::runs::take_up(&engine).await?;
        Ok(engine)
    }

    /// A handle on an environment, which need not exist: its first operation makes it.
    pub fn environment(&self, name: EnvironmentName) -> Environment {
        Environment::new(self.clone(), name)
    }

    pub async fn environments(&self) -> Result<Vec<EnvironmentSummary>, Error> {
        let mut listings = Vec::new();
        for record in self.store().environments().await? {
            let resources = self.store().resource_count(&record.name).await?;
            let EnvironmentRecord { name, backend, scenario_name, revision, desired, .. } = record;
            listings.push(EnvironmentSummary {
                name,
                backend,
                scenario_name: desired.and(scenario_name),
                revision,
                resources,
            });
        }
        Ok(listings)
    }

    pub fn directory(&self) -> &Path {
        self.0.directory.path()
    }

    /// Resolves once no operation is being admitted or run, and no run is going on. It is safe to cancel.
    pub async fn idle(&self) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.0.tasks.subscribe().wait_for(|tasks| *tasks == 0).await;
    }

    /// Admits nothing more and starts no further step. Reads go on working, and whoever waits is answered.
    ///
    /// A running operation ends `cancelled` once its calls have settled. What it leaves undone, and what is still
    /// queued, runs when the directory is next opened.
    pub fn begin_shutdown(&self) {
        self.0.closing.cancel();
    }

    /// What keeps admitted operations from running in some environment. After a store's fault, it tries again itself.
    pub fn stalls(&self) -> Vec<Error> {
        lock(&self.tenure().lanes).values().filter_map(|lane| lane.stall()).collect()
    }

    /// Resolves once the shutdown has begun. It is safe to cancel.
    pub async fn shutting_down(&self) {
        self.0.closing.cancelled().await;
    }

    pub fn is_shutting_down(&self) -> bool {
        self.0.closing.is_cancelled()
    }

    /// [Begins the shutdown](Self::begin_shutdown), waits for the work to settle, hands over, and closes the store.
    pub async fn shutdown(&self) {
        self.begin_shutdown();
        self.caretaker().dismissed().await;
        self.idle().await;
        let _ = tokio::time::timeout(DRAIN_PATIENCE, self.config().drain_backends()).await;
        self.replica().leave().await;
        self.store().close().await;
    }

    /// A handle that does not keep the engine, or the lock on its directory.
    pub(crate) fn downgrade(&self) -> impl Fn() -> Option<Self> + Send + use<> {
        let shared = Arc::downgrade(&self.0);
        move || shared.upgrade().map(Self)
    }

    /// For a layer above the engine that has tables of its own. It writes them through a [`Custody`](crate::Custody).
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    pub(crate) fn closing(&self) -> &CancellationToken {
        &self.0.closing
    }

    /// Changes whenever a task begins or ends.
    pub(crate) fn tasks(&self) -> watch::Receiver<usize> {
        self.0.tasks.subscribe()
    }

    pub(crate) fn revocations(&self) -> &watch::Sender<()> {
        &self.0.revocations
    }

    pub(crate) fn engagement(&self) -> &watch::Sender<Option<Arc<dyn Contractor>>> {
        &self.0.engagement
    }

    pub(crate) fn caretaker(&self) -> &Caretaker {
        &self.0.caretaker
    }

    pub(crate) fn replica(&self) -> &Replica {
        &self.0.replica
    }

    pub(crate) fn tenure(&self) -> Arc<Tenure> {
        lock(&self.0.tenure).clone()
    }

    /// Returns the tenure that `next` follows.
    pub(crate) fn succeed(&self, next: Arc<Tenure>) -> Arc<Tenure> {
        std::mem::replace(&mut lock(&self.0.tenure), next)
    }

    pub(crate) fn progress(&self, name: &EnvironmentName) -> Progress {
        let mut all = lock(&self.0.progress);
        prune(&mut all, |progress| progress.sender_count() > 1 || progress.receiver_count() > 0);
        all.entry(name.clone()).or_default().clone()
    }

    pub(crate) fn wake_watchers_of(&self, name: &EnvironmentName) {
        lock(&self.0.progress).get(name).inspect(|progress| progress.send_modify(|_| ()));
    }

    /// Has all that waits for a change of the store look again, and forgets the faults that were told to it.
    pub(crate) fn wake_watchers(&self) {
        lock(&self.0.progress).values().for_each(|progress| _ = progress.send_replace(None));
        self.0.tasks.send_modify(|_| ());
        self.0.revocations.send_replace(());
        self.0.caretaker.expiry_changed();
    }

    pub(crate) fn scope(&self, environment: &str, fence: u64) -> Scope {
        Scope::new(self.store().id(), environment, fence, directory::backend_directory(self.directory(), environment))
    }

    /// Runs a task to its end, whether or not its caller stays, and keeps the engine from idling until then.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        struct Counted(watch::Sender<usize>);
        impl Drop for Counted {
            fn drop(&mut self) {
                self.0.send_modify(|tasks| *tasks -= 1);
            }
        }
        self.0.tasks.send_modify(|tasks| *tasks += 1);
        let (counted, task) = (Counted(self.0.tasks.clone()), Box::pin(task));
        tokio::spawn(async move {
            // Dropped after the task and its handles on the engine, so that an idle engine can be released.
            let _counted = counted;
            task.await
        })
    }
}
