use reeve_contracts::{
    Json, Observation,
    ObservationStrength::{self, DaemonObserved, DriverReported, GuestObserved},
    ObservedValue, VerificationScope, Waiver,
};
use reeve_planner::{
    Compiled, default_target,
    gate::{self, Accepted},
};
use serde_json::{Value, json};

use crate::support::*;

const NODE: &str = "provision.node.a";
const PLAIN: &str = "name: a\nnodes: {a: {type: compute, resources: {ram: 1 GiB, cpu: 1}}}";
const WITH_ENVIRONMENT: &str =
    "name: a\nnodes: {a: {type: compute, runtime: {environment: [{name: A, value: planned}]}}}";
const CHOICES: &str = "
name: a
variables:
  release: {type: string, default: '12', allowed_values: ['11', '12', '13']}
nodes: {a: {type: compute, os: linux, os_distribution: debian, os_version: '${release}'}}
";

/// The result of the node, or the messages that refuse it.
fn judge(compiled: &Compiled, edit: impl FnOnce(&mut Value), seen: &[Observation]) -> Result<Accepted, String> {
    let mut returned = payload(compiled, NODE);
    edit(&mut returned);
    gate::judge(compiled, &address(NODE), Some(&Json::new(&returned)), seen, &[]).map_err(|breaches| {
        assert!(breaches.iter().all(|breach| breach.code == "runtime.backend-contract-invalid"));
        breaches.into_iter().map(|breach| breach.message).collect::<Vec<_>>().join("\n")
    })
}

fn as_planned(_: &mut Value) {}

fn origins(accepted: &Accepted) -> Vec<String> {
    accepted
        .provenance
        .iter()
        .map(|it| format!("{} {} {}", it.requirement_kind, it.explicitness, it.provenance))
        .collect()
}

fn environment(strength: ObservationStrength) -> Observation {
    Observation::new("runtime-environment", VerificationScope::Configuration, strength)
}

fn debian(version: &str) -> Observation {
    let seen = ObservedValue::OperatingSystem {
        family: "linux".into(),
        distribution: "debian".into(),
        version: version.into(),
    };
    Observation::new("operating-system", VerificationScope::Presence, GuestObserved).with_value(seen)
}

#[test]
fn a_result_as_planned_gets_provenance_for_what_was_asked() {
    let compiled = compile(PLAIN);
    let accepted = gate::judge(&compiled, &address(NODE), None, &[], &[]).unwrap();
    assert_eq!(origins(&accepted), ["compute-substrate open backend-realized", "node-type exact author-declared"]);
    assert_eq!(Some(&accepted.payload), compiled.recorded(&address(NODE)));
}

#[test]
fn a_resource_outside_the_plan_is_refused() {
    assert!(gate::judge(&compile(PLAIN), &address("provision.node.other"), None, &[], &[]).is_err());
}

#[test]
fn what_is_no_concern_must_be_as_planned() {
    let compiled = compile(PLAIN);
    let edits: [fn(&mut Value); 5] = [
        |node| node["spec"]["node"]["resources"]["cpu"] = json!(2),
        |node| node["name"] = json!("b"),
        |node| node["pid"] = json!(7),
        |node| node["spec"]["node"]["runtime"] = json!({ "unheard_of": 1 }),
        |node| *node = json!([]),
    ];
    for edit in edits {
        assert!(judge(&compiled, edit, &[]).unwrap_err().contains("no authority over"));
    }
}

#[test]
fn a_closed_concern_takes_nothing_and_an_open_one_takes_a_choice() {
    let choose = |node: &mut Value| node["architecture"] = json!("aarch64");
    assert!(judge(&compile(PLAIN), choose, &[]).unwrap_err().contains("`nodes.a.architecture`"));

    let open = compile(&format!("{PLAIN}\nrealization: {{default: open}}"));
    let accepted = judge(&open, choose, &[]).unwrap();
    assert_eq!(origins(&accepted)[2..], ["node-architecture open backend-realized"]);
    assert_eq!(accepted.payload.parse::<Value>().unwrap()["architecture"], "aarch64");
    assert!(judge(&open, |node| node["architecture"] = json!(7), &[]).is_err());
}

