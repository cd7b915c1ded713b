//! How a backend comes by the artifacts that sources name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One mechanism, and the routes by which a backend can use it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ArtifactSupport {
    pub mechanism: ArtifactMechanism,
    pub supported_requirement_kinds: Vec<String>,
    pub supported_routes: Vec<ArtifactRoute>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ArtifactMechanism {
    pub mechanism: String,
    pub profile: String,
    pub version: String,
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ArtifactRoute {
    pub acquisition: String,
    pub timing: String,
}
