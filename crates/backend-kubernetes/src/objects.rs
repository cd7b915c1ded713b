//! An environment's objects. They are written as JSON, as a manifest is, and read by pointer.

use k8s_openapi::api::{
    core::v1::{Namespace, PersistentVolumeClaim, Pod, Secret, Service},
    networking::v1::NetworkPolicy,
};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams, Preconditions},
};
use reeve_backend::{Address, Error};
use serde_json::{Value, json};

use crate::{
    Result,
    cluster::Waiting,
    lab::Lab,
    names::{ADDRESS, key},
};

const MANAGER: &str = "reeve";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Claim,
    Namespace,
    Pod,
    Policy,
    Secret,
    Service,
}

impl Kind {
    fn resource(self) -> ApiResource {
        match self {
            Self::Claim => ApiResource::erase::<PersistentVolumeClaim>(&()),
            Self::Namespace => ApiResource::erase::<Namespace>(&()),
            Self::Pod => ApiResource::erase::<Pod>(&()),
            Self::Policy => ApiResource::erase::<NetworkPolicy>(&()),
            Self::Secret => ApiResource::erase::<Secret>(&()),
            Self::Service => ApiResource::erase::<Service>(&()),
        }
    }

    fn named(self, name: &str) -> String {
        format!("the {} {name}", self.resource().kind)
    }
}

/// An object as it was when it was looked at.
#[derive(Clone)]
pub(crate) struct Object(pub DynamicObject);

impl Object {
    pub(crate) fn name(&self) -> &str {
        self.0.metadata.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn version(&self) -> &str {
        self.0.metadata.resource_version.as_deref().unwrap_or_default()
    }

    pub(crate) fn label(&self, key: &str) -> &str {
        self.0.labels().get(key).map_or("", String::as_str)
    }

    pub(crate) fn annotation(&self, key: &str) -> &str {
        self.0.annotations().get(key).map_or("", String::as_str)
    }

    pub(crate) fn address(&self) -> Option<Address> {
        self.annotation(ADDRESS).parse().ok()
    }

    /// Whether it has been deleted, and only waits to go.
    pub(crate) fn is_going(&self) -> bool {
        self.0.metadata.deletion_timestamp.is_some()
    }

    /// `null` if nothing is there.
    pub(crate) fn at(&self, pointer: &str) -> &Value {
        self.0.data.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub(crate) fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }
}

/// Lays `more` over `base`, map by map.
pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    let (Value::Object(_), Value::Object(fields)) = (&base, &more) else { return more };
    for (key, value) in fields {
        base[key] = merged(base[key].take(), value.clone());
    }
    base
}

impl Lab {
    pub(crate) fn api(&self, kind: Kind) -> Api<DynamicObject> {
        let client = self.cluster.client.clone();
        match kind {
            Kind::Namespace => Api::all_with(client, &kind.resource()),
            _ => Api::namespaced_with(client, &self.namespace, &kind.resource()),
        }
    }

    pub(crate) async fn get(&self, kind: Kind, name: &str) -> Result<Option<Object>> {
        Ok(self.cluster.if_there(&format!("read {}", kind.named(name)), self.api(kind).get(name)).await?.map(Object))
    }

    /// Matches its own objects, or those of one resource.
    pub(crate) fn choosing(&self, address: Option<&Address>) -> ListParams {
        let own = address.map(|address| format!(",{ADDRESS}={}", key(address)));
        ListParams::default().labels(&(self.selector() + &own.unwrap_or_default()))
    }

    pub(crate) async fn list(&self, kind: Kind, address: Option<&Address>) -> Result<Vec<Object>> {
        let what = format!("list {}", kind.resource().plural);
        let found = self.cluster.ask(&what, self.api(kind).list(&self.choosing(address))).await?;
        Ok(found.items.into_iter().map(Object).collect())
    }

    fn manifest(&self, kind: Kind, name: &str, address: Option<&Address>, body: Value) -> Value {
        let ApiResource { api_version, kind, .. } = kind.resource();
        let mut metadata = json!({ "name": name, "labels": self.labels() });
        if let Some(address) = address {
            metadata["labels"][ADDRESS] = key(address).into();
            metadata["annotations"] = json!({ ADDRESS: address });
        }
        merged(json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata }), body)
    }

    pub(crate) async fn create(
        &self,
        kind: Kind,
        name: &str,
        address: Option<&Address>,
        body: Value,
    ) -> Result<Object> {
        let what = format!("create {}", kind.named(name));
        let object = serde_json::from_value(self.manifest(kind, name, address, body));
        let object = object.map_err(|error| Error::failed(format!("cannot {what}: {error}")))?;
        let by_reeve = PostParams { field_manager: Some(MANAGER.into()), ..Default::default() };
        self.cluster.ask(&what, self.api(kind).create(&by_reeve, &object)).await.map(Object)
    }

    /// Makes it, or gives it these fields, whoever set them last.
    pub(crate) async fn put(&self, kind: Kind, name: &str, address: Option<&Address>, body: Value) -> Result<()> {
        let (what, forced) = (format!("write {}", kind.named(name)), PatchParams::apply(MANAGER).force());
        let manifest = Patch::Apply(self.manifest(kind, name, address, body));
        self.cluster.ask(&what, self.api(kind).patch(name, &forced, &manifest)).await.map(drop)
    }

    /// Changes some fields, where `null` removes one. Returns whether the object is there.
    pub(crate) async fn amend(&self, kind: Kind, name: &str, change: Value) -> Result<bool> {
        let (what, plain) = (format!("change {}", kind.named(name)), PatchParams::default());
        Ok(self.cluster.if_there(&what, self.api(kind).patch(name, &plain, &Patch::Merge(change))).await?.is_some())
    }

    /// Deletes this very object, and never a later one of its name. It may take a while to go.
    pub(crate) async fn delete(&self, kind: Kind, object: &Object) -> Result<()> {
        let only = Preconditions { uid: object.0.uid(), resource_version: None };
        let (what, only) =
            (format!("delete {}", kind.named(object.name())), DeleteParams::default().preconditions(only));
        if !object.is_going() {
            self.cluster.if_there(&what, self.api(kind).delete(object.name(), &only)).await?;
        }
        Ok(())
    }

    /// Deletes them, and waits until they are gone.
    pub(crate) async fn remove(&self, kind: Kind, objects: &[Object]) -> Result<()> {
        for object in objects {
            self.delete(kind, object).await?;
        }
        let mut waiting = Waiting::new();
        for object in objects {
            while self.get(kind, object.name()).await?.is_some_and(|found| found.0.uid() == object.0.uid()) {
                waiting.pause(format!("{} is still being deleted", kind.named(object.name()))).await?;
            }
        }
        Ok(())
    }

    /// Deletes its Secrets, or those of one resource, without reading them.
    pub(crate) async fn remove_secrets(&self, address: Option<&Address>) -> Result<()> {
        let (plain, chosen) = (DeleteParams::default(), self.choosing(address));
        self.cluster.ask("delete secrets", self.api(Kind::Secret).delete_collection(&plain, &chosen)).await.map(drop)
    }
}
