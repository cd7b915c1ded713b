//! What every node's filesystem starts from. Paths are relative to the supervisor's directory.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use crate::{
    fault::{Context, Result},
    mount,
};

/// A tmpfs with all that follows.
pub(super) const SHARED: &str = "shared";
/// The lower layer of every node's root.
pub(crate) const ROOT: &str = "shared/root";
/// Empty copies of the host's upper `/usr` directories. The nodes' root owns these, and so may write in them.
pub(crate) const USR: &str = "shared/usr";
pub(crate) const DEV: &str = "shared/dev";
pub(crate) const NAMES: &str = "shared/names";
/// Where a node's root is put together, in that node's mount namespace.
pub(crate) const STAGE: &str = "shared/stage";
/// Where a node mounts the tmpfs that holds what it changes. That ends with the node, and never reaches a disk.
pub(crate) const OWN: &str = "shared/own";

/// Links into `/usr` on most hosts, and directories of their own on the rest.
pub(crate) const BESIDE_USR: [&str; 6] = ["bin", "sbin", "lib", "lib32", "lib64", "libx32"];

const DIRECTORIES: &str =
    ".reeve dev etc/pam.d home mnt opt proc root run srv sys tmp usr var/cache var/lib var/log var/tmp";

/// What the host's programs need from its `/etc`, which is otherwise not shown. Each is a prefix of a name.
const FROM_HOST: [(&str, &[&str]); 3] = [
    ("etc", &["alternatives", "crypto-policies", "java", "ld.so.", "ld-musl", "mime.types", "protocols", "services"]),
    ("etc/ssl", &["cert", "openssl.cnf"]),
    ("etc/pki", &["ca-trust"]),
];

const PAM: &str = "auth required pam_unix.so\naccount required pam_unix.so\npassword required pam_unix.so\nsession required pam_unix.so\n";
const PAM_FOR_ROOT: &str = "auth sufficient pam_rootok.so\nauth required pam_deny.so\n";

pub(crate) const NAME_SERVICES: &str =
    "passwd: files\ngroup: files\nshadow: files\nhosts: files\nservices: files\nprotocols: files\n";

const FILES: [(&str, &str); 12] = [
    // What the node's own `useradd` makes stays clear of the ids that the scenario's accounts get.
    ("etc/login.defs", "UID_MIN 20000\nGID_MIN 20000\nUSERGROUPS_ENAB yes\nENCRYPT_METHOD SHA512\n"),
    ("etc/pam.d/other", PAM),
    ("etc/pam.d/runuser", PAM_FOR_ROOT),
    ("etc/pam.d/runuser-l", PAM_FOR_ROOT),
    ("etc/pam.d/su", PAM_FOR_ROOT),
    ("etc/pam.d/su-l", PAM_FOR_ROOT),
    ("etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"),
    ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    ("etc/shadow", "root:!:::::::\nnobody:!:::::::\n"),
    ("etc/nsswitch.conf", NAME_SERVICES),
    ("etc/resolv.conf", ""),
    ("etc/shells", "/bin/sh\n/bin/bash\n"),
];

pub(super) fn prepare() -> Result<()> {
    mount::tmpfs(SHARED, "mode=0755")?;
    [ROOT, DEV, NAMES, STAGE, OWN]
        .into_iter()
        .try_for_each(fs::create_dir)
        .and_then(|()| make_root())
        .and_then(|()| mirror(Path::new("/usr"), Path::new(USR), 2))
        .doing("make the nodes' template")?;
    make_dev(DEV)
}

fn make_root() -> io::Result<()> {
    let root = Path::new(ROOT);
    DIRECTORIES.split(' ').try_for_each(|directory| fs::create_dir_all(root.join(directory)))?;
    FILES.into_iter().try_for_each(|(file, text)| fs::write(root.join(file), text))?;
    for (path, mode) in [("tmp", 0o1777), ("var/tmp", 0o1777), ("root", 0o700), ("etc/shadow", 0o600)] {
        fs::set_permissions(root.join(path), Permissions::from_mode(mode))?;
    }
    symlink("/run", root.join("var/run"))?;
    symlink("/proc/self/mounts", root.join("etc/mtab"))?;
    if let Ok(release) = fs::read("/etc/os-release") {
        fs::write(root.join("etc/os-release"), release)?;
    }
    for name in BESIDE_USR {
        match fs::read_link(Path::new("/").join(name)) {
            Ok(target) => symlink(target, root.join(name))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) => fs::create_dir(root.join(name))?,
        }
    }
    for (directory, prefixes) in FROM_HOST {
        for entry in entries(&Path::new("/").join(directory)) {
            if prefixes.iter().any(|prefix| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())) {
                fs::create_dir_all(root.join(directory))?;
                copy_public(&entry, &root.join(directory))?;
            }
        }
    }
    Ok(())
}

/// What can be read of one of the host's directories, which need not exist.
fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

/// Copies as much of an entry as every user of the host may read.
fn copy_public(entry: &fs::DirEntry, into: &Path) -> io::Result<()> {
    let (kind, copy) = (entry.file_type()?, into.join(entry.file_name()));
    if kind.is_symlink() {
        symlink(fs::read_link(entry.path())?, copy)
    } else if entry.metadata()?.permissions().mode() & 0o004 == 0 {
        Ok(())
    } else if kind.is_dir() {
        fs::create_dir(&copy)?;
        entries(&entry.path()).try_for_each(|child| copy_public(&child, &copy))
    } else {
        fs::copy(entry.path(), copy).map(drop)
    }
}

fn mirror(directory: &Path, copy: &Path, depth: u32) -> io::Result<()> {
    fs::create_dir(copy)?;
    let Some(depth) = depth.checked_sub(1) else { return Ok(()) };
    let mut children = entries(directory).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    children.try_for_each(|child| mirror(&child.path(), &copy.join(child.file_name()), depth))
}

/// A user namespace cannot make device nodes, so the harmless ones are the host's.
pub(crate) fn make_dev(dev: &str) -> Result<()> {
    for device in ["full", "null", "random", "tty", "urandom", "zero"] {
        let target = format!("{dev}/{device}");
        File::create(&target).doing("make /dev")?;
        mount::bind(&format!("/dev/{device}"), &target)?;
    }
    let links = [
        ("fd", "/proc/self/fd"),
        ("stdin", "/proc/self/fd/0"),
        ("stdout", "/proc/self/fd/1"),
        ("stderr", "/proc/self/fd/2"),
        ("ptmx", "pts/ptmx"),
    ];
    links.into_iter().try_for_each(|(name, target)| symlink(target, format!("{dev}/{name}"))).doing("make /dev")?;
    ["pts", "shm"].into_iter().try_for_each(|name| fs::create_dir(format!("{dev}/{name}"))).doing("make /dev")
}
