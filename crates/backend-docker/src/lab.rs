//! One environment on one Engine: the names and labels of its objects, and what its calls share.

use std::{
    collections::HashMap,
    fs, io,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bollard::{
    Docker,
    models::{ContainerCreateBody, ContainerInspectResponse, ContainerSummary},
    query_parameters::{CreateContainerOptions, ListContainersOptions, RemoveContainerOptions},
};
use reeve_backend::{Address, Error, Scope};
pub(crate) use reeve_blueprint::digest_of;
use reeve_blueprint::interior::Memories;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use crate::{
    Result,
    design::Shared,
    engine::{Answer, Engine, Engines},
};

const STORE: &str = "reeve.store";
const ENVIRONMENT: &str = "reeve.environment";
const FENCE: &str = "reeve.fence";
pub(crate) const ADDRESS: &str = "reeve.address";
pub(crate) const ROLE: &str = "reeve.role";
pub(crate) const NODE: &str = "reeve.node";
pub(crate) const INSTANCE: &str = "reeve.instance";
/// The digest of all about an object that cannot be changed once it is made.
pub(crate) const SHAPE: &str = "reeve.shape";

pub(crate) type Labels = HashMap<String, String>;

pub(crate) fn label<'a>(labels: &'a Option<Labels>, key: &str) -> &'a str {
    labels.as_ref().and_then(|labels| labels.get(key)).map_or("", String::as_str)
}

/// What is kept in the environment's directory, from its first effect until it is released.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// A later `down` must find the same Engine, whatever `DOCKER_HOST` then says.
    host: Option<String>,
    fence: u64,
    /// The digest of the names that every running node has been told.
    pub names: String,
    /// As of the latest operation, for the calls that come between operations.
    #[serde(default)]
    pub default_image: String,
}

/// The Engine kills containers side by side, but unplugs them one by one. With a few at a time those two overlap, and
/// with all at once the first is unplugged only when nearly all are killed.
const REMOVALS_AT_ONCE: usize = 6;

/// What outlives one call.
#[derive(Debug)]
pub(crate) struct Common {
    shared: Mutex<Option<Arc<Shared>>>,
    removals: Semaphore,
    pub router: tokio::sync::Mutex<()>,
    pub relays: tokio::sync::Mutex<()>,
    pub memories: Memories,
}

