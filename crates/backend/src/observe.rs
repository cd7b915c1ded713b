//! What a backend sees when it looks.

use std::net::{IpAddr, SocketAddr};

use futures_util::stream::BoxStream;
use reeve_contracts::Address;
use serde::{Deserialize, Serialize};

use crate::Realized;

/// How what is there compares with an intent. These four answers are all that there will be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// All is as intended, and a node is started and ready. It carries what a successful build would return.
    Present(Realized),
    /// Nothing of it is there, so the next `up` creates it.
    Absent,
    /// Something is there, but not as intended; a few words say how. The next `up` applies it again.
    Different(String),
    /// The backend could not look; a few words say why. This is not drift.
    Unknown(String),
}

/// One look at one resource. Make it [`from`](From::from) a [`Presence`], and add any instances.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observed {
    /// All that the engine decides by. The rest is only shown.
    pub presence: Presence,
    /// For a node, each of its instances that is there.
    #[serde(default)]
    pub instances: Vec<Instance>,
}

impl From<Presence> for Observed {
    fn from(presence: Presence) -> Self {
        Self { presence, instances: Vec::new() }
    }
}

/// One running copy of a node, as `reeve status` shows it. Give what is known, and leave the rest empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Instance {
    /// As [`PlannedNode::instances`](crate::PlannedNode::instances) gives it, and as `exec` takes it.
    pub name: String,
    /// The addresses that it really has, in link order.
    pub interfaces: Vec<Interface>,
    pub services: Vec<Service>,
    pub ports: Vec<PublishedPort>,
    pub processes: Vec<ProcessState>,
    /// The digest of the image that it was made from, if any.
    pub image: Option<String>,
}

impl Instance {
    /// An instance of which only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// An instance's place on a network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The name of the switch.
    pub network: String,
    pub address: IpAddr,
}

impl Interface {
    pub fn new(network: impl Into<String>, address: IpAddr) -> Self {
        Self { network: network.into(), address }
    }
}

/// A port that the node names under `services`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Service {
    pub name: String,
    pub port: u16,
    /// Whether anything had it open at the look.
    pub listening: bool,
}

impl Service {
    pub fn new(name: impl Into<String>, port: u16, listening: bool) -> Self {
        Self { name: name.into(), port, listening }
    }
}

/// A port of the host's that leads to an instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PublishedPort {
    /// `tcp` or `udp`.
    pub protocol: String,
    /// Where a client on the host connects.
    pub host: SocketAddr,
    /// The instance's own.
    pub port: u16,
}

impl PublishedPort {
    pub fn new(protocol: impl Into<String>, host: SocketAddr, port: u16) -> Self {
        Self { protocol: protocol.into(), host, port }
    }
}

/// A process that the backend started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProcessState {
    pub name: String,
    /// How it ended; `None` while it runs.
    pub exit: Option<crate::Exit>,
    /// How often its restart policy has started it again.
    #[serde(default)]
    pub restarts: u32,
}

impl ProcessState {
    pub fn new(name: impl Into<String>, exit: Option<crate::Exit>, restarts: u32) -> Self {
        Self { name: name.into(), exit, restarts }
    }
}

/// Word that something may have drifted. It says when to look, never what to do: the engine then observes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hint {
    /// Something has happened to this one.
    Resource(Address),
    /// The backend cannot tell which, or has lost count.
    Anything,
}

/// Hints may be repeated, merged or lost. The stream ends when the backend can watch no longer.
pub type Hints = BoxStream<'static, Hint>;
