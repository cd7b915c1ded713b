//! Disk space that is set aside for `down`, which must write before it can remove the lab that filled the disk.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

const NAME: &str = "reserve";
const BYTES: u64 = 4 << 20;

fn room(state: &Path) -> io::Result<u64> {
    let disk = statvfs(state)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// It is made only where there is plenty, so an engine never takes back what was just spent for it.
pub(super) fn keep(state: &Path) -> io::Result<()> {
    let path = state.join(NAME);
    if !path.metadata().is_ok_and(|reserve| reserve.len() == BYTES) && room(state)? >= 3 * BYTES {
        fallocate(File::create(path)?, FallocateFlags::empty(), 0, BYTES)?;
    }
    Ok(())
}

/// If it cannot be spent, the write that needed it says what is wrong.
pub(crate) fn spend_if_short(state: &Path) {
    // Only an engine's own directory has a reserve; a file of that name elsewhere is someone else's.
    if reeve_engine::StateDirectory::exists(state) && room(state).is_ok_and(|room| room < BYTES) {
        let _ = fs::remove_file(state.join(NAME));
    }
}
