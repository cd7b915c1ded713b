//! What earlier versions of the language allowed.

use std::collections::HashMap;

use serde_json::json;

use crate::{
    report::{Code, Findings, and_others},
    tree::{Span, Tree, Value},
};

/// The sections that held scoring, which nothing can be migrated from.
const SCORING_SECTIONS: &[&str] = &["metrics", "evaluations", "tlos", "goals"];

/// The classifications that the language no longer has: the path to their owners, and their fields.
const CLASSIFICATIONS: &[(&[&str], &[&str])] = &[
    (&[], &["vulnerabilities"]),
    (&["nodes", "*"], &["vulnerabilities"]),
    (&["features", "*"], &["vulnerabilities"]),
    (&["nodes", "*", "runtime", "applications", "*", "routes", "*"], &["vulnerability_refs"]),
    (&["action_contracts", "*"], &["external_mappings"]),
    (
        &["behavior_specifications", "*"],
        &["ai_offensive_behavior_refs", "defensive_behavior_refs", "offensive_behavior_refs"],
    ),
];

/// Fields that need a companion today, and did not while the language had classifications.
const COMPANIONS: &[(&str, &str, &str)] =
    &[("nodes", "os_version", "os_distribution"), ("accounts", "spn", "domain_ref")];

pub(super) fn migrate(tree: &mut Tree, findings: &mut Findings) {
    for section in SCORING_SECTIONS {
        if let Some(removed) = tree.remove(section) {
            let finding =
                findings.error(Code::Model, removed.key_span, format!("the language no longer has `{section}`"));
            finding.hint("state success with `propositions`, `assertions` and `objectives`");
        }
    }
    drop_classifications(tree, findings);
    migrate_vms(tree, findings);
}

fn drop_classifications(tree: &mut Tree, findings: &mut Findings) {
    let mut dropped = Vec::new();
    for (path, fields) in CLASSIFICATIONS {
        for_each_at(tree, path, &mut |owner| drop_fields(owner, fields, &mut dropped));
    }
    drop_from_entities(tree, &mut dropped);
    let Some(&(span, field)) = dropped.iter().min() else { return };
    let mut message =
        format!("the language no longer has `{field}`, so it is ignored{}", and_others(dropped.len(), "field"));
    for (section, field, companion) in COMPANIONS {
        let mut bare = Vec::new();
        for_each_at(tree, &[section, "*"], &mut |owner| {
            if owner.get(companion).is_none() {
                drop_fields(owner, &[field], &mut bare);
            }
        });
        if !bare.is_empty() {
            message += &format!("; so is `{field}` without `{companion}`");
        }
    }
    findings.warning(Code::Classification, span, message);
}

fn drop_from_entities(parent: &mut Tree, dropped: &mut Vec<(Span, &'static str)>) {
    for_each_at(parent, &["entities", "*"], &mut |entity| {
        drop_fields(entity, &["vulnerabilities", "categories"], dropped);
        drop_from_entities(entity, dropped);
    });
}

fn drop_fields(owner: &mut Tree, fields: &[&'static str], dropped: &mut Vec<(Span, &'static str)>) {
    dropped.extend(fields.iter().filter_map(|field| Some((owner.remove(field)?.key_span, *field))));
}

/// Visits all that `path` leads to, where `*` is every entry or item.
fn for_each_at(tree: &mut Tree, path: &[&str], visit: &mut dyn FnMut(&mut Tree)) {
    match path {
        [] => visit(tree),
        ["*", rest @ ..] => tree.children_mut().for_each(|child| for_each_at(child, rest, visit)),
        [key, rest @ ..] => tree.get_mut(key).into_iter().for_each(|child| for_each_at(child, rest, visit)),
    }
}

/// `type: vm` is a compute node, with the constraint that it is a virtual machine.
fn migrate_vms(tree: &mut Tree, findings: &mut Findings) {
    let authored = authored_constraints(tree, findings);
    let mut constraints = Vec::new();
    for (name, node) in tree.get_mut("nodes").and_then(Tree::entries_mut).into_iter().flatten() {
        let is_vm = |kind: &&mut Tree| kind.text().is_some_and(|kind| kind.eq_ignore_ascii_case("vm"));
        let Some(kind) = node.get_mut("type").filter(is_vm) else { continue };
        kind.value = Value::Text("compute".into());
        let pointer = format!("/nodes/{name}");
        if let Some(constraint) = authored.get(&pointer) {
            let finding = findings.error(Code::LegacyVm, kind.span, format!("`{name}` has two substrate constraints"));
            finding.hint("write `type: compute`").also(*constraint, "the other one");
            continue;
        }
        let constraint = json!({
            "field_pointer": pointer,
            "concern": "compute-substrate",
            "posture": "exact",
            "domain": {"kind": "exact", "value": "virtual-machine"},
            "provenance": "legacy-node-type-vm",
        });
        constraints.push(Tree::from_json(&constraint, kind.span));
    }
    let Some(span) = constraints.first().map(|constraint| constraint.span) else { return };
    let message = format!("`type: vm` is the old spelling of a host{}", and_others(constraints.len(), "node"));
    findings.warning(Code::LegacyVm, span, message).hint("write `type: compute`, unless it must be a virtual machine");
    let realization = tree.get_or_insert("realization", Tree::from_json(&json!({}), span));
    match realization.and_then(|it| it.get_or_insert("constraints", Tree::from_json(&json!([]), span))) {
        Some(Tree { value: Value::List(list), .. }) => list.extend(constraints),
        _ => _ = findings.error(Code::LegacyVm, span, "`type: vm` needs `realization.constraints` to be a list"),
    }
}

/// The pointers that the author has constrained. Only a migration may say where a constraint came from.
fn authored_constraints(tree: &Tree, findings: &mut Findings) -> HashMap<String, Span> {
    let mut pointers = HashMap::new();
    for constraint in tree.at("realization/constraints").into_iter().flat_map(Tree::children) {
        if let Some(provenance) = constraint.get("provenance") {
            findings.error(Code::Model, provenance.key_span, "a constraint has no field `provenance`");
        }
        if let (Some(pointer), None) = (constraint.get("field_pointer"), constraint.at("namespace/0")) {
            pointers.extend(pointer.text().map(|text| (text.to_owned(), pointer.span)));
        }
    }
    pointers
}
