//! Gathers the files that content copies and that images are built from.
//!
//! The scenario may be a stranger's, so nothing is read outside its folder, or in a state directory inside it.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use reeve_sdl::{
    Scenario,
    model::{ContentType, runtime::ImageBuild},
};

use crate::{ReadError, dockerfile, failure, folder_of, patterns::Patterns};

/// In base64, with the scenario, they fit the body of a request.
pub(crate) const MAX_BYTES: usize = 32 << 20;
pub(crate) const MAX_FILES: usize = 20_000;

/// The file that makes a directory a state directory.
const STATE_KEY: &str = "reeve.key";
const IGNORE_FILE: &str = ".dockerignore";
/// The name in its context of a Dockerfile that lies outside it.
const GUEST_DOCKERFILE: &str = ".reeve.Dockerfile";

/// A directory's files, by their paths from it. A source that is one file has it under the empty path.
pub type Files = BTreeMap<String, Entry>;

/// A file or a directory.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// A directory has none.
    pub bytes: Option<Vec<u8>>,
    /// Whether its owner may run it. No other permission is carried.
    pub executable: bool,
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Entry").finish_non_exhaustive()
    }
}

/// What an image is built from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// The path of one of `files`.
    pub dockerfile: String,
    /// The Dockerfile, and what it may copy that `.dockerignore` does not leave out.
    pub files: Files,
}

/// What a scenario's folder has of the sources that it names.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sources {
    /// By the name of a content's source.
    pub content: BTreeMap<String, Files>,
    /// By node.
    pub builds: BTreeMap<String, Context>,
    /// Each file and directory that was read.
    pub paths: Vec<PathBuf>,
}

impl Sources {
    /// Reads those of the `scenario` that was loaded from `path`. What is not there is left out.
    ///
    /// # Errors
    /// If a file cannot be read, a link leads out of the folder, or there is too much.
    pub fn read(path: impl AsRef<Path>, scenario: &Scenario) -> Result<Self, ReadError> {
        let folder = folder_of(path.as_ref());
        let real = folder.canonicalize().map_err(|cause| failure(folder, cause))?;
        let (mut reader, mut sources) = (Reader { folder, real, bytes: 0, paths: Vec::new() }, Self::default());
        let copied = scenario.content.values().filter(|content| content.r#type != ContentType::Dataset);
        for name in copied.filter_map(|content| Some(&content.source.as_ref()?.name)) {
            if let Some(path) = reader.find(name).filter(|_| !sources.content.contains_key(name)) {
                sources.content.insert(name.clone(), reader.source(&path)?);
            }
        }
        for (name, node) in &scenario.nodes {
            if let Some(build) = node.source.as_ref().and_then(|source| source.build.as_ref()) {
                sources.builds.extend(reader.context(build)?.map(|context| (name.to_string(), context)));
            }
        }
        Ok(Self { paths: reader.paths, ..sources })
    }
}

/// Which of a directory's files are wanted.
#[derive(Default)]
struct Choice {
    ignored: Patterns,
    /// With none, all are.
    needed: Option<Patterns>,
}

impl Choice {
    fn takes(&self, path: &str) -> bool {
        !self.ignored.matches(path) && self.needed.as_ref().is_none_or(|needed| needed.matches(path))
    }

    fn may_take_from(&self, directory: &str) -> bool {
        (!self.ignored.matches(directory) || self.ignored.may_differ_in(directory))
            && self.needed.as_ref().is_none_or(|needed| needed.matches(directory) || needed.may_differ_in(directory))
    }
}

struct Reader<'a> {
    /// As the user wrote it, and with no link in it.
    folder: &'a Path,
    real: PathBuf,
    /// What has been read.
    bytes: usize,
    paths: Vec<PathBuf>,
}