impl Default for Common {
    fn default() -> Self {
        Self {
            shared: Mutex::default(),
            removals: Semaphore::new(REMOVALS_AT_ONCE),
            router: Default::default(),
            relays: Default::default(),
            memories: Memories::default(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Lab {
    pub engine: Arc<Engine>,
    pub common: Arc<Common>,
    scope: Scope,
}

fn record_path(scope: &Scope) -> PathBuf {
    scope.directory.join("docker.json")
}

pub(crate) fn unwritable(error: io::Error) -> Error {
    Error::failed(format!("cannot write in the environment's directory: {error}"))
}

impl Record {
    fn read(scope: &Scope) -> Self {
        fs::read(record_path(scope)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }
}

impl Lab {
    pub(crate) async fn open(engines: &Engines, scope: &Scope, common: Arc<Common>) -> Result<Self> {
        let Record { host, fence, .. } = Record::read(scope);
        if scope.fence < fence {
            return Err(Error::failed("a newer engine has taken this environment over").without_effect());
        }
        Ok(Self { engine: engines.reach(host).await?, common, scope: scope.clone() })
    }

    pub(crate) fn docker(&self) -> &Docker {
        &self.engine.docker
    }

    /// A path in the environment's directory.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scope.directory.join(name)
    }

    pub(crate) fn record(&self) -> Record {
        Record::read(&self.scope)
    }

    pub(crate) fn keep_record(&self, names: String) -> Result<()> {
        let default_image = self.shared()?.default_image.clone();
        let record = Record { host: Some(self.engine.host.clone()), fence: self.scope.fence, names, default_image };
        let (path, draft) = (record_path(&self.scope), self.scope.directory.join("docker.json.new"));
        fs::create_dir_all(&self.scope.directory)
            .and_then(|()| fs::write(&draft, serde_json::json!(record).to_string()))
            .and_then(|()| fs::rename(&draft, path))
            .map_err(unwritable)
    }

    pub(crate) fn drop_record(&self) -> Result<()> {
        match fs::remove_dir_all(&self.scope.directory) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(error)),
            _ => Ok(()),
        }
    }

    pub(crate) fn share(&self, shared: Arc<Shared>) {
        *self.common.shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(shared);
    }

    /// What the operation in progress began with.
    pub(crate) fn shared(&self) -> Result<Arc<Shared>> {
        let shared = self.common.shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
        shared.ok_or_else(|| Error::failed("no operation has begun").without_effect())
    }

    /// What the names of all its objects begin with. No environment's name has a dot, so no two share one.
    pub(crate) fn prefix(&self) -> String {
        format!("reeve-{:.12}-{}.", digest_of(&self.scope.store_id), self.scope.environment_id)
    }

    /// The scenario's names are in lower case, so Reeve's own objects have a capital.
    pub(crate) fn name(&self, name: &str) -> String {
        self.prefix() + name
    }

    pub(crate) fn labels(&self, role: &str, address: Option<&Address>, more: &[(&str, &str)]) -> Labels {
        let fence = self.scope.fence.to_string();
        let own = [(STORE, &self.scope.store_id), (ENVIRONMENT, &self.scope.environment_id), (FENCE, &fence)];
        let own = own.into_iter().map(|(key, value)| (key, value.as_str())).chain([(ROLE, role)]);
        let all = own.chain(address.map(|address| (ADDRESS, address.as_str()))).chain(more.iter().copied());
        all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub(crate) fn owns(&self, labels: &Option<Labels>) -> bool {
        label(labels, STORE) == self.scope.store_id && label(labels, ENVIRONMENT) == self.scope.environment_id
    }

    /// Matches its own objects that also have these labels.
    pub(crate) fn filter(&self, more: &[(&str, &str)]) -> Option<HashMap<String, Vec<String>>> {
        let own = [(STORE, self.scope.store_id.as_str()), (ENVIRONMENT, &self.scope.environment_id)];
        let labels = own.iter().chain(more).map(|(key, value)| format!("{key}={value}"));
        Some([("label".to_owned(), labels.collect())].into())
    }

    pub(crate) async fn containers(&self, labels: &[(&str, &str)]) -> Result<Vec<ContainerSummary>> {
        let options = ListContainersOptions { all: true, filters: self.filter(labels), ..Default::default() };
        self.docker().list_containers(Some(options)).await.doing("list containers")
    }

    /// A container of someone else's that has the name is an error, so that it is never touched.
    pub(crate) async fn container(&self, name: &str) -> Result<Option<Container>> {
        let name = self.name(name);
        let found = self.docker().inspect_container(&name, None).await.if_there(format!("look at {name}"))?;
        match found.map(Container) {
            Some(found) if !self.owns(found.labels()) => {
                let message = format!("a container that Reeve did not make is named {name}");
                Err(Error::failed(message).with_hint("rename or remove it").without_effect())
            }
            found => Ok(found),
        }
    }

    pub(crate) async fn create(&self, name: &str, body: ContainerCreateBody) -> Result<Container> {
        let options = CreateContainerOptions { name: Some(self.name(name)), ..Default::default() };
        self.docker().create_container(Some(options), body).await.doing(format!("create the container of {name}"))?;
        self.again(name).await
    }

    /// Starts a container, unless it runs, and looks at it again.
    pub(crate) async fn start(&self, name: &str, container: Container) -> Result<Container> {
        if container.state().paused == Some(true) {
            self.docker().unpause_container(container.id()).await.doing(format!("unpause {name}"))?;
        } else if container.is_running() {
            return Ok(container);
        } else {
            self.docker().start_container(container.id(), None).await.doing(format!("start {name}"))?;
        }
        self.again(name).await
    }

    /// Looks at a container that was just there.
    pub(crate) async fn again(&self, name: &str) -> Result<Container> {
        self.container(name).await?.ok_or_else(|| Error::failed(format!("the container of {name} is gone")))
    }

    /// Removes a container with its anonymous volumes.
    pub(crate) async fn remove(&self, id: &str) -> Result<()> {
        let _turn = self.common.removals.acquire().await;
        let options = RemoveContainerOptions { force: true, v: true, link: false };
        self.docker().remove_container(id, Some(options)).await.if_there("remove a container")?;
        self.common.memories.forget(id);
        Ok(())
    }
}

/// A container as it was when it was looked at.
#[derive(Debug, Clone)]
pub(crate) struct Container(pub ContainerInspectResponse);

impl Container {
    pub(crate) fn id(&self) -> &str {
        self.0.id.as_deref().unwrap_or_default()
    }

    pub(crate) fn labels(&self) -> &Option<Labels> {
        self.0.config.as_ref().map_or(&None, |config| &config.labels)
    }

    pub(crate) fn label(&self, key: &str) -> &str {
        label(self.labels(), key)
    }

    pub(crate) fn state(&self) -> bollard::models::ContainerState {
        self.0.state.clone().unwrap_or_default()
    }

    pub(crate) fn is_running(&self) -> bool {
        let state = self.state();
        state.running == Some(true) && state.paused != Some(true) && state.restarting != Some(true)
    }

    /// Its place on each network, by the network's name.
    pub(crate) fn endpoints(&self) -> HashMap<String, bollard::models::EndpointSettings> {
        self.0.network_settings.as_ref().and_then(|settings| settings.networks.clone()).unwrap_or_default()
    }
}
