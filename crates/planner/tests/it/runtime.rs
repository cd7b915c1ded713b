//! The concerns under `nodes.*.runtime`.

use std::collections::BTreeSet;

use reeve_contracts::{
    BackendManifest, Digest, Json, Observation, ObservationStrength::GuestObserved, RealizationEnvelope, Target,
    VerificationScope::Configuration, canonical,
};
use reeve_planner::{Compiled, gate};
use serde_json::{Value, json};

use crate::support::*;

const NODE: &str = "provision.node.a";
const LIMITS: &str = "process-resource-limits";
const EVERY_FAMILY: &str = include_str!("../../../../conformance/differential/runtime.sdl.yaml");
const PORT: &str = "variables: {port: {type: integer, default: 80, allowed_values: [80, 8080]}}";

/// A scenario whose node `a` has these fields in its `runtime`, followed by `rest`.
fn scenario(runtime: &str, rest: &str) -> String {
    format!("name: a\nnodes: {{a: {{type: compute, runtime: {{{runtime}}}}}}}\n{rest}")
}

fn entries(compiled: &Compiled) -> Vec<Value> {
    serde_json::from_value(printed(compiled)["provisioning"]["realization_authority"].take()).unwrap()
}

/// Null if the plan has none.
fn entry(runtime: &str, rest: &str, kind: &str) -> Value {
    let entries = entries(&plan(runtime, rest));
    entries.into_iter().find(|entry| entry["requirement_kind"] == kind).unwrap_or_default()
}

/// Every runtime concern, as the planner lists them.
fn kinds() -> Vec<String> {
    let all = entries(&compile(&scenario("", "")));
    let ours = all.iter().filter(|entry| entry["field_path"].as_str().unwrap().contains(".runtime."));
    ours.map(|entry| entry["requirement_kind"].as_str().unwrap().to_owned()).collect()
}

/// A backend that realizes and observes every concern, and lets a process open 16 to 4096 files.
fn capable() -> Target {
    let kinds = kinds();
    let target = target_with(|manifest| {
        let seen = json!({ "verification_scope": "configuration", "observation_strength": "guest-observed" });
        let support = &mut manifest["realization_support"][0];
        for kind in &kinds {
            support["observation_capabilities"][kind] = seen.clone();
        }
        support["supported_constraint_kinds"] = json!(kinds);
        support["supported_exact_requirement_kinds"] =
            json!([&kinds[..], &["declared-capability-match".into()]].concat());
        support["process_resource_limits"] = json!([
            { "resource": "open_file_descriptors", "scopes": ["process"], "minimum": 16, "maximum": 4096 },
            { "resource": "locked_memory_bytes", "scopes": ["subtree"], "supports_unlimited": true },
        ]);
    });
    let mut manifest: BackendManifest = target.manifest().clone();
    let (provisioner, limits) =
        (&manifest.capabilities.provisioner, &manifest.realization_support[0].process_resource_limits);
    let envelope =
        RealizationEnvelope::describe("test", "operating-system-container", GuestObserved, provisioner, limits);
    manifest.realization_envelope = Some(envelope.identity().clone());
    Target::new(manifest, Some(envelope)).unwrap()
}

fn plan(runtime: &str, rest: &str) -> Compiled {
    compile_for(&scenario(runtime, rest), &capable())
}

fn recorded(compiled: &Compiled) -> Value {
    compiled.recorded(&address(NODE)).unwrap().parse::<Value>().unwrap()["spec"]["node"]["runtime"].take()
}

/// Whether the gate takes the planned payload after `edit` to its `runtime`.
fn passes(compiled: &Compiled, edit: impl FnOnce(&mut Value)) -> bool {
    let mut returned = payload(compiled, NODE);
    edit(&mut returned["spec"]["node"]["runtime"]);
    let seen: Vec<_> = kinds().iter().map(|kind| Observation::new(kind, Configuration, GuestObserved)).collect();
    gate::judge(compiled, &address(NODE), Some(&Json::new(&returned)), &seen, &[]).is_ok()
}

fn limit(soft: &str, hard: &str) -> String {
    format!(
        "processes: [{{name: p}}], operational_policy: {{resource_limits: {{process_limits: \
         [{{resource: open_file_descriptors, soft: {soft}, hard: {hard}, subject: {{name: p}}}}]}}}}"
    )
}

