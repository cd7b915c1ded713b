//! How a backend comes by the artifacts that sources name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::terms::{ACQUISITION_TIMES, ACQUISITIONS, ARTIFACT_MECHANISMS};
use crate::{
    Digest,
    strict::{Checked, all_distinct, is_name_set, require, require_filled},
};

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

impl ArtifactSupport {
    pub(super) fn validate_all(all: &[Self]) -> Checked {
        let mechanisms =
            all.iter().map(|it| &it.mechanism).map(|it| (&it.mechanism, &it.profile, &it.version, &it.digest));
        require(all_distinct(mechanisms), "", "a mechanism is repeated")?;
        all.iter().try_for_each(|Self { mechanism, supported_requirement_kinds: kinds, supported_routes: routes }| {
            mechanism.validate()?;
            require(!kinds.is_empty() && is_name_set(kinds), "supported_requirement_kinds", "expected distinct kinds")?;
            let distinct = all_distinct(routes.iter().map(|route| (&route.acquisition, &route.timing)));
            require(distinct && !routes.is_empty(), "supported_routes", "expected distinct routes")?;
            routes.iter().try_for_each(ArtifactRoute::validate)
        })
    }
}

impl ArtifactMechanism {
    pub(crate) fn validate(&self) -> Checked {
        ARTIFACT_MECHANISMS.check("mechanism", [&self.mechanism])?;
        require_filled(&[("profile", &self.profile), ("version", &self.version)])?;
        require(self.digest.parse::<Digest>().is_ok(), "digest", "expected a SHA-256 digest")
    }
}

impl ArtifactRoute {
    pub(crate) fn validate(&self) -> Checked {
        ACQUISITIONS.check("acquisition", [&self.acquisition])?;
        ACQUISITION_TIMES.check("timing", [&self.timing])
    }
}
