//! What every substrate decides alike: instances, addresses, ids, names and what ACLs let through.
//!
//! Each choice prefers what the scenario says, then what was chosen before, then the lowest free value. So an edit
//! moves nothing that it does not name.
//!
//! In [`prepare`](crate::Backend::prepare), give [`Layout::new`] the scenario's switches and nodes, and keep each
//! [`Network`] and [`Node`] of the result in that resource's binding.

mod acl;
mod addresses;
mod hosts;
mod ids;
mod nftables;
mod ruleset;
mod traffic;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    net::IpAddr,
};

pub use acl::Rule;
pub use hosts::{Host, View, is_host_name};
pub use ids::Ids;
use ipnet::IpNet;
#[doc(hidden)]
pub use nftables::{UPLINK, device_name};
use reeve_contracts::{Address, Diagnostic};
#[doc(hidden)]
pub use ruleset::Ruleset;
use serde::{Deserialize, Serialize};
pub use traffic::Traffic;

use crate::{PlannedNode, Prepared};

const MAX_INSTANCES: u64 = 65_536;

/// Where a scenario's networks and nodes go. Keep each part in its resource's binding, and hand them back as `held`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Each switch, by its address.
    pub networks: BTreeMap<Address, Network>,
    /// Each compute node, by its address.
    pub nodes: BTreeMap<Address, Node>,
}

/// A switch, with its subnet: the authored one, or else a free private /24.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Network {
    pub name: String,
    /// The router's address, with the network's prefix.
    pub gateway: IpNet,
    /// Its ACLs, in order. They guard its boundary, and not what stays inside it.
    pub rules: Vec<Rule>,
}

/// A compute node, with an address for each link of each instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    pub instances: Vec<Instance>,
    /// Its ACLs, in order.
    pub rules: Vec<Rule>,
}

/// One copy of a node: the node itself, or with a `count` above 1, `NODE-1` to `NODE-N`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instance {
    pub name: String,
    /// In the order of the scenario. The default route is by the first.
    pub links: Vec<Link>,
}

/// An instance's place on a network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// The name of the switch.
    pub network: String,
    /// The instance's own, with the network's prefix.
    pub address: IpNet,
    pub gateway: IpAddr,
}

impl Layout {
    /// Lays out switches and compute nodes, and keeps the choices of `held`, which is the default at first.
    ///
    /// An ACL rule that cannot be enforced exactly is refused in `prepared.shortfalls`. If it adds to
    /// `prepared.errors`, as for an address that is claimed twice, the layout is incomplete.
    pub fn new(planned: &[PlannedNode], held: &Self, prepared: &mut Prepared) -> Self {
        let (switches, computers): (Vec<_>, Vec<_>) = planned.iter().partition(|each| each.node.is_switch());
        let mut networks = addresses::networks(&switches, held, prepared);
        let mut nodes = instances(&computers, prepared);
        addresses::link(&computers, &networks, &mut nodes, held, prepared);

        let subnets = networks.values().map(|network| (network.name.clone(), network.gateway.trunc())).collect();
        for each in planned {
            let rules = acl::resolve(each, &subnets, prepared);
            match (networks.get_mut(&each.address), nodes.get_mut(&each.address)) {
                (Some(network), _) => network.rules = rules,
                (_, Some(node)) => node.rules = rules,
                (None, None) => {}
            }
        }
        Self { networks, nodes }
    }
}

/// Every node with its instances, as yet unlinked.
fn instances(computers: &[&PlannedNode], prepared: &mut Prepared) -> BTreeMap<Address, Node> {
    let names: BTreeSet<_> = computers.iter().map(|each| &each.name).collect();
    let (mut nodes, mut total) = (BTreeMap::new(), 0_u64);
    for each in computers {
        let count = each.count();
        total = total.saturating_add(count);
        if total > MAX_INSTANCES {
            let message = format!("with `{}` the scenario has more than {MAX_INSTANCES} instances", each.name);
            conflict(prepared, "too-many-instances", &each.address, message);
            break;
        }
        let instances: Vec<_> = each.instances().map(|name| Instance { name, links: Vec::new() }).collect();
        for Instance { name, .. } in instances.iter().filter(|it| count > 1 && names.contains(&it.name)) {
            let message = format!("an instance of `{}` would have the name of the node `{name}`", each.name);
            conflict(prepared, "name-claimed-twice", &each.address, message);
        }
        nodes.insert(each.address.clone(), Node { instances, rules: Vec::new() });
    }
    nodes
}

fn conflict(prepared: &mut Prepared, code: &str, address: impl Display, message: String) {
    prepared.errors.push(Diagnostic::error(&format!("provisioner.{code}"), "provisioning", address, message));
}
