//! The router's namespace with its bridges, and each node's namespace with its links to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    net::IpAddr,
    os::fd::{AsFd, BorrowedFd},
};

use netlink_packet_route::link::LinkFlags;
use reeve_backend::layout::device_name;
use reeve_contracts::Address;
use rustix::thread::{LinkNameSpaceType, UnshareFlags};

use super::netlink::{Netlink, Peer};
use crate::{
    fault::{Context, Fault, Result},
    protocol::{Difference, Link, NetworkSpec},
    sys,
};

/// A new namespace copies these from the host. Replies may take another way back than their request took.
const EVERYWHERE: [(&str, &str); 4] = [
    ("ipv4/ip_forward", "0"),
    ("ipv4/conf/all/rp_filter", "0"),
    ("ipv4/conf/default/rp_filter", "0"),
    ("ipv6/conf/default/disable_ipv6", "1"),
];

pub(super) struct Namespace(File);

impl Namespace {
    fn current() -> Result<Self> {
        File::open("/proc/self/ns/net").map(Self).doing("open a network namespace")
    }

    fn enter(&self) -> Result<()> {
        rustix::thread::move_into_link_name_space(self.0.as_fd(), Some(LinkNameSpaceType::Network))
            .doing("enter a network namespace")
    }
}

impl AsFd for Namespace {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Writes a setting of the current namespace. One that this kernel lacks has nothing to govern.
fn set(setting: &str, value: &str) -> Result<()> {
    match fs::write(format!("/proc/sys/net/{setting}"), value) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).doing(format_args!("set net/{setting}")),
        _ => Ok(()),
    }
}

/// Gives a link its address, and IPv6 only if that is what it speaks.
fn bring_up(netlink: &Netlink, name: &str, address: ipnet::IpNet) -> Result<()> {
    if address.addr().is_ipv6() {
        set(&format!("ipv6/conf/{name}/accept_dad"), "0")?;
        set(&format!("ipv6/conf/{name}/disable_ipv6"), "0")?;
    }
    netlink
        .set_up(name)
        .and_then(|()| netlink.add_address(netlink.link(name)?.index, address))
        .doing(format_args!("assign the address {address}"))
}

/// A node's end of the network.
pub(super) struct Stack {
    pub namespace: Namespace,
    /// The link of `eth0` first.
    ports: Vec<Port>,
}

impl Stack {
    /// For a node that joins this one's namespace, and has no link of its own.
    pub(super) fn share(&self) -> Result<Self> {
        let namespace = self.namespace.0.try_clone().map(Namespace).doing("share a network namespace")?;
        Ok(Self { namespace, ports: Vec::new() })
    }

    /// For each address family, its first port and the gateway there.
    fn default_routes(&self) -> impl Iterator<Item = (usize, IpAddr)> {
        let gateways = || self.ports.iter().map(|port| port.link.gateway).enumerate();
        [IpAddr::is_ipv4, IpAddr::is_ipv6].into_iter().filter_map(move |family| gateways().find(|(_, it)| family(it)))
    }
}

struct Port {
    name: String,
    link: Link,
    /// Whether it is down on purpose.
    is_cut: bool,
}

pub(super) struct Router {
    namespace: Namespace,
    netlink: Netlink,
    networks: BTreeMap<Address, NetworkSpec>,
    /// A port outlives its node by a moment, so no name is used twice.
    ports_made: u64,
    /// The ports of dead nodes, which may still be on their bridges.
    loose: Vec<String>,
}

impl Router {
    pub(super) fn new() -> Result<Self> {
        EVERYWHERE.into_iter().try_for_each(|(setting, value)| set(setting, value))?;
        // Else traffic inside one network would meet the rules between networks.
        set("bridge/bridge-nf-call-iptables", "0")?;
        set("bridge/bridge-nf-call-ip6tables", "0")?;
        let netlink = Netlink::open().doing("open a netlink socket")?;
        Ok(Self {
            namespace: Namespace::current()?,
            netlink,
            networks: BTreeMap::new(),
            ports_made: 0,
            loose: Vec::new(),
        })
    }

