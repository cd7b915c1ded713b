//! The editor's open documents, laid over the files on disk.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use gen_lsp_types::{Location, Uri};
use reeve_bundle::{ReadError, Registries};
use reeve_sdl::{Bundle, Place, registry};
use url::Url;

use crate::positions;

const SIDE_FILE_ENDING: &str = ".reeve.toml";
const SCENARIO_ENDINGS: [&str; 4] = [".sdl.yaml", ".sdl.yml", ".yaml", ".yml"];

pub(crate) struct Workspace {
    /// By the URI as the editor spells it.
    documents: BTreeMap<String, Document>,
    registries: Registries,
}

struct Document {
    /// `None` unless it is a file of this host's.
    path: Option<PathBuf>,
    text: String,
}

/// A scenario, with all that could be gathered for it.
pub(crate) struct Gathered<'a> {
    pub(crate) bundle: Bundle,
    pub(crate) uri: Uri,
    /// Why the bundle has only its root, if that is so.
    pub(crate) failure: Option<ReadError>,
    folder: Option<PathBuf>,
    workspace: &'a Workspace,
}

impl Workspace {
    /// Typing, or opening a stranger's file, must dial nobody.
    pub(crate) fn new() -> Self {
        Self { documents: BTreeMap::new(), registries: Registries::from_env().offline() }
    }

    pub(crate) fn set(&mut self, uri: Uri, text: String) {
        let path = Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        self.documents.insert(uri.0, Document { path, text });
    }

    pub(crate) fn close(&mut self, uri: &Uri) {
        self.documents.remove(&uri.0);
    }

    /// The scenario that an open document is. A side file is none.
    pub(crate) fn scenario(&self, uri: &str) -> Option<Gathered<'_>> {
        let Document { path, text } = self.documents.get(uri).filter(|_| !uri.ends_with(SIDE_FILE_ENDING))?;
        match path {
            Some(path) => self.gather(path, uri.into()),
            None => {
                let bundle = Bundle::from_text(text.as_str());
                Some(Gathered { bundle, uri: uri.into(), failure: None, folder: None, workspace: self })
            }
        }
    }

    /// Each scenario that is open, or whose side file is.
    pub(crate) fn scenarios(&self) -> impl Iterator<Item = Gathered<'_>> {
        self.documents.iter().filter_map(|(uri, document)| {
            self.scenario(uri).or_else(|| {
                let stem = document.path.as_ref()?.to_str()?.strip_suffix(SIDE_FILE_ENDING)?;
                let mut beside = SCENARIO_ENDINGS.iter().map(|ending| PathBuf::from(format!("{stem}{ending}")));
                let path = beside.find(|path| path.is_file()).filter(|path| self.open(path).is_none())?;
                self.gather(&path, self.uri(&path)?)
            })
        })
    }

    fn gather(&self, path: &Path, uri: Uri) -> Option<Gathered<'_>> {
        let unsaved = |path: &Path| self.open(path).map(|(_, document)| document.text.clone());
        let (bundle, failure) = match reeve_bundle::read_edited(path, &self.registries, &unsaved) {
            Ok(bundle) => (bundle, None),
            Err(error) => (Bundle::new(path.file_name()?.to_string_lossy(), unsaved(path)?), Some(error)),
        };
        Some(Gathered { bundle, uri, failure, folder: path.parent().map(Into::into), workspace: self })
    }

    fn open(&self, path: &Path) -> Option<(&String, &Document)> {
        self.documents.iter().find(|(_, document)| document.path.as_deref() == Some(path))
    }

    fn uri(&self, path: &Path) -> Option<Uri> {
        let spelt = self.open(path).map(|(uri, _)| uri.clone());
        spelt.or_else(|| Url::from_file_path(path).ok().map(String::from)).map(Uri)
    }
}

impl Gathered<'_> {
    /// Gives `None` for a place that no editor can open, which is one in a module from a registry.
    pub(crate) fn locate(&self, place: &Place) -> Option<Location> {
        let beside = || self.workspace.uri(&self.folder.as_ref()?.join(&place.file));
        let (uri, text) = match place.file.as_str() {
            file if file == self.bundle.root_name() => (self.uri.clone(), self.bundle.root_text()),
            file if file == self.bundle.side_file_name() => (beside()?, self.bundle.side_file()?),
            file if registry::is_pulled(file) => return None,
            file => (beside()?, self.bundle.file(file)?),
        };
        Some(Location { uri, range: positions::range(text, positions::bytes(text, place)) })
    }
}
