//! What shapes a resource from outside its payload. `Debug` shows none of its bytes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Deref,
    sync::Arc,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reeve_contracts::Json;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{FeatureCommand, Outage, model::GeneratedValue};

/// What shapes a resource from outside its payload: the side file, the scenario's folder, outages and generated values.
///
/// When these change, the resource is planned as an update.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Inputs {
    /// For a feature binding, the side file's command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<FeatureCommand>,
    /// For a node, what is down on purpose. Only a backend that [builds outages](crate::Backend::builds_outages) gets
    /// any.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub outages: BTreeSet<Outage>,
    /// For content, the files that its `source` names, if they came with the scenario.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceFiles>,
    /// For a node, what its `source.build` is built from, if that came with the scenario.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<BuildContext>,
    /// By artifact and output: all that an artifact has, and just those that a node or content is to be given.
    /// The engine makes them, for the generators that the backend offers. An output that it cannot make is missing.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub generated: BTreeMap<String, BTreeMap<String, Output>>,
    /// For an artifact, what the engine makes the same outputs from again.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stock: Option<Json>,
}

impl Inputs {
    /// The output that a `value_from` or a `text_from` names.
    pub fn value_of(&self, value: &GeneratedValue) -> Option<&Output> {
        let name = &value.generated_artifact;
        self.generated.get(name.strip_prefix("generated_artifacts.").unwrap_or(name))?.get(&value.output)
    }

    /// How these differ from `earlier`, in a few words.
    pub(crate) fn difference(&self, earlier: &Self) -> Option<&'static str> {
        let differences = [
            (self.outages != earlier.outages, "what is down on purpose changed"),
            (self.command != earlier.command, "its entry in the side file changed"),
            (self.source != earlier.source, "the files of its source changed"),
            (self.build != earlier.build, "what its image is built from changed"),
            (self != earlier, "its generated values change"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, how)| how)
    }
}

/// One output of a generated artifact.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// The value, exactly as it is to be delivered.
    pub text: String,
    /// The parts of the text that no log may show.
    pub secrets: Vec<String>,
}

impl Output {
    pub fn new(text: String, secrets: Vec<String>) -> Self {
        Self { text, secrets }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Output")
    }
}

/// A directory's files, by their paths from it: these have no empty part, no `.` and no `..`.
/// A source that is one file has it under the empty path.
pub type SourceFiles = BTreeMap<String, SourceFile>;

/// One of [`SourceFiles`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceFile {
    /// A directory has none.
    pub bytes: Option<Blob>,
    /// Whether it may be run. No other part of its mode is carried.
    pub executable: bool,
}

impl SourceFile {
    pub fn new(bytes: Option<Blob>, executable: bool) -> Self {
        Self { bytes, executable }
    }
}

/// What an image is built from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuildContext {
    /// The path of one of `files`.
    pub dockerfile: String,
    /// All that the build may read.
    pub files: SourceFiles,
}

impl BuildContext {
    pub fn new(dockerfile: String, files: SourceFiles) -> Self {
        Self { dockerfile, files }
    }
}

/// Bytes that are cheap to clone. In JSON they are base64.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Blob(Arc<Vec<u8>>);

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl From<String> for Blob {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.len())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serializer.serialize_str(&BASE64_STANDARD.encode(&**self));
        }
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return BASE64_STANDARD
                .decode(String::deserialize(deserializer)?)
                .map(Self::from)
                .map_err(de::Error::custom);
        }
        <&[u8]>::deserialize(deserializer).map(|bytes| bytes.to_vec().into())
    }
}
