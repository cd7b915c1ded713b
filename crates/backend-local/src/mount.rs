//! The mounts that the supervisor and the nodes make, each in its own mount namespace.

use std::{
    ffi::CString,
    fs, io,
    os::fd::{AsFd, OwnedFd},
};

use rustix::{
    fs::CWD,
    mount::{
        self, FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags,
        OpenTreeFlags,
    },
};

use crate::{
    fault::{Context, Result},
    sys,
};

const INERT: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV).union(MountFlags::NOEXEC);

/// Keeps mounts from spreading out of this namespace, while the host's unmounts still reach it.
pub(crate) fn make_private() -> Result<()> {
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC).doing("detach the mounts")
}

pub(crate) fn filesystem(kind: &str, target: &str, flags: MountFlags, options: &str) -> Result<()> {
    let what = format_args!("mount {kind} on {target}");
    let options = CString::new(options).doing(what)?;
    mount::mount(kind, target, kind, flags, options.as_c_str()).doing(what)
}

pub(crate) fn proc(target: &str) -> Result<()> {
    filesystem("proc", target, INERT, "")
}

pub(crate) fn sysfs(target: &str) -> Result<()> {
    filesystem("sysfs", target, INERT | MountFlags::RDONLY, "")
}

pub(crate) fn tmpfs(target: &str, options: &str) -> Result<()> {
    filesystem("tmpfs", target, MountFlags::NOSUID | MountFlags::NODEV, options)
}

pub(crate) fn bind(source: &str, target: &str) -> Result<()> {
    mount::mount_bind_recursive(source, target).doing(format_args!("bind {source} on {target}"))
}

pub(crate) fn bind_read_only(source: &str, target: &str) -> Result<()> {
    bind(source, target)?;
    sys::seal_mounts(target, sys::Reach::AllBeneath).doing(format_args!("make {target} read-only"))
}

pub(crate) fn detached_bind(source: &str) -> io::Result<OwnedFd> {
    Ok(mount::open_tree(CWD, source, OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC)?)
}

/// What a descriptor holds, with all that is mounted beneath it.
pub(crate) fn detached_copy(source: impl AsFd) -> io::Result<OwnedFd> {
    let all_of_it = OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(source, "", OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | all_of_it)?)
}

/// Each option is `KEY=VALUE` or `noexec`.
pub(crate) fn detached_tmpfs(options: &[String]) -> io::Result<OwnedFd> {
    let tmpfs = mount::fsopen("tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options.iter().filter_map(|option| option.split_once('=')) {
        mount::fsconfig_set_string(&tmpfs, key, value)?;
    }
    mount::fsconfig_create(&tmpfs)?;
    let mut attributes = MountAttrFlags::MOUNT_ATTR_NOSUID | MountAttrFlags::MOUNT_ATTR_NODEV;
    attributes.set(MountAttrFlags::MOUNT_ATTR_NOEXEC, options.iter().any(|option| option == "noexec"));
    Ok(mount::fsmount(&tmpfs, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

pub(crate) fn attach(detached: impl AsFd, place: impl AsFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(mount::move_mount(detached, "", place, "", flags)?)
}

/// Shows `lower` at `target`, and keeps what is changed there in `{layer}/upper`. No argument holds a user's text.
pub(crate) fn overlay(lower: &str, layer: &str, target: &str) -> Result<()> {
    let (upper, work) = (format!("{layer}/upper"), format!("{layer}/work"));
    fs::create_dir_all(&upper).and_then(|()| fs::create_dir(&work)).doing("make a node's directory")?;
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr");
    filesystem("overlay", target, MountFlags::NOSUID | MountFlags::NODEV, &options)
}
