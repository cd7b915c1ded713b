use std::{collections::BTreeMap, fmt, num::NonZeroUsize, sync::Arc, time::Duration};

use reeve_backend::{Backend, async_trait};

use crate::{Backoff, Error, ReplicaConfig};

const CALL_BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(30) };
const STORE_BACKOFF: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(5) };

/// Backends that are opened when an environment first needs them, such as those that are other programs.
#[async_trait]
pub trait Catalogue: Send + Sync + 'static {
    /// `None` if it has no backend of that name. Any caller of the API can choose the name.
    async fn open(&self, name: &str) -> Result<Option<Arc<dyn Backend>>, reeve_backend::Error>;
}

/// What an engine is made of. It knows its backends only by name and by trait.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    backends: BTreeMap<String, Arc<dyn Backend>>,
    catalogue: Option<Arc<dyn Catalogue>>,
    default_backend: String,
    /// Where the records are, if they are shared with other engines and not in the state directory.
    pub postgres: Option<reeve_store::Postgres>,
    roaming: Vec<String>,
    pub replica: ReplicaConfig,
    /// The most backend calls that one operation has in flight.
    pub concurrency: NonZeroUsize,
    /// The most unfinished operations in one environment. `down` is admitted whatever the count.
    pub queue_depth: u64,
    /// The pauses between the tries of one backend call.
    pub call_backoff: Backoff,
    /// The pauses before work that a fault of the store has stopped is taken up again.
    pub store_backoff: Backoff,
    /// How many audit records of callers without a valid token are kept. Older ones are dropped.
    pub strangers_remembered: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no backend `{name}`; this build has {}", known.join(", "))]
#[non_exhaustive]
pub struct UnknownBackend {
    pub name: String,
    pub known: Vec<String>,
}

impl Config {
    /// Starts with one backend, which is the default.
    pub fn new(name: &str, backend: impl Backend) -> Self {
        Self::sharing(name, Arc::new(backend))
    }

    /// The same, for a backend that its caller uses too.
    pub fn sharing(name: &str, backend: Arc<dyn Backend>) -> Self {
        let concurrency = const { NonZeroUsize::new(64).expect("not zero") };
        Self {
            backends: BTreeMap::from([(name.into(), backend)]),
            catalogue: None,
            default_backend: name.into(),
            postgres: None,
            roaming: Vec::new(),
            replica: ReplicaConfig::default(),
            concurrency,
            queue_depth: 256,
            call_backoff: CALL_BACKOFF,
            store_backoff: STORE_BACKOFF,
            strangers_remembered: 10_000,
        }
    }

    #[must_use]
    pub fn with_backend(mut self, name: &str, backend: impl Backend) -> Self {
        self.backends.insert(name.into(), Arc::new(backend));
        self
    }

    /// Where to look for a backend that is not one of this configuration's own.
    #[must_use]
    pub fn with_catalogue(self, catalogue: impl Catalogue) -> Self {
        Self { catalogue: Some(Arc::new(catalogue)), ..self }
    }

    /// Chooses the backend for an environment that is empty, when its request names none.
    #[must_use]
    pub fn with_default(self, name: &str) -> Self {
        Self { default_backend: name.into(), ..self }
    }

    /// Says that every replica reaches what this backend builds, so that its environments may change hands.
    ///
    /// Those of any other backend are pinned to the state directory of the engine that built them.
    #[must_use]
    pub fn with_roaming(mut self, name: &str) -> Self {
        self.roaming.push(name.into());
        self
    }

    pub(crate) fn roaming(&self) -> &[String] {
        &self.roaming
    }

    pub(crate) fn default_backend(&self) -> &str {
        &self.default_backend
    }

    pub(crate) async fn drain_backends(&self) {
        futures_util::future::join_all(self.backends.values().map(|backend| backend.drain())).await;
    }

    pub(crate) async fn backend(&self, name: &str) -> Result<Arc<dyn Backend>, Error> {
        let found = match (self.backends.get(name), &self.catalogue) {
            (None, Some(catalogue)) => catalogue.open(name).await?,
            (own, _) => own.cloned(),
        };
        Ok(found.ok_or_else(|| UnknownBackend { name: name.into(), known: self.backends.keys().cloned().collect() })?)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("backends", &self.backends.keys()).finish_non_exhaustive()
    }
}
