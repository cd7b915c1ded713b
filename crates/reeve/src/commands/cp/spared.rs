//! What a copy out of a node must leave as it is.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use reeve_contracts::Timestamp;

const MICROS: i64 = 1_000_000;

#[derive(Debug, Default)]
pub(crate) struct Spared {
    /// These, and all below them.
    pub(crate) paths: Vec<PathBuf>,
    /// When the node got its copy. A file that has changed here since then is somebody's work.
    pub(crate) changed_since: Option<Timestamp>,
}

impl Spared {
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.paths.iter().any(|spared| path.starts_with(spared))
    }

    pub(super) fn has_changed_here(&self, path: &Path) -> bool {
        let Some(since) = self.changed_since else { return false };
        let changed_at = |it: &fs::Metadata| it.ctime().saturating_mul(MICROS).saturating_add(it.ctime_nsec() / 1000);
        fs::symlink_metadata(path).is_ok_and(|it| !it.is_dir() && changed_at(&it) > since.as_micros())
    }

    /// An archive has only whole seconds, so this errs towards yes.
    pub(super) fn may_have_changed_there(&self, modified: u64) -> bool {
        self.changed_since.is_some_and(|since| modified >= (since.as_micros() / MICROS).unsigned_abs())
    }
}
