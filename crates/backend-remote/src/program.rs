//! How to start a backend's program, said so that it means the same later and from anywhere.

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
};

use reeve_backend::Error;
use reeve_contracts::{Digest, Json};
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use crate::PREFIX;

/// These decide which code a command runs, so the engine's own values will not do.
const REMEMBERED_VARIABLES: [&str; 2] = ["PATH", "PYTHONPATH"];

/// A command with its options, and the surroundings in which the user gave them.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// Absolute, with its links left as they are: a virtual environment's `python` is one.
    pub(crate) path: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) options: BTreeMap<String, String>,
    /// Where it runs, so that a relative path among its arguments and options keeps its meaning.
    pub(crate) directory: String,
    pub(crate) variables: BTreeMap<String, String>,
}

impl Program {
    /// Splits `command` into words as a shell would, with no expansion, and finds its program from here.
    pub fn new(command: &str, options: BTreeMap<String, String>) -> Result<Self, Error> {
        let malformed = |why: &str| Error::failed(format!("the backend's command {why}")).without_effect();
        let mut words = shlex::split(command).ok_or_else(|| malformed("has a quote that is not closed"))?.into_iter();
        let program = words.next().ok_or_else(|| malformed("is empty"))?;
        let here = env::current_dir().map_err(|error| malformed(&format!("has no directory to run in: {error}")))?;
        let text = |path: PathBuf| path.to_str().map(str::to_owned).ok_or_else(|| malformed("needs paths in UTF-8"));
        let variables = REMEMBERED_VARIABLES.iter().filter_map(|&name| Some((name.to_owned(), env::var(name).ok()?)));
        Ok(Self {
            path: text(find(&program, &here)?)?,
            arguments: words.collect(),
            options,
            directory: text(here)?,
            variables: variables.collect(),
        })
    }

    /// `remote:`, the program's file name, and a digest that tells it from any other use of that program.
    pub fn name(&self) -> String {
        let stem = self.label().replace(|c| !is_name_character(c), "_");
        format!("{PREFIX}{stem:.32}-{:.8}", Digest::of(Json::new(self).as_str().as_bytes()).hex())
    }

    /// Whether the user means the same by both, though they may have stood in different directories.
    pub fn is_like(&self, other: &Self) -> bool {
        let same = |ours: &String, theirs: &String| match (self.resolve(ours), other.resolve(theirs)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => ours == theirs,
        };
        let values = |program: &'_ Self| program.arguments.iter().chain(program.options.values()).cloned().collect();
        let (ours, theirs): (Vec<_>, Vec<_>) = (values(self), values(other));
        self.location() == other.location()
            && self.arguments.len() == other.arguments.len()
            && self.options.keys().eq(other.options.keys())
            && ours.iter().zip(&theirs).all(|(ours, theirs)| same(ours, theirs))
    }

    /// What messages call it. Arguments may hold secrets.
    pub(crate) fn label(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn location(&self) -> (Option<PathBuf>, &str) {
        (Path::new(&self.path).parent().map(|parent| parent.canonicalize().unwrap_or(parent.into())), self.label())
    }

    /// The file that a word names, if it names one.
    fn resolve(&self, word: &str) -> Option<PathBuf> {
        Path::new(&self.directory).join(word).canonicalize().ok().filter(|_| !word.is_empty())
    }
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

fn find(program: &str, here: &Path) -> Result<PathBuf, Error> {
    let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    let beside: PathBuf = here.join(program).components().collect();
    let (found, why) = if program.contains('/') {
        let why = if beside.exists() { "is not a file that may be run" } else { "is not there" };
        (Some(beside.clone()).filter(runs), why)
    } else {
        let directories = env::var_os("PATH").unwrap_or_default();
        (
            env::split_paths(&directories).map(|directory| here.join(directory).join(program)).find(runs),
            "is not on PATH",
        )
    };
    found.ok_or_else(|| {
        let remedy = match (runs(&beside), beside.is_file()) {
            (true, _) => format!("write `{PREFIX}./{program}` for the one in this directory"),
            (false, true) => format!("make it executable, or name its interpreter too: '{PREFIX}python3 {program}'"),
            (false, false) => format!("write `{PREFIX}` and then the program's path, with any arguments"),
        };
        Error::host(format!("the backend program `{program}` {why}"), remedy).without_effect()
    })
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("path", &self.path).finish_non_exhaustive()
    }
}
