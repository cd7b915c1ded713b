//! The spellings of earlier and later versions of the language.

use reeve_sdl::{Severity, model::ConstraintProvenance};
use serde_json::json;

use crate::support::*;

#[test]
fn a_vm_is_a_compute_node_with_a_constraint_and_one_warning() {
    let scenario = load("name: a\nnodes: {web: {type: VM}, db: {type: vm}}");
    only(scenario.warnings(), Severity::Warning, "1 more node");
    assert_eq!(dump(&scenario)["nodes"]["web"]["type"], "compute");
    let constraints = scenario.designations().constraints().map(|it| (&*it.field_pointer, it.provenance));
    let migrated = ConstraintProvenance::LegacyNodeTypeVm;
    assert_eq!(constraints.collect::<Vec<_>>(), [("/nodes/web", migrated), ("/nodes/db", migrated)]);
}

#[test]
fn a_vm_cannot_have_a_constraint_of_its_own() {
    refused(&range_with("  db:\n    type: compute", "  db:\n    type: vm"), "two substrate constraints");
    refused(&range_with("posture: constrained", "posture: constrained\n      provenance: author-declared"), "no field");
}

#[test]
fn fields_may_have_capitals_and_hyphens_but_names_keep_theirs() {
    let scenario = load(&range_with("os_version:", "OS-Version:").replace("on_success", "on-success"));
    only(scenario.warnings(), Severity::Warning, "now spelt `os_version`");
    assert_eq!(dump(&scenario), dump(&load(RANGE)));
}

#[test]
fn a_merge_adds_keys_but_overrides_none() {
    let text = "name: a\nnodes:\n  one: &host {type: compute}\n  two: {<<: *host, os: linux}\n";
    only(load(text).warnings(), Severity::Warning, "`<<`");
    assert!(validate(&text.replace("os: linux", "type: switch")).to_string().contains("`type` is given twice"));
}

#[test]
fn classifications_are_dropped_with_what_only_they_allowed() {
    let modern = "name: a\nnodes: {web: {type: compute, os: linux, os_version: '12'}}\n\
                  accounts: {sql: {username: sql, node: web, spn: MSSQL/web}}\n";
    assert!(validate(modern).has_errors());
    let scenario = load(&format!("{modern}vulnerabilities: {{sqli: {{}}}}\nentities: {{red: {{categories: []}}}}"));
    only(scenario.warnings(), Severity::Warning, "no longer has `vulnerabilities`");
    assert_eq!((&*scenario.nodes["web"].os_version, &*scenario.accounts["sql"].spn), ("", ""));
}

#[test]
fn the_old_scoring_sections_are_refused() {
    refused("name: a\nmetrics: {}", "no longer has `metrics`");
}

#[test]
fn an_objective_is_dumped_in_its_own_spelling() {
    let newer = dump(&load(&RANGE.replace("    entity: blue", "    owner: blue")));
    let fields = |objective: &serde_json::Value| {
        ["agent", "entity", "assigned_participant", "owner"].map(|it| objective.get(it).cloned())
    };
    assert_eq!(fields(&newer["objectives"]["hold"]), [None, None, Some(json!(null)), Some(json!("blue"))]);
    assert_eq!(fields(&dump(&load(RANGE))["objectives"]["hold"]), [Some(json!("")), Some(json!("blue")), None, None]);
    refused(&range_with("    entity: blue\n", "    entity: blue\n    owner: blue\n"), "both `entity` and `owner`");
}

#[test]
fn a_newer_policy_stops_a_build_only_if_it_asks_for_something() {
    let cases = [
        ("execution_policy: {default: {policy_id: p, response: hold}}", Severity::Stop),
        ("execution_policy: {}", Severity::Warning),
        ("augmentation_scope: {scopes: [{scope: /nodes, permission: closed}]}", Severity::Stop),
        ("augmentation_scope: {default: open}", Severity::Warning),
    ];
    for (section, severity) in cases {
        only(load(&format!("name: a\n{section}")).warnings(), severity, "RAES 8.1.0");
    }
}
