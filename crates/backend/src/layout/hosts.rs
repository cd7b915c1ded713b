//! The table of names, and the `/etc/hosts` that each node makes of it.

use std::{collections::BTreeSet, fmt::Write, net::IpAddr};

use serde::{Deserialize, Serialize};

/// One instance in the table of names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// Its own name, then any others.
    pub names: Vec<String>,
    /// Its networks and its address on each, in link order.
    pub addresses: Vec<(String, IpAddr)>,
}

impl Host {
    pub fn new(names: Vec<String>, addresses: Vec<(String, IpAddr)>) -> Self {
        Self { names, addresses }
    }
}

/// What decides a node's `/etc/hosts`. Nodes with equal views can share one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct View {
    /// The names of the switches that the node is linked to.
    pub networks: BTreeSet<String>,
    /// Names that only this node knows. They win over the table.
    pub extra: Vec<(String, IpAddr)>,
}

impl View {
    pub fn new(networks: BTreeSet<String>, extra: Vec<(String, IpAddr)>) -> Self {
        Self { networks, extra }
    }

    /// Lists each host at its address on the first of its networks that this view shares, else on its first.
    pub fn hosts_file(&self, hosts: &[Host]) -> String {
        let mut text = String::from("127.0.0.1\tlocalhost\n::1\tip6-localhost ip6-loopback\n");
        for (name, address) in &self.extra {
            let _ = writeln!(text, "{address}\t{name}");
        }
        for host in hosts {
            let shared = host.addresses.iter().find(|(network, _)| self.networks.contains(network));
            if let Some((_, address)) = shared.or(host.addresses.first()) {
                let _ = writeln!(text, "{address}\t{}", host.names.join(" "));
            }
        }
        text
    }
}

/// Whether a name can stand in `/etc/hosts` as one word.
pub fn is_host_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
