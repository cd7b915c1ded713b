//! The host's files, sockets and devices that a node is allowed, and whether they are there for it to use.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::Path,
};

use reeve_backend::model::{RuntimeConfiguration, runtime::Device};
use reeve_blueprint::{Bind, Privilege, Shortfalls};
use rustix::fs::Access;

use super::Site;
use crate::protocol::HostBind;

const DEVICES: &str = "runtime-container-devices";

pub(super) fn binds(
    runtime: &RuntimeConfiguration,
    granted: &BTreeSet<Privilege>,
    site: &Site<'_>,
    shortfalls: &mut Shortfalls<'_>,
) -> Vec<HostBind> {
    let mut wanted = Vec::new();
    if granted.contains(&Privilege::HostMounts) {
        wanted = Bind::all_of(runtime, shortfalls);
    }
    if granted.contains(&Privilege::Devices) {
        wanted.extend(runtime.container.iter().flat_map(|it| &it.devices).filter_map(|it| device(it, shortfalls)));
    }
    let lend = |bind: Bind| {
        let found = find(&bind, site).inspect_err(|why| {
            shortfalls.refuse(bind.concern, format!("the host's {:?} cannot be bound: {why}", bind.source));
        });
        if let Some(reason) = lacking_rights(&bind, &found.ok()?, site) {
            shortfalls.disclose(bind.concern, reason);
        }
        Some(HostBind { source: bind.source, target: bind.target, read_only: bind.read_only })
    };
    wanted.into_iter().filter_map(lend).collect()
}

fn device(device: &Device, shortfalls: &mut Shortfalls<'_>) -> Option<Bind> {
    let (path, rights) = (&device.container_path, &device.permissions);
    if !rights.is_empty() && !"rw".chars().all(|right| rights.contains(right)) {
        shortfalls.disclose(DEVICES, format!("the host's modes, and not `permissions`, say how {path:?} may be used"));
    }
    let is_plain = |name: &str| !["", ".", ".."].contains(&name) && name.len() <= 255 && !name.contains('\0');
    let in_dev =
        path.strip_prefix("/dev/").is_some_and(|rest| rest.split('/').all(is_plain) && !rest.starts_with("pts/"));
    let target = if in_dev { path.clone() } else { shortfalls.mount_point(DEVICES, path)? };
    Some(Bind { concern: DEVICES, source: device.host_path.clone(), target, read_only: false })
}

fn find(bind: &Bind, site: &Site<'_>) -> Result<Metadata, String> {
    if !bind.source.starts_with('/') {
        return Err("it is not an absolute Linux path".into());
    }
    let source = fs::canonicalize(&bind.source).map_err(|error| error.to_string())?;
    let metadata = fs::metadata(&source).map_err(|error| error.to_string())?;
    // Else the allowance for devices would be one for any file.
    if bind.concern == DEVICES && !metadata.file_type().is_char_device() && !metadata.file_type().is_block_device() {
        return Err("it is not a device".into());
    }
    let state = site.directory.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if !site.facilities.ids.separates_accounts() && state.is_some_and(|state| state.starts_with(&source)) {
        return Err("it holds the state directory, from which nothing keeps a node that has the user's own uid".into());
    }
    Ok(metadata)
}

/// A node has no more right to the host's files than its ids have there.
fn lacking_rights(bind: &Bind, found: &Metadata, site: &Site<'_>) -> Option<String> {
    let writes = !bind.read_only || found.file_type().is_socket();
    let (verb, needs) = if writes { ("write to", Access::WRITE_OK) } else { ("read", Access::READ_OK) };
    let needs = if found.is_dir() { needs | Access::EXEC_OK } else { needs };
    let (who, may) = match site.facilities.ids.stranger() {
        Some(uid) => {
            (format!("uid {uid}"), found.uid() == uid || Access::from_bits_retain(found.mode() & 0o7).contains(needs))
        }
        None => ("Reeve's user".into(), rustix::fs::access(Path::new(&bind.source), needs).is_ok()),
    };
    (!may).then(|| format!("on the host the node's root is {who}, which may not {verb} {:?}", bind.source))
}
