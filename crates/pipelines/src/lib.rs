//! Pipelines: episodes and scripts, checked and retried. It is a part of Reeve's server, and no interface for others.
//!
//! `graph` compiles a pipeline to workflows, and `machine` has `reeve-workflow` run them and answers its questions.
//! Both are pure. A `conductor` journals what its machine is told, and only then has `work` done in the nodes.
//! Start at [`Pipelines`].
#![doc(hidden)]

mod callers;
mod conductor;
mod contract;
mod graph;
mod machine;
mod prompt;
mod reading;
mod request;
mod starting;
mod work;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reeve_agents::Gateway;
use reeve_contracts::Json;
use reeve_engine::{EnvironmentName, Error};
use reeve_store::Store;
use serde_json::{Map, Value};

use self::{callers::Callers, conductor::Leash};

/// After a fault of the store.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Of a run's input, and of a stage's output.
const MAX_VALUE_BYTES: usize = 1 << 20;

/// A run's records hold such a value some levels down, and JSON is read back only to a depth of 128.
const MAX_VALUE_DEPTH: usize = 64;

/// The pipeline runs of all of an engine's environments. Clones share it.
#[derive(Debug, Clone)]
pub struct Pipelines(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    gateway: Gateway,
    /// By environment and id, the runs that have a conductor.
    leashes: Mutex<HashMap<(EnvironmentName, String), Leash>>,
    /// Each start holds it for reading. So whoever has held it for writing finds every run that was asked for before.
    door: Arc<tokio::sync::RwLock<()>>,
}

impl Pipelines {
    /// A gateway has one. For as long as that lives, it does the engine's pipeline steps and serves `run_pipeline`.
    pub fn new(gateway: Gateway) -> Self {
        let shared = Arc::new(Shared { gateway: gateway.clone(), leashes: Mutex::default(), door: Arc::default() });
        gateway.engine().engage(Arc::new(Callers(Arc::downgrade(&shared))));
        gateway.serve_child_runs(Box::new(Callers(Arc::downgrade(&shared))));
        Self(shared)
    }

    pub fn gateway(&self) -> &Gateway {
        &self.0.gateway
    }

    fn store(&self) -> &Store {
        self.gateway().engine().store()
    }

    /// Takes up the runs that another engine left: now, and whenever this one takes environments over.
    pub async fn take_up(&self) -> Result<(), Error> {
        let pipelines = self.clone();
        let take_up = move || {
            let pipelines = pipelines.clone();
            async move { pipelines.conduct_all().await }
        };
        self.gateway().at_each_adoption("pipeline runs", take_up).await
    }

    async fn conduct_all(&self) -> Result<(), Error> {
        for (name, id) in self.store().live_pipeline_runs().await? {
            let environment = self.gateway().engine().environment(name.parse()?);
            if environment.is_owned() {
                self.conduct(&environment.custody().await?, &id, None);
            }
        }
        Ok(())
    }
}

/// The error completes the sentence "the value …".
fn check_extent(value: &Value) -> Result<(), String> {
    fn is_deeper(value: &Value, levels: usize) -> bool {
        let mut inner =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
        inner.any(|inner| levels == 0 || is_deeper(inner, levels - 1))
    }
    if is_deeper(value, MAX_VALUE_DEPTH) {
        return Err(format!("nests more than {MAX_VALUE_DEPTH} deep"));
    }
    check_size(Json::new(value).as_str().len())
}

/// Likewise.
fn check_size(bytes: usize) -> Result<(), String> {
    (bytes <= MAX_VALUE_BYTES).then_some(()).ok_or_else(|| format!("is larger than {} MiB", MAX_VALUE_BYTES >> 20))
}

/// Whether it says nothing about a run, which goes on once the store is back or another engine has it.
fn is_passing(error: &Error) -> bool {
    matches!(error, Error::ShuttingDown | Error::TakenOver | Error::StoreAway(_) | Error::StoreFull | Error::Busy)
}

/// Reads a document that was stored here. The parser's message could quote a secret, so it is dropped.
fn decode<T: serde::de::DeserializeOwned>(document: &Json) -> Result<T, Error> {
    document
        .parse()
        .map_err(|_| Error::Store("a record of a pipeline run cannot be read; is it a newer Reeve's?".into()))
}
