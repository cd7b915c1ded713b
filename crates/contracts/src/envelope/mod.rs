//! The realization envelope: a backend's account of how it realizes each concern.

mod describe;
mod document;
mod expression;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use self::document::Document;
use crate::{Digest, ObservationStrength, Text, manifest::ProcessLimitCapability, vocabulary::constant};

constant!(Contract = "realization-envelope-v1");
constant!(Schema = "realization-envelope/v1");

/// Names one envelope, in manifests, plans and snapshots.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvelopeIdentity {
    #[serde(default)]
    contract_id: Contract,
    pub envelope_id: Text,
    #[serde(default)]
    schema_version: Schema,
    pub digest: Digest,
    pub configuration_digest: Digest,
}

/// A `realization-envelope-v1`. Reading one checks its rules and both of its digests.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(from = "Document")]
#[schemars(with = "Document")]
pub struct RealizationEnvelope {
    /// With every default filled in, as the digests take it.
    document: Value,
    identity: EnvelopeIdentity,
    process_limits: Vec<ProcessLimitCapability>,
}

impl RealizationEnvelope {
    fn new(
        document: Value,
        digest: Digest,
        configuration_digest: Digest,
        process_limits: Vec<ProcessLimitCapability>,
    ) -> Self {
        let identity = EnvelopeIdentity {
            contract_id: Contract::Only,
            envelope_id: Text::known(document["id"].as_str().unwrap_or_default()),
            schema_version: Schema::Only,
            digest,
            configuration_digest,
        };
        Self { document, identity, process_limits }
    }

    pub fn identity(&self) -> &EnvelopeIdentity {
        &self.identity
    }

    /// The mechanism of the `compute-substrate` concern, such as `operating-system-container`.
    ///
    /// It is empty if the backend realizes no compute node, and no [`Target`](crate::Target) has such an envelope.
    pub fn substrate(&self) -> &str {
        self.claim("compute-substrate")["mechanism"].as_str().unwrap_or_default()
    }

    /// Whether the backend realizes `concern`, and has more than its own driver's word for the result.
    pub fn observes(&self, concern: &str) -> bool {
        let independent = [ObservationStrength::DaemonObserved, ObservationStrength::GuestObserved];
        independent.iter().any(|strength| self.claim(concern)["observation_strength"] == strength.as_str())
    }

    /// The configuration's `process_resource_limits`.
    pub fn process_limits(&self) -> &[ProcessLimitCapability] {
        &self.process_limits
    }

    fn claim(&self, concern: &str) -> &Value {
        let mut claims = self.document["concerns"].as_array().into_iter().flatten();
        claims.find(|claim| claim["concern"] == concern).unwrap_or(&Value::Null)
    }
}

impl From<Document> for RealizationEnvelope {
    fn from(read: Document) -> Self {
        let (document, configuration) = (json!(read), read.configuration);
        Self::new(document, read.digest, configuration.configuration_digest, configuration.process_resource_limits)
    }
}

impl Serialize for RealizationEnvelope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.document.serialize(serializer)
    }
}

fn digest(document: &Value) -> Digest {
    let mut sorted = document.clone();
    sorted.sort_all_objects();
    crate::canonical::ascii_digest(&sorted)
}
