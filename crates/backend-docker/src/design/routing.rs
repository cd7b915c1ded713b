//! What has to cross a network's boundary, and so whether there is a router.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    net::IpAddr,
};

use ipnet::IpNet;
use reeve_backend::{Address, PlannedNode, layout::Ruleset};
use reeve_blueprint::{NetworkSpec, Port, Shortfalls, Survey, is_open_network};
use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};

use super::{NetworkPart, ports::HostPorts};
use crate::networks;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Router {
    pub legs: Vec<Leg>,
    pub ruleset: Ruleset,
    pub acls: BTreeMap<Address, Digest>,
    /// Each published port, with the address of its node.
    pub forwards: Vec<(Port, IpAddr)>,
    pub uses_uplink: bool,
}

/// The router's place on one network.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Leg {
    pub network: String,
    pub gateway: IpNet,
    pub spare: Option<IpAddr>,
    /// That of the network as it is to be. The router leaves an earlier one.
    pub shape: String,
}

/// What a node's links need beyond their addresses.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Links {
    pub has_way_out: bool,
    /// Whether its default route has to be set from inside, since the Engine may take another link than the first.
    pub steered: bool,
    /// That of each link's network. When one changes, the node is connected again.
    pub shapes: Vec<String>,
}

pub(super) struct Routing {
    pub router: Option<Router>,
    pub networks: BTreeMap<Address, NetworkPart>,
    /// By node, each with its place among the router's.
    pub ports: BTreeMap<Address, Vec<(usize, Port)>>,
    shapes: BTreeMap<String, String>,
    /// The networks that have a way out.
    open: BTreeSet<String>,
    is_routed: bool,
}

impl Routing {
    pub(super) fn of(survey: &mut Survey<'_>, taken: &HostPorts) -> Self {
        let (mut forwards, mut ports) = (Vec::new(), BTreeMap::new());
        for (node, published) in survey.publish(|_, port| taken.obstacle(port)) {
            let Some(link) = survey.layout.nodes.get(&node).and_then(|it| it.instances.first()?.links.first()) else {
                Shortfalls::new(&node, &mut survey.prepared.shortfalls)
                    .disclose("published-ports", "the node has no link");
                continue;
            };
            ports.insert(node, (forwards.len()..).zip(published.clone()).collect());
            forwards.extend(published.into_iter().map(|port| (port, link.address.addr())));
        }
        let layout = survey.layout.clone();
        let open: BTreeSet<_> =
            survey.planned.iter().filter(|it| is_open_network(it)).map(|it| it.name.clone()).collect();
        let (is_routed, uses_uplink) = (layout.router_ruleset().is_some(), !open.is_empty() || !forwards.is_empty());
        let has_router = is_routed || uses_uplink;
        let links = layout.nodes.values().flat_map(|node| &node.instances).flat_map(|instance| &instance.links);
        let used: HashSet<_> = links.map(|link| (link.network.as_str(), link.address.addr())).collect();

        let (mut networks, mut legs) = (BTreeMap::new(), Vec::new());
        for (address, network) in &layout.networks {
            let (name, gateway) = (network.name.clone(), network.gateway);
            if gateway.addr().is_ipv6() {
                survey.conflict(
                    "ipv6",
                    address,
                    format!("`{name}` is IPv6, which `docker` does not build and `local` does"),
                );
                continue;
            }
            let is_free = |it: &IpAddr| *it != gateway.addr() && !used.contains(&(name.as_str(), *it));
            let spare = has_router.then(|| gateway.hosts().rev().find(is_free)).flatten();
            let (sealed, needs_carrier) = (!is_routed && !open.contains(&name), has_router && spare.is_none());
            let part = NetworkPart { sealed, has_router, spare, needs_carrier };
            let shape = networks::shape(&NetworkSpec { resource: address.clone(), name: name.clone(), gateway }, &part);
            legs.push(Leg { network: name, gateway, spare, shape });
            networks.insert(address.clone(), part);
        }
        let shapes = legs.iter().map(|leg| (leg.network.clone(), leg.shape.clone())).collect();
        let router = has_router.then(|| Router {
            legs,
            ruleset: layout.router_ruleset_with_uplink(&open),
            acls: survey.acls(),
            forwards,
            uses_uplink,
        });
        Self { router, networks, ports, shapes, open, is_routed }
    }

    pub(super) fn links_of(&self, node: &PlannedNode) -> Links {
        let links = &node.infrastructure.links;
        let has_way_out = links.first().is_some_and(|first| self.open.contains(first));
        let is_mixed = links.iter().any(|link| self.open.contains(link) != has_way_out);
        // Among networks of one kind the Engine takes the first by name. Where all lead to the same place, that is not
        // worth leaving an image's container to depend on another.
        let matters = self.is_routed || node.node.source.is_none();
        let steered = is_mixed || (matters && links.first() != links.iter().min());
        Links { has_way_out, steered, shapes: links.iter().filter_map(|link| self.shapes.get(link).cloned()).collect() }
    }
}
