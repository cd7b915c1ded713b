//! The realization envelope: a backend's account of how it realizes each concern.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Digest, ObservationStrength,
    manifest::{ProcessLimitCapability, Provisioner},
};

crate::vocabulary! {
    #[derive(Default)]
    enum Contract {
        #[default]
        V1 = "realization-envelope-v1",
    }
}

crate::vocabulary! {
    #[derive(Default)]
    enum Schema {
        #[default]
        V1 = "realization-envelope/v1",
    }
}

/// Names one envelope, in manifests, plans and snapshots.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnvelopeIdentity {
    #[serde(default)]
    contract_id: Contract,
    pub envelope_id: String,
    #[serde(default)]
    schema_version: Schema,
    pub digest: Digest,
    pub configuration_digest: Digest,
}

/// A `realization-envelope-v1` whose expression bounds nothing: the manifest alone says what is admitted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct RealizationEnvelope {
    document: Value,
    #[serde(skip)]
    identity: EnvelopeIdentity,
    #[serde(skip)]
    substrate: String,
    #[serde(skip)]
    process_limits: Vec<ProcessLimitCapability>,
}

impl RealizationEnvelope {
    /// Describes `provisioner`, whose nodes run on `substrate` and whose work is checked with `strength`.
    pub fn describe(
        id: &str,
        substrate: &str,
        strength: ObservationStrength,
        provisioner: &Provisioner,
        process_limits: &[ProcessLimitCapability],
    ) -> Self {
        let mut configuration = configuration(provisioner, process_limits);
        let configuration_digest = digest(&configuration);
        configuration["configuration_digest"] = json!(configuration_digest);
        let mut document = json!({
            "schema_version": Schema::V1,
            "contract_id": Contract::V1,
            "id": id,
            "expression": {
                "schema_version": Schema::V1, "id": id, "scope": "scenario",
                "domains": {}, "bindings": [], "closure": [],
                "witness_policy": null, "source_ref": null, "contract_id": null, "digest": null,
            },
            "configuration": configuration,
            "concerns": concerns(substrate, strength, provisioner),
        });
        let digest = digest(&document);
        document["digest"] = json!(digest);
        let identity = EnvelopeIdentity {
            contract_id: Contract::V1,
            envelope_id: id.to_owned(),
            schema_version: Schema::V1,
            digest,
            configuration_digest,
        };
        Self { document, identity, substrate: substrate.to_owned(), process_limits: process_limits.to_vec() }
    }

    pub fn identity(&self) -> &EnvelopeIdentity {
        &self.identity
    }

    /// The mechanism of the `compute-substrate` concern, such as `operating-system-container`.
    pub fn substrate(&self) -> &str {
        &self.substrate
    }

    /// Whether the backend realizes `concern`, and has more than its own driver's word for the result.
    pub fn observes(&self, concern: &str) -> bool {
        let independent = [ObservationStrength::DaemonObserved, ObservationStrength::GuestObserved];
        self.document["concerns"].as_array().into_iter().flatten().any(|claim| {
            claim["concern"] == concern
                && independent.iter().any(|strength| claim["observation_strength"] == strength.as_str())
        })
    }

    /// The configuration's `process_resource_limits`.
    pub fn process_limits(&self) -> &[ProcessLimitCapability] {
        &self.process_limits
    }
}

fn configuration(provisioner: &Provisioner, process_limits: &[ProcessLimitCapability]) -> Value {
    let unbounded = json!({ "minimum": 1, "maximum": null });
    let mut configuration = json!({
        "mode": provisioner.name,
        "architecture": provisioner.supported_node_architectures.first().map_or("x-reeve:unnamed", String::as_str),
        "image_policy": "as-the-manifest-admits",
        "network_policy": "deny-between-networks",
        "supported_node_types": provisioner.supported_node_types,
        "supported_os_families": provisioner.supported_os_families,
        "operating_systems": provisioner.operating_systems,
        "supported_content_types": provisioner.supported_content_types,
        "supported_account_features": provisioner.supported_account_features,
        "supported_domain_profiles": provisioner.supported_domain_profiles,
        "supports_acls": provisioner.supports_acls,
        "memory_mib": unbounded,
        "vcpus": unbounded,
    });
    // The digests leave an empty list out.
    if !process_limits.is_empty() {
        configuration["process_resource_limits"] = json!(process_limits);
    }
    configuration
}

/// An envelope must speak of every governed concern, if only to say that it is unsupported.
fn concerns(substrate: &str, strength: ObservationStrength, provisioner: &Provisioner) -> Vec<Value> {
    let claim = |concern: &str, mechanism: Option<&str>, strength: ObservationStrength| {
        json!({
            "concern": concern,
            "disposition": if mechanism.is_some() { "realized" } else { "unsupported" },
            "observation_strength": if mechanism.is_some() { strength } else { ObservationStrength::None },
            "mechanism": mechanism,
            "transformations": [],
        })
    };
    let own = |built: bool| built.then_some(provisioner.name.as_str());

    vec![
        claim("compute-substrate", Some(substrate), strength),
        claim("operating-system", own(!provisioner.operating_systems.is_empty()), ObservationStrength::GuestObserved),
        claim("topology", own(true), strength),
        claim("network", own(provisioner.supported_node_types.iter().any(|kind| kind == "switch")), strength),
        claim("architecture", own(!provisioner.supported_node_architectures.is_empty()), strength),
        claim("content-placement", own(!provisioner.supported_content_types.is_empty()), strength),
        claim("account-placement", own(provisioner.supports_accounts), strength),
        claim("acl", own(provisioner.supports_acls), strength),
        claim("feature-binding", own(true), strength),
        // A manifest has no words for these three, so nothing is claimed.
        claim("image", None, strength),
        claim("resource-allocation", None, strength),
        claim("service", None, strength),
    ]
}

/// Not RFC 8785: RAES hashes sorted, compact JSON with everything outside printable ASCII escaped.
fn digest(document: &Value) -> Digest {
    let mut sorted = document.clone();
    sorted.sort_all_objects();
    let mut ascii = String::new();
    for unit in sorted.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    Digest::of(ascii.as_bytes())
}
