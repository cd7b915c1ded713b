use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BackendManifest, InvalidDocument, Provenance, RealizationEnvelope,
    manifest::{RealizationSupport, terms::SUBSTRATES},
    record::record,
    strict::require,
};

/// What a plan is made for: all that the planner knows about one backend. Cheap to clone.
///
/// As JSON it has `manifest`, `realization_envelope` and `disclosed`, and is checked as it is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Parts")]
pub struct Target {
    manifest: Arc<BackendManifest>,
    #[serde(rename = "realization_envelope")]
    envelope: Option<Arc<RealizationEnvelope>>,
    disclosed: Arc<BTreeSet<String>>,
}

record! {
    #[schemars(rename = "TargetParts")]
    struct Parts {
        manifest: BackendManifest,
        realization_envelope: Option<RealizationEnvelope>,
        #[serde(default)]
        disclosed: BTreeSet<String>,
    }
}

impl TryFrom<Parts> for Target {
    type Error = InvalidDocument;

    fn try_from(parts: Parts) -> Result<Self, InvalidDocument> {
        let target = Self::new(parts.manifest, parts.realization_envelope).map_err(|error| error.within("manifest"))?;
        Ok(target.disclosing(parts.disclosed))
    }
}

impl Target {
    /// Fails unless the manifest is valid and names exactly this envelope.
    pub fn new(manifest: BackendManifest, envelope: Option<RealizationEnvelope>) -> Result<Self, InvalidDocument> {
        manifest.validate()?;
        let paired = manifest.realization_envelope.as_ref() == envelope.as_ref().map(RealizationEnvelope::identity);
        require(paired, "realization_envelope", "planning needs the envelope itself, which a manifest only names")?;
        let substrate = envelope.as_ref().map(RealizationEnvelope::substrate);
        SUBSTRATES.check("realization_envelope.compute-substrate", substrate)?;
        Ok(Self { manifest: manifest.into(), envelope: envelope.map(Arc::new), disclosed: Arc::default() })
    }

    /// The target that a `backend-manifest-v2` file describes.
    pub fn from_manifest_json(bytes: &[u8]) -> Result<Self, InvalidDocument> {
        Self::new(crate::strict::from_slice(bytes)?, None)
    }

    /// Names the concerns that this backend discloses as not realized, where it would otherwise refuse them.
    #[must_use]
    pub fn disclosing(self, concerns: impl IntoIterator<Item = String>) -> Self {
        Self { disclosed: Arc::new(concerns.into_iter().collect()), ..self }
    }

    pub fn manifest(&self) -> &BackendManifest {
        &self.manifest
    }

    /// `None` if the manifest names none.
    pub fn envelope(&self) -> Option<&RealizationEnvelope> {
        self.envelope.as_deref()
    }

    /// The concerns that were given to [`disclosing`](Self::disclosing).
    pub fn disclosed(&self) -> impl Iterator<Item = &str> {
        self.disclosed.iter().map(String::as_str)
    }

    pub fn discloses(&self, concern: &str) -> bool {
        self.disclosed.contains(concern)
    }

    /// The manifest's declarations about realizing nodes and what is placed on them.
    pub fn support(&self) -> impl Iterator<Item = &RealizationSupport> + Clone {
        self.manifest.realization_support.iter().filter(|support| support.domain == Provenance::REALIZATION_DOMAIN)
    }
}
