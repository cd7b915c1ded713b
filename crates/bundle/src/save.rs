//! Writes files so that none is ever seen, or left, half written.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
#[non_exhaustive]
pub struct SaveError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Makes or replaces files. Each is written in full beside its place, and only then are they all renamed.
///
/// A file keeps its permissions, and a link keeps leading to it.
///
/// # Errors
/// If a file is read-only, or cannot be written.
pub fn save(files: &[(PathBuf, &[u8])]) -> Result<(), SaveError> {
    let failure = |path: &Path, cause| SaveError { path: path.to_owned(), cause };
    let staged = files.iter().map(|(path, bytes)| stage(path, bytes).map_err(|cause| failure(path, cause)));
    for (file, target) in staged.collect::<Result<Vec<_>, _>>()? {
        file.persist(&target).map_err(|error| failure(&target, error.error))?;
    }
    Ok(())
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let old = fs::metadata(&target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a regular file"));
    }
    // Unlike a temporary file, one that is made in the usual way gets the user's usual permissions.
    let folder = target.parent().unwrap_or(&target);
    let mut file = tempfile::Builder::new().prefix(".reeve-").make_in(folder, |path| fs::File::create_new(path))?;
    old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok((file, target))
}
