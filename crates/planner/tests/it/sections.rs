use reeve_contracts::{Address, canonical};
use reeve_planner::{Compiled, StandIn};
use serde_json::{Value, json};

use crate::support::{address, compile, compile_for, diagnostics, payload, printed, target_with};

macro_rules! scenario {
    ($name:literal) => {
        include_str!(concat!("../../../sdl/tests/it/sections/", $name, ".sdl.yaml"))
    };
}

fn waits_for<'a>(compiled: &'a Compiled, at: &str) -> Vec<&'a str> {
    compiled.resource(&address(at)).unwrap().ordering_dependencies.iter().map(Address::as_str).collect()
}

/// The messages of the diagnostics with this code.
fn messages<'a>(compiled: &'a Compiled, code: &str) -> Vec<&'a str> {
    compiled.diagnostics().filter(|found| found.code == code).map(|found| found.message.as_str()).collect()
}

fn demands(text: &str) -> Vec<Value> {
    printed(&compile(text))["provisioning"]["observation_demands"].as_array().unwrap().clone()
}

fn add_contracts(manifest: &mut Value, contracts: &str) {
    manifest["supported_contract_versions"].as_array_mut().unwrap().extend(contracts.split(' ').map(Value::from));
}

#[test]
fn a_member_waits_for_the_controllers_it_joins_through_and_an_account_for_all() {
    let compiled = compile(scenario!("identity"));
    let [dc1, dc2] = ["provision.domain-controller.corp.dc1", "provision.domain-controller.corp.dc2"];
    assert_eq!(waits_for(&compiled, dc1), ["provision.node.dc1"]);
    assert_eq!(waits_for(&compiled, "provision.node.dc1"), [""; 0]);
    assert_eq!(waits_for(&compiled, "provision.node.desk"), [dc2]);
    assert_eq!(waits_for(&compiled, "provision.account.clerk"), ["provision.node.desk", dc1, dc2]);
    let binding = json!({
        "domain_id": "corp", "profile": "active_directory", "dns_name": "corp.example", "netbios_name": "CORP",
        "authority_account_address": "provision.account.root", "role": "member",
        "controller_addresses": ["provision.node.dc2"],
    });
    assert_eq!(payload(&compiled, "provision.account.clerk")["domain_topology"], binding);
}

#[test]
fn a_domain_that_the_backend_lacks_is_disclosed_and_does_not_stop_a_build() {
    let target = target_with(|manifest| {
        manifest["capabilities"]["provisioner"]["supported_domain_profiles"] = json!([]);
        manifest["capabilities"]["provisioner"]["supported_account_features"] = json!(["spn"]);
    });
    let waived = compile_for(scenario!("identity"), &target).waive(StandIn::Refused);
    assert_eq!(waived.errors, []);
    let disclosed: Vec<_> = waived.waivers.iter().map(|waiver| waiver.address.as_str()).collect();
    for place in ["provision.node.desk", "provision.domain-controller.corp.dc1", "identity_forests.home"] {
        assert!(disclosed.contains(&place), "{place} is not in {disclosed:?}");
    }
    assert!(!disclosed.contains(&"provision.node.sso"));
}

#[test]
fn service_content_carries_its_owner_and_a_digest_of_only_the_content() {
    let compiled = compile(scenario!("tenancy"));
    assert_eq!(
        waits_for(&compiled, "provision.content.catalogue"),
        ["provision.node.search", "provision.content.fields"]
    );
    let mut fields = payload(&compiled, "provision.content.fields");
    fields["spec"].as_object_mut().unwrap().remove("service_materialization");
    let binding = &fields["service_materialization"];
    assert_eq!(binding["target_service_address"], "provision.node.search.service.index");
    assert_eq!(binding["consumer_tenant_ref"], "shop");
    assert_eq!(binding["canonical_content_digest"], json!(canonical::digest(&fields["spec"]).unwrap()));
}

#[test]
fn service_content_needs_its_profile_and_an_exact_realization() {
    let target = target_with(|manifest| {
        let profiles = json!(["service-content-v1"]);
        manifest["capabilities"]["provisioner"]["supported_service_materialization_profiles"] = profiles;
    });
    let found = diagnostics(&compile_for(scenario!("tenancy"), &target));
    assert_eq!(
        found[found.len() - 2..],
        [
            "provisioner.unsupported-service-materialization-profile provision.content.fields",
            "realization.unsupported-exact-requirement provision.content.catalogue",
        ]
    );
}

