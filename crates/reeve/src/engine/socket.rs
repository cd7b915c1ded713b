//! Where the API's socket is.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::{
            fs::{PermissionsExt, symlink},
            net::SocketAddr,
        },
    },
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use tokio::net::UnixListener;

const NAME: &str = "api.sock";

/// The socket's place in a state directory, by a path that fits a socket address however deep the directory is.
#[derive(Debug)]
pub(super) struct SocketPlace {
    path: PathBuf,
    /// `path` may lead through this descriptor, or through a link in this folder.
    _way: (File, Option<TempDir>),
}

impl SocketPlace {
    pub(super) fn in_directory(state: &Path) -> io::Result<Self> {
        Self::named(state, NAME)
    }

    pub(super) fn named(state: &Path, name: &str) -> io::Result<Self> {
        let directory = File::open(state)?;
        let (mut path, mut folder) = (state.join(name), None);
        if cfg!(target_os = "linux") {
            path = format!("/proc/self/fd/{}/{name}", directory.as_raw_fd()).into();
        } else if SocketAddr::from_pathname(&path).is_err() {
            // There /dev/fd leads into no directory, and TMPDIR may be long itself.
            let private = tempfile::Builder::new()
                .prefix("reeve-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in("/tmp")?;
            let link = folder.insert(private).path().join("state");
            symlink(std::path::absolute(state)?, &link)?;
            path = link.join(name);
        }
        Ok(Self { path, _way: (directory, folder) })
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
