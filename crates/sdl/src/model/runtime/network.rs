//! A node's own view of its network: names, attachments and published ports.

use super::prelude::*;

words! {
    pub enum NetworkDriver {
        Bridge = "bridge", Overlay = "overlay", Host = "host", Ipvlan = "ipvlan", Macvlan = "macvlan", None = "none",
        Other = "other", Unknown = "unknown",
    }
}

record! {
    /// A node's own names, its attachments and its published ports.
    pub struct NodeNetwork {
        hostname?: String,
        domainname?: String,
        endpoints?: Vec<NetworkEndpoint> [unique_by("network")],
        published_ports?: Vec<PublishedPort>,
        description?: String,
    }
    check = Self::check;

    /// The node's attachment to one switch.
    pub struct NetworkEndpoint {
        network: String [non_blank()],
        ip_address?: String [optional_ip()],
        ip_prefix_length?: Count [min(0), max(128)],
        gateway?: String [optional_ip()],
        mac_address?: String [
            pattern!("[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){5}", "a MAC address").or_empty().or_variable(),
        ],
        aliases?: Vec<String> [one_or_many(), unique()],
        dns_names?: Vec<String> [one_or_many(), unique()],
        backend?: Option<NetworkBackend>,
        description?: String,
    }

    /// The container engine's driver and options behind a [`NetworkEndpoint`].
    pub struct NetworkBackend {
        driver: Governed<NetworkDriver> = NetworkDriver::Other,
        ipam_driver?: String,
        driver_options?: Map<String>,
        ipam_options?: Map<String>,
        description?: String,
    }

    /// A port of the node that is reached through a port of its host.
    pub struct PublishedPort {
        container_port: Var<i64> [min(1), max(65535)],
        protocol: String [before(canonical_protocol), non_blank()] = "tcp",
        host_ip?: String [optional_ip()],
        host_port?: Count [min(1), max(65535)],
        description?: String,
    }

    /// Picks one of a node's [`PublishedPort`]s, by all that identifies it.
    pub struct PublishedPortReference {
        container_port: Var<i64> [min(1), max(65535)],
        protocol: String [before(canonical_protocol), non_blank()] = "tcp",
        host_ip?: String [optional_ip()],
        host_port?: Count [min(1), max(65535)],
    }
}

fn canonical_protocol(tree: &mut Tree) -> Result<(), String> {
    respell(tree, str::to_lowercase)
}

impl NodeNetwork {
    fn check(&self, check: &mut Check<'_>) {
        let bound =
            self.published_ports.iter().map(|port| Some((&port.host_ip, port.host_port.as_ref()?, &port.protocol)));
        check.distinct("published_ports", "host port", bound);
    }
}
