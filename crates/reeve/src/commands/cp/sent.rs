//! What a node was given, so that a copy back can tell a file that was deleted there from one that is new here.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use super::at;

/// By default, nothing.
#[derive(Debug, Default)]
pub(crate) struct Sent {
    root: PathBuf,
    /// By its name in the archive.
    entries: BTreeMap<PathBuf, Stamp>,
}

/// An inode and, unless it is a directory, when it last changed.
type Stamp = (u64, Option<(i64, i64)>);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), (!file.is_dir()).then(|| (file.ctime(), file.ctime_nsec())))
}

impl Sent {
    pub(super) fn of(root: &Path) -> Self {
        Self { root: root.to_owned(), entries: BTreeMap::new() }
    }

    /// No run is to delete a repository's history.
    pub(super) fn add(&mut self, name: &Path, file: &Metadata) {
        if name.iter().all(|part| part != ".git") {
            self.entries.insert(name.to_owned(), stamp(file));
        }
    }

    pub(super) fn came_back(&mut self, name: &Path) {
        self.entries.remove(&name.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>());
    }

    /// If it came from `destination`, deletes what did not come back and is still as it was. Returns how many files.
    pub(super) fn delete_the_rest(&self, destination: &Path) -> io::Result<usize> {
        if self.root != destination {
            return Ok(0);
        }
        // All are judged first, since deleting one name of a file changes the time of its others.
        let unchanged: Vec<_> = (self.entries.iter().rev())
            .map(|(name, sent)| (self.root.join(name), sent))
            .filter(|(path, sent)| path.symlink_metadata().is_ok_and(|now| stamp(&now) == **sent))
            .collect();
        let mut files = 0;
        for (path, (_, changed)) in unchanged {
            if changed.is_some() {
                fs::remove_file(&path).map_err(at(&path))?;
                files += 1;
            } else {
                // One that still holds something stays.
                let _ = fs::remove_dir(path);
            }
        }
        Ok(files)
    }
}
