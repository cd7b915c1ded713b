//! One running instance of a node, from the outside.

use std::os::{
    fd::{AsFd, OwnedFd},
    unix::net::UnixStream,
};

use rustix::{
    net::{AddressFamily, SocketFlags, SocketType},
    process::Pid,
    thread::UnshareFlags,
};

use super::{
    alarm::Bell,
    firewall::Firewall,
    network::{Router, Stack},
};
use crate::{
    fault::{Context, Result},
    host::{ID_COUNT, IdMap},
    init::{self, Birth},
    protocol::{NodeSight, NodeSpec, wire},
    sys,
};

pub(super) struct Node {
    /// Names its link to the table of names, and is never used again.
    pub serial: u64,
    /// A child that has not been reaped, so that the pid is its own.
    pub init: Pid,
    pub spec: NodeSpec,
    pub stack: Stack,
    pub firewall: Firewall,
    /// Connections go down this to the init. Nothing is ever read from it.
    door: OwnedFd,
}

impl Node {
    pub(super) fn create(serial: u64, spec: NodeSpec, router: &Router, ids: IdMap, bell: Bell<'_>) -> Result<Self> {
        let last_gid = if ids.separates_accounts() { ID_COUNT - 1 } else { 0 };
        let stack = router.new_stack(&format!("0 {last_gid}"))?;
        let (door, inside) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
                .doing("make a node's socket")?;
        let namespaces = UnshareFlags::NEWNS
            | UnshareFlags::NEWPID
            | UnshareFlags::NEWUTS
            | UnshareFlags::NEWIPC
            | UnshareFlags::NEWCGROUP;
        let birth = Birth { serial, shape: &spec.shape, ids, bell };
        let init = router.within(&stack.namespace, || {
            sys::fork(namespaces, &[inside.as_fd(), bell.0], || init::run(inside.as_fd(), &birth))
                .doing("start a node's init")
        })?;
        Ok(Self { serial, init, spec, stack, firewall: Firewall::default(), door })
    }

    pub(super) fn admit(&self, caller: &UnixStream) -> Result<()> {
        wire::send_descriptors(&self.door, &[0], &[caller.as_fd()])
            .doing(format_args!("reach the node `{}`", self.spec.instance))
    }

    pub(super) fn check(&self, wanted: &NodeSpec, router: &Router) -> Result<NodeSight> {
        let links = router.links(&self.stack)?;
        let guarded = router.within(&self.stack.namespace, || Ok(self.firewall.enforces(wanted.rules.as_ref())))?;
        let differences = [
            (self.spec.shape != wanted.shape, "its host name or mounts differ"),
            (!links.iter().copied().eq(wanted.links.iter().map(Some)), "its links differ, or one is down"),
            (!router.has_default_routes(&self.stack)?, "its default route is missing"),
            (self.spec.view != wanted.view, "its names differ"),
            (!guarded, "its ACLs differ"),
        ];
        Ok(NodeSight {
            addresses: links.into_iter().flatten().map(|link| (link.network.clone(), link.address.addr())).collect(),
            difference: differences.into_iter().find(|(differs, _)| *differs).map(|(_, how)| how.to_owned()),
        })
    }
}
