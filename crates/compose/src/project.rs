//! Reads a project's files into one tree: variables filled in, and `include`, `extends` and overrides merged.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use reeve_bundle::ReadError;

use crate::{
    Error, Note, Place, Request, Result, dotenv,
    interpolate::{Filler, Variables},
    merge::{apply_resets, merge},
    read_text,
    tree::{Entries, Node, Value},
    yaml,
};

/// How long a chain of `include` or `extends` may be. A longer one is taken for a ring.
const MAX_CHAIN: usize = 16;
const MAX_FILES: usize = 256;

pub(crate) struct Project {
    pub root: Node,
    /// That of the first file, as an absolute path.
    pub folder: PathBuf,
    pub variables: Variables,
    pub notes: Vec<Note>,
}

pub(crate) fn read(request: &Request) -> Result<Project> {
    let first = request.files.first().ok_or_else(|| ReadError::Missing { path: "compose.yaml".into() })?;
    let base = folder_of(first);
    let mut reader = Reader { variables: request.environment.clone(), ..Default::default() };
    let usual = Vec::from_iter(Some(base.join(".env")).filter(|path| path.is_file()));
    reader.read_variables(if request.env_files.is_empty() { &usual } else { &request.env_files })?;
    let folder = base.join(".").canonicalize().map_err(|_| ReadError::Missing { path: first.clone() })?;
    let name = request.name.clone().or(folder.file_name().map(|name| name.to_string_lossy().to_lowercase()));
    reader.variables.entry("COMPOSE_PROJECT_NAME".into()).or_insert(name.unwrap_or_default());

    let mut root = reader.whole(first, &base, 0)?;
    for file in &request.files[1..] {
        root = merge("", root, reader.whole(file, &base, 0)?)?;
    }
    apply_resets(&mut root);
    Ok(Project { root, folder, variables: reader.variables, notes: reader.notes })
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

/// A file that cannot be read is the fault of the place that names it.
pub(crate) fn named_at<T>(name: &Node, read: Result<T>) -> Result<T> {
    read.map_err(|error| if let Error::Unread(error) = error { name.place.error(error.to_string()) } else { error })
}

#[derive(Default)]
struct Reader {
    variables: Variables,
    notes: Vec<Note>,
    /// The services of each file that one `extends`.
    bases: HashMap<PathBuf, Entries>,
    files: usize,
}

impl Reader {
    /// A later file wins over an earlier one, and what is known already over both.
    fn read_variables(&mut self, files: &[PathBuf]) -> Result<()> {
        let known = self.variables.clone();
        for path in files {
            let start = Place::start_of(path, &folder_of(path));
            let settings = dotenv::parse(&read_text(path)?, &start, &self.variables, &mut self.notes)?;
            self.variables.extend(settings.into_iter().map(|(name, value, _)| (name, value)).chain(known.clone()));
        }
        Ok(())
    }

    /// One file, with its variables filled in.
    fn document(&mut self, path: &Path, base: &Path) -> Result<Node> {
        let start = Place::start_of(path, base);
        self.files += 1;
        if self.files > MAX_FILES {
            return Err(start.error(format!("the project has more than {MAX_FILES} files")));
        }
        let mut root = Node::new(Value::Map(Entries::new()), &start);
        for mut document in yaml::parse(&read_text(path)?, &start)?.into_iter().filter(|it| !it.is_null()) {
            if !document.is_map() {
                return Err(document.expected("a mapping with `services`"));
            }
            Filler { layers: &[&self.variables], notes: &mut self.notes }.tree(&mut document)?;
            root = merge("", root, document)?;
        }
        Ok(root)
    }

    /// One file, with all that it includes and extends.
    fn whole(&mut self, path: &Path, base: &Path, depth: usize) -> Result<Node> {
        let mut root = self.document(path, base)?;
        if let Some(Node { value: Value::Map(services), .. }) = root.get_mut("services") {
            let written = services.clone();
            for service in services.values_mut() {
                *service = self.extended(service.clone(), &written, 0)?;
            }
        }
        for mut entry in root.take("include").map_or(Ok(Vec::new()), Node::into_items)?.into_iter().rev() {
            let paths = if entry.is_map() { entry.take("path") } else { Some(entry.clone()) };
            let paths = paths.ok_or_else(|| entry.place.error("this needs a `path`"))?.into_items()?;
            if depth > MAX_CHAIN {
                return Err(entry.place.error("files include each other"));
            }
            let Some(home) = entry
                .take("project_directory")
                .as_ref()
                .map(Node::path)
                .or_else(|| paths.first().map(|first| Ok(folder_of(&first.path()?))))
                .transpose()?
            else {
                continue;
            };
            let outer = self.variables.clone();
            self.read_included_variables(&mut entry, &home)?;
            let mut included = Node::new(Value::Null, &entry.place);
            for name in &paths {
                included = merge("", included, named_at(name, self.whole(&name.path()?, &home, depth + 1))?)?;
            }
            self.variables = outer;
            included.take("name");
            root = merge("", included, root)?;
        }
        Ok(root)
    }

    fn read_included_variables(&mut self, entry: &mut Node, home: &Path) -> Result<()> {
        let files = match entry.take("env_file") {
            Some(named) => named.into_items()?.iter().map(Node::path).collect::<Result<_>>()?,
            None => Vec::from_iter(Some(home.join(".env")).filter(|path| path.is_file())),
        };
        named_at(entry, self.read_variables(&files))
    }

    /// `siblings` are the services of its file.
    fn extended(&mut self, mut service: Node, siblings: &Entries, depth: usize) -> Result<Node> {
        let Some(mut extends) = service.take("extends") else { return Ok(service) };
        if depth > MAX_CHAIN {
            return Err(extends.place.error("services extend each other"));
        }
        let name = if extends.is_map() { extends.take("service") } else { Some(extends.clone()) };
        let name = name.ok_or_else(|| extends.place.error("this needs a `service`"))?;
        let others = extends.take("file").map(|file| self.services_of(&file)).transpose()?;
        let siblings = others.as_ref().unwrap_or(siblings);
        let base = siblings.get(name.text()?).cloned();
        let base = base.ok_or_else(|| name.place.error("there is no such service to extend"))?;
        merge("", self.extended(base, siblings, depth + 1)?, service)
    }

    fn services_of(&mut self, file: &Node) -> Result<Entries> {
        let path = file.path()?;
        if !self.bases.contains_key(&path) {
            let services = named_at(file, self.document(&path, &folder_of(&path)))?.take("services");
            self.bases.insert(path.clone(), services.map_or(Ok(Entries::new()), Node::into_entries)?);
        }
        Ok(self.bases[&path].clone())
    }
}
