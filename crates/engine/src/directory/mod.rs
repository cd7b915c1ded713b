//! The state directory, and the lock that gives it one engine.

mod backup;

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use reeve_store::Store;

pub use self::backup::Restored;

const LOCK_FILE: &str = "engine.lock";
/// Has a folder for each environment whose backend keeps files.
const BACKENDS: &str = "environments";

/// A state directory that this process owns until this is dropped.
///
/// The lock is the operating system's, so it ends with the process and never has to expire or be removed.
#[derive(Debug)]
pub struct StateDirectory {
    path: PathBuf,
    _lock: File,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClaimError {
    /// `pid` is `None` in the instant before the holder has written it.
    #[error("another engine{} holds {}", pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default(), path.display())]
    Held { path: PathBuf, pid: Option<u32> },
    #[error("{} holds other files and is not a state directory; name a new or empty one", path.display())]
    Foreign { path: PathBuf },
    #[error("this user may not use {}; if it holds a lab, run Reeve as the user who brought that up", path.display())]
    Denied { path: PathBuf },
    #[error("the disk that holds {} is full; make room and try again", path.display())]
    Full { path: PathBuf },
    #[error("cannot use {} as the state directory: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl ClaimError {
    fn of(path: &Path, source: io::Error) -> Self {
        let path = path.to_owned();
        match source.kind() {
            io::ErrorKind::PermissionDenied if path.exists() => Self::Denied { path },
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full { path },
            // Making a directory where a file is says only that it exists.
            io::ErrorKind::AlreadyExists => Self::Io { path, source: io::ErrorKind::NotADirectory.into() },
            _ => Self::Io { path, source },
        }
    }
}

impl StateDirectory {
    /// Whether an engine has stored anything in `path`, or may have, if it cannot be looked into.
    pub fn exists(path: &Path) -> bool {
        Store::exists_in(path)
    }

    /// Whether `path` holds files, and none that shows it to be a state directory.
    pub fn is_foreign(path: &Path) -> bool {
        // The lock file is made first, so whoever sees any other file of ours sees it too.
        let occupied =
            fs::read_dir(path).into_iter().flatten().flatten().any(|entry| entry.file_name() != "lost+found");
        occupied && !path.join(LOCK_FILE).exists() && !Self::exists(path)
    }

    /// Makes the directory if need be, private to its owner and ignored by git, and returns its absolute path.
    pub fn create(path: &Path) -> Result<PathBuf, ClaimError> {
        let io = |source| ClaimError::of(path, source);
        fs::create_dir_all(path).map_err(io)?;
        if Self::is_foreign(path) {
            return Err(ClaimError::Foreign { path: path.to_owned() });
        }
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(io)?;
        open_lock(path).map_err(io)?;
        let ignore = path.join(".gitignore");
        // A full disk can leave it empty.
        if !ignore.metadata().is_ok_and(|ignore| ignore.len() > 0) {
            fs::write(ignore, "*\n").map_err(io)?;
        }
        fs::canonicalize(path).map_err(io)
    }

    /// [Creates](Self::create) the directory, takes its lock without waiting, and writes this process's id there.
    pub fn claim(path: &Path) -> Result<Self, ClaimError> {
        let path = Self::create(path)?;
        let io = |source| ClaimError::of(&path, source);
        let mut lock = open_lock(&path).map_err(io)?;
        match lock.try_lock() {
            Ok(()) => lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id())).map_err(io)?,
            Err(TryLockError::Error(source)) => return Err(io(source)),
            Err(TryLockError::WouldBlock) => {
                let pid = io::read_to_string(lock).ok().and_then(|text| text.trim().parse().ok());
                return Err(ClaimError::Held { path, pid });
            }
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn open_lock(directory: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(directory.join(LOCK_FILE))
}

/// Where a backend keeps the files of one environment.
pub(crate) fn backend_directory(state: &Path, environment: &str) -> PathBuf {
    state.join(BACKENDS).join(environment)
}
