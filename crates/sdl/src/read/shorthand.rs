//! The shorthands that depend on where they stand, and not on a type.

use super::keys::Keys;
use crate::tree::{Tree, Value};

/// Where `source` is a text of its own, and not an artifact.
const PLAIN_SOURCES: &[&str] = &["agents", "imports", "relationships", "runtime"];

pub(super) fn expand(tree: &mut Tree) {
    expand_sources(tree, Keys::Fields);
    for node in tree.get_mut("nodes").into_iter().flat_map(Tree::children_mut) {
        for field in ["features", "conditions", "injects"] {
            node.get_mut(field).map(expand_bindings);
        }
    }
}

/// `source: NAME` is `source: {name: NAME, version: "*"}`.
fn expand_sources(tree: &mut Tree, keys: Keys) {
    let Some(entries) = tree.entries_mut() else {
        return tree.children_mut().for_each(|item| expand_sources(item, keys));
    };
    for (key, entry) in entries {
        match &**key {
            "source" if keys != Keys::Names && entry.text().is_some() => {
                entry.wrap_in_map("name");
                entry.insert("version", Tree::new(Value::Text("*".into()), entry.span));
            }
            key if keys != Keys::Names && (key == "source" || PLAIN_SOURCES.contains(&key)) => {}
            key => expand_sources(entry, keys.under(key, entry)),
        }
    }
}

/// `[NAME]` is `{NAME: ""}`: a binding with no role.
fn expand_bindings(bindings: &mut Tree) {
    let binding = |item: &Tree| {
        Some((
            item.text()?.to_owned(),
            Tree { key_span: item.span, ..Tree::new(Value::Text(String::new()), item.span) },
        ))
    };
    if let Some(entries) = bindings.items().and_then(|items| items.iter().map(binding).collect()) {
        bindings.value = Value::Map(Box::new(entries));
    }
}
