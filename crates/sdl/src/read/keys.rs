//! Which keys are the language's fields and which are the author's own names.
//!
//! The language decides this by the key above, not by the model: a field's spelling is folded even inside free data.

use super::yaml;
use crate::{
    name,
    reference::Section,
    report::{Code, Findings, and_others},
    tree::{Span, Tree, Value},
};

/// Besides the sections, the fields whose keys are names.
const NAMED_FIELDS: &[&str] = &[
    "alternatives",
    "conditions",
    "controller_states",
    "dimensions",
    "driver_options",
    "entities",
    "events",
    "extensions",
    "facts",
    "features",
    "fixed_positions",
    "injects",
    "interactive_access",
    "ipam_options",
    "labels",
    "log_options",
    "members",
    "owners",
    "participant_inject_deliveries",
    "roles",
    "steps",
    "tool_affordances",
    "transitions",
];

/// What the keys of a mapping, or of the mappings in a list, are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    Fields,
    Names,
    /// JSON that a profile defines, left alone at every depth.
    Data,
}

impl Keys {
    /// The keys of `value`, which stands under `key`.
    fn under(self, key: &str, value: &Tree) -> Self {
        let has_names = || match value.value {
            Value::Map(_) if key == "vulnerabilities" || Section::ALL.iter().any(|it| it.as_str() == key) => true,
            Value::List(_) if key == "properties" => true,
            Value::Map(_) | Value::List(_) => NAMED_FIELDS.contains(&key),
            _ => false,
        };
        match self {
            Self::Data => Self::Data,
            Self::Fields if matches!(key, "schema_document" | "profile_value") => Self::Data,
            Self::Fields if has_names() => Self::Names,
            Self::Fields | Self::Names => Self::Fields,
        }
    }
}

/// Puts every field in lower case with `_`, and refuses variables in names.
pub(super) fn normalize(tree: &mut Tree, findings: &mut Findings) {
    let mut respelt = Vec::new();
    visit(tree, Keys::Fields, &mut respelt, findings);
    if let Some((span, field)) = respelt.iter().min() {
        let message = format!("this field is now spelt `{field}`{}", and_others(respelt.len(), "field"));
        findings.warning(Code::NoncanonicalField, *span, message).hint("`reeve fmt` rewrites old spellings");
    }
}

fn visit(tree: &mut Tree, keys: Keys, respelt: &mut Vec<(Span, String)>, findings: &mut Findings) {
    let Some(entries) = tree.entries_mut() else {
        return tree.children_mut().for_each(|item| visit(item, keys, respelt, findings));
    };
    if keys == Keys::Fields && entries.keys().any(|key| key.contains(|c: char| c == '-' || c.is_uppercase())) {
        for (key, entry) in std::mem::take(entries) {
            let field = name::folded(&key);
            if field != key {
                respelt.push((entry.key_span, field.clone()));
            }
            yaml::insert(entries, field, entry, findings);
        }
    }
    for (key, entry) in entries {
        if keys == Keys::Names && name::has_variable(key) {
            findings.error(Code::Model, entry.key_span, "a key cannot hold a variable");
        }
        visit(entry, keys.under(key, entry), respelt, findings);
    }
}
