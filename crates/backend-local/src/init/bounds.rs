//! What a command gives up just before it starts: capabilities, limits, and its sight of some files.

use std::{io, os::fd::OwnedFd};

use rustix::{
    io::Errno,
    process::{self, Pid, Resource, Rlimit},
    thread::{self, CapabilitySet, UnshareFlags},
};

use super::{Birth, files::Found};
use crate::{
    mount,
    protocol::{ProcessLimit, Veil},
    sys::{self, Reach},
};

/// What a node's root may do. It lacks `SYS_ADMIN` and `NET_ADMIN`, and `NET_RAW`, which would get round its ACLs.
pub(crate) const USUAL_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETFCAP)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETPCAP)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SYS_CHROOT);

/// The supervisor raised its own soft limit, and programs that use `select` need the customary one.
const OPEN_FILES: u64 = 1024;

#[derive(Clone)]
pub(super) struct Bounds {
    /// Those that the init has kept for its own work, and the node is not to have.
    dropped: CapabilitySet,
    limits: Vec<ProcessLimit>,
    pub veil: Veil,
    /// The mounts in `/usr` that a read-only root leaves writable.
    spared: Vec<String>,
}

impl Bounds {
    pub(super) fn new(birth: &Birth<'_>) -> Self {
        let mounts = birth.shape.mounts.iter().map(|it| (&it.target, it.read_only));
        let all = mounts.chain(birth.confinement.binds.iter().map(|it| (&it.target, it.read_only)));
        let spared = all.filter(|(target, read_only)| target.starts_with("/usr/") && !read_only);
        Self {
            dropped: USUAL_CAPABILITIES.difference(birth.capabilities()),
            limits: birth.confinement.process_limits.clone(),
            veil: birth.confinement.veil.clone(),
            spared: spared.map(|(target, _)| target.clone()).collect(),
        }
    }

    pub(super) fn of_program(&self, name: &str) -> Self {
        let mut bounds = self.clone();
        bounds.limits.retain(|limit| limit.program.as_ref().is_none_or(|program| program == name));
        let own: Vec<_> = bounds.limits.iter().filter(|it| it.program.is_some()).map(|it| it.of).collect();
        bounds.limits.retain(|limit| limit.program.is_some() || !own.contains(&limit.of));
        bounds
    }

    /// A process may move its own soft limits and lower its hard ones, so only a higher hard limit is a difference.
    pub(super) fn is_exceeded_by(&self, pid: Pid) -> bool {
        let read = |limit: &ProcessLimit| sys::hard_limit(pid, limit.of.resource()).ok();
        self.limits.iter().any(|limit| limit.hard.zip(read(limit)).is_some_and(|(wanted, seen)| seen > wanted))
    }

    /// While the process is still the node's root.
    pub(super) fn enter(&self) -> io::Result<()> {
        if self.veil != Veil::default() {
            sys::unshare(UnshareFlags::NEWNS)?;
            self.draw_veil()?;
        }
        Ok(())
    }

    /// Last, since a process may need descriptors until then. None can be raised above the host's.
    pub(super) fn set_limits(&self) -> io::Result<()> {
        let maximum = process::getrlimit(Resource::Nofile).maximum;
        process::setrlimit(Resource::Nofile, Rlimit { current: maximum.min(Some(OPEN_FILES)), maximum })?;
        for limit in &self.limits {
            let most = process::getrlimit(limit.of.resource()).maximum;
            let [current, maximum] = [limit.soft, limit.hard].map(|wanted| wanted.into_iter().chain(most).min());
            process::setrlimit(limit.of.resource(), Rlimit { current, maximum })?;
        }
        Ok(())
    }

    /// They stay in effect until the program is executed.
    pub(super) fn drop_capabilities(&self) -> io::Result<()> {
        remove_from_bounding_set(self.dropped)
    }

    /// A path that is not there is passed over.
    fn draw_veil(&self) -> io::Result<()> {
        let found = |paths: &[String]| paths.iter().filter_map(|path| Found::at(path).ok()).collect::<Vec<_>>();
        if self.veil.read_only_root {
            sys::seal_mounts("/", Reach::Top).and_then(|()| sys::seal_mounts("/usr", Reach::AllBeneath))?;
            // One that is read-only on the host stays so.
            found(&self.spared).iter().for_each(|mount| drop(sys::unseal(mount)));
        }
        for path in &self.veil.read_only {
            Found::at(path).map_or(Ok(()), |place| cover(&place, mount::detached_copy(&place)?))?;
        }
        for path in &self.veil.masked {
            Found::at(path).map_or(Ok(()), |place| {
                let is_directory = place.metadata.is_dir();
                cover(
                    &place,
                    if is_directory { mount::detached_tmpfs(&[]) } else { mount::detached_bind("/dev/null") }?,
                )
            })?;
        }
        Ok(())
    }
}

fn cover(place: &Found, with: OwnedFd) -> io::Result<()> {
    sys::seal(&with, Reach::AllBeneath).and_then(|()| mount::attach(&with, place))
}

pub(super) fn remove_from_bounding_set(capabilities: CapabilitySet) -> io::Result<()> {
    let each = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
    for capability in each.filter(|capability| capabilities.contains(*capability)) {
        match thread::remove_capability_from_bounding_set(capability) {
            // Past the last one that this kernel has.
            Err(Errno::INVAL) => break,
            dropped => dropped?,
        }
    }
    Ok(())
}