    pub(super) fn set_forwarding(on: bool) -> Result<()> {
        let value = if on { "1" } else { "0" };
        set("ipv4/ip_forward", value).and_then(|()| set("ipv6/conf/all/forwarding", value))
    }

    pub(super) fn forwards() -> bool {
        fs::read("/proc/sys/net/ipv4/ip_forward").is_ok_and(|value| value.starts_with(b"1"))
    }

    /// Does `work` in a node's namespace.
    pub(super) fn within<T>(&self, namespace: &Namespace, work: impl FnOnce() -> Result<T>) -> Result<T> {
        namespace.enter()?;
        let done = work();
        self.namespace.enter().and(done)
    }

    pub(super) fn networks(&self) -> impl Iterator<Item = &Address> {
        self.networks.keys()
    }

    pub(super) fn put_network(&mut self, spec: NetworkSpec) -> Result<()> {
        let bridge = device_name(&spec.name);
        if self.networks.get(&spec.resource) != Some(&spec) || self.netlink.link(&bridge).is_err() {
            self.netlink.delete_link(&bridge).doing("delete the old bridge")?;
            self.netlink
                .add_bridge(&bridge, spec.gateway.addr())
                .doing("make a bridge")
                .map_err(|fault| fault.with_remedy("load the kernel's modules with `sudo modprobe -a bridge veth`"))?;
        }
        bring_up(&self.netlink, &bridge, spec.gateway)?;
        self.networks.insert(spec.resource.clone(), spec);
        Ok(())
    }

    pub(super) fn check_network(&self, spec: &NetworkSpec) -> Result<Difference> {
        let absent = |_| Fault::Absent(format!("there is no network `{}`", spec.name));
        let bridge = self.netlink.link(&device_name(&spec.name)).map_err(absent)?;
        let addresses = self.netlink.addresses_of(bridge.index).doing("read the router's addresses")?;
        let sound = bridge.flags.contains(LinkFlags::Up) && addresses.contains(&spec.gateway);
        Ok((!sound).then(|| format!("the router does not answer at {}", spec.gateway)))
    }

    pub(super) fn delete_network(&mut self, resource: &Address) -> Result<()> {
        if let Some(spec) = self.networks.get(resource) {
            self.netlink.delete_link(&device_name(&spec.name)).doing("delete a bridge")?;
            self.networks.remove(resource);
        }
        Ok(())
    }

    /// Makes a node's namespace, with loopback alone. `ping_groups` is the range of gids that may send echo requests.
    pub(super) fn new_stack(&self, ping_groups: &str) -> Result<Stack> {
        sys::unshare(UnshareFlags::NEWNET).doing("create a network namespace")?;
        let made = Namespace::current().and_then(|namespace| {
            EVERYWHERE.into_iter().try_for_each(|(setting, value)| set(setting, value))?;
            set("ipv4/ip_unprivileged_port_start", "0")?;
            set("ipv4/ping_group_range", ping_groups)?;
            Netlink::open().and_then(|netlink| netlink.set_up("lo")).doing("bring up loopback")?;
            Ok(Stack { namespace, ports: Vec::new() })
        });
        self.namespace.enter().and(made)
    }

    fn netlink_of(&self, stack: &Stack) -> Result<Netlink> {
        self.within(&stack.namespace, || Netlink::open().doing("open a netlink socket"))
    }

    /// Gives a node these links, and leaves alone those at the start of its list that it already has.
    pub(super) fn connect(&mut self, stack: &mut Stack, links: &[Link]) -> Result<()> {
        self.tidy();
        let inside = self.netlink_of(stack)?;
        let sound = self.sound_ports(stack, &inside);
        let kept = sound.iter().zip(links).take_while(|(port, link)| **port == Some(*link)).count();
        for port in stack.ports.split_off(kept) {
            self.netlink.delete_link(&port.name).doing("delete a link")?;
        }
        for link in &links[kept..] {
            self.plug(stack, &inside, link)?;
        }
        for (index, gateway) in stack.default_routes() {
            let interface = inside.link(&interface_name(index)).doing("read a link")?;
            inside.set_default_route(interface.index, gateway).doing("set the default route")?;
        }
        match self.sound_ports(stack, &inside).iter().position(Option::is_none) {
            Some(index) => Err(Fault::Failed(format!("the link to `{}` did not come up", links[index].network))),
            None => Ok(()),
        }
    }

