//! Published ports.

use std::{
    collections::{BTreeMap, HashMap},
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use reeve_backend::{PlannedNode, PublishedPort};
use reeve_contracts::Address;
use serde::{Deserialize, Serialize};

use crate::{Shortfalls, Survey};

/// A port of the host's that leads to a node's first instance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Port {
    pub udp: bool,
    pub host_address: IpAddr,
    /// With none, any that is free.
    pub host_port: Option<u16>,
    pub node_port: u16,
}

impl Port {
    fn all_of(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Vec<Self> {
        let authored =
            planned.runtime().and_then(|it| it.network.as_ref()).into_iter().flat_map(|it| &it.published_ports);
        let read = authored.filter_map(|port| {
            let node_port = port.container_port.value()?.try_into().ok()?;
            if !["tcp", "udp"].contains(&port.protocol.as_str()) {
                shortfalls.disclose("published-ports", format!("port {node_port} is neither TCP nor UDP"));
                return None;
            }
            Some(Self {
                udp: port.protocol == "udp",
                host_address: port.host_ip.parse().unwrap_or(Ipv4Addr::LOCALHOST.into()),
                host_port: port.host_port.as_ref().and_then(|port| port.value()?.try_into().ok()),
                node_port,
            })
        });
        read.collect()
    }

    pub fn protocol(&self) -> &'static str {
        if self.udp { "udp" } else { "tcp" }
    }

    /// As `status` shows it, once it has a number on the host.
    pub fn as_published(&self) -> Option<PublishedPort> {
        Some(PublishedPort::new(self.protocol(), SocketAddr::new(self.host_address, self.host_port?), self.node_port))
    }

    /// Whether the host cannot give both.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let (one, another) = (self.host_address, other.host_address);
        let overlaps = one == another
            || (one.is_ipv4() == another.is_ipv4() && (one.is_unspecified() || another.is_unspecified()));
        self.udp == other.udp && self.host_port.is_some() && self.host_port == other.host_port && overlaps
    }
}

impl Survey<'_> {
    /// The ports that each node publishes. One that two nodes want is an error, and so is one for which `obstacle`
    /// completes the sentence "the host's port 80 …".
    pub fn publish(
        &mut self,
        obstacle: impl Fn(&PlannedNode, &Port) -> Option<String>,
    ) -> BTreeMap<Address, Vec<Port>> {
        let (mut published, mut clashes) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut claims = HashMap::<u16, Vec<(Port, &str)>>::new();
        for node in &self.planned {
            for port in Port::all_of(node, &mut Shortfalls::new(&node.address, &mut self.prepared.shortfalls)) {
                let number = port.host_port.unwrap_or_default();
                let rivals = claims.entry(number).or_default();
                let rival = rivals.iter().find(|(other, _)| other.clashes_with(&port));
                let why =
                    rival.map(|(_, name)| format!("is taken by the node `{name}`")).or_else(|| obstacle(node, &port));
                clashes.extend(why.map(|why| {
                    let (protocol, address) = (port.protocol().to_uppercase(), port.host_address);
                    let which = format!("on {address}, the host's {protocol} port {number}");
                    (node.address.clone(), format!("{which} {why}; change `host_port` or `host_ip`, or free the port"))
                }));
                rivals.extend(port.host_port.map(|_| (port.clone(), node.name.as_str())));
                published.entry(node.address.clone()).or_default().push(port);
            }
        }
        clashes.into_iter().for_each(|(address, message)| self.conflict("port-taken", &address, message));
        published
    }
}