fn component(relation: &str, bounds: &str) -> String {
    let digest = canonical::digest(&json!({ "relation": relation, "revision": "1" })).unwrap();
    format!(
        "software_components: [{{component_id: c, name: c, version_constraint: {{{bounds}, relation: {{authority: \
         'https://openrae.org/semantics/versions', contract_id: {relation}, revision: '1', digest: '{digest}'}}}}}}]"
    )
}

#[test]
fn every_field_of_a_runtime_but_the_generated_files_has_a_concern() {
    let compiled = compile(&scenario("", ""));
    let pointers = entries(&compiled).into_iter().map(|entry| entry["payload_pointer"].as_str().unwrap().to_owned());
    let covered: BTreeSet<_> = pointers.filter_map(|pointer| Some(pointer.split('/').nth(4)?.to_owned())).collect();
    let runtime = recorded(&compiled);
    let uncovered: Vec<_> = runtime.as_object().unwrap().keys().filter(|field| !covered.contains(*field)).collect();
    assert_eq!(uncovered, ["environment_files"]);
    assert_eq!(kinds().len(), 63);
}

#[test]
fn a_concern_has_the_mode_of_its_weakest_leaf() {
    let open_below = "realization: {scopes: [{field_pointer: /nodes/a/runtime/processes/0, posture: open}]}";
    for (process, rest, mode) in [
        ("{name: p}", "", "exact"),
        ("{name: other}", "", "exact"),
        ("{name: p, description: 'on ${port}'}", PORT, "exact"),
        ("{name: p, pid: '${port}'}", PORT, "constrained"),
        ("{name: p, pid: '${port}', role: unknown}", PORT, "open"),
        ("{name: p}", open_below, "open"),
    ] {
        assert_eq!(entry(&format!("processes: [{process}]"), rest, "runtime-processes")["mode"], mode, "{process}");
    }
    assert_eq!(entry("processes: []", "", "runtime-packages")["mode"], "closed");
}

#[test]
fn a_document_tells_what_was_written_from_what_is_a_default() {
    let entry = entry("processes: [{name: p, pid: '${port}', role: other, description: d}]", PORT, "runtime-processes");
    let fields = &entry["constraint_document"]["root"]["items"][0]["fields"];
    let domain = json!({ "kind": "enum", "values": [80, 8080] });
    assert_eq!(fields["name"], json!({ "presence": "required", "origin": "author", "kind": "literal", "value": "p" }));
    assert_eq!(fields["user"], json!({ "presence": "optional", "origin": "default", "kind": "literal", "value": "" }));
    assert_eq!(
        fields["pid"],
        json!({ "presence": "required", "origin": "processor", "kind": "domain", "domain": domain })
    );
    assert_eq!(fields["role"]["kind"], "knowledge");
    assert_eq!(fields.get("description"), None);
}

#[test]
fn what_cannot_be_published_as_a_document_is_reported() {
    let many = (0..120).map(|n| format!("{{path: /f{n}}}")).collect::<Vec<_>>().join(", ");
    for (runtime, rest) in [
        ("processes: [{name: 'p-${port}'}]", PORT),
        ("filesystem_inventory: [{path: /f, uid: '${port}'}]", PORT),
        ("network: {published_ports: [{container_port: 80}]}", ""),
        (
            "network: {published_ports: [{container_port: 1, host_port: '${port}'}, {container_port: 1, \
             host_port: 8080}]}",
            PORT,
        ),
        (&format!("filesystem_inventory: [{many}]"), ""),
    ] {
        assert_eq!(
            diagnostics(&plan(runtime, rest)),
            [format!("realization.authority-bound-unavailable {NODE}")],
            "{runtime}"
        );
    }
}

#[test]
fn mounts_of_volumes_alone_are_no_concern_of_the_node() {
    assert_eq!(entry("mounts: [{target: /v, source_kind: volume}]", "", "runtime-mounts"), Value::Null);
    let entry =
        entry("mounts: [{target: /v, source_kind: volume}, {target: /t, source_kind: tmpfs}]", "", "runtime-mounts");
    let members = entry["constraint_document"]["root"]["members"].as_array().unwrap();
    assert_eq!(members.iter().map(|member| &member["identity"]).collect::<Vec<_>>(), [&json!(["/t"])]);
}

