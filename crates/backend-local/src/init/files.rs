//! Files inside a node, whose processes may have put anything anywhere.
//!
//! The init has no path out of the node but `/proc`'s links to its own descriptors, and nothing here follows those.
//! Nor does it open what could block, such as a FIFO.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata, Permissions},
    io::{self, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

pub(super) use reeve_blueprint::Ownership;
use rustix::{
    fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags},
    io::Errno,
};
use sha2::{Digest, Sha256};

use super::root::{Root, path_of};
use crate::fault::{Context, Fault, Result};

/// The most that is read of a file that should be small.
const MAX_TEXT_BYTES: u64 = 16 << 20;

fn open(directory: impl AsFd, path: impl AsRef<Path>, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | OFlags::PATH | OFlags::CLOEXEC;
    rustix::fs::openat2(directory, path.as_ref(), flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)
}

/// Something that is at a path, held without being opened.
pub(super) struct Found {
    handle: File,
    pub metadata: Metadata,
}

impl Found {
    /// Follows a link at the end of the path.
    pub(super) fn at(path: &str) -> io::Result<Self> {
        Self::new(open(CWD, path, OFlags::empty())?)
    }

    pub(super) fn exactly_at(path: &str) -> io::Result<Self> {
        Self::new(open(CWD, path, OFlags::NOFOLLOW)?)
    }

    fn new(handle: OwnedFd) -> io::Result<Self> {
        let handle = File::from(handle);
        Ok(Self { metadata: handle.metadata()?, handle })
    }

    /// As many bytes as the file had when it was found.
    fn reader(&self) -> io::Result<impl Read + use<>> {
        if !self.metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(File::open(path_of(&self.handle))?.take(self.metadata.len()))
    }

    pub(super) fn sha256(&self) -> io::Result<String> {
        let (mut reader, mut hasher, mut block) = (self.reader()?, Sha256::new(), vec![0; 64 << 10]);
        loop {
            match reader.read(&mut block)? {
                0 => return Ok(hex::encode(hasher.finalize())),
                length => hasher.update(&block[..length]),
            }
        }
    }

    pub(super) fn holds(&self, bytes: &[u8]) -> bool {
        self.metadata.len() == bytes.len() as u64 && self.sha256().ok() == Some(hex::encode(Sha256::digest(bytes)))
    }

    pub(super) fn ownership(&self) -> Ownership {
        Ownership { uid: self.metadata.uid(), gid: self.metadata.gid(), mode: self.metadata.mode() & 0o7777 }
    }

    pub(super) fn give(&self, ownership: Ownership) -> io::Result<()> {
        if self.ownership() == ownership {
            return Ok(());
        }
        give(&self.handle, ownership)
    }
}

impl AsFd for Found {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}

/// A small file's text. One that cannot be read has none.
pub(super) fn read_text(path: &str) -> String {
    let mut bytes = Vec::new();
    let _ = Found::at(path).and_then(|found| found.reader()?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn give(file: &File, ownership: Ownership) -> io::Result<()> {
    std::os::unix::fs::chown(path_of(file), Some(ownership.uid), Some(ownership.gid))?;
    fs::set_permissions(path_of(file), Permissions::from_mode(ownership.mode))
}

/// Opens a directory to write in, and makes it and its parents if they are missing.
pub(super) fn make_directory(root: &mut Root, path: &Path) -> Result<OwnedFd> {
    let what = format_args!("make the directory {}", path.display());
    let mut directory = open(CWD, "/", OFlags::DIRECTORY).doing(what)?;
    let mut reached = PathBuf::from("/");
    for name in path.iter().skip(1) {
        reached.push(name);
        let enter = || open(&directory, name, OFlags::DIRECTORY);
        let entered = match enter() {
            Err(Errno::NOENT) => {
                rustix::fs::mkdirat(&directory, name, Mode::from_raw_mode(0o755)).and_then(|()| enter())
            }
            found => found,
        };
        // The last two come of a link that leads nowhere.
        if matches!(entered, Err(Errno::NOTDIR | Errno::EXIST | Errno::LOOP)) {
            let reached = reached.display();
            return Err(Fault::Obstructed(format!("{reached} must be a directory, and something else is there")));
        }
        let mut child = entered.doing(what)?;
        if root.make_writable(&child)? {
            child = enter().doing(what)?;
        }
        directory = child;
    }
    Ok(directory)
}

fn split(path: &str) -> Result<(&Path, &OsStr)> {
    let whole = Path::new(path);
    whole.parent().zip(whole.file_name()).ok_or_else(|| Fault::Failed(format!("{path} cannot be a file")))
}

/// Replaces whatever is at `path` in one step, so that no reader sees half of it, or sees it with another mode.
pub(super) fn write(root: &mut Root, path: &str, bytes: &[u8], ownership: Ownership) -> Result<()> {
    let (parent, name) = split(path)?;
    let directory = make_directory(root, parent)?;
    let draft_name = root.draft_name();
    let discard_draft = || rustix::fs::unlinkat(&directory, &draft_name, AtFlags::empty()).unwrap_or_default();
    let replace = || {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut draft = File::from(rustix::fs::openat(&directory, &draft_name, flags, Mode::empty())?);
        draft.write_all(bytes)?;
        give(&draft, ownership)?;
        io::Result::Ok(rustix::fs::renameat(&directory, &draft_name, &directory, name)?)
    };
    discard_draft();
    match replace().inspect_err(|_| discard_draft()) {
        Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
            Err(Fault::Obstructed(format!("{path} must be a file, and a directory is there")))
        }
        written => written.doing(format_args!("write {path}")),
    }
}

/// Removes a file or an empty directory. Anything else there was not put there by the scenario, and stays.
pub(super) fn remove(path: &str, kind: AtFlags) -> Result<()> {
    let (parent, name) = split(path)?;
    match open(CWD, parent, OFlags::DIRECTORY).and_then(|directory| rustix::fs::unlinkat(directory, name, kind)) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::ISDIR | Errno::NOTEMPTY | Errno::BUSY | Errno::LOOP) => Ok(()),
        removed => removed.doing(format_args!("remove {path}")),
    }
}
