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
    pub address: Address,
    pub name: String,
    pub node: Node,
    /// All defaults, for a node that has no `infrastructure` entry.
    pub infrastructure: InfraNode,
}

impl PlannedNode {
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
    pub name: String,
    pub node: Address,
    pub spec: T,
}

/// A feature as one node binds it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlannedFeature {
    pub feature: Feature,
    /// One of the node's `roles`; root if `None`.
    pub role: Option<String>,
}

/// Reads a node or a network.
pub fn planned_node(resource: &Resource) -> Result<PlannedNode, Error> {
    let payload = Payload::of(resource)?;
    Ok(PlannedNode {
        address: resource.address.clone(),
        name: payload.text("/name")?,
        node: payload.model("/spec/node")?,
        infrastructure: payload.model("/spec/infrastructure")?,
    })
}

pub fn planned_account(resource: &Resource) -> Result<Placed<Account>, Error> {
    let payload = Payload::of(resource)?;
    payload.placed(payload.model("/spec")?)
}

pub fn planned_content(resource: &Resource) -> Result<Placed<Content>, Error> {
    let payload = Payload::of(resource)?;
    payload.placed(payload.model("/spec")?)
}

pub fn planned_feature(resource: &Resource) -> Result<Placed<PlannedFeature>, Error> {
    let payload = Payload::of(resource)?;
    let role = payload.text("/role_name").ok().filter(|role| !role.is_empty());
    payload.placed(PlannedFeature { feature: payload.model("/spec/template")?, role })
}

pub fn planned_volume(resource: &Resource) -> Result<PersistentVolume, Error> {
    Payload::of(resource)?.into_declared().model("/spec")
}

/// Reads an artifact's name and declaration. Its outputs' values are in [`Inputs`](crate::Inputs).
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
