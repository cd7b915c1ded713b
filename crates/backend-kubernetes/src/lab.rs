//! One environment on one cluster: its namespace, which holds the fence, and what its calls share.

use std::{
    fs, io,
    sync::{Arc, Mutex, PoisonError},
};

use reeve_backend::{Error, ErrorKind, Scope};
use reeve_blueprint::{digest_of, interior::Memories};
use serde_json::json;

use crate::{
    Result,
    cluster::{Cluster, Clusters, Locator, Waiting},
    design::Shared,
    names::{ENVIRONMENT, FENCE, STORE, fitted, readable},
    objects::{Kind, Object},
};

/// A later `down` must find the same cluster, whatever the kubeconfig's current context is by then.
const RECORD: &str = "kubernetes.json";

/// What outlives one call, but not the fence.
#[derive(Debug, Default)]
pub(crate) struct Common {
    shared: Mutex<Option<Arc<Shared>>>,
    pub memories: Memories,
}

#[derive(Debug, Clone)]
pub(crate) struct Lab {
    pub cluster: Arc<Cluster>,
    pub common: Arc<Common>,
    pub namespace: String,
    scope: Scope,
}

fn unwritable(error: io::Error) -> Error {
    Error::failed(format!("cannot write in the environment's directory: {error}"))
}

impl Lab {
    /// On the cluster where it is, or if it is nowhere yet, that of `context`.
    pub(crate) async fn open(
        clusters: &Clusters,
        scope: &Scope,
        context: Option<&str>,
        common: Arc<Common>,
    ) -> Result<Self> {
        let recorded = fs::read(scope.directory.join(RECORD)).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let cluster = clusters.reach(&recorded.unwrap_or_else(|| Locator::usual(context.map(str::to_owned)))).await?;
        let unique = digest_of(&(&scope.store_id, &scope.environment_id));
        let namespace = format!("reeve-{}-{unique:.12}", readable(&scope.environment_id));
        Ok(Self { cluster, common, namespace, scope: scope.clone() })
    }

    /// The labels of all that it makes.
    pub(crate) fn labels(&self) -> serde_json::Value {
        let Scope { store_id, environment_id, fence, .. } = &self.scope;
        json!({ STORE: format!("{store_id:.63}"), ENVIRONMENT: fitted(environment_id), FENCE: fence.to_string() })
    }

    /// Matches its own objects.
    pub(crate) fn selector(&self) -> String {
        format!("{STORE}={:.63},{ENVIRONMENT}={}", self.scope.store_id, fitted(&self.scope.environment_id))
    }

    /// One of someone else's that has the name is an error, so that it is never touched.
    pub(crate) async fn own_namespace(&self) -> Result<Option<Object>> {
        let (found, labels) = (self.get(Kind::Namespace, &self.namespace).await?, self.labels());
        if found.as_ref().is_some_and(|it| [STORE, ENVIRONMENT].iter().any(|key| labels[key] != it.label(key))) {
            let message = format!("a namespace that Reeve did not make is named {}", self.namespace);
            return Err(Error::failed(message).with_hint("delete it, or give the environment another name"));
        }
        Ok(found)
    }

    /// Raises the namespace's fence to its own, and fails if a higher one is there. Every change begins with this.
    pub(crate) async fn claim(&self) -> Result<Option<Object>> {
        match self.try_claim().await {
            // Calls run at once, and another may just have raised it.
            Err(error) if error.is_transient() && error.kind() == ErrorKind::Failed => self.try_claim().await,
            claimed => claimed,
        }
    }

    async fn try_claim(&self) -> Result<Option<Object>> {
        let Some(found) = self.own_namespace().await.map_err(Error::without_effect)? else { return Ok(None) };
        let fence = found.label(FENCE).parse().unwrap_or(0);
        if fence > self.scope.fence {
            return Err(Error::failed("a newer engine has taken this environment over").without_effect());
        }
        if fence < self.scope.fence {
            // With the version, a fence is never lowered by one who read it before it rose.
            let raised = json!({ "metadata": { "resourceVersion": found.version(), "labels": self.labels() } });
            self.amend(Kind::Namespace, &self.namespace, raised).await.map_err(Error::without_effect)?;
        }
        Ok(Some(found))
    }

    /// Makes the namespace, unless it is there.
    pub(crate) async fn found(&self, shared: Arc<Shared>) -> Result<Object> {
        *self.common.shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(shared);
        let mut waiting = Waiting::new();
        let found = loop {
            match self.claim().await? {
                Some(old) if old.is_going() => waiting.pause("the earlier namespace is still being deleted").await?,
                found => break found,
            }
        };
        let draft = self.scope.directory.join(RECORD).with_extension("new");
        fs::create_dir_all(&self.scope.directory)
            .and_then(|()| fs::write(&draft, json!(self.cluster.locator).to_string()))
            .and_then(|()| fs::rename(&draft, self.scope.directory.join(RECORD)))
            .map_err(unwritable)?;
        match found {
            Some(found) => Ok(found),
            None => self.create(Kind::Namespace, &self.namespace, None, json!({})).await,
        }
    }

    pub(crate) fn drop_record(&self) -> Result<()> {
        match fs::remove_dir_all(&self.scope.directory) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(error)),
            _ => Ok(()),
        }
    }

    /// What the operation in progress began with.
    pub(crate) fn shared(&self) -> Result<Arc<Shared>> {
        let shared = self.common.shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
        shared.ok_or_else(|| Error::failed("no operation has begun").without_effect())
    }
}
