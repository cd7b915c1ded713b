//! From a planned resource to what the supervisor is told, and to the list of what will not be built.
//!
//! [`prepare`] makes each choice that needs the whole scenario, and keeps it in a binding. The rest is a function of
//! one intent, which `prepare` also runs: so what it discloses is exactly what `apply` leaves out.

mod change;
mod identity;
mod inventory;
mod node;
mod placement;
mod prepare;
mod unbuilt;
mod workload;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use node::NodeDesign;
pub(crate) use placement::PlacementDesign;
pub(crate) use prepare::prepare;
use reeve_backend::{
    Error, Intent, Shortfall,
    layout::{self, Host, Ruleset},
    model::VolumeLifecycle,
    planned_volume,
};
use reeve_contracts::{Address, Digest, Json, ResourceType, Waiver};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub(crate) use workload::Listener;

use crate::protocol::{Identities, Mount, NetworkSpec};

/// One resource, as this backend builds it.
#[derive(PartialEq)]
pub(crate) enum Design {
    Network {
        spec: NetworkSpec,
        acls: Digest,
    },
    Volume {
        retain: bool,
    },
    Node(Box<NodeDesign>),
    Placement(Box<PlacementDesign>),
    /// A resource of which nothing is built.
    Unbuilt,
}

impl Design {
    pub(crate) fn of(intent: &Intent) -> Result<Self, Error> {
        Self::noting(intent, &mut Shortfalls::new(&intent.resource.address, &mut Vec::new()))
    }

    fn noting(intent: &Intent, shortfalls: &mut Shortfalls<'_>) -> Result<Self, Error> {
        let resource = &intent.resource;
        Ok(match resource.resource_type {
            ResourceType::Network => {
                let network: layout::Network = binding(intent)?;
                let acls = acl_digest(&network);
                let spec =
                    NetworkSpec { resource: resource.address.clone(), name: network.name, gateway: network.gateway };
                Self::Network { spec, acls }
            }
            ResourceType::PersistentVolume => {
                Self::Volume { retain: planned_volume(resource)?.lifecycle == VolumeLifecycle::Retain }
            }
            ResourceType::Node => Self::Node(Box::new(NodeDesign::new(intent, shortfalls)?)),
            ResourceType::AccountPlacement | ResourceType::ContentPlacement | ResourceType::FeatureBinding => {
                Self::Placement(Box::new(PlacementDesign::new(intent, shortfalls)?))
            }
            _ => {
                unbuilt::resource(resource, shortfalls);
                Self::Unbuilt
            }
        })
    }
}

/// What the resources share.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub hosts: Vec<Host>,
    pub router_rules: Option<Ruleset>,
    pub acls: BTreeMap<Address, Digest>,
}

fn acl_digest(network: &layout::Network) -> Digest {
    Digest::of(Json::new(&network.rules).as_str().as_bytes())
}

#[derive(Debug, Serialize, Deserialize)]
struct NodeBinding {
    layout: layout::Node,
    /// From `local_identity`, and the stand-ins for users and groups that are named but not declared.
    identities: Identities,
    volumes: Vec<Mount>,
    /// The paths in the inventory that content supplies.
    supplied: BTreeSet<String>,
    /// Whether a feature's command runs on the node. It may make any file, user or listener.
    scripted: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct PlacementBinding {
    pub instances: Vec<String>,
    /// An account's entries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identities: Option<Identities>,
    /// Whom a feature's command runs as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<String>,
}

pub(crate) fn binding<T: DeserializeOwned>(intent: &Intent) -> Result<T, Error> {
    intent.binding.parse().map_err(|error| {
        let address = &intent.resource.address;
        Error::failed(format!("{address} was not planned for the `local` backend: {error}")).without_effect()
    })
}

/// Takes note of what will not be built of one resource.
struct Shortfalls<'a> {
    address: &'a Address,
    noted: &'a mut Vec<Shortfall>,
}

impl<'a> Shortfalls<'a> {
    fn new(address: &'a Address, noted: &'a mut Vec<Shortfall>) -> Self {
        Self { address, noted }
    }

    fn disclose(&mut self, concern: &str, reason: impl Into<String>) {
        self.noted.push(Shortfall::Disclosed(Waiver::new(self.address, concern, reason)));
    }

    fn refuse(&mut self, concern: &str, reason: impl Into<String>) {
        self.noted.push(Shortfall::Refused(Waiver::new(self.address, concern, reason)));
    }

    /// An authored path as it lies in a node, where `/..` is `/`. One that cannot be used is refused.
    fn path(&mut self, concern: &str, authored: &str) -> Option<String> {
        node_path(authored).inspect_err(|why| self.refuse(concern, format!("the path {authored:?} {why}"))).ok()
    }
}

fn node_path(authored: &str) -> Result<String, &'static str> {
    let mut names = Vec::new();
    for name in authored.strip_prefix('/').ok_or("is not an absolute Linux path")?.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ if name.len() > 255 || name.contains('\0') => return Err("has a name that no file can have"),
            _ => names.push(name),
        }
    }
    match names[..] {
        ["dev", "shm", _, ..] => {}
        ["proc" | "sys" | "dev" | ".reeve", ..] => return Err("is not the scenario's to change"),
        _ if authored.len() > 4095 => return Err("is too long"),
        _ => {}
    }
    Ok(format!("/{}", names.join("/")))
}

/// A text that the scenario may have left empty.
fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
