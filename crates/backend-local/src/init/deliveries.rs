//! The files of generated artifacts.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use reeve_blueprint::{Delivery, Entry};

use super::{
    files::{self, Found, Ownership},
    passwd,
    root::Root,
};
use crate::{
    fault::{Context, Result},
    host::IdMap,
    protocol::Difference,
};

pub(super) fn deliver(root: &mut Root, ids: IdMap, deliveries: &[Delivery]) -> Result<()> {
    for Delivery { mount, files } in deliveries {
        for (entry, bytes) in files.iter().filter(|(entry, bytes)| difference(ids, entry, bytes).is_some()) {
            let (path, ownership) = (&entry.path, ownership(ids, entry));
            match mount.as_ref().and_then(|mount| root.behind(mount).zip(path.strip_prefix(mount))) {
                Some((top, below)) => {
                    let draft = format!("{top}/{}", root.draft_name());
                    replace(&draft, Path::new(&(top + below)), bytes, ownership).doing(format_args!("write {path}"))?;
                }
                None => files::write(root, path, bytes, ownership)?,
            }
        }
    }
    Ok(())
}

pub(super) fn check(ids: IdMap, deliveries: &[Delivery]) -> Difference {
    let mut files = deliveries.iter().flat_map(|delivery| &delivery.files);
    files.find_map(|(entry, bytes)| Some(format!("{} {}", entry.path, difference(ids, entry, bytes)?)))
}

fn difference(ids: IdMap, entry: &Entry, bytes: &[u8]) -> Option<&'static str> {
    match Found::exactly_at(&entry.path) {
        Err(_) => Some("is missing"),
        Ok(found) if found.metadata.is_dir() => Some("is a directory"),
        Ok(found) if !found.holds(bytes) => Some("has other bytes"),
        Ok(found) => (found.ownership() != ownership(ids, entry)).then_some("has another owner or mode"),
    }
}

fn ownership(ids: IdMap, entry: &Entry) -> Ownership {
    let wanted = entry.delivered_to(&passwd::users(), &passwd::groups());
    if ids.separates_accounts() { wanted } else { Ownership::root(wanted.mode) }
}

/// No process of the node's can write in a mount, so its paths hold no trap.
fn replace(draft: &str, path: &Path, bytes: &[u8], ownership: Ownership) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(draft)?;
    file.write_all(bytes)?;
    files::give(&file, ownership)?;
    fs::rename(draft, path)
}