impl Reader<'_> {
    /// The path of what the folder has under a name.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let stays_inside =
            Path::new(name).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        let path: PathBuf = self.folder.join(name).components().collect();
        (stays_inside && !name.is_empty() && path.symlink_metadata().is_ok()).then_some(path)
    }

    /// Where a path leads, if it may be read.
    fn resolve(&self, path: &Path) -> Result<PathBuf, ReadError> {
        let real = path.canonicalize().map_err(|cause| match failure(path, cause) {
            ReadError::Missing { path } => ReadError::Uncopyable { path, why: "it is a link that leads nowhere" },
            other => other,
        })?;
        if !real.starts_with(&self.real) {
            return Err(ReadError::Outside { path: path.into() });
        }
        if real.ancestors().take_while(|above| above.starts_with(&self.real)).any(is_state) {
            return Err(ReadError::Uncopyable { path: path.into(), why: "it is in a state directory of Reeve's" });
        }
        Ok(real)
    }

    fn source(&mut self, path: &Path) -> Result<Files, ReadError> {
        if path.is_dir() { self.tree(path, &Choice::default()) } else { Ok([(String::new(), self.file(path)?)].into()) }
    }

    /// The context is the Dockerfile's directory, unless one of the build's `source_inputs` is called `context`.
    fn context(&mut self, build: &ImageBuild) -> Result<Option<Context>, ReadError> {
        let Some(recipe) = self.find(&build.dockerfile_path).filter(|path| path.is_file()) else { return Ok(None) };
        let top = match build.source_inputs.iter().find(|input| input.identifier == "context") {
            Some(input) => self.find(&input.source_path).filter(|path| path.is_dir()),
            None => recipe.parent().map(Path::to_owned),
        };
        let Some(top) = top else { return Ok(None) };
        let dockerfile = recipe.strip_prefix(&top).ok().and_then(Path::to_str).unwrap_or(GUEST_DOCKERFILE).to_owned();
        let mut own = Files::from([(dockerfile.clone(), self.file(&recipe)?)]);
        let ignore_file = top.join(IGNORE_FILE);
        if ignore_file.is_file() {
            own.insert(IGNORE_FILE.into(), self.file(&ignore_file)?);
        }
        let text = |name| String::from_utf8_lossy(own.get(name).and_then(|it| it.bytes.as_deref()).unwrap_or_default());
        let choice = Choice {
            ignored: Patterns::of_ignore_file(&text(IGNORE_FILE))
                .map_err(|line| ReadError::Pattern { path: ignore_file, line })?,
            needed: dockerfile::sources(&text(&dockerfile)).and_then(|sources| Patterns::any_of(&sources)),
        };
        let mut files = self.tree(&top, &choice)?;
        files.append(&mut own);
        Ok(Some(Context { dockerfile, files }))
    }

    /// A link counts as what it leads to.
    fn tree(&mut self, top: &Path, choice: &Choice) -> Result<Files, ReadError> {
        let (mut files, mut waiting) = (Files::new(), vec![(String::new(), Vec::new())]);
        while let Some((directory, mut above)) = waiting.pop() {
            let path = top.join(&directory);
            let real = self.resolve(&path)?;
            if above.contains(&real) {
                return Err(ReadError::Uncopyable { path, why: "it is a link to a directory that holds it" });
            }
            above.push(real);
            self.count(&path, 0)?;
            for found in fs::read_dir(&path).map_err(|cause| failure(&path, cause))? {
                let found = found.map_err(|cause| failure(&path, cause))?;
                let (path, name) = (found.path(), found.file_name());
                let below = format!("{directory}{}", name.to_string_lossy());
                let is_directory = path.is_dir();
                if !(if is_directory { choice.may_take_from(&below) && !is_state(&path) } else { choice.takes(&below) })
                {
                    continue;
                }
                if name.to_str().is_none() {
                    return Err(ReadError::Uncopyable { path, why: "its name is not UTF-8" });
                }
                if is_directory {
                    waiting.push((format!("{below}/"), above.clone()));
                    files.extend(choice.takes(&below).then_some((below, Entry { bytes: None, executable: false })));
                } else {
                    files.insert(below, self.file(&path)?);
                }
            }
        }
        Ok(files)
    }

    fn file(&mut self, path: &Path) -> Result<Entry, ReadError> {
        let real = self.resolve(path)?;
        let metadata = real.metadata().map_err(|cause| failure(path, cause))?;
        if !metadata.is_file() {
            return Err(ReadError::Uncopyable { path: path.into(), why: "it is neither a file nor a directory" });
        }
        self.count(path, metadata.len().try_into().unwrap_or(usize::MAX))?;
        let mut bytes = Vec::new();
        let read = File::open(real).and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes));
        read.map_err(|cause| failure(path, cause))?;
        Ok(Entry { bytes: Some(bytes), executable: metadata.permissions().mode() & 0o100 != 0 })
    }

    fn count(&mut self, path: &Path, bytes: usize) -> Result<(), ReadError> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.paths.push(path.into());
        if self.paths.len() > MAX_FILES || self.bytes > MAX_BYTES {
            return Err(ReadError::TooMuch { path: path.into() });
        }
        Ok(())
    }
}

fn is_state(directory: &Path) -> bool {
    directory.join(STATE_KEY).exists()
}