#[test]
fn a_commitment_covers_the_concern_the_place_and_the_value() {
    let commitment = |kind, identity| {
        let domain = "raes.runtime.realization-concern-value";
        let fields =
            json!({ "concern_kind": kind, "domain": domain, "identity": identity, "value": "v", "version": 1 });
        format!("raes-runtime-value-jcs-sha256-v1:{}", Digest::of(fields.to_string().as_bytes()))
    };
    let runtime = recorded(&plan(
        "environment: [{name: A, value: v}], \
         forwarding_agents: [{forwarding_agent_id: f, settings: [{setting_id: s, value: v}]}], \
         dns_services: [{dns_service_id: d, settings: [{name: n, value: v}]}]",
        "",
    ));
    for (pointer, kind, identity) in [
        ("/environment/0", "runtime-environment", "A"),
        ("/forwarding_agents/0/settings/0", "forwarding-agents", "f:s"),
        ("/dns_services/0/settings/0", "runtime-dns-services", "dns_service_id:d:settings:name:n"),
    ] {
        let record = runtime.pointer(pointer).unwrap();
        assert_eq!((record.get("value"), &record["value_commitment"]), (None, &json!(commitment(kind, identity))));
    }
}

#[test]
fn a_secret_from_a_variable_reaches_neither_authority_nor_snapshot() {
    let compiled = plan(
        "environment: [{name: A, value: '${secret}', value_classification: secret_fixture}]",
        "variables: {secret: {type: string, default: hunter2, allowed_values: [hunter2]}}",
    );
    let published = json!([entries(&compiled), recorded(&compiled)]).to_string();
    assert!(published.contains("value_commitment") && !published.contains("hunter2"));
}

#[test]
fn the_order_of_a_set_is_no_change_and_that_of_a_command_is() {
    let changes = |before, after| {
        plan(after, "").diff(&applied(&plan(before, "")).iter().collect(), &BTreeSet::new()).changes().count()
    };
    let listeners = |ids: [&str; 2]| {
        let [first, second] = ids.map(|id| format!("{{service_listener_id: {id}, address: '*', port: 1}}"));
        format!("service_listeners: [{first}, {second}]")
    };
    let (forwards, backwards) = (listeners(["a", "b"]), listeners(["b", "a"]));
    assert_eq!(changes(forwards.as_str(), backwards.as_str()), 0);
    assert_eq!(changes("linux_capabilities: {add: [CAP_A, CAP_B]}", "linux_capabilities: {add: [CAP_B, CAP_A]}"), 0);
    assert_eq!(changes("container: {command: [a, b]}", "container: {command: [b, a]}"), 1);
    let vague = "mounts: [{target: /a, source_kind: bind}, {target: /b}]";
    assert_eq!(changes(vague, vague), 0);
    let withheld = "dns_services: [{dns_service_id: d, settings: [{name: n, value_classification: redacted}]}]";
    assert_eq!(changes(withheld, withheld), 0);
}

#[test]
fn a_backend_may_choose_only_what_a_variable_allows() {
    let compiled = plan("network: {published_ports: [{container_port: 1, host_port: '${port}'}]}", PORT);
    let choose =
        |field: &str, port: u16| passes(&compiled, |it| it["network"]["published_ports"][0][field] = json!(port));
    assert!(choose("host_port", 8080));
    assert!(!choose("host_port", 81));
    assert!(!choose("container_port", 8080));
}

#[test]
fn a_backend_may_add_only_where_the_scenario_is_open() {
    let open = "realization: {scopes: [{field_pointer: /nodes/a/runtime/packages, posture: open}]}";
    let [closed, open] = ["", open].map(|rest| plan("packages: [{manager: apt, name: curl, version: '8'}]", rest));
    let add = |package: Value| move |it: &mut Value| it["packages"].as_array_mut().unwrap().insert(0, package);
    let jq = json!({ "manager": "apt", "name": "jq", "version": "1" });
    assert!(passes(&open, add(jq.clone())));
    assert!(!passes(&closed, add(jq)));
    assert!(!passes(&open, add(json!({ "manager": "apt", "name": "jq", "colour": "red" }))));
    assert!(!passes(&open, |it| it["packages"] = json!([])));
    assert!(passes(&open, |it| it["packages"][0]["purl"] = json!("pkg:deb/curl")));
    assert!(!passes(&closed, |it| it["packages"][0]["purl"] = json!("pkg:deb/curl")));
}

