//! Typed views of a planned resource's payload.

use reeve_contracts::{Address, Resource};
use reeve_sdl::{
    FromJson,
    model::{Account, Content, Feature, GeneratedArtifact, InfraNode, Node, PersistentVolume, RuntimeConfiguration},
};
use serde_json::{Map, Value};

use crate::Error;

/// A compute node or a switch.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlannedNode {
    /// The resource's, by which a [`Layout`](crate::layout::Layout) and [`Prepared`](crate::Prepared) know it.
    pub address: Address,
    /// Its key under the scenario's `nodes`, by which links name it.
    pub name: String,
    /// Its entry under `nodes`.
    pub node: Node,
    /// Its entry under `infrastructure`: all defaults, if it has none.
    pub infrastructure: InfraNode,
}

impl PlannedNode {
    /// Its processes, environment, listeners and the like, if the scenario gives it a `runtime`.
    pub fn runtime(&self) -> Option<&RuntimeConfiguration> {
        self.node.runtime.as_deref()
    }

    /// The names of its instances: its own, or with a count above 1, `NAME-1` to `NAME-N`.
    pub fn instances(&self) -> impl Iterator<Item = String> {
        let count = self.count();
        (1..=count).map(move |index| if count == 1 { self.name.clone() } else { format!("{}-{index}", self.name) })
    }

    /// Whether `name` is among its [`instances`](Self::instances), however many those are.
    pub fn has_instance(&self, name: &str) -> bool {
        let index = name.rsplit_once('-').and_then(|(_, index)| index.parse::<u64>().ok());
        match self.count() {
            1 => name == self.name,
            count => {
                index.is_some_and(|index| (1..=count).contains(&index) && name == format!("{}-{index}", self.name))
            }
        }
    }

    /// How many instances it has.
    pub fn count(&self) -> u64 {
        self.infrastructure.count.value().map_or(1, i64::unsigned_abs)
    }
}

/// Something that lives inside one node.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Placed<T> {
    /// What the scenario calls it.
    pub name: String,
    /// The node that it is on. It is in every instance of that node.
    pub node: Address,
    /// What the scenario says of it.
    pub spec: T,
}

/// A feature as one node binds it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlannedFeature {
    /// Its entry under `features`.
    pub feature: Feature,
    /// One of the node's `roles`; root if `None`.
    pub role: Option<String>,
}

/// Reads a resource of type `Node` or `Network`.
///
/// Like every `planned_*`, it fails without effect on a payload of another shape.
pub fn planned_node(resource: &Resource) -> Result<PlannedNode, Error> {
    let payload = Payload::of(resource)?;
    Ok(PlannedNode {
        address: resource.address.clone(),
        name: payload.text("/name")?,
        node: payload.model("/spec/node")?,
        infrastructure: payload.model("/spec/infrastructure")?,
    })
}

/// Reads an `AccountPlacement`. Its `credential_bindings` may hold secrets.
pub fn planned_account(resource: &Resource) -> Result<Placed<Account>, Error> {
    let payload = Payload::of(resource)?;
    payload.placed(payload.model("/spec")?)
}

/// Reads a `ContentPlacement`. The files of its `source` are in [`Inputs::source`](crate::Inputs::source).
///
/// A path in it is the author's text: never join it to a directory of the host's unchecked.
pub fn planned_content(resource: &Resource) -> Result<Placed<Content>, Error> {
    let payload = Payload::of(resource)?;
    payload.placed(payload.model("/spec")?)
}

/// Reads a `FeatureBinding`. The command that installs it is [`Inputs::command`](crate::Inputs::command).
pub fn planned_feature(resource: &Resource) -> Result<Placed<PlannedFeature>, Error> {
    let payload = Payload::of(resource)?;
    let role = payload.text("/role_name").ok().filter(|role| !role.is_empty());
    payload.placed(PlannedFeature { feature: payload.model("/spec/template")?, role })
}

/// Reads a `PersistentVolume`. Its `consumers` name the nodes that mount it.
pub fn planned_volume(resource: &Resource) -> Result<PersistentVolume, Error> {
    Payload::of(resource)?.into_declared().model("/spec")
}

/// Reads a `GeneratedArtifact`'s name and declaration. Its values are in
/// [`Inputs::generated`](crate::Inputs::generated).
pub fn planned_artifact(resource: &Resource) -> Result<(String, GeneratedArtifact), Error> {
    let payload = Payload::of(resource)?.into_declared();
    Ok((payload.text("/name")?, payload.model("/spec")?))
}

struct Payload<'a> {
    resource: &'a Resource,
    value: Value,
}

impl<'a> Payload<'a> {
    fn of(resource: &'a Resource) -> Result<Self, Error> {
        Ok(Self { resource, value: resource.payload.parse().map_err(|_| malformed(resource, "it is not JSON"))? })
    }

    /// Without what the plan adds about the consumers of a volume or an artifact.
    fn into_declared(mut self) -> Self {
        if let Some(spec) = self.value.get_mut("spec").and_then(Value::as_object_mut) {
            spec.retain(|field, _| !["environment_consumers", "content_consumers"].contains(&field.as_str()));
            let consumers = spec.get_mut("consumers").and_then(Value::as_array_mut);
            for consumer in consumers.into_iter().flatten().filter_map(Value::as_object_mut) {
                consumer.retain(|field, _| !["target_address", "delivery_mode"].contains(&field.as_str()));
            }
        }
        self
    }

    fn text(&self, pointer: &str) -> Result<String, Error> {
        let text = self.value.pointer(pointer).and_then(Value::as_str);
        text.map(str::to_owned).ok_or_else(|| malformed(self.resource, &format!("it has no {pointer}")))
    }

    fn model<T: FromJson>(&self, pointer: &str) -> Result<T, Error> {
        let defaults = Value::Object(Map::new());
        let part = self.value.pointer(pointer).filter(|part| !part.is_null()).unwrap_or(&defaults);
        T::from_json(part).map_err(|invalid| malformed(self.resource, &format!("at {pointer}, {invalid}")))
    }

    fn placed<T>(&self, spec: T) -> Result<Placed<T>, Error> {
        let node = self.resource.placed_on().ok_or_else(|| malformed(self.resource, "it names no node"))?;
        Ok(Placed { name: self.text("/name")?, node: node.clone(), spec })
    }
}

fn malformed(resource: &Resource, why: &str) -> Error {
    Error::failed(format!("cannot read the payload of {}: {why}", resource.address)).without_effect()
}
