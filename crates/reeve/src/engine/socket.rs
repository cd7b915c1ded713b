//! Where the API's socket is.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use tokio::net::UnixListener;

const NAME: &str = "api.sock";

/// The socket's place in a state directory, by a path that fits a socket address however deep the directory is.
#[derive(Debug)]
pub(super) struct SocketPlace {
    path: PathBuf,
    /// On Linux `path` leads through this descriptor.
    _directory: File,
}

impl SocketPlace {
    pub(super) fn in_directory(state: &Path) -> io::Result<Self> {
        Self::named(state, NAME)
    }

    pub(super) fn named(state: &Path, name: &str) -> io::Result<Self> {
        let directory = File::open(state)?;
        let short = format!("/proc/self/fd/{}", directory.as_raw_fd());
        let parent = if cfg!(target_os = "linux") { Path::new(&short) } else { state };
        Ok(Self { path: parent.join(name), _directory: directory })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Listens, in place of any socket that a killed engine left. Only the holder of the lock may call this.
    pub(super) fn listen(&self) -> io::Result<UnixListener> {
        self.remove()?;
        let listener = UnixListener::bind(&self.path)?;
        fs::set_permissions(&self.path, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
            .or_else(|error| (error.kind() == io::ErrorKind::NotFound).then_some(()).ok_or(error))
    }
}
