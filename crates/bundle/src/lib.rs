//! Gathers a scenario's files, from disk and from OCI registries, into a [`Bundle`].
//!
//! This runs in the client. The engine is sent the bundle, and never opens a path that a request names. Every
//! function blocks, and one that meets an `oci:` import may dial a registry unless it is [offline](Registries::offline).
//!
//! ```no_run
//! let bundle = reeve_bundle::read("lab.sdl.yaml")?;
//! let scenario = reeve_sdl::load(&bundle, &reeve_sdl::Parameters::new())?;
//! let sources = reeve_bundle::Sources::read("lab.sdl.yaml", &scenario)?;
//! println!("{} nodes, {} images to build", scenario.nodes.len(), sources.builds.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dockerfile;
mod oci;
mod patterns;
mod save;
mod sources;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

pub use oci::{PullError, Registries};
use reeve_sdl::{
    Bundle, Resolution,
    limits::FILE_BYTES,
    registry::{self, Pulled, Supplier, Wanted},
};
#[doc(hidden)]
pub use save::{SaveError, save};
pub use sources::{Context, Entry, Files, Sources};

/// Why a scenario's file or module could not be had. The message has the cause, and says which it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("there is no file {}", path.display())]
    Missing { path: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB", path.display(), FILE_BYTES >> 20)]
    TooLarge { path: PathBuf },
    #[error("{}:{line}: the text is not UTF-8; save the file in that encoding", path.display())]
    NotUtf8 { path: PathBuf, line: usize },
    /// A link leads out of the folder, which is never followed: the scenario may be a stranger's.
    #[error("{} is a link to a file outside the scenario's folder", path.display())]
    Outside { path: PathBuf },
    /// Something among the [`Sources`] that is no plain file or directory, or must not be read.
    #[error("{} cannot be copied: {why}", path.display())]
    Uncopyable { path: PathBuf, why: &'static str },
    #[error(
        "with {}, the files of content and builds come to more than {} MiB or {} files",
        path.display(), sources::MAX_BYTES >> 20, sources::MAX_FILES,
    )]
    TooMuch { path: PathBuf },
    /// A line of a `.dockerignore`.
    #[error("{}:{line}: that is not a valid pattern", path.display())]
    Pattern { path: PathBuf, line: usize },
    #[error("cannot import oci:{module}: {cause}")]
    Pull { module: String, cause: PullError },
}

/// Reads the scenario at `path`, with its side file and project, its imports and their lock files and trust policies.
///
/// # Errors
/// If the scenario is missing, or any of those files cannot be had. Whether they are valid is not judged here.
pub fn read(path: impl AsRef<Path>) -> Result<Bundle, ReadError> {
    read_with(path, &Registries::from_env())
}

/// Like [`read`], with a cache and logins of the caller's choosing.
///
/// # Errors
/// As [`read`].
pub fn read_with(path: impl AsRef<Path>, registries: &Registries) -> Result<Bundle, ReadError> {
    read_alone(&path)?.gather(&mut Folder::of(path.as_ref(), registries))
}

/// Like [`read_with`], for an editor: where `unsaved` has a text for a path, that stands in for the file.
///
/// # Errors
/// As [`read`].
#[doc(hidden)]
pub fn read_edited(
    path: &Path,
    registries: &Registries,
    unsaved: &dyn Fn(&Path) -> Option<String>,
) -> Result<Bundle, ReadError> {
    let root = unsaved(path).map_or_else(|| read_text(path), Ok)?;
    alone(path, root).gather(&mut Folder { unsaved, ..Folder::of(path, registries) })
}

/// Like [`read`], for a scenario whose own text is `root` and not the file's at `path`.
///
/// # Errors
/// As [`read`].
#[doc(hidden)]
pub fn read_around(root: Bundle, path: impl AsRef<Path>) -> Result<Bundle, ReadError> {
    root.gather(&mut Folder::of(path.as_ref(), &Registries::from_env()))
}

/// Reads the scenario at `path`, and resolves its imports afresh, for a lock file.
///
/// # Errors
/// As [`read`].
#[doc(hidden)]
pub fn resolve(path: impl AsRef<Path>, registries: &Registries) -> Result<Resolution, ReadError> {
    Resolution::gather(read_alone(&path)?, &mut Folder::of(path.as_ref(), registries))
}

/// Reads only the file at `path`.
///
/// # Errors
/// If it is missing, too large or not text.
pub fn read_alone(path: impl AsRef<Path>) -> Result<Bundle, ReadError> {
    Ok(alone(path.as_ref(), read_text(path.as_ref())?))
}

fn alone(path: &Path, text: String) -> Bundle {
    Bundle::new(path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), text)
}

/// A scenario's folder, and the modules that were pulled for it.
struct Folder<'a> {
    path: &'a Path,
    puller: oci::Puller<'a>,
    unsaved: &'a dyn Fn(&Path) -> Option<String>,
}

impl<'a> Folder<'a> {
    fn of(scenario: &'a Path, registries: &'a Registries) -> Self {
        Self { path: folder_of(scenario), puller: oci::Puller::new(registries), unsaved: &|_| None }
    }
}

fn folder_of(scenario: &Path) -> &Path {
    scenario.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Supplier for Folder<'_> {
    type Error = ReadError;

    fn read(&mut self, path: &str) -> Result<Option<String>, ReadError> {
        if registry::is_pulled(path) {
            return self.puller.file(path).map(|bytes| as_text(Path::new(path), bytes.to_vec())).transpose();
        }
        if let Some(text) = (self.unsaved)(&self.path.join(path)) {
            return Ok(Some(text));
        }
        match read_inside(self.path, path) {
            Err(ReadError::Missing { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    fn list(&mut self, folder: &str) -> Result<Vec<String>, ReadError> {
        let path = self.path.join(folder);
        let names = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        match names.map_err(|cause| failure(&path, cause)) {
            Err(ReadError::Missing { .. }) => Ok(Vec::new()),
            names => names.map(|names: Vec<_>| names.into_iter().filter_map(|name| name.into_string().ok()).collect()),
        }
    }

    fn pull(&mut self, wanted: &Wanted) -> Result<Pulled, ReadError> {
        let module = format!("{}/{}", wanted.registry, wanted.repository);
        self.puller.pull(wanted).map_err(|cause| ReadError::Pull { module, cause })
    }
}

/// Reads a file that the scenario names, which may be a stranger's: no link may lead it elsewhere.
fn read_inside(folder: &Path, relative: &str) -> Result<String, ReadError> {
    let path = folder.join(relative);
    let real = |path: &Path| path.canonicalize().map_err(|cause| failure(path, cause));
    let target = real(&path)?;
    if !target.starts_with(real(folder)?) {
        return Err(ReadError::Outside { path });
    }
    if !target.is_file() {
        return Err(ReadError::Missing { path });
    }
    read_text(&path)
}

fn read_text(path: &Path) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| failure(path, cause))?;
    as_text(path, bytes)
}

fn as_text(path: &Path, bytes: Vec<u8>) -> Result<String, ReadError> {
    if bytes.len() > FILE_BYTES {
        return Err(ReadError::TooLarge { path: path.into() });
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        ReadError::NotUtf8 { path: path.into(), line: valid.split(|byte| *byte == b'\n').count() }
    })
}

fn failure(path: &Path, cause: io::Error) -> ReadError {
    match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ReadError::Missing { path: path.into() },
        _ => ReadError::Unreadable { path: path.into(), cause },
    }
}