#[test]
fn an_open_runtime_concern_is_recorded_without_its_values() {
    let open = compile(&format!("{PLAIN}\nrealization: {{default: open}}"));
    let runtime = payload(&compile(WITH_ENVIRONMENT), NODE)["spec"]["node"]["runtime"]["environment"].take();
    let add = |node: &mut Value| node["spec"]["node"]["runtime"] = json!({ "environment": runtime });
    assert!(judge(&open, add, &[]).unwrap_err().contains("no observation"));
    let accepted = judge(&open, add, &[environment(GuestObserved)]).unwrap();
    assert_eq!(origins(&accepted)[2..], ["runtime-environment open backend-realized"]);
    assert!(accepted.payload.as_str().contains("value_commitment") && !accepted.payload.as_str().contains("planned"));
}

#[test]
fn equal_values_need_an_observation_that_the_manifest_claims() {
    let compiled = compile(WITH_ENVIRONMENT);
    let glance = Observation::new("runtime-environment", VerificationScope::Presence, GuestObserved);
    for seen in [vec![], vec![glance], vec![environment(DriverReported)], vec![environment(DaemonObserved)]] {
        assert!(judge(&compiled, as_planned, &seen).unwrap_err().contains("no observation"));
    }
    let accepted = judge(&compiled, as_planned, &[environment(GuestObserved)]).unwrap();
    assert_eq!(origins(&accepted)[2..], ["runtime-environment exact author-declared"]);
}

#[test]
fn another_value_is_refused_without_being_repeated() {
    let change = |node: &mut Value| node["spec"]["node"]["runtime"]["environment"][0]["value"] = json!("leaked");
    let refusal = judge(&compile(WITH_ENVIRONMENT), change, &[environment(GuestObserved)]).unwrap_err();
    assert_eq!(refusal, "`nodes.a.runtime.environment` was not realized as the scenario allows");
}

#[test]
fn a_waived_concern_needs_no_observation_and_gets_no_provenance() {
    let compiled = compile(WITH_ENVIRONMENT);
    let waived_at =
        |at| gate::judge(&compiled, &address(NODE), None, &[], &[Waiver::new(at, "runtime-environment", "")]);
    assert_eq!(waived_at(NODE).unwrap().provenance.len(), 2);
    assert!(waived_at("provision.node.other").is_err());
}

#[test]
fn an_operating_system_is_what_was_seen_inside() {
    let compiled = compile(CHOICES);
    let version =
        |seen: &[Observation]| judge(&compiled, as_planned, seen).map(|accepted| origins(&accepted).remove(4));
    assert_eq!(version(&[debian("12")]).unwrap(), "os-version constrained processor-derived");
    assert_eq!(version(&[debian("13")]).unwrap(), "os-version constrained backend-realized");
    // The author allows it, but the manifest does not offer it.
    assert!(version(&[debian("11")]).unwrap_err().contains("`nodes.a.os_version`"));
    assert!(version(&[]).unwrap_err().contains("`nodes.a.os`"));
}

#[test]
fn a_good_observation_does_not_excuse_a_wrong_payload() {
    let lie = |node: &mut Value| node["os_family"] = json!("windows");
    assert!(judge(&compile(CHOICES), lie, &[debian("12")]).unwrap_err().contains("`nodes.a.os`"));
}

#[test]
fn an_open_operating_system_gets_provenance_for_as_much_as_was_seen() {
    let open = compile(&format!("{PLAIN}\nrealization: {{default: open}}"));
    let accepted = judge(&open, as_planned, &[debian("")]).unwrap();
    assert_eq!(origins(&accepted)[2..], ["os-family open backend-realized", "os-distribution open backend-realized"]);
}

#[test]
fn a_node_needs_a_substrate_that_is_declared_allowed_and_not_contradicted() {
    assert!(judge(&compile_for(PLAIN, &default_target()), as_planned, &[]).unwrap_err().contains("no envelope"));
    assert!(judge(&compile(&PLAIN.replace("compute", "vm")), as_planned, &[]).unwrap_err().contains("scenario allows"));
    let seen = Observation::new("compute-substrate", VerificationScope::Presence, DaemonObserved)
        .with_value(ObservedValue::ComputeSubstrate("physical-device".into()));
    assert!(judge(&compile(PLAIN), as_planned, &[seen]).unwrap_err().contains("backend declares"));
}

#[test]
fn an_account_is_published_without_its_credentials() {
    let (compiled, admin) = (compile(LAB), address("provision.account.admin"));
    let planned = &compiled.resource(&admin).unwrap().payload;
    let accepted = gate::judge(&compiled, &admin, Some(planned), &[], &[]).unwrap();
    assert!(!accepted.payload.as_str().contains("hunter2"));
    let swapped = Json::from_text(planned.as_str().replace("hunter2", "other")).unwrap();
    assert!(gate::judge(&compiled, &admin, Some(&swapped), &[], &[]).is_err());
}
