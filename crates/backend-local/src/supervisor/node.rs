//! One running instance of a node, from the outside.

use std::{
    fs::File,
    net::{Ipv4Addr, SocketAddr},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    net::{AddressFamily, SocketFlags, SocketType},
    process::Pid,
    thread::UnshareFlags,
};

use super::{
    alarm::Bell,
    firewall::Firewall,
    limits::Cgroup,
    network::{Router, Stack},
    relay::Relay,
};
use crate::{
    fault::{Context, Result},
    host::IdMap,
    init::{self, Birth},
    mount,
    protocol::{HostBind, Limits, NodeSight, NodeSpec, wire},
    sys,
    warden::{Errand, Warden},
};

/// What the supervisor has for every node.
#[derive(Clone, Copy)]
pub(super) struct Means<'a> {
    pub ids: IdMap,
    pub bell: Bell<'a>,
    pub warden: &'a Warden,
}

pub(super) struct Node {
    /// Names its link to the table of names, and is never used again.
    pub serial: u64,
    /// A child that has not been reaped, so that the pid is its own.
    pub init: Pid,
    pub spec: NodeSpec,
    pub stack: Stack,
    pub firewall: Firewall,
    pub cgroup: Option<Cgroup>,
    pub relays: Vec<Relay>,
    /// Connections go down this to the init. Nothing is ever read from it.
    door: OwnedFd,
}

impl Node {
    /// Starts a node's init, and returns it with the way to reach it.
    pub(super) fn begin(
        serial: u64,
        spec: &NodeSpec,
        stack: &Stack,
        router: &Router,
        Means { ids, bell, warden }: Means<'_>,
    ) -> Result<(Pid, OwnedFd)> {
        let binds = spec.confinement.binds.iter().map(|bind| detached(bind, warden)).collect::<Result<Vec<_>>>()?;
        let (door, inside) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
                .doing("make a node's socket")?;
        let namespaces = UnshareFlags::NEWNS
            | UnshareFlags::NEWPID
            | UnshareFlags::NEWUTS
            | UnshareFlags::NEWIPC
            | UnshareFlags::NEWCGROUP;
        let birth = Birth { serial, shape: &spec.shape, confinement: &spec.confinement, binds: &binds, ids, bell };
        let keep: Vec<_> = binds.iter().map(AsFd::as_fd).chain([inside.as_fd(), bell.0]).collect();
        let init = router.within(&stack.namespace, || {
            sys::fork(namespaces, &keep, || init::run(inside.as_fd(), &birth)).doing("start a node's init")
        })?;
        Ok((init, door))
    }

    pub(super) fn new(
        serial: u64,
        spec: NodeSpec,
        (init, door): (Pid, OwnedFd),
        stack: Stack,
        firewall: Firewall,
    ) -> Self {
        Self { serial, init, spec, stack, firewall, cgroup: None, relays: Vec::new(), door }
    }

    /// A node that never had a limit has no cgroup.
    pub(super) fn limit(&mut self, warden: &Warden) -> Result<()> {
        if self.cgroup.is_none() && self.spec.limits != Limits::default() {
            self.cgroup = Some(Cgroup::new(warden, self.serial, self.init)?);
        }
        self.cgroup.as_ref().map_or(Ok(()), |cgroup| cgroup.set(self.spec.limits))
    }

    /// Leads each published port to the node's first address, or with no link to its loopback. A port that stays keeps
    /// its connections, and one whose number the host chose keeps that.
    pub(super) fn publish(&mut self, router: &Router, warden: &Warden) -> Result<()> {
        let address = self.spec.links.first().map(|link| link.address.addr());
        self.relays.retain(|relay| self.spec.ports.contains(&relay.wanted));
        for port in &self.spec.ports {
            let target = SocketAddr::new(address.unwrap_or(Ipv4Addr::LOCALHOST.into()), port.node_port);
            let old = self.relays.iter().position(|relay| relay.wanted == *port);
            if old.is_some_and(|old| self.relays[old].target == target && self.relays[old].is_running()) {
                continue;
            }
            let number = old.and_then(|old| self.relays.remove(old).bound.host_port);
            let start = || Relay::start(warden, port, number, target);
            self.relays.push(if address.is_some() { start() } else { router.within(&self.stack.namespace, start) }?);
        }
        Ok(())
    }

    pub(super) fn open_relays(&self) -> impl Iterator<Item = &Relay> {
        self.relays.iter().filter(|relay| relay.is_running())
    }

    pub(super) fn admit(&self, caller: &UnixStream) -> Result<()> {
        wire::send_descriptors(&self.door, &[0], &[caller.as_fd()])
            .doing(format_args!("reach the node `{}`", self.spec.instance))
    }

    pub(super) fn check(&self, wanted: &NodeSpec, router: &Router) -> Result<NodeSight> {
        let links = router.links(&self.stack)?;
        let guarded = router.within(&self.stack.namespace, || Ok(self.firewall.enforces(wanted.rules.as_ref())))?;
        let limited = self.cgroup.as_ref().map_or(Ok(wanted.limits == Limits::default()), Cgroup::holds)?;
        let mut relays: Vec<_> = self.open_relays().collect();
        relays.sort_by_key(|relay| &relay.wanted);
        let differences = [
            (self.spec.shape != wanted.shape, "its host name or mounts differ"),
            (!links.iter().copied().eq(wanted.links.iter().map(Some)), "its links differ, or one is down"),
            (self.spec.cut != wanted.cut, "other links are down than are meant to be"),
            (!router.has_default_routes(&self.stack)?, "its default route is missing"),
            (self.spec.view != wanted.view, "its names differ"),
            (!guarded, "its ACLs differ"),
            (self.spec.confinement != wanted.confinement, "its privileges or confinement differ"),
            (!limited || self.spec.limits != wanted.limits, "its limits differ"),
            (!relays.iter().map(|relay| &relay.wanted).eq(&wanted.ports), "its published ports differ"),
        ];
        Ok(NodeSight {
            addresses: links.into_iter().flatten().map(|link| (link.network.clone(), link.address.addr())).collect(),
            ports: relays.iter().map(|relay| relay.bound.clone()).collect(),
            difference: differences.into_iter().find(|(differs, _)| *differs).map(|(_, how)| how.to_owned()),
        })
    }
}

/// The warden finds the source with the user's rights, but in this mount namespace, where alone it can be copied.
fn detached(bind: &HostBind, warden: &Warden) -> Result<OwnedFd> {
    let root = File::open("/").doing("open the host's root")?;
    let source = warden.fetch(&Errand::Find(bind.source.clone()), &[root.as_fd()])?;
    mount::detached_copy(source).doing(format_args!("bind the host's {:?}", bind.source))
}
