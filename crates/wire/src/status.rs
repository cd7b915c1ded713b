//! What a backend sees of an environment now.

use std::net::IpAddr;

use reeve_contracts::{Address, Waiver};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Exit, HistoryEntry, Upkeep};

/// The answer of `GET /scenario`: what is on record about an environment. No backend is asked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Standing {
    pub environment: String,
    /// The scenario that it should match; none if it was never built, or is taken down.
    pub scenario_name: Option<String>,
    /// None before the first operation.
    pub backend: Option<String>,
    pub revision: u64,
    /// What the scenario asks for and does not get.
    pub not_realized: Vec<Waiver>,
    /// The operations that have not ended, in the order in which they run.
    pub operations: Vec<HistoryEntry>,
}

/// The answer of `GET /status`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct EnvironmentStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The name that the scenario's file had.
    pub scenario_path: Option<String>,
    /// Each instance of each node.
    pub nodes: Vec<Node>,
    /// The provisioning resources that are not nodes.
    pub resources: Vec<ResourceStatus>,
    /// None before the first operation.
    pub upkeep: Option<Upkeep>,
}

reeve_contracts::vocabulary! {
    /// How what is there compares with what was asked for.
    #[non_exhaustive]
    pub enum Condition {
        Ready = "ready",
        /// An instance that is stopped on purpose.
        Stopped = "stopped",
        /// Something is there, but not as asked for.
        Drifted = "drifted",
        Missing = "missing",
        /// The backend could not look.
        Unknown = "unknown",
    }
}

/// What the backend sees of one resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ResourceStatus {
    pub address: Address,
    pub condition: Condition,
    /// Why it is not ready.
    pub note: Option<String>,
}

/// What the backend sees of one instance of a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Node {
    /// The name that `exec` and `logs` take.
    pub name: String,
    #[serde(flatten)]
    pub status: ResourceStatus,
    /// The digest of the image that it was made from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    pub interfaces: Vec<Interface>,
    pub services: Vec<Service>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<PublishedPort>,
    pub processes: Vec<Process>,
}

/// A node's address on one network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Interface {
    pub network: String,
    pub address: IpAddr,
    /// Whether the link was taken down on purpose.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub down: bool,
}

/// A port that the scenario declares, and whether anything listens on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Service {
    pub name: String,
    pub port: u16,
    pub listening: bool,
}

/// A port of the host's that leads to a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PublishedPort {
    /// `tcp` or `udp`.
    pub protocol: String,
    /// The address and port on the host.
    pub host: std::net::SocketAddr,
    pub port: u16,
}

/// A long-running program of a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Process {
    pub name: String,
    /// None while it runs.
    pub exit: Option<Exit>,
    pub restarts: u32,
}
