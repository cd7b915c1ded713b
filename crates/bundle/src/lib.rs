//! Gathers a scenario's files from disk into a [`Bundle`].
//!
//! This runs in the client. The daemon is sent the bundle, and never opens a path that a request names.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use reeve_sdl::{Bundle, limits::FILE_BYTES};

/// A file that could not be read.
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
    #[error("{} is a link to a file outside the scenario's folder", path.display())]
    Outside { path: PathBuf },
}

/// Reads the scenario at `path`, with its side file, its local imports and their lock files and trust policies.
///
/// # Errors
/// If the scenario is missing, or any of those files cannot be read. Whether they are valid is not judged here.
pub fn read(path: impl AsRef<Path>) -> Result<Bundle, ReadError> {
    let path = path.as_ref();
    let text = read_text(path)?;
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    Bundle::new(name, text).gather(&mut |relative| match read_inside(folder, relative) {
        Err(ReadError::Missing { .. }) => Ok(None),
        other => other.map(Some),
    })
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
    if read.map_err(|cause| failure(path, cause))? > FILE_BYTES {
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
