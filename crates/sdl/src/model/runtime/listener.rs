//! The sockets on which a node listens.

use super::{PublishedPortReference, prelude::*};

words! {
    pub enum ListenerProtocol {
        Tcp = "tcp", Udp = "udp", Sctp = "sctp", Unix = "unix", Other = "other", Unknown = "unknown",
    }
    pub enum AddressFamily {
        Ipv4 = "ipv4", Ipv6 = "ipv6", Unix = "unix", Unspecified = "unspecified", Other = "other", Unknown = "unknown",
    }
    pub enum ListenerScope {
        Wildcard = "wildcard", LoopbackOnly = "loopback_only", NetworkFacing = "network_facing",
        NodeLocal = "node_local", LocalSocket = "local_socket", Unknown = "unknown", Other = "other",
    }
    pub enum ListenerProvenance {
        Osquery = "osquery", Ss = "ss", Netstat = "netstat", Lsof = "lsof", Nmap = "nmap",
        DockerInspect = "docker_inspect", Kubernetes = "kubernetes", Systemd = "systemd", Operator = "operator",
        Scanner = "scanner", Unknown = "unknown", Other = "other",
    }
}

record! {
    /// A port or a Unix socket on which something in the node listens.
    pub struct ServiceListener {
        service_listener_id: String [identifier()],
        service?: String,
        address?: String [text(is_bind_address, "be `*`, an IP address or a host name").or_empty().or_variable()],
        port?: Count [min(1), max(65535)],
        protocol: Governed<ListenerProtocol> = ListenerProtocol::Tcp,
        address_family: Var<AddressFamily> = AddressFamily::Unspecified,
        scope: Var<ListenerScope> = ListenerScope::Unknown,
        bind_interface?: String [pattern!("[A-Za-z0-9_.:@-]*", "the name of an interface").or_variable()],
        socket_path?: String [
            text(|path| path.starts_with(['/', '@']), "start with `/` or `@`").or_empty().or_variable(),
        ],
        /// The name or pid of one of the node's `processes`.
        process_ref?: String,
        process_name?: String,
        published_port_refs?: Vec<PublishedPortReference>,
        readiness?: Option<Readiness>,
        provenance: Governed<ListenerProvenance> = ListenerProvenance::Unknown,
        evidence_refs?: Vec<String> [one_or_many()],
        description?: String,
    }
    check = Self::check;

    /// How to tell that a listener is ready.
    pub struct Readiness {
        probe?: String,
        criteria?: String,
        evidence_refs?: Vec<String> [one_or_many()],
        description?: String,
    }
}

impl ServiceListener {
    fn check(&self, check: &mut Check<'_>) {
        if self.protocol == ListenerProtocol::Unix {
            self.check_socket(check);
        } else {
            self.check_port(check);
        }
        check.require(self.family_fits(), "address_family", "`address_family` does not fit the protocol and address");
        let references = self.published_port_refs.iter();
        let keys = references.map(|port| Some((&port.host_ip, &port.host_port, &port.container_port, &port.protocol)));
        check.distinct("published_port_refs", "port", keys);
    }

    fn check_socket(&self, check: &mut Check<'_>) {
        check.require(!self.socket_path.is_empty(), "", "a `unix` listener needs `socket_path`");
        check.require(self.port.is_none(), "port", "a `unix` listener has no `port`");
        check.require(self.address.is_empty(), "address", "a `unix` listener has no `address`");
        let is_local = matches!(self.scope.value(), Some(ListenerScope::LocalSocket | ListenerScope::Unknown));
        check.require(is_local, "scope", "the scope of a `unix` listener is `local_socket`");
    }

    fn check_port(&self, check: &mut Check<'_>) {
        check.require(self.socket_path.is_empty(), "socket_path", "`socket_path` needs `protocol: unix`");
        check.require(self.port.is_some(), "", "this listener needs `port`");
        let is_bound = !(self.address.is_empty() && self.bind_interface.is_empty());
        check.require(is_bound, "", "this listener needs `address` or `bind_interface`");
        let ip = parse_address(&self.address);
        let fits = match self.scope.value() {
            Some(ListenerScope::LocalSocket) => false,
            None | Some(ListenerScope::Unknown | ListenerScope::Other | ListenerScope::Wildcard) => true,
            _ if self.address == "*" || ip.is_some_and(|ip| ip.is_unspecified()) => false,
            Some(ListenerScope::NetworkFacing) => self.address != "localhost" && !ip.is_some_and(|ip| ip.is_loopback()),
            Some(ListenerScope::LoopbackOnly) => ip.is_none_or(|ip| ip.is_loopback()),
            Some(ListenerScope::NodeLocal) => true,
        };
        check.require(fits, "scope", "`scope` does not fit the protocol and address");
    }

    fn family_fits(&self) -> bool {
        match self.address_family.value() {
            None | Some(AddressFamily::Unspecified | AddressFamily::Other) => true,
            Some(family) if self.protocol == ListenerProtocol::Unix => family == AddressFamily::Unix,
            Some(AddressFamily::Unix) => false,
            Some(family) => parse_address(&self.address)
                .is_none_or(|ip| family == if ip.is_ipv4() { AddressFamily::Ipv4 } else { AddressFamily::Ipv6 }),
        }
    }
}
