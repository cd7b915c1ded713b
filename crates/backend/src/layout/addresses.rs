//! A subnet for each switch, and an address for each link.

use std::{
    collections::{BTreeMap, HashMap},
    net::{IpAddr, Ipv4Addr},
};

use ipnet::{IpAddrRange, IpNet, Ipv4Net};
use reeve_contracts::Address;

use super::{Layout, Link, Network, Node, conflict};
use crate::{PlannedNode, Prepared};

/// Where a switch with no `properties` gets its /24.
const PRIVATE: [Ipv4Net; 3] = [
    Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 16, 0, 0), 12),
    Ipv4Net::new_assert(Ipv4Addr::new(192, 168, 0, 0), 16),
];

fn authored_gateway(switch: &PlannedNode) -> Option<IpNet> {
    let subnet = switch.infrastructure.subnet()?;
    IpNet::new(subnet.gateway_address()?, subnet.network()?.prefix_len()).ok()
}

/// Subnets that do not overlap, in order.
struct Occupied(Vec<IpNet>);

impl Occupied {
    fn by(gateways: impl Iterator<Item = IpNet>) -> Self {
        Self(IpNet::aggregate(&gateways.map(|gateway| gateway.trunc()).collect()))
    }

    fn overlaps(&self, subnet: IpNet) -> bool {
        let next = self.0.partition_point(|taken| taken.broadcast() < subnet.network());
        self.0.get(next).is_some_and(|taken| taken.network() <= subnet.broadcast())
    }
}

pub(super) fn networks(
    switches: &[&PlannedNode],
    held: &Layout,
    prepared: &mut Prepared,
) -> BTreeMap<Address, Network> {
    let authored = Occupied::by(switches.iter().filter_map(|switch| authored_gateway(switch)));
    let kept =
        |switch: &PlannedNode| Some(held.networks.get(&switch.address)?.gateway).filter(|old| !authored.overlaps(*old));
    let settled = |switch: &PlannedNode| authored_gateway(switch).or_else(|| kept(switch));
    let occupied = Occupied::by(switches.iter().filter_map(|switch| settled(switch)));
    let subnets = PRIVATE.iter().flat_map(|block| block.subnets(24).into_iter().flatten().map(IpNet::V4));
    let mut free = subnets.filter(|subnet| !occupied.overlaps(*subnet));

    let mut networks = BTreeMap::new();
    for switch in switches {
        let name = switch.name.clone();
        match settled(switch).or_else(|| IpNet::new(free.next()?.hosts().next()?, 24).ok()) {
            Some(gateway) if is_usable(gateway.addr(), gateway) => {
                networks.insert(switch.address.clone(), Network { name, gateway, rules: Vec::new() });
            }
            Some(gateway) => {
                let message = format!("no host can have {}, the gateway of `{name}`", gateway.addr());
                conflict(prepared, "address-unusable", &switch.address, message);
            }
            None => conflict(prepared, "network-full", &switch.address, format!("no private /24 is left for `{name}`")),
        }
    }
    networks
}

fn is_usable(address: IpAddr, subnet: IpNet) -> bool {
    let has_ends = subnet.max_prefix_len() - subnet.prefix_len() > 1;
    let is_end = address == subnet.network() || (address.is_ipv4() && address == subnet.broadcast());
    let is_special = address.is_loopback() || address.is_multicast() || address.is_unspecified();
    subnet.contains(&address) && !(has_ends && is_end) && !is_special
}

/// The addresses of one network.
struct Pool<'a> {
    network: &'a Network,
    holders: HashMap<IpAddr, String>,
    unseen: IpAddrRange,
}

impl<'a> Pool<'a> {
    fn new(network: &'a Network) -> Self {
        let holders = HashMap::from([(network.gateway.addr(), "the gateway".to_owned())]);
        Self { network, holders, unseen: network.gateway.hosts() }
    }

