//! A node's root filesystem, and the privileges that remain once it is made.

use std::{
    env,
    fs::{self, File},
    io,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::fs::symlink,
    },
    path::Path,
};

use rustix::{
    fs::{Access, FileType},
    io::Errno,
    mount::{MountFlags, UnmountFlags},
    thread::{self, CapabilitySet, CapabilitySets},
};

use super::{
    Birth,
    bounds::{USUAL_CAPABILITIES, remove_from_bounding_set},
    files::{self, Found, Ownership},
};
use crate::{
    fault::{Context, Result},
    mount,
    protocol::{Mount, MountSource},
    supervisor::{
        names::link_name,
        template::{self, BESIDE_USR, DEV, NAMES, OWN, ROOT, STAGE, USR},
        volumes,
    },
    sys::{self, Reach},
};

/// The init also mounts layers, and reads the limits that mark its children.
const INIT_CAPABILITIES: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::SYS_RESOURCE);

/// What it takes to make more of `/usr` writable. Both directories lie hidden beneath `/.reeve`.
pub(super) struct Root {
    host_usr: File,
    own: File,
    serial: u64,
    layers: u32,
    /// A writable twin of each artifact's mount, by its target. It is attached nowhere.
    twins: Vec<(String, OwnedFd)>,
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
        let has_devices = birth.confinement.binds.iter().any(|bind| bind.target.starts_with("/dev/"));
        mount_kernel(if has_devices { own_dev } else { shared_dev })?;
        let hidden = staged(".reeve");
        let cover = || File::open(&hidden).doing("open /.reeve");
        let host_usr = mount::bind_read_only("/usr", &hidden).and_then(|()| cover())?;
        let own = mount::bind(OWN, &hidden).and_then(|()| cover())?;
        mount::bind_read_only(NAMES, &hidden)?;
        let mounts = &birth.shape.mounts;
        let sources = mounts.iter().map(detached).collect::<Result<Vec<_>>>()?;
        pivot().doing("enter the node's root")?;

        let mut root = Self { host_usr, own, serial: birth.serial, layers: 0, twins: Vec::new() };
        let own = mounts.iter().zip(&sources).map(|(it, source)| (&it.target, source.as_fd(), false));
        let binds = birth.confinement.binds.iter().zip(birth.binds);
        let mut all: Vec<_> = own.chain(binds.map(|(it, source)| (&it.target, source.as_fd(), it.read_only))).collect();
        // A mount inside another has to follow it.
        all.sort_by_key(|(target, ..)| *target);
        for (target, source, is_sealed_whole) in all {
            if is_sealed_whole {
                sys::seal(source, Reach::AllBeneath).doing(format_args!("make {target} read-only"))?;
            }
            root.attach(source, target)?;
        }
        if has_devices {
            sys::seal_mounts("/dev", Reach::Top).doing("make /dev read-only")?;
        }
        for Mount { target, .. } in mounts.iter().filter(|it| it.source == MountSource::Artifact) {
            root.twins.push((target.clone(), mount::detached_bind(target).doing(format_args!("mount {target}"))?));
        }
        for Mount { target, .. } in mounts.iter().filter(|authored| authored.read_only) {
            sys::seal_mounts(target, Reach::Top).doing(format_args!("make {target} read-only"))?;
        }
        rustix::system::sethostname(birth.shape.hostname.as_bytes()).doing("set the host name")?;
        drop_capabilities(birth.capabilities()).doing("drop privileges")?;
        Ok(root)
    }

    /// Mounts a directory on a directory, and anything else on a file. Either is made if it is missing.
    fn attach(&mut self, source: BorrowedFd<'_>, target: &str) -> Result<()> {
        let what = format_args!("mount {target}");
        if FileType::from_raw_mode(rustix::fs::fstat(source).doing(what)?.st_mode).is_dir() {
            return mount::attach(source, files::make_directory(self, Path::new(target))?).doing(what);
        }
        if Found::exactly_at(target).is_err() {
            files::write(self, target, &[], Ownership::root(0o644))?;
        }
        Found::exactly_at(target).and_then(|place| mount::attach(source, place)).doing(what)
    }

    /// A path by which the init alone can write in an artifact's mount.
    pub(super) fn behind(&self, mount: &str) -> Option<String> {
        self.twins.iter().find(|(target, _)| target == mount).map(|(_, twin)| path_of(twin))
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

fn shared_dev(dev: &str) -> Result<()> {
    mount::bind_read_only(DEV, dev)
}

/// One in which there can be more devices.
fn own_dev(dev: &str) -> Result<()> {
    mount::tmpfs(dev, "mode=0755").and_then(|()| template::make_dev(dev))
}

fn mount_kernel(mount_dev: fn(&str) -> Result<()>) -> Result<()> {
    mount::proc(&staged("proc"))?;
    mount::sysfs(&staged("sys"))?;
    mount_dev(&staged("dev"))?;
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
        MountSource::Artifact => mount::detached_tmpfs(&["mode=0755".into()]),
        MountSource::Tmpfs { options } => mount::detached_tmpfs(options),
    }
    .doing(format_args!("mount {}", authored.target))
}

/// Any of the usual ones that the node is not to have are dropped as each command starts.
fn drop_capabilities(of_node: CapabilitySet) -> io::Result<()> {
    let kept = USUAL_CAPABILITIES.union(of_node);
    remove_from_bounding_set(CapabilitySet::from_bits_retain(!kept.bits()))?;
    let (effective, inheritable) = (kept.union(INIT_CAPABILITIES), CapabilitySet::empty());
    Ok(thread::set_capabilities(None, CapabilitySets { effective, permitted: effective, inheritable })?)
}
