//! From files to contracts and edges, each beside the tree that knows its places.

use super::{
    MAX_CONTRACTS,
    contract::{Contract, Edge, INTERFACE},
};
use crate::{
    decode::{Decode, Shape, decode},
    read::json,
    report::{Code, Findings},
    tree::Tree,
};

/// Another spelling, and the flat form's.
const SYNONYMS: [(&str, &str); 2] = [("id", "node_id"), ("structural_deps", "deps")];

#[derive(Default)]
pub(super) struct Written {
    /// Each tree is in the flat form.
    pub(super) contracts: Vec<(Contract, Tree)>,
    pub(super) edges: Vec<(Edge, Tree)>,
}

impl Written {
    pub(super) fn read(&mut self, text: &str, file: u32, findings: &mut Findings) {
        let Some(mut root) = json::parse(text, file, Code::BadContract, findings) else { return };
        if root.items().is_none() {
            root.wrap_in_list();
        }
        for mut tree in root.children_mut().map(std::mem::take) {
            if tree.entries().is_none() {
                let message = format!("a contract is an object, and this is {}", tree.kind());
                findings.error(Code::BadContract, tree.span, message);
            } else if tree.get("from").or(tree.get("to")).is_some() && tree.get("node_id").or(tree.get("id")).is_none()
            {
                self.edges.extend(typed(tree, findings));
            } else if self.contracts.len() == MAX_CONTRACTS {
                let message = format!("a build has at most {MAX_CONTRACTS} contracts");
                findings.error(Code::TooManyContracts, tree.focus(), message);
                return;
            } else {
                flatten(&mut tree, findings);
                self.contracts.extend(typed(tree, findings));
            }
        }
    }
}

fn flatten(contract: &mut Tree, findings: &mut Findings) {
    drop_nulls(contract);
    if let Some(mut interface) = contract.remove("interface") {
        if interface.entries().is_none() {
            let message = format!("`interface` must be an object, but is {}", interface.kind());
            findings.error(Code::BadContract, interface.focus(), message);
        }
        drop_nulls(&mut interface);
        set_aside_unknown(&mut interface, &INTERFACE, findings);
        for field in INTERFACE {
            merge(contract, field, interface.remove(field), findings);
        }
    }
    for (synonym, field) in SYNONYMS {
        let other = contract.remove(synonym);
        merge(contract, field, other, findings);
    }
}

fn drop_nulls(object: &mut Tree) {
    object.entries_mut().into_iter().for_each(|entries| entries.retain(|_, entry| !entry.is_null()));
}

/// Gives the contract a field that was written some other way.
fn merge(contract: &mut Tree, field: &str, other: Option<Tree>, findings: &mut Findings) {
    let Some(other) = other else { return };
    let meaning = |tree: &Tree| {
        let mut value = tree.to_json();
        if let Some(names) = value.as_array_mut().filter(|_| field == "deps") {
            names.sort_by_cached_key(ToString::to_string);
        }
        value
    };
    match contract.get(field) {
        Some(first) if meaning(first) != meaning(&other) => {
            let message = format!("`{field}` is given in two ways, and they differ");
            findings.error(Code::BadContract, other.key_span, message).also(first.key_span, "also here");
        }
        _ => contract.insert(field, other),
    }
}

fn typed<T: Decode>(mut tree: Tree, findings: &mut Findings) -> Option<(T, Tree)> {
    if let Shape::Record(record) = T::shape() {
        set_aside_unknown(&mut tree, &record.fields.iter().map(|field| field.name).collect::<Vec<_>>(), findings);
    }
    Some((decode(&mut tree, "contract", findings)?, tree))
}

/// Other tools keep their own state in these files.
fn set_aside_unknown(object: &mut Tree, known: &[&str], findings: &mut Findings) {
    let Some(entries) = object.entries_mut() else { return };
    entries.retain(|key, entry| {
        let is_known = known.contains(&key.as_str());
        if !is_known {
            let meant = findings.nearest(key, known.iter().copied());
            let message = format!("Reeve does not read `{key:.64}`");
            findings.warning(Code::UnknownContractKey, entry.key_span, message).suggest(meant);
        }
        is_known
    });
}
