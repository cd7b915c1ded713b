//! Decoding a mapping with fixed fields.

use std::{collections::HashMap, hash::Hash};

use serde::{Serialize, ser::SerializeMap};

use super::{Cx, Decode, Field, FromJson, ROOT_LABEL, Record, rules, word};
use crate::{
    name,
    reference::Target,
    report::Finding,
    tree::{Span, Tree},
};

/// What people who know other tools write, and the field that does that job here.
const FOREIGN_FIELDS: &[(&str, &str)] = &[
    ("cpus", "cpu"),
    ("depends_on", "dependencies"),
    ("env", "environment"),
    ("hosts", "nodes"),
    ("image", "source"),
    ("mem", "ram"),
    ("memory", "ram"),
    ("networks", "links"),
    ("ports", "services"),
    ("subnet", "cidr"),
    ("user", "username"),
];

/// Hands out the fields of one mapping, in the order of its record.
pub(crate) struct Fields<'a> {
    check: Check<'a>,
    record: &'static Record,
    remaining: std::slice::Iter<'static, Field>,
}

impl<'a> Fields<'a> {
    pub(crate) fn open(record: &'static Record, tree: &'a mut Tree, cx: &'a mut Cx<'_>) -> Option<Self> {
        let errors = cx.findings.errors();
        rules::prepare(record.rules, tree, cx)?;
        if tree.entries().is_none() {
            cx.expected(tree, "a mapping");
            return None;
        }
        let cx = cx.under(cx.label);
        let mut fields = Self { check: Check { tree, cx, errors }, record, remaining: record.fields.iter() };
        fields.refuse_unknown();
        Some(fields)
    }

    pub(crate) fn next<T: Decode>(&mut self, fallback: Option<fn() -> T>) -> Option<T> {
        let field = self.remaining.next()?;
        let Some((tree, mut cx)) = self.find(field) else { return fallback.map(|default| default()) };
        rules::prepare(field.rules, tree, &mut cx)?;
        let value = T::decode(tree, &mut cx);
        // One error is enough for one scalar.
        if value.is_some() || tree.children().next().is_some() {
            rules::apply(field.rules, tree, &mut cx)?;
        }
        value
    }

    pub(crate) fn close(self) -> Check<'a> {
        self.check
    }

    pub(crate) fn dump<M: SerializeMap, T: Decode + Serialize>(
        map: &mut M,
        field: Option<&Field>,
        value: &T,
    ) -> Result<(), M::Error> {
        match field {
            Some(field) if !(value.is_blank() && field.omits_blank()) => map.serialize_entry(field.name, value),
            _ => Ok(()),
        }
    }

    fn find(&mut self, field: &'static Field) -> Option<(&mut Tree, Cx<'_>)> {
        let Some(index) = self.check.tree.entries()?.keys().position(|key| key == field.name) else {
            if field.required {
                let message = format!("{} needs `{}`", self.subject(), field.name);
                self.check.refuse("", message).hint(field.hint());
            }
            return None;
        };
        Some((&mut self.check.tree.entries_mut()?[index], self.check.cx.under(field.name)))
    }

    /// Reports each key that is no field. A misspelt one is then read as what was meant, so that it has no consequences.
    fn refuse_unknown(&mut self) {
        let names = || self.record.fields.iter().map(|field| field.name);
        let entries = self.check.tree.entries().into_iter().flatten().enumerate();
        let unknown = entries.filter(|(_, (key, _))| !names().any(|name| name == *key));
        let unknown: Vec<_> = unknown.map(|(index, (key, entry))| (index, key.clone(), entry.key_span)).collect();
        for (index, key, span) in unknown {
            let unwritten = || names().filter(|name| !self.check.wrote(name));
            let foreign =
                FOREIGN_FIELDS.iter().find(|(theirs, ours)| *theirs == key && unwritten().any(|n| n == *ours));
            let meant = foreign.map(|(_, ours)| *ours).or_else(|| name::nearest(&key, unwritten()));
            let message = format!("{} has no field `{key}`", self.subject());
            let finding = self.check.cx.refuse(span, message).suggest(meant);
            if let (Some(meant), Some(entries)) = (meant, self.check.tree.entries_mut()) {
                let _ = entries.replace_index(index, meant.to_owned());
            } else if self.record.fields.len() <= 8 {
                finding.hint(format!("its fields are {}", super::word::listed(names(), "and")));
            }
        }
    }

    fn subject(&self) -> String {
        let (noun, label) = (self.record.noun(), self.check.cx.label);
        if label == ROOT_LABEL {
            "the file".to_owned()
        } else if self.check.tree.key_span.is_empty() {
            format!("this {noun}")
        } else if noun.ends_with(&label.replace('_', " ")) {
            format!("`{label}`")
        } else {
            format!("{noun} `{label}`")
        }
    }
}