    /// Fails with why `instance` cannot have that address.
    fn claim(&mut self, address: IpAddr, instance: &str) -> Result<IpAddr, String> {
        let Network { name, gateway, .. } = self.network;
        if !is_usable(address, *gateway) {
            return Err(format!(
                "`{instance}` cannot have {address}: it is no host address of `{name}`, {}",
                gateway.trunc()
            ));
        }
        if let Some(holder) = self.holders.get(&address) {
            return Err(format!("{address} on `{name}` is claimed by both {holder} and `{instance}`"));
        }
        self.holders.insert(address, format!("`{instance}`"));
        Ok(address)
    }

    fn lowest_free(&mut self) -> Option<IpAddr> {
        // A subnet with a usable gateway may still be mostly loopback or multicast, so the search is bounded.
        let free = |address: &IpAddr| is_usable(*address, self.network.gateway) && !self.holders.contains_key(address);
        self.unseen.by_ref().take(self.holders.len() + 2).find(free)
    }
}

/// One instance's need of an address on one network.
struct Need<'a> {
    node: &'a PlannedNode,
    index: usize,
    instance: String,
    network: &'a str,
    address: Option<IpAddr>,
}

impl Need<'_> {
    /// The first address that is written for a network is the first instance's, and so on.
    fn authored(&self) -> Option<&str> {
        let mut written = self.node.infrastructure.addresses().filter(|(link, _)| *link == self.network);
        written.nth(self.index).map(|(_, address)| address).or_else(|| {
            let endpoints = &self.node.runtime()?.network.as_ref().filter(|_| self.index == 0)?.endpoints;
            let endpoint = endpoints.iter().find(|endpoint| endpoint.network == self.network)?;
            Some(endpoint.ip_address.as_str()).filter(|address| !address.is_empty())
        })
    }

    fn held(&self, held: &Layout) -> Option<IpAddr> {
        let links = &held.nodes.get(&self.node.address)?.instances.get(self.index)?.links;
        links.iter().find(|link| link.network == self.network).map(|link| link.address.addr())
    }
}

pub(super) fn link(
    computers: &[&PlannedNode],
    networks: &BTreeMap<Address, Network>,
    nodes: &mut BTreeMap<Address, Node>,
    held: &Layout,
    prepared: &mut Prepared,
) {
    let mut pools: HashMap<_, _> =
        networks.values().map(|network| (network.name.as_str(), Pool::new(network))).collect();
    let mut needs = Vec::new();
    for node in computers {
        for (index, instance) in nodes.get(&node.address).into_iter().flat_map(|node| &node.instances).enumerate() {
            let links = node.infrastructure.links.iter().filter(|network| pools.contains_key(network.as_str()));
            needs.extend(links.map(|network| Need {
                node,
                index,
                instance: instance.name.clone(),
                network,
                address: None,
            }));
        }
    }
    for need in &mut needs {
        let (Some(pool), Some(written)) = (pools.get_mut(need.network), need.authored()) else { continue };
        let parsed =
            written.parse().map_err(|_| format!("`{written}` is not an address that `{}` can have", need.instance));
        match parsed.and_then(|address| pool.claim(address, &need.instance)) {
            Ok(address) => need.address = Some(address),
            Err(message) => conflict(prepared, "address-unusable", &need.node.address, message),
        }
    }
    for need in needs.iter_mut().filter(|need| need.address.is_none()) {
        let pool = pools.get_mut(need.network);
        need.address = need.held(held).zip(pool).and_then(|(old, pool)| pool.claim(old, &need.instance).ok());
    }
    for need in needs {
        let Some(pool) = pools.get_mut(need.network) else { continue };
        let gateway = pool.network.gateway;
        let address = need.address.or_else(|| pool.lowest_free());
        match address
            .and_then(|address| IpNet::new(address, gateway.prefix_len()).ok())
            .zip(nodes.get_mut(&need.node.address))
        {
            Some((address, node)) => {
                node.instances[need.index].links.push(Link {
                    network: need.network.into(),
                    address,
                    gateway: gateway.addr(),
                });
            }
            None => {
                let message =
                    format!("`{}`, {}, has no address left for `{}`", need.network, gateway.trunc(), need.instance);
                conflict(prepared, "network-full", &need.node.address, message);
                pools.remove(need.network);
            }
        }
    }
}
