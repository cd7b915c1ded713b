use serde_json::{Value, json};

use crate::support::*;

fn entry(text: &str, node: &str, kind: &str) -> Value {
    let plans = printed(&compile(text));
    let entries = plans["provisioning"]["realization_authority"].as_array().unwrap();
    let at = format!("provision.node.{node}");
    entries
        .iter()
        .find(|entry| entry["address"] == at && entry["requirement_kind"] == kind)
        .cloned()
        .unwrap_or_default()
}

fn grant(text: &str, node: &str, kind: &str) -> Value {
    let entry = entry(text, node, kind);
    json!([entry["mode"], entry["source"], entry["governing_scope"]])
}

#[test]
fn entries_go_by_concern_and_then_by_declaration() {
    let plans = printed(&compile("name: a\nnodes: {z: {type: compute}, a: {type: switch}}"));
    let entries = plans["provisioning"]["realization_authority"].as_array().unwrap();
    let paths: Vec<&Value> = entries.iter().map(|entry| &entry["field_path"]).take(3).collect();
    assert_eq!(paths, ["nodes.z.type", "nodes.a.type", "nodes.z.os"]);
    assert_eq!(entries.len(), 2 * 68);
}

#[test]
fn how_a_value_is_written_decides_its_mode() {
    let text = "
name: a
variables: {cpu: {type: string, default: amd64, allowed_values: [amd64, arm64]}}
nodes: {a: {type: compute, os: other, architecture: '${cpu}'}}
";
    assert_eq!(grant(text, "a", "node-type"), json!(["exact", "authored-leaf", "#/nodes/a/type"]));
    assert_eq!(grant(text, "a", "os-family"), json!(["open", "authored-leaf", "#/nodes/a/os"]));
    assert_eq!(grant(text, "a", "os-version"), json!(["closed", "legacy-default", null]));
    assert_eq!(
        grant(text, "a", "node-architecture"),
        json!(["constrained", "processor-derived", "#/nodes/a/architecture"])
    );
    let allowed = &entry(text, "a", "node-architecture")["constraint_document"]["root"]["domain"]["values"];
    assert_eq!(allowed, &json!(["x86_64", "aarch64"]));
}

#[test]
fn the_longest_scope_that_decides_governs() {
    let text = "
name: a
nodes: {a: {type: compute}, b: {type: compute}}
realization:
  scopes:
    - {field_pointer: /nodes/a, posture: open}
    - {field_pointer: /nodes/a/os, posture: closed}
    - {field_pointer: /nodes/a/architecture, posture: unspecified}
";
    assert_eq!(grant(text, "a", "os-family"), json!(["closed", "authored-scope", "#/nodes/a/os"]));
    assert_eq!(grant(text, "a", "node-architecture"), json!(["open", "authored-scope", "#/nodes/a"]));
    assert_eq!(grant(text, "b", "os-family"), json!(["closed", "apparatus-default", "#/"]));
}

#[test]
fn a_constrained_release_is_bounded_by_what_the_backend_has() {
    let text = "
name: a
variables: {release: {type: string, default: '12', allowed_values: ['11', '12']}}
nodes: {a: {type: compute, os: linux, os_distribution: debian, os_version: '${release}'}}
";
    assert_eq!(entry(text, "a", "os-version")["bounds"][0]["domain"]["values"], json!(["12"]));
}

#[test]
fn a_choice_that_cannot_be_listed_has_no_entry_and_stops_no_build() {
    let text = "
name: a
variables: {cpu: {type: string, default: amd64}}
nodes: {a: {type: compute, architecture: '${cpu}'}}
";
    assert!(entry(text, "a", "node-architecture").is_null());
    assert_eq!(diagnostics(&compile(text)), ["realization.authority-bound-unavailable provision.node.a"]);
    assert_eq!(compile(text).waive(Default::default()), Default::default());
}

#[test]
fn the_stored_summary_follows_authority_and_nothing_else() {
    let summary = |text: &str| compile(text).authority(&address("provision.node.a")).unwrap();
    let plain = summary("name: a\nnodes: {a: {type: compute}}");
    assert_eq!(plain, summary("name: b\nnodes: {a: {type: compute, description: new}}"));
    assert_ne!(plain, summary("name: a\nnodes: {a: {type: compute}}\nrealization: {default: open}"));
    assert_ne!(plain, summary("name: a\nnodes: {a: {type: compute, os: linux}}"));
}
