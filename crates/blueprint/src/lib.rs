//! What Reeve's backends of Linux nodes share: from a planned resource to the users, files and programs that it
//! means, and to the list of what will not be built. It is a part of those backends, and no interface for others.
//!
//! A [`Survey`] makes each choice that needs the whole scenario, and keeps it in a binding. The rest is a [`Design`],
//! a function of one intent, which the survey also runs: so what it discloses is exactly what `apply` leaves out.
#![doc(hidden)]

mod artifact;
mod change;
mod confinement;
mod content;
mod database;
mod evidence;
mod following;
mod identity;
mod images;
pub mod interior;
mod inventory;
mod look;
mod node;
mod outage;
mod output;
mod ownership;
mod parts;
mod passwd;
mod placement;
mod ports;
mod privilege;
mod readiness;
mod sharing;
mod sockets;
mod survey;
mod unbuilt;
mod workload;

use std::collections::BTreeSet;

pub use change::{Verdict, classify};
pub use confinement::Limits;
pub use database::Database;
pub use evidence::{System, offer};
pub use following::{LOG_PAUSE, follow_all, last_words, poured};
pub use images::{ImageMap, image_reference, is_reference, offer_of_images};
pub use look::start_result;
pub use node::{NodeDesign, is_read_only};
pub use outage::Down;
pub use output::{Lines, Mask, split_lines};
pub use ownership::{Ownership, Seen, obstructed};
pub use parts::*;
pub use passwd::{Credentials, Table, Unlisted};
pub use placement::{PlacementDesign, former_nodes};
pub use ports::Port;
pub use privilege::{Allowance, Bind, Privilege, asks_for_namespaces, capability_changes};
pub use readiness::{Activity, Failure, ProgramState, await_ready, describe};
use reeve_backend::{Error, Inputs, Intent, Shortfall, layout, model::VolumeLifecycle, planned_volume};
use reeve_contracts::{Address, Digest, Json, ResourceType, Waiver};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
pub use sharing::{is_open_network, links_of, namespace_owner};
pub use sockets::Socket;
pub use survey::{Roots, Survey};
pub use workload::{Listener, image_command, main_process, started_programs};

/// A node's uids and gids are below this.
pub const ID_COUNT: u32 = 65_536;

/// Where every command looks for programs.
pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// One resource, as it is to be built.
#[derive(PartialEq)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub enum Design {
    Network {
        spec: NetworkSpec,
        acls: Digest,
    },
    Volume {
        retain: bool,
    },
    Node(Box<NodeDesign>),
    Placement(Box<PlacementDesign>),
    /// Its values, which only its consumers are given.
    Artifact(Box<Inputs>),
    /// A resource of which nothing is built.
    Unbuilt,
}

impl Design {
    pub fn of(intent: &Intent) -> Result<Self, Error> {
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
            ResourceType::GeneratedArtifact => {
                artifact::review(resource, &intent.inputs, shortfalls)?;
                Self::Artifact(Box::new(intent.inputs.clone()))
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

/// In hexadecimal, and whatever the order of the value's maps.
pub fn digest_of(value: &impl Serialize) -> String {
    let mut value = serde_json::json!(value);
    value.sort_all_objects();
    Digest::of(value.to_string().as_bytes()).hex()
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    artifacts: Vec<artifact::Projection>,
    /// The paths in the inventory that content or an artifact supplies.
    supplied: BTreeSet<String>,
    /// Whether a feature's command runs on the node. It may make any file, user or listener.
    scripted: bool,
    root: Root,
}

/// What a node's files start from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Root {
    Host,
    DefaultImage,
    /// The image that the node's `source` names, which has a main process of its own.
    Source,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PlacementBinding {
    pub instances: Vec<String>,
    /// An account's entries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    identities: Option<Identities>,
    /// Whom a feature's command runs as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<String>,
}

pub fn binding<T: DeserializeOwned>(intent: &Intent) -> Result<T, Error> {
    intent.binding.parse().map_err(|error| {
        let address = &intent.resource.address;
        Error::failed(format!("{address} was not planned for this backend: {error}")).without_effect()
    })
}

/// What a backend added to a binding with [`Survey::add_own_part`].
pub fn own_part<T: DeserializeOwned>(intent: &Intent) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Bound<T> {
        own: T,
    }
    binding(intent).map(|Bound { own }| own)
}

/// Takes note of what will not be built of one resource.
#[derive(Debug)]
pub struct Shortfalls<'a> {
    address: &'a Address,
    noted: &'a mut Vec<Shortfall>,
}

impl<'a> Shortfalls<'a> {
    pub fn new(address: &'a Address, noted: &'a mut Vec<Shortfall>) -> Self {
        Self { address, noted }
    }

    pub fn disclose(&mut self, concern: &str, reason: impl Into<String>) {
        self.noted.push(Shortfall::Disclosed(Waiver::new(self.address, concern, reason)));
    }

    pub fn refuse(&mut self, concern: &str, reason: impl Into<String>) {
        self.noted.push(Shortfall::Refused(Waiver::new(self.address, concern, reason)));
    }

    /// An authored path as it lies in a node, where `/..` is `/`. One that cannot be used is refused.
    pub fn path(&mut self, concern: &str, authored: &str) -> Option<String> {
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
pub fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
