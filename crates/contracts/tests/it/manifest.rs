use reeve_contracts::{BackendManifest, ObservationStrength, RealizationEnvelope, Target};
use serde_json::{Value, json};

use crate::support::{read, with};

fn manifest() -> Value {
    json!({
        "identity": { "name": "small", "version": "1" },
        "supported_contract_versions": ["backend-manifest-v2"],
        "compatibility": { "processors": ["any"] },
        "realization_support": [{
            "domain": "runtime-realization", "support_mode": "exact-only",
            "supported_exact_requirement_kinds": ["declared-capability-match"], "disclosure_kinds": ["backend-manifest-v2"],
        }],
        "concept_bindings": [{ "scope": "capabilities.provisioner.supported_node_types", "family": "assets" }],
        "capabilities": {
            "provisioner": { "name": "pröv", "supported_node_types": ["compute"], "supported_os_families": ["linux", "x-a:b"] },
        },
    })
}

fn envelope(manifest: &BackendManifest, substrate: &str) -> RealizationEnvelope {
    let provisioner = &manifest.capabilities.provisioner;
    RealizationEnvelope::describe("small", substrate, ObservationStrength::DaemonObserved, provisioner, &[])
}

#[test]
fn a_manifest_is_read_as_people_save_it() {
    let saved = format!("\u{feff}{:#}", manifest()).replace('\n', "\r\n");
    let clean = Target::from_manifest_json(manifest().to_string().as_bytes()).unwrap();
    assert_eq!(Target::from_manifest_json(saved.as_bytes()).unwrap(), clean);
}

#[test]
fn a_broken_rule_names_its_field() {
    let debian_on_other = json!([{ "family": "x-a:b", "distribution": "debian", "versions": ["12"] }]);
    let cases = [
        ("/capabilities/provisioner/supported_node_types", json!(["router"])),
        ("/capabilities/provisioner/supported_os_families", json!([])),
        ("/capabilities/provisioner/supports_accounts", json!(true)),
        ("/capabilities/provisioner/operating_systems", debian_on_other),
        ("/capabilities/provisioner/max_total_nodes", json!(0)),
        ("/capabilities/provisioner/surprise", json!(1)),
        ("/supported_contract_versions", json!(["backend-manifest-v2", "time-model-v1"])),
        ("/concept_bindings/0/scope", json!("capabilities.evaluator.supported_sections")),
    ];
    for (pointer, value) in cases {
        let (mut broken, (parent, field)) = (manifest(), pointer.rsplit_once('/').unwrap());
        broken.pointer_mut(parent).unwrap()[field] = value;
        let error = Target::from_manifest_json(broken.to_string().as_bytes()).unwrap_err();
        assert!(error.at.ends_with(field), "{pointer}: {error}");
    }
}

#[test]
fn a_target_needs_the_very_envelope_that_its_manifest_names() {
    let mut manifest: BackendManifest = serde_json::from_value(manifest()).unwrap();
    let (named, other) = (envelope(&manifest, "virtual-machine"), envelope(&manifest, "physical-device"));
    manifest.supported_contract_versions.push("realization-envelope-v1".into());
    manifest.realization_envelope = Some(named.identity().clone());
    assert!(Target::new(manifest.clone(), None).is_err());
    assert!(Target::new(manifest.clone(), Some(other)).is_err());
    assert!(Target::new(manifest, Some(named)).is_ok());
}

#[test]
fn a_substrate_is_a_known_term_or_an_extension() {
    let accepts = |substrate| {
        let mut manifest: BackendManifest = serde_json::from_value(manifest()).unwrap();
        let envelope = envelope(&manifest, substrate);
        manifest.supported_contract_versions.push("realization-envelope-v1".into());
        manifest.realization_envelope = Some(envelope.identity().clone());
        Target::new(manifest, Some(envelope)).is_ok()
    };
    assert!(accepts("x-lab:jail") && !accepts("jail"));
}

#[test]
fn an_envelope_has_the_digests_that_raes_5_gives_it() {
    let envelope = envelope(&serde_json::from_value(manifest()).unwrap(), "virtual-machine");
    assert_eq!(
        envelope.identity().configuration_digest.hex(),
        "1ed4f8c49bfb7de3fd43bd79b0ea4bb0059f1b84c6b740fad946cc71e1290352"
    );
    assert_eq!(envelope.identity().digest.hex(), "bf094fd63fa20c9342fa07ab138117593664fd6138ee6490dfed7e8d86baa71b");
}

#[test]
fn a_target_is_read_back_only_if_its_envelope_has_its_own_digests() {
    let mut document = manifest();
    document["supported_contract_versions"] = json!(["backend-manifest-v2", "realization-envelope-v1"]);
    let mut manifest: BackendManifest = read(&document).unwrap();
    let envelope = envelope(&manifest, "virtual-machine");
    manifest.realization_envelope = Some(envelope.identity().clone());
    let target = Target::new(manifest, Some(envelope)).unwrap().disclosing(["runtime-packages".to_owned()]);
    assert_eq!(read::<Target>(&json!(target)).unwrap(), target);

    let place = |pointer, value| read::<Target>(&with(&json!(target), pointer, value)).unwrap_err().at;
    assert_eq!(place("/realization_envelope/id", json!("other")), "realization_envelope.digest");
    let configuration = "realization_envelope.configuration.configuration_digest";
    assert_eq!(place("/realization_envelope/configuration/supports_acls", json!(true)), configuration);
    assert_eq!(place("/realization_envelope", json!(null)), "manifest.realization_envelope");
}
