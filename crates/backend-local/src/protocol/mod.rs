//! What the backend, the supervisor and a node's init say to each other.
//!
//! A connection carries one call. The supervisor opens with its [`VERSION`]; the caller sends an [`Envelope`] and
//! reads a `Result<T, Fault>`. After [`Call::Enter`] the connection belongs to that node's init, which answers one
//! [`NodeCall`]: files, environments and commands never pass through the supervisor, whose memory each new node
//! starts from.

mod confinement;
mod node;
pub(crate) mod wire;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    path::PathBuf,
};

pub(crate) use confinement::*;
pub(crate) use node::*;
pub(crate) use reeve_backend::layout::Link;
use reeve_backend::layout::{Host, Ruleset, View};
pub(crate) use reeve_blueprint::{Limits, Mount, MountSource, NetworkSpec, Port, Shape, interior::Difference};
use reeve_contracts::{Address, Digest};
use serde::{Deserialize, Serialize};

use crate::{host::IdMap, warden::cgroups::Limiter};

/// Frames do not describe themselves, so any change to a type that they carry needs a new version.
pub(crate) const VERSION: u32 = 3;

/// The supervisor's socket, in the environment's directory.
pub(crate) const SOCKET: &str = "supervisor.sock";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    /// The ids of the store and the environment.
    pub owner: String,
    pub fence: u64,
    pub call: Call,
}

/// A call to the supervisor. Each is idempotent, and answers `()` unless it says otherwise.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Call {
    Hello,
    /// Answers the [`Facilities`].
    Facilities,
    /// Answers a [`Roster`].
    List,
    /// Replaces the table of names in every node.
    Names(Vec<Host>),
    /// Replaces the rules between networks.
    Route(Routing),
    PutNetwork(NetworkSpec),
    /// Answers a [`Difference`].
    CheckNetwork {
        spec: NetworkSpec,
        acls: Digest,
        has_way_out: bool,
    },
    DeleteNetwork(Address),
    PutVolume {
        resource: Address,
        retain: bool,
    },
    /// Answers whether the volume is to be retained.
    CheckVolume(Address),
    /// Leaves the files of one that is to be retained.
    DeleteVolume(Address),
    /// Returns once the node's links carry traffic and its rules are in force.
    PutNode(NodeSpec),
    /// Answers a [`NodeSight`].
    CheckNode(NodeSpec),
    /// Removes a node's instances but those in `keep`, and returns once their processes are gone.
    DeleteNodes {
        resource: Address,
        keep: Vec<String>,
    },
    /// Hands the connection to an instance. A node's own name means its first.
    Enter(String),
    /// After the answer, a byte follows whenever something may have changed.
    Watch,
}

/// What an environment has of its host. One that runs keeps the ids and the cgroups that it began with.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Facilities {
    pub ids: IdMap,
    pub limiters: Vec<Limiter>,
    /// Those that it has bound.
    pub ports: Vec<Port>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub resources: Vec<Address>,
    /// Each instance, with the name of its node.
    pub instances: Vec<(String, String)>,
}

/// A firewall, with the program that loads it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub nft: PathBuf,
    pub ruleset: Ruleset,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Routing {
    /// With none, nothing is routed.
    pub rules: Option<Rules>,
    /// For each network, the digest of the ACLs that went into the rules.
    pub acls: BTreeMap<Address, Digest>,
    pub way_out: Option<WayOut>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WayOut {
    pub pasta: PathBuf,
    /// Those that the rules let out.
    pub networks: BTreeSet<String>,
}

/// One instance of a node, as the supervisor knows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NodeSpec {
    pub resource: Address,
    pub node: String,
    pub instance: String,
    pub shape: Shape,
    pub links: Vec<Link>,
    /// The networks whose links are down on purpose.
    pub cut: BTreeSet<String>,
    pub view: View,
    pub rules: Option<Rules>,
    pub confinement: Confinement,
    pub limits: Limits,
    pub ports: Vec<Port>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct NodeSight {
    /// Each network, with the address that is read back on it.
    pub addresses: Vec<(String, IpAddr)>,
    /// Those that are forwarded, each with the number that it has on the host.
    pub ports: Vec<Port>,
    pub difference: Difference,
}