#[test]
fn a_scope_names_a_service_by_its_identity_and_not_its_position() {
    let scopes = |text: &str| Vec::from_iter(demands(text).into_iter().map(|demand| demand["scope"].clone()));
    let site = format!("/nodes/web/services/@{}", canonical::digest(&json!(["site"])).unwrap());
    let moved = scenario!("evidence").replace("[{name: site", "[{name: admin, port: 81}, {name: site");
    assert!(scopes(scenario!("evidence")).contains(&site.clone().into()));
    assert!(scopes(&moved).contains(&site.into()));
}

#[test]
fn a_wide_demand_leaves_narrower_scopes_to_their_own_demands() {
    let demands = demands(scenario!("evidence"));
    let of = |rule: &str, scope: &str| {
        demands.iter().find(|demand| demand["origins"]["selector"] == rule && demand["scope"] == scope).unwrap()
    };
    let excluded = of("everything", "")["selectors"][0]["excluded_scopes"].as_array().unwrap();
    assert!(excluded.contains(&"/nodes".into()));
    assert_eq!(of("everything", "/nodes")["selectors"][0]["semantic_scope"], "/nodes");
    assert_eq!(of("everything", "/nodes")["prohibited_stages"], json!([]));
    // A prohibition binds the rules of other authorities too.
    assert_eq!(of("everything", "/nodes/db")["prohibited_stages"], json!(["export"]));
    assert_eq!(of("load", "/nodes/db")["selectors"][0]["component_refs"], json!(["provision.node.db"]));
}

#[test]
fn rules_that_cannot_all_hold_stop_a_build() {
    let text = scenario!("evidence").replace("export: forbid", "retention: disable, required: true");
    let errors = compile(&text).waive(StandIn::Allowed).errors;
    let errors: Vec<_> = errors.iter().map(|error| (error.code.as_str(), error.address.as_str())).collect();
    assert!(errors.contains(&("observation.authority-conflict", "/nodes/db")), "{errors:?}");
}

#[test]
fn evidence_is_told_what_the_closest_offer_lacks() {
    let offer = |id: &str, kind: &str, fidelity: &str| {
        json!({
            "offer_id": id, "offer_version": "1", "output_contract": "experiment-evidence-record-v1",
            "field_selectors": [""], "artifact_roles": ["*"], "media_types": ["application/json"], "capture_kind": kind,
            "source_classes": ["*"], "source_refs": ["*"], "scopes": ["*"], "channel_kinds": ["participant-observation"],
            "window_kinds": ["*"], "integrity_modes": ["checksum"], "sensitivity": "*", "availability": "available",
            "fidelity": fidelity, "disclosure": "full", "retention_policy_refs": ["*"], "export_policy": "available",
        })
    };
    let gaps = |offers: Value| {
        let target = target_with(|manifest| manifest["capabilities"]["observation"]["capture_offers"] = offers);
        let mut found = diagnostics(&compile_for(scenario!("tenancy"), &target));
        found.retain(|found| found.starts_with("capture."));
        found
    };
    assert_eq!(gaps(json!([])), ["capture.offer-missing evidence_requirements.readback"]);
    let offers = json!([offer("far", "log", "lossy"), offer("near", "observation", "lossy")]);
    assert_eq!(gaps(offers), ["capture.fidelity-insufficient evidence_requirements.readback"]);
    assert_eq!(gaps(json!([offer("exact", "observation", "complete")])), [""; 0]);
}

#[test]
fn each_unsupported_participant_feature_is_reported() {
    let compiled = compile(scenario!("participants"));
    assert_eq!(
        messages(&compiled, "participant.feature-support-insufficient"),
        ["the backend does not support `participant_intervention`", "the backend does not support `x-shop:macros`",]
    );
}

#[test]
fn a_time_model_is_held_to_the_backends_clocks() {
    let code = "time.unsupported-capability";
    assert_eq!(messages(&compile(scenario!("autonomous")), code), ["the backend keeps no clocks"]);
    let target = target_with(|manifest| {
        let contracts = "time-model-v1 time-runtime-state-v1 realized-time-model-v1";
        add_contracts(manifest, contracts);
        manifest["capabilities"]["time"] = json!({
            "name": "metronome",
            "supported_contract_versions": Vec::from_iter(contracts.split(' ').chain(["runtime-snapshot-v1", "experiment-run-v1"])),
            "supported_domain_kinds": ["simulated", "wall_clock"], "supported_authority_kinds": ["runtime"],
            "supported_advancement_modes": ["stepped"], "supported_synchronization_modes": ["barrier"],
            "supported_mapping_kinds": ["affine_rational"], "supported_constraint_kinds": ["window"],
            "supported_reset_behaviors": ["new_segment_zero"], "supported_replay_behaviors": ["unsupported"],
            "max_time_domains": 1, "supports_exact_rational_mappings": true, "supports_append_only_history": true,
            "supports_run_provenance": true,
        });
    });
    assert_eq!(
        messages(&compile_for(scenario!("autonomous"), &target), code),
        [
            "the backend lacks these temporal constraints: cadence, precedence",
            "the backend allows 1 time domains, not 2",
            "the backend cannot pause a clock",
        ]
    );
}

