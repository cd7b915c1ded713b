//! The files that come with a scenario, for its content and its images.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A directory's files, by their paths from it. A source that is one file has it under the empty path.
pub type SourceFiles = BTreeMap<String, SourceFile>;

/// A file or a directory.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SourceFile {
    /// A file's bytes, in base64. A directory has none.
    #[serde(default, with = "as_base64", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub bytes: Option<Vec<u8>>,
    #[serde(default)]
    pub executable: bool,
}

impl SourceFile {
    /// With no `bytes`, a directory.
    pub fn new(bytes: Option<Vec<u8>>, executable: bool) -> Self {
        Self { bytes, executable }
    }
}

/// A file may hold secrets, so its bytes are left out.
impl std::fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SourceFile").finish_non_exhaustive()
    }
}

/// What an image is built from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BuildContext {
    /// The path of one of `files`.
    pub dockerfile: String,
    pub files: SourceFiles,
}

impl BuildContext {
    pub fn new(dockerfile: String, files: SourceFiles) -> Self {
        Self { dockerfile, files }
    }
}

mod as_base64 {
    use base64::{Engine as _, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(super) fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        let decoded = Option::<String>::deserialize(deserializer)?.map(|text| BASE64_STANDARD.decode(text));
        decoded.transpose().map_err(|_| de::Error::custom("a file's bytes are not base64"))
    }
}
