//! Makes a scenario of a Compose file, and says what it could not carry over. It is a part of the `reeve` command,
//! and no interface for others.
//!
//! `project` reads the files into one tree, with its variables filled in. `translate` takes from that tree each key
//! that it knows, so whatever is left is reported and nothing is dropped unseen.
#![doc(hidden)]

mod dotenv;
mod emit;
mod interpolate;
mod merge;
mod project;
mod translate;
mod tree;
mod units;
mod yaml;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Serialize;

type Result<T, E = Error> = std::result::Result<T, E>;

/// What to import. `Debug` shows no variable.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Request {
    /// Each is laid over those before it. The scenario's paths start from the folder of the first.
    pub files: Vec<PathBuf>,
    /// The caller's environment, which wins over any file of variables.
    pub environment: BTreeMap<String, String>,
    /// By default the `.env` beside the first file, if there is one.
    pub env_files: Vec<PathBuf>,
    pub profiles: Vec<String>,
    /// By default the project's, or else its folder's.
    pub name: Option<String>,
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("files", &self.files).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The text of a scenario that is valid.
    pub scenario: String,
    /// Whether it names files, and so has to lie beside the first Compose file.
    pub names_files: bool,
    /// In the order of the files.
    pub notes: Vec<Note>,
}

/// Something that was left out, or that works in another way now. It quotes no value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Note {
    pub place: Place,
    /// Its path in the Compose file, such as `services.web.labels`.
    pub key: String,
    pub message: String,
}

/// Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    file: Arc<Origin>,
    line: usize,
    column: usize,
}

/// A file that was read.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Origin {
    path: PathBuf,
    /// What its relative paths start from.
    base: PathBuf,
}

impl Place {
    fn start_of(path: &Path, base: &Path) -> Self {
        Self { file: Arc::new(Origin { path: path.into(), base: base.into() }), line: 1, column: 1 }
    }

    fn at(&self, line: usize, column: usize) -> Self {
        Self { file: self.file.clone(), line, column }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::Invalid { place: self.clone(), message: message.into() }
    }

    fn note(&self, key: impl Into<String>, message: impl Into<String>) -> Note {
        Note { place: self.clone(), key: key.into(), message: message.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.path.display(), self.line, self.column)
    }
}

impl Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that the request names.
    #[error(transparent)]
    Unread(#[from] reeve_bundle::ReadError),
    #[error("{place}: {message}")]
    Invalid { place: Place, message: String },
}

/// # Errors
/// If a file cannot be read, Compose itself would refuse it, or no valid scenario can say the same.
pub fn import(request: &Request) -> Result<Imported> {
    let mut imported = translate::scenario(project::read(request)?, request)?;
    imported.notes.sort();
    imported.notes.dedup();
    Ok(imported)
}

fn read_text(path: &Path) -> Result<String, reeve_bundle::ReadError> {
    Ok(reeve_bundle::read_alone(path)?.root_text().trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