#[test]
fn an_artifact_needs_a_route_that_the_backend_has() {
    let target = target_with(|manifest| {
        let digest = format!("sha256:{}", "a".repeat(64));
        manifest["realization_support"][0]["artifact_mechanisms"] = json!([{
            "mechanism": { "mechanism": "exact-artifact", "profile": "plain", "version": "1", "digest": digest },
            "supported_requirement_kinds": ["source-artifact"],
            "supported_routes": [{ "acquisition": "pull", "timing": "realization" }],
        }]);
    });
    let mut found = diagnostics(&compile_for(scenario!("artifacts"), &target));
    found.retain(|found| found.starts_with("artifact.") && !found.contains("proxy"));
    assert_eq!(
        found,
        [
            "artifact.unavailable-exact-artifact provision.node.web",
            "artifact.unsupported-backend-mechanism orchestration.inject.patch",
        ]
    );
}

#[test]
fn autonomous_participants_are_held_to_the_runtimes_limits_bindings_and_pools() {
    let code = "participant.autonomous-execution-unsupported";
    assert_eq!(messages(&compile(scenario!("autonomous")), code), ["the backend drives no participant by itself"]);
    let target = target_with(|manifest| {
        let (action, site) = ("participant.action-contract.browse", "provision.node.web.service.site");
        let runtime = &mut manifest["capabilities"]["participant_runtime"];
        runtime["supported_behavior_features"].as_array_mut().unwrap().push("autonomous_execution".into());
        let offer = json!({
            "supports_autonomous_execution": true, "supported_autonomous_action_contracts": [action],
            "supported_autonomous_selection_strategies": ["ordered_cycle"], "supported_autonomous_target_addresses": [site],
            "max_autonomous_action_attempts": 10, "max_autonomous_in_flight": 1, "max_autonomous_participants": 8,
            "max_autonomous_occurrences": 10, "max_autonomous_retries_per_occurrence": 1, "max_autonomous_burst_size": 1,
            "supported_autonomous_observation_boundaries": ["participant.observation-boundary.desk"],
            "supported_autonomous_policy_profiles": ["participant-autonomous-execution/v1"],
            "supports_execution_control": true, "supports_bounded_concurrency": true,
            "supported_execution_control_actions": ["start", "pause", "resume", "drain", "reset", "teardown"],
            "max_execution_services": 8, "max_concurrent_actions": 2,
            "execution_bindings": [{
                "binding_id": "browse", "action_contract_address": action, "participant_implementation_ref": "robot",
                "target_addresses": [site], "max_action_attempts": 10, "max_in_flight": 1, "max_retries": 0,
                "timeout_seconds": 5, "constraint_refs": ["limits"], "evidence_refs": ["tests"],
            }],
        });
        runtime.as_object_mut().unwrap().extend(offer.as_object().unwrap().clone());
    });
    let compiled = compile_for(scenario!("autonomous"), &target);
    let gaps = messages(&compiled, code);
    let count = |words: &str| gaps.iter().filter(|gap| gap.contains(words)).count();
    assert_eq!([count("attempts"), count("action contracts"), count("these targets")], [0; 3], "{gaps:#?}");
    for words in ["in flight", "strategies: weighted", "no execution binding", "no resource budget", "cannot reset"] {
        assert_eq!(count(words), 1, "{words}: {gaps:#?}");
    }
}

#[test]
fn many_requirements_plan_unless_they_all_share_a_scope() {
    let scenario = |source: fn(usize) -> usize| {
        let nodes: String = (0..500).map(|n| format!("  n{n}: {{type: switch}}\n")).collect();
        let terms = "scope: all, boundary_kind: edge, sensitivity: plain, redaction: none, integrity: none, \
                     retention: archival, loss_disclosure: required";
        let evidence: String =
            (0..4500).map(|n| format!("  e{n}: {{source_refs: n{}, {terms}}}\n", source(n))).collect();
        format!("name: wide\nnodes:\n{nodes}evidence_requirements:\n{evidence}")
    };
    let faults = |text: String| messages(&compile(&text), "observation.limit-exceeded").len();
    assert_eq!((faults(scenario(|n| n % 500)), faults(scenario(|_| 0))), (0, 1));
}
