//! What a copy out of a node must leave as it is.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use reeve_contracts::Timestamp;
use tar::Header;

const MICROS: i64 = 1_000_000;

/// By default, nothing.
#[derive(Debug, Default)]
pub(crate) struct Spared {
    /// These, and all below them.
    pub(crate) paths: Vec<PathBuf>,
    /// When the node got its copy. With it, what is newer here than there is somebody's work.
    pub(crate) since: Option<Timestamp>,
}

pub(super) enum Fate {
    Copied,
    /// Only the one here has changed.
    Kept,
    /// The one here is kept, and the node's may be wanted too.
    Clash,
}

impl Spared {
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.paths.iter().any(|spared| path.starts_with(spared))
    }

    /// An archive has only whole seconds, so what was written in the second of `since` counts as changed there.
    pub(super) fn fate(&self, path: &Path, there: &Header) -> Fate {
        let (Some(since), Ok(here)) = (self.since.map(Timestamp::as_micros), fs::symlink_metadata(path)) else {
            return Fate::Copied;
        };
        match (here.is_dir(), there.entry_type().is_dir()) {
            (true, true) => return Fate::Copied,
            (false, false) => {}
            _ => return Fate::Clash,
        }
        let modified = there.mtime().ok().and_then(|it| i64::try_from(it).ok()).unwrap_or(i64::MAX);
        let changed_here = here.ctime().saturating_mul(MICROS).saturating_add(here.ctime_nsec() / 1000) > since;
        let is_alike = here.mtime() == modified && there.size().is_ok_and(|size| size == here.len());
        // Not every copy keeps a link's time.
        let is_same_link = fs::read_link(path).is_ok_and(|it| there.link_name().is_ok_and(|to| to == Some(it.into())));
        match (changed_here, modified >= since / MICROS) {
            _ if is_same_link => Fate::Kept,
            (true, true) => Fate::Clash,
            (true, false) => Fate::Kept,
            (false, changed_there) if changed_there || is_alike || modified > here.mtime() => Fate::Copied,
            (false, _) => Fate::Clash,
        }
    }
}
