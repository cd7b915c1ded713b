//! A container's files, as tar archives.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use reeve_backend::{Error, async_trait};
use tar::{EntryType, Header};

use super::Result;
use crate::{Database, Ownership, Seen, Table, obstructed};

/// Room for the headers before a file's bytes, with the longest of names.
const HEADER_BYTES: usize = 16 << 10;
/// The most that is read of one file.
pub(super) const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_LINKS: usize = 8;

fn damaged(error: io::Error) -> Error {
    Error::failed(format!("cannot pack or unpack a file: {error}"))
}

pub(super) fn not_a_directory(path: &str) -> Error {
    obstructed(format!("{path} must be a directory, and something else is there"))
}

/// Files on their way into a container.
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Archive {
    tar: tar::Builder<Vec<u8>>,
    /// Each path that it needs, parents included, and whether as a directory.
    paths: BTreeMap<String, bool>,
}

impl Default for Archive {
    fn default() -> Self {
        Self { tar: tar::Builder::new(Vec::new()), paths: BTreeMap::new() }
    }
}

impl Archive {
    pub fn file(&mut self, path: &str, bytes: &[u8], ownership: Ownership) -> Result<()> {
        self.add(EntryType::Regular, path, bytes, ownership)
    }

    /// Makes a directory, or gives one that is there this ownership.
    pub fn directory(&mut self, path: &str, ownership: Ownership) -> Result<()> {
        self.add(EntryType::Directory, path, b"", ownership)
    }

    pub(super) fn pipe(&mut self, path: &str, ownership: Ownership) -> Result<()> {
        self.add(EntryType::Fifo, path, b"", ownership)
    }

    fn add(
        &mut self,
        kind: EntryType,
        path: &str,
        bytes: &[u8],
        Ownership { uid, gid, mode }: Ownership,
    ) -> Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_uid(uid.into());
        header.set_gid(gid.into());
        header.set_mode(mode);
        header.set_mtime(std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()));
        header.set_device_major(0).and(header.set_device_minor(0)).map_err(damaged)?;
        self.paths.extend(path.match_indices('/').skip(1).map(|(end, _)| (path[..end].to_owned(), true)));
        self.paths.insert(path.to_owned(), kind.is_dir());
        self.tar.append_data(&mut header, format!(".{path}"), bytes).map_err(damaged)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.tar.into_inner().map_err(damaged)
    }
}

/// What is at a path.
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Found {
    /// Where it is, once links are followed.
    pub path: String,
    pub seen: Seen,
    /// A file's bytes, if there are no more than were asked for.
    pub bytes: Option<Vec<u8>>,
    link: Option<PathBuf>,
}

/// The way to one container's files.
#[async_trait]
pub trait Files: Send + Sync {
    /// Unpacks an archive in a directory that exists. Missing parents are made, as root's and 0755. A file never
    /// takes the place of a directory.
    async fn put(&self, directory: &str, archive: Archive) -> Result<()>;

    /// Puts an archive at the root. If something of the wrong kind is in the way, the error says so.
    async fn unpack(&self, mut archive: Archive) -> Result<()> {
        let paths = std::mem::take(&mut archive.paths);
        let Err(error) = self.put("/", archive).await else { return Ok(()) };
        // Each look is a request, so only the paths that the failure names get one.
        let words = error.to_string();
        for (path, is_directory) in paths.into_iter().filter(|(path, _)| words.contains(path)) {
            let Ok(Some(found)) = self.exactly_at(&path, 0).await else { continue };
            if !is_directory && found.seen.is_directory {
                return Err(obstructed(format!("{path} must be a file, and a directory is there")));
            }
            if is_directory && !self.at(&path, 0).await?.is_some_and(|found| found.seen.is_directory) {
                return Err(not_a_directory(&path));
            }
        }
        Err(error)
    }

    /// The archive of a path, which may be cut off after `length` bytes, and is empty if nothing is there.
    async fn head(&self, path: &str, length: usize) -> Result<Vec<u8>>;

    async fn exactly_at(&self, path: &str, most: usize) -> Result<Option<Found>> {
        let head = self.head(path, most + HEADER_BYTES).await?;
        let first = || tar::Archive::new(&head[..]).entries()?.next().map(|it| found(path, it?, most)).transpose();
        first().map_err(damaged)
    }

    /// The files and directories that lie whole in the first `most` bytes of a directory's archive, by path.
    async fn beneath(&self, directory: &str, most: usize) -> Result<HashMap<String, Found>> {
        let (head, parent) = (self.head(directory, most + HEADER_BYTES).await?, Path::new(directory).parent());
        let mut archive = tar::Archive::new(&head[..]);
        let entries = archive.entries().map_err(damaged)?.map_while(|entry| {
            let entry = entry.ok()?;
            let path = parent?.join(entry.path().ok()?);
            found(path.to_string_lossy().trim_end_matches('/'), entry, most).ok()
        });
        let is_whole = |it: &Found| it.bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 == it.seen.size);
        Ok(entries.filter(|it| it.seen.is_directory || is_whole(it)).map(|it| (it.path.clone(), it)).collect())
    }

    async fn at(&self, path: &str, most: usize) -> Result<Option<Found>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            match self.exactly_at(&path, most).await? {
                Some(Found { link: Some(target), .. }) => path = follow(&path, &target),
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    /// A file that is not there has no text.
    async fn text(&self, path: &str) -> Result<String> {
        let bytes = self.at(path, MAX_FILE_BYTES).await?.and_then(|found| found.bytes);
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    /// The users and the groups.
    async fn owners(&self) -> Result<(Table, Table)> {
        Ok((Table::users(&self.text(Table::USERS).await?), Table::groups(&self.text(Table::GROUPS).await?)))
    }

    async fn database(&self) -> Result<Database> {
        let (users, groups) = self.owners().await?;
        Ok(Database { users, groups, passwords: Table::passwords(&self.text(Table::PASSWORDS).await?) })
    }
}

fn found(path: &str, mut entry: tar::Entry<'_, &[u8]>, most: usize) -> io::Result<Found> {
    let (header, size) = (entry.header().clone(), entry.size());
    let id = |id: u64| u32::try_from(id).map_err(io::Error::other);
    let ownership = Ownership { uid: id(header.uid()?)?, gid: id(header.gid()?)?, mode: header.mode()? & 0o7777 };
    let kind = header.entry_type();
    let seen = Seen { is_directory: kind.is_dir(), is_file: kind.is_file(), size, ownership };
    let link = entry.link_name()?.filter(|_| kind.is_symlink()).map(|target| target.into_owned());
    let mut bytes = (seen.is_file && size <= most as u64).then(Vec::new);
    bytes.as_mut().map(|bytes| entry.read_to_end(bytes)).transpose()?;
    Ok(Found { path: path.to_owned(), seen, bytes, link })
}

fn follow(link: &str, target: &Path) -> String {
    let mut path = PathBuf::from("/");
    for part in Path::new(link).join("..").join(target).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    path.to_string_lossy().into_owned()
}