    /// Takes a node's links to these networks down, as if their cables were pulled, and brings its others up.
    pub(super) fn cut(&self, stack: &mut Stack, networks: &BTreeSet<String>) -> Result<()> {
        for port in stack.ports.iter_mut().filter(|port| port.is_cut != networks.contains(&port.link.network)) {
            let switch = if port.is_cut { Netlink::set_up } else { Netlink::set_down };
            switch(&self.netlink, &port.name).doing(format_args!("switch the link to `{}`", port.link.network))?;
            port.is_cut = !port.is_cut;
        }
        Ok(())
    }

    fn plug(&mut self, stack: &mut Stack, inside: &Netlink, link: &Link) -> Result<()> {
        let what = format_args!("join the network `{}`", link.network);
        let bridge = self.netlink.link(&device_name(&link.network)).doing(what)?.index;
        self.ports_made += 1;
        let (name, interface) = (format!("port{}", self.ports_made), interface_name(stack.ports.len()));
        let peer = Peer { name: &interface, address: link.address.addr(), namespace: stack.namespace.as_fd() };
        self.netlink.add_veth(&name, bridge, peer).doing(what)?;
        stack.ports.push(Port { name, link: link.clone(), is_cut: false });
        self.within(&stack.namespace, || bring_up(inside, &interface, link.address))
    }

    /// For each of a node's ports, its link if that is read back as carrying traffic, or as down on purpose.
    pub(super) fn links<'a>(&self, stack: &'a Stack) -> Result<Vec<Option<&'a Link>>> {
        Ok(self.sound_ports(stack, &self.netlink_of(stack)?))
    }

    pub(super) fn has_default_routes(&self, stack: &Stack) -> Result<bool> {
        let gateways = self.netlink_of(stack)?.default_gateways().doing("read the routes")?;
        Ok(stack.default_routes().all(|(_, gateway)| gateways.contains(&gateway)))
    }

    fn sound_ports<'a>(&self, stack: &'a Stack, inside: &Netlink) -> Vec<Option<&'a Link>> {
        let sound = |(index, port): (usize, &'a Port)| {
            // Each link's carrier follows from the one before, so this order settles all three.
            let interface = inside.link(&interface_name(index)).ok()?;
            let (outer, controller) = self.netlink.port(&port.name).ok()?;
            let bridge = self.netlink.link(&device_name(&port.link.network)).ok()?;
            let running = [&interface, &outer, &bridge].iter().all(|link| link.flags.contains(LinkFlags::Running));
            let addressed = inside.addresses_of(interface.index).ok()?.contains(&port.link.address);
            let as_meant = if port.is_cut { !outer.flags.contains(LinkFlags::Up) } else { running };
            (as_meant && addressed && controller == Some(bridge.index)).then_some(&port.link)
        };
        stack.ports.iter().enumerate().map(sound).collect()
    }

    pub(super) fn disconnect(&mut self, stack: Stack) {
        self.loose.extend(stack.ports.into_iter().map(|port| port.name));
    }

    pub(super) fn is_tidy(&self) -> bool {
        self.loose.is_empty()
    }

    /// The kernel deletes a dead node's links with its namespace, and in bulk. But one closing socket can keep that
    /// alive for minutes, and it must not answer for the node's addresses meanwhile.
    pub(super) fn tidy(&mut self) {
        for port in self.loose.drain(..) {
            let _ = self.netlink.detach(&port);
        }
    }
}

fn interface_name(index: usize) -> String {
    format!("eth{index}")
}
