//! The envelope of a backend whose manifest says all that there is to say.

use serde_json::{Value, json};

use super::{Contract, RealizationEnvelope, Schema, digest};
use crate::{
    ObservationStrength,
    manifest::{ProcessLimitCapability, Provisioner},
};

impl RealizationEnvelope {
    /// Describes `provisioner`, whose nodes run on `substrate` and whose work is checked with `strength`.
    ///
    /// The expression bounds nothing: the manifest alone says what is admitted.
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
            "schema_version": Schema::Only,
            "contract_id": Contract::Only,
            "id": id,
            "expression": {
                "schema_version": Schema::Only, "id": id, "scope": "scenario",
                "domains": {}, "bindings": [], "closure": [],
                "witness_policy": null, "source_ref": null, "contract_id": null, "digest": null,
            },
            "configuration": configuration,
            "concerns": concerns(substrate, strength, provisioner),
        });
        let digest = digest(&document);
        document["digest"] = json!(digest);
        Self::new(document, digest, configuration_digest, process_limits.to_vec())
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
