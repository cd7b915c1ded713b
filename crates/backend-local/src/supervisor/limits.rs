//! A node's cgroup, which the warden keeps.

use std::os::fd::{AsFd, OwnedFd};

use rustix::process::{self, Pid, PidfdFlags};

use crate::{
    fault::{Context, Result},
    protocol::Limits,
    warden::{Errand, Warden},
};

/// Dropping it removes the cgroup, so it must outlive the node's processes.
pub(super) struct Cgroup {
    warden: Warden,
    node: u64,
    init: OwnedFd,
}

impl Cgroup {
    pub(super) fn new(warden: &Warden, node: u64, init: Pid) -> Result<Self> {
        let init = process::pidfd_open(init, PidfdFlags::empty()).doing("get hold of a node's init")?;
        Ok(Self { warden: warden.clone(), node, init })
    }

    pub(super) fn set(&self, limits: Limits) -> Result<()> {
        self.warden.ask(&Errand::Limit { node: self.node, limits }, &[self.init.as_fd()])
    }

    /// Whether the limits that were last set are read back.
    pub(super) fn holds(&self) -> Result<bool> {
        self.warden.ask(&Errand::CheckLimits { node: self.node }, &[self.init.as_fd()])
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // What will not go now goes with the environment.
        let _ = self.warden.ask::<()>(&Errand::RemoveCgroup { node: self.node }, &[]);
    }
}