#[test]
fn a_returned_version_must_lie_in_its_range() {
    let compiled = plan(&component("debian", "lower: '1.2', upper: '1.10'"), "");
    let install = |version: &str| passes(&compiled, |it| it["software_components"][0]["version"] = json!(version));
    assert!(install("1.9-2"));
    assert!(!install("1.2~rc1"));
    let unknown = plan(&component("calendar", "lower: '2020'"), "");
    assert_eq!(diagnostics(&unknown), [format!("realization.unsupported-version-relation {NODE}")]);
}

#[test]
fn a_process_limit_is_admitted_if_the_backend_can_set_every_value_it_may_take() {
    let mismatch = [format!("realization.process-resource-limit-domain-mismatch {NODE}")];
    let choices = |values| format!("variables: {{soft: {{type: integer, default: 64, allowed_values: {values}}}}}");
    assert!(!plan(&limit("16", "4096"), "").has_errors());
    assert!(!plan(&limit("'${soft}'", "4096"), &choices("[64, 128]")).has_errors());
    assert_eq!(diagnostics(&plan(&limit("15", "4096"), "")), mismatch);
    assert_eq!(diagnostics(&plan(&limit("16", "unlimited"), "")), mismatch);
    assert_eq!(diagnostics(&plan(&limit("'${soft}'", "4096"), &choices("[64, 8]"))), mismatch);
    let unable = diagnostics(&compile(&scenario(&limit("16", "4096"), "")));
    assert!(unable.contains(&format!("realization.unsupported-process-resource-limits {NODE}")), "{unable:?}");

    let bounds = entry(&limit("'${soft}'", "4096"), &choices("[64, 128]"), LIMITS)["bounds"].take();
    assert_eq!((&bounds[0]["value_pointer"], &bounds[0]["domain"]["values"]), (&json!("/soft"), &json!([64, 128])));
}

#[test]
fn a_limit_that_a_backend_adds_must_be_one_that_it_can_set() {
    let compiled = plan("operational_policy: {resource_limits: {}}", "realization: {default: open}");
    let set = |hard: u32| {
        let limit = json!({
            "resource": "open_file_descriptors", "soft": 16, "hard": hard,
            "subject": { "name": "p" }, "scope": "process",
        });
        passes(&compiled, |it| it["operational_policy"]["resource_limits"]["process_limits"] = json!([limit]))
    };
    assert!(set(4096));
    assert!(!set(4097));
}

#[test]
fn what_is_recorded_of_every_family_settles_and_passes_the_gate() {
    let compiled = compile_for(EVERY_FAMILY, &capable());
    assert_eq!(compiled.diff(&applied(&compiled).iter().collect(), &BTreeSet::new()).changes().count(), 0);
    // A description changes no concern, but makes the gate look at each one in full.
    let mut reworded = recorded(&compiled);
    for (_, list) in reworded.as_object_mut().unwrap().iter_mut().filter(|(field, _)| *field != "packages") {
        list.as_array_mut().into_iter().flatten().for_each(|member| member["description"] = json!("seen"));
    }
    assert!(passes(&compiled, |runtime| *runtime = reworded.clone()));
    reworded["software_components"][0]["package_manager"] = json!("apt");
    reworded["software_components"][0]["package_name"] = json!("tool");
    assert!(passes(&compiled, |runtime| *runtime = reworded.clone()), "a backend may name the package that is meant");
    reworded["dns_services"][0]["zones"][0]["rrsets"][1]["records"][0]["mx"]["preference"] = json!(20);
    assert!(!passes(&compiled, |runtime| *runtime = reworded));
}

#[test]
fn a_refinement_is_published_with_its_definition_and_is_not_applied() {
    let compiled = compile_for(EVERY_FAMILY, &capable());
    let authority = printed(&compiled)["provisioning"]["profile_authority"].take();
    let (binding, constraint) = (&authority["bindings"][0], &authority["constraints"][0]);
    assert_eq!(binding["coordinate"], authority["definitions"][0]["definition"]["coordinate"]);
    assert_eq!(binding["owner"]["context"], "artifact-acquisition");
    assert_eq!(constraint["binding_path"], json!([binding["binding_id"]]));
    assert_eq!(constraint["document"]["root"]["fields"]["Channel"]["value"], "stable");
    assert_eq!(diagnostics(&compiled)[0], "realization.profile-unsupported profiles");
}
