//! A node's root filesystem, and the privileges that remain once it is made.

use std::{
    env,
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::symlink,
    },
    path::Path,
};

use rustix::{
    fs::Access,
    io::Errno,
    mount::{MountFlags, UnmountFlags},
    thread::{self, CapabilitySet, CapabilitySets},
};

use super::{Birth, files};
use crate::{
    fault::{Context, Result},
    mount,
    protocol::{Mount, MountSource},
    supervisor::{
        names::link_name,
        template::{BESIDE_USR, DEV, NAMES, OWN, ROOT, STAGE, USR},
        volumes,
    },
    sys::{self, Reach},
};

/// What a node's root may do. It lacks `SYS_ADMIN` and `NET_ADMIN`, and `NET_RAW`, which would get round its ACLs.
const NODE_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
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

/// The init also mounts layers, and reads the limits that mark its children.
const INIT_CAPABILITIES: CapabilitySet =
    NODE_CAPABILITIES.union(CapabilitySet::SYS_ADMIN).union(CapabilitySet::SYS_RESOURCE);

/// What it takes to make more of `/usr` writable. Both directories lie hidden beneath `/.reeve`.
pub(super) struct Root {
    host_usr: File,
    own: File,
    serial: u64,
    layers: u32,
}

impl Root {
    /// Builds the node's root and moves into it. From then on no path leads out.
    pub(super) fn enter(birth: &Birth<'_>) -> Result<Self> {
        mount::tmpfs(OWN, "mode=0755")?;
        write_identity(birth).doing("make the node's directory")?;
        mount::overlay(ROOT, OWN, STAGE).map_err(|fault| {
            fault.with_remedy("`local` needs Linux 5.12 or later with overlayfs: try `sudo modprobe overlay`")
        })?;
        mount_programs()?;
        mount_kernel()?;
        let hidden = staged(".reeve");
        let cover = || File::open(&hidden).doing("open /.reeve");
        let host_usr = mount::bind_read_only("/usr", &hidden).and_then(|()| cover())?;
        let own = mount::bind(OWN, &hidden).and_then(|()| cover())?;
        mount::bind_read_only(NAMES, &hidden)?;
        let mounts = &birth.shape.mounts;
        let sources = mounts.iter().map(detached).collect::<Result<Vec<_>>>()?;
        pivot().doing("enter the node's root")?;

        let mut root = Self { host_usr, own, serial: birth.serial, layers: 0 };
        for (Mount { target, .. }, source) in mounts.iter().zip(sources) {
            let directory = files::make_directory(&mut root, Path::new(target))?;
            mount::attach(&source, &directory).doing(format_args!("mount {target}"))?;
        }
        for Mount { target, .. } in mounts.iter().filter(|authored| authored.read_only) {
            sys::seal_mounts(target, Reach::Top).doing(format_args!("make {target} read-only"))?;
        }
        rustix::system::sethostname(birth.shape.hostname.as_bytes()).doing("set the host name")?;
        drop_capabilities().doing("drop privileges")?;
        Ok(root)
    }

    /// The name of a file that is being written. Nodes may share a directory.
    pub(super) fn draft_name(&self) -> String {
        format!(".reeve-draft-{}", self.serial)
    }

    /// Puts a layer of the node's own over a directory deep in the host's `/usr`, and says whether it had to.
    ///
    /// An overlay cannot copy up a directory whose owner has no id in the node.
    pub(super) fn make_writable(&mut self, directory: &OwnedFd) -> Result<bool> {
        let target = path_of(directory);
        if rustix::fs::access(&target, Access::WRITE_OK) != Err(Errno::ACCESS) {
            return Ok(false);
        }
        let path = fs::read_link(&target).doing("name a directory")?;
        let Ok(below) = path.strip_prefix("/usr") else { return Ok(false) };
        let lower = File::open(Path::new(&path_of(&self.host_usr)).join(below)).doing("open the host's /usr")?;
        self.layers += 1;
        mount::overlay(&path_of(&lower), &format!("{}/layer-{}", path_of(&self.own), self.layers), &target)?;
        Ok(true)
    }
}

/// A path to exactly what a descriptor holds.
pub(super) fn path_of(descriptor: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd())
}

fn staged(path: &str) -> String {
    format!("{STAGE}/{path}")
}

fn write_identity(birth: &Birth<'_>) -> io::Result<()> {
    let etc = Path::new(OWN).join("upper/etc");
    fs::create_dir_all(&etc)?;
    fs::write(etc.join("hostname"), format!("{}\n", birth.shape.hostname))?;
    symlink(name_table(birth.serial), etc.join("hosts"))
}

/// Where `/etc/hosts` leads.
pub(super) fn name_table(serial: u64) -> String {
    format!("/.reeve/{}", link_name(serial))
}

fn mount_programs() -> Result<()> {
    // The kernel refuses an overlay that would uncover what the host has mounted inside its `/usr`.
    mount::overlay(&format!("{USR}:/usr"), &format!("{OWN}/usr"), &staged("usr"))
        .or_else(|_| mount::bind_read_only("/usr", &staged("usr")))?;
    let is_directory = |name: &&str| fs::symlink_metadata(format!("{ROOT}/{name}")).is_ok_and(|found| found.is_dir());
    BESIDE_USR
        .into_iter()
        .filter(is_directory)
        .try_for_each(|name| mount::bind_read_only(&format!("/{name}"), &staged(name)))
}

fn mount_kernel() -> Result<()> {
    mount::proc(&staged("proc"))?;
    mount::sysfs(&staged("sys"))?;
    mount::bind_read_only(DEV, &staged("dev"))?;
    let terminals = MountFlags::NOSUID | MountFlags::NOEXEC;
    mount::filesystem("devpts", &staged("dev/pts"), terminals, "newinstance,ptmxmode=0666,mode=0620")?;
    mount::tmpfs(&staged("dev/shm"), "mode=1777")
}

fn pivot() -> io::Result<()> {
    env::set_current_dir(STAGE)?;
    rustix::process::pivot_root(".", ".")?;
    rustix::mount::unmount(".", UnmountFlags::DETACH)?;
    env::set_current_dir("/")
}

/// What is to be mounted, attached nowhere yet. A volume has to be reached before the node's root is entered.
fn detached(authored: &Mount) -> Result<OwnedFd> {
    match &authored.source {
        MountSource::Volume(volume) => mount::detached_bind(&volumes::directory(volume)),
        MountSource::Tmpfs { options } => mount::detached_tmpfs(options),
    }
    .doing(format_args!("mount {}", authored.target))
}

fn drop_capabilities() -> io::Result<()> {
    for capability in (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        if !NODE_CAPABILITIES.contains(capability) {
            match thread::remove_capability_from_bounding_set(capability) {
                // Past the last one that this kernel has.
                Err(Errno::INVAL) => break,
                dropped => dropped?,
            }
        }
    }
    let (effective, inheritable) = (INIT_CAPABILITIES, CapabilitySet::empty());
    Ok(thread::set_capabilities(None, CapabilitySets { effective, permitted: effective, inheritable })?)
}
