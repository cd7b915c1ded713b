//! A command with all its descendants, however they detach themselves.
//!
//! Cgroups would do, but an ordinary user often has none. So each family inherits a mark: its own value for the hard
//! limit on file locks, which Linux has not enforced since 2.4 and which no process in a node can raise.

use std::{
    collections::HashSet,
    fs, io,
    os::fd::{AsFd, OwnedFd},
    time::{Duration, Instant},
};

use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal};

use crate::{sys, wait};

/// How long a family has to end by itself, and then to die.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Family(u64);

/// Hands out marks, downwards from the init's own limit.
pub(super) struct Families(u64);

impl Families {
    pub(super) fn new() -> Self {
        Self(process::getrlimit(Resource::Locks).maximum.unwrap_or(u32::MAX.into()))
    }

    pub(super) fn found(&mut self) -> Family {
        self.0 = self.0.saturating_sub(1);
        Family(self.0)
    }
}

impl Family {
    /// Makes the calling process a member.
    pub(super) fn join(self) -> io::Result<()> {
        Ok(process::setrlimit(Resource::Locks, Rlimit { current: Some(self.0), maximum: Some(self.0) })?)
    }
}

/// Every process of the node but its init.
pub(super) fn processes() -> impl Iterator<Item = Pid> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?)).filter(|pid| !pid.is_init())
}

/// Asks the families to end, and kills what has not after [`GRACE`].
pub(super) fn stop(families: &[Family]) {
    let deadline = Instant::now() + GRACE;
    for member in signal(families, Signal::TERM, &mut HashSet::new()) {
        wait::readable([member.as_fd()], Some(deadline));
    }
    kill(families);
}

/// [`stop`] for every family that has a member.
pub(super) fn stop_all() {
    stop(&processes().filter_map(|pid| sys::hard_limit(pid, Resource::Locks).ok()).map(Family).collect::<Vec<_>>());
}

/// Returns when every member is dead, and so has let go of its ports.
pub(super) fn kill(families: &[Family]) {
    let (mut killed, deadline) = (HashSet::new(), Instant::now() + GRACE);
    loop {
        // A killed process cannot fork, so a pass that finds nobody new is the last.
        let members = signal(families, Signal::KILL, &mut killed);
        if members.is_empty() {
            return;
        }
        for member in members {
            wait::readable([member.as_fd()], Some(deadline));
        }
    }
}

fn signal(families: &[Family], signal: Signal, signalled: &mut HashSet<Pid>) -> Vec<OwnedFd> {
    let reach = |pid| {
        // Opened before the mark is read, so that the signal cannot reach a later holder of the pid.
        let handle = process::pidfd_open(pid, PidfdFlags::empty()).ok()?;
        let is_member = families.contains(&Family(sys::hard_limit(pid, Resource::Locks).ok()?));
        (is_member && signalled.insert(pid) && process::pidfd_send_signal(&handle, signal).is_ok()).then_some(handle)
    };
    if families.is_empty() { Vec::new() } else { processes().filter_map(reach).collect() }
}
