//! Persistent volumes: directories that outlive nodes and the supervisor, and if retained, the environment too.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use reeve_contracts::{Address, Digest};

use crate::fault::{Context, Fault, Result};

/// Holds a directory for each volume, with its files, its address, and a marker if it is retained.
pub(crate) const VOLUMES: &str = "volumes";
const FILES: &str = "files";
const RETAINED: &str = "retained";
/// There while the scenario has the volume.
const ADDRESS: &str = "address";

fn home(volume: &Address) -> String {
    format!("{VOLUMES}/{}", Digest::of(volume.as_str().as_bytes()).hex())
}

pub(crate) fn directory(volume: &Address) -> String {
    format!("{}/{FILES}", home(volume))
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(super) fn put(volume: &Address, retain: bool) -> Result<()> {
    let marker = format!("{}/{RETAINED}", home(volume));
    fs::create_dir_all(directory(volume))
        .and_then(|()| if retain { File::create(marker).map(drop) } else { unless_missing(fs::remove_file(marker)) })
        .and_then(|()| fs::write(format!("{}/{ADDRESS}", home(volume)), volume.as_str()))
        .doing("make the volume")
}

/// Whether the volume is retained.
pub(super) fn check(volume: &Address) -> Result<bool> {
    let has = |name| Path::new(&home(volume)).join(name).exists();
    (has(FILES) && has(ADDRESS)).then(|| has(RETAINED)).ok_or_else(|| Fault::Absent("there is no such volume".into()))
}

pub(super) fn delete(volume: &Address) -> Result<()> {
    dismiss(Path::new(&home(volume))).doing("remove the volume")
}

fn dismiss(home: &Path) -> io::Result<()> {
    unless_missing(if home.join(RETAINED).exists() {
        fs::remove_file(home.join(ADDRESS))
    } else {
        fs::remove_dir_all(home)
    })
}

fn homes() -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(VOLUMES).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn list() -> impl Iterator<Item = Address> {
    homes().filter_map(|home| fs::read_to_string(home.join(ADDRESS)).ok()?.parse().ok())
}

/// Leaves [`VOLUMES`] only if something in it is retained.
pub(super) fn sweep() -> Result<()> {
    homes().try_for_each(|home| dismiss(&home)).doing("remove the volumes")?;
    let _ = fs::remove_dir(VOLUMES);
    Ok(())
}