/// What a record's `check` is handed. A path is a JSON pointer from the record: `""`, `"port"` or `"services/2/port"`.
pub(crate) struct Check<'a> {
    tree: &'a mut Tree,
    cx: Cx<'a>,
    errors: usize,
}

impl Check<'_> {
    /// Reports an error at `path` or, if that was not written, at the nearest thing that was.
    pub(crate) fn refuse(&mut self, path: &str, message: impl Into<String>) -> &mut Finding {
        let span = self.span(path);
        self.cx.refuse(span, message)
    }

    pub(crate) fn require(&mut self, holds: bool, path: &str, message: &str) {
        if !holds {
            self.refuse(path, message);
        }
    }

    /// Refuses each item of the list at `path` whose key an earlier item has. An item with no key is skipped.
    pub(crate) fn distinct<K: Eq + Hash>(&mut self, path: &str, what: &str, keys: impl IntoIterator<Item = Option<K>>) {
        for (first, again) in duplicates(keys) {
            let first = self.span(&format!("{path}/{first}"));
            self.refuse(&format!("{path}/{again}"), format!("this {what} is given twice")).also(first, "first here");
        }
    }

    /// Refuses an id that is found twice among all of these [`Tree::select`] patterns.
    pub(crate) fn distinct_ids(&mut self, patterns: &[&str]) {
        rules::refuse_shared_keys(self.tree, patterns, "id", &mut self.cx);
    }

    pub(crate) fn span(&self, path: &str) -> Span {
        self.tree.nearest(path).focus()
    }

    /// Whether the author wrote this, be it at its default.
    pub(crate) fn wrote(&self, path: &str) -> bool {
        self.tree.at(path).is_some()
    }

    /// The text that the author wrote at `path`.
    pub(crate) fn text(&self, path: &str) -> Option<&str> {
        self.tree.at(path)?.text()
    }

    /// Marks the texts at or under `path` as references, where other fields decide what they name.
    pub(crate) fn refers(&mut self, path: &str, target: Target) {
        if let Some(tree) = self.tree.at_mut(path) {
            rules::apply(&[rules::refers_to(target)], tree, &mut self.cx);
        }
    }

    /// Says that an `other` or `unknown` at `path` is no open choice, because another field names the thing.
    pub(crate) fn exact(&mut self, path: &str) {
        if let Some(tree) = self.tree.at_mut(path) {
            tree.open = false;
        }
    }

    pub(crate) fn passed(&self) -> bool {
        self.cx.findings.errors() == self.errors
    }
}

/// For each key that repeats an earlier one, the index of the first and its own.
pub(crate) fn duplicates<K: Eq + Hash>(keys: impl IntoIterator<Item = Option<K>>) -> Vec<(usize, usize)> {
    let mut seen = HashMap::new();
    let firsts =
        keys.into_iter().enumerate().filter_map(|(index, key)| Some((*seen.entry(key?).or_insert(index), index)));
    firsts.filter(|(first, index)| first != index).collect()
}

/// A record with every field at its default.
///
/// # Panics
/// If the record has a required field, which is a bug in the table that names it.
pub(crate) fn defaults<T: Decode>() -> T {
    T::from_json(&serde_json::json!({})).expect("every field has a default")
}

/// The word in the field that chooses between records.
pub(crate) fn tag(field: &str, words: &[&'static str], tree: &mut Tree, cx: &mut Cx<'_>) -> Option<&'static str> {
    if tree.entries().is_none() {
        cx.expected(tree, "a mapping");
        return None;
    }
    let Some(tag) = tree.get_mut(field) else {
        cx.must(tree, &format!("have a `{field}`: {}", super::word::listed(words.iter().copied(), "or")));
        return None;
    };
    Some(words[word(words, tag, &mut cx.under(field))?])
}
