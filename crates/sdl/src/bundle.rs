use std::{collections::BTreeMap, fmt, sync::Arc};

use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};

/// Every text that a scenario is read from.
///
/// Paths are relative to the root file's folder, with `/` between their parts. `Debug` shows no text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    root_name: String,
    root_text: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    side_file: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, Arc<str>>,
}

impl Bundle {
    /// A bundle of one file, with this name in messages.
    pub fn new(root_name: impl Into<String>, root_text: impl Into<Arc<str>>) -> Self {
        Self { root_name: root_name.into(), root_text: root_text.into(), side_file: None, files: BTreeMap::new() }
    }

    /// A bundle of one file that has no name of its own.
    pub fn from_text(text: impl Into<Arc<str>>) -> Self {
        Self::new("scenario.sdl.yaml", text)
    }

    /// Adds an imported module, a `raes.lock.json` or a `raes-trust.yaml`.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    /// Sets the text of `NAME.reeve.toml`, which has what Reeve adds to the scenario.
    #[must_use]
    pub fn with_side_file(self, text: impl Into<Arc<str>>) -> Self {
        // TOML keeps a carriage return inside a string of several lines, where a shell would take it for a letter.
        Self { side_file: Some(text.into().replace("\r\n", "\n").into()), ..self }
    }

    pub(crate) fn with_root_text(self, text: impl Into<Arc<str>>) -> Self {
        Self { root_text: text.into(), ..self }
    }

    /// The file name that reports give the scenario's own file.
    pub fn root_name(&self) -> &str {
        &self.root_name
    }

    /// The scenario's own file, exactly as it was given.
    pub fn root_text(&self) -> &str {
        &self.root_text
    }

    /// The text of `NAME.reeve.toml`, if there is one, with `\n` for each line ending.
    pub fn side_file(&self) -> Option<&str> {
        self.side_file.as_deref()
    }

    /// `NAME.reeve.toml` for a root called `NAME.sdl.yaml` or `NAME.yaml`.
    pub fn side_file_name(&self) -> String {
        let stem = self.root_name.rsplit_once('.').map_or(&*self.root_name, |(stem, _)| stem);
        format!("{}.reeve.toml", stem.strip_suffix(".sdl").unwrap_or(stem))
    }

    /// The path and text of each file but the root and the side file, by path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(path, text)| (&**path, &**text))
    }

    /// The text of one of the [`files`](Self::files).
    pub fn file(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|text| &**text)
    }

    /// Differs if any name or byte does.
    pub fn digest(&self) -> Digest {
        Digest::of(reeve_contracts::Json::new(self).as_str().as_bytes())
    }

    /// The root, the side file and then the others.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (String, Arc<str>)> {
        let side_file = (self.side_file_name(), self.side_file.clone().unwrap_or_default());
        [(self.root_name.clone(), self.root_text.clone()), side_file].into_iter().chain(self.files.clone())
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle").field("root_name", &self.root_name).finish_non_exhaustive()
    }
}
