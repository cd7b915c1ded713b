//! A document as an ordered tree in which every value knows where it was written.
//!
//! Each stage rewrites the tree in place. After decoding it holds exactly the fields that the author wrote, in
//! canonical form, and so answers "was this written?" and "on which line?" for the typed model beside it.

use std::{ops::Range, sync::Arc};

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::reference::Target;

/// A range of bytes in one of a bundle's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn new(file: u32, bytes: Range<usize>) -> Self {
        Self { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

pub(crate) type Entries = IndexMap<String, Tree>;

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Tree>),
    Map(Box<Entries>),
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(crate) value: Value,
    pub(crate) span: Span,
    /// The key that this stands under. Empty in a list and at the root.
    pub(crate) key_span: Span,
    /// What this text names.
    pub(crate) target: Option<Target>,
    /// What the key names.
    pub(crate) key_target: Option<Target>,
    /// An enumeration's `other` or `unknown`, which leaves the choice to the backend.
    pub(crate) open: bool,
    /// `Some` if a variable's value was put here. If that was all of it, these are the variable's allowed values.
    pub(crate) allowed_values: Option<Arc<[Json]>>,
}

impl Tree {
    pub(crate) fn new(value: Value, span: Span) -> Self {
        Self { value, span, ..Self::default() }
    }

    /// A tree whose every part is said to stand at `span`.
    pub(crate) fn from_json(json: &Json, span: Span) -> Self {
        let value = match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => {
                number.as_i64().map(Value::Int).or(number.as_f64().map(Value::Float)).unwrap_or_default()
            }
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(|item| Self::from_json(item, span)).collect()),
            Json::Object(members) => Value::Map(Box::new(
                members.iter().map(|(key, member)| (key.clone(), Self::from_json(member, span))).collect(),
            )),
        };
        Self::new(value, span)
    }

    pub(crate) fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry.to_json())).collect(),
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match self.value {
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn items(&self) -> Option<&[Self]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub(crate) fn entries(&self) -> Option<&Entries> {
        if let Value::Map(entries) = &self.value { Some(entries) } else { None }
    }

    pub(crate) fn entries_mut(&mut self) -> Option<&mut Entries> {
        if let Value::Map(entries) = &mut self.value { Some(entries) } else { None }
    }

    /// The entry with this key, or the item at this index.
    pub(crate) fn get(&self, step: &str) -> Option<&Self> {
        match &self.value {
            Value::Map(entries) => entries.get(step),
            Value::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => None,
        }
    }

    pub(crate) fn get_mut(&mut self, step: &str) -> Option<&mut Self> {
        match &mut self.value {
            Value::Map(entries) => entries.get_mut(step),
            Value::List(items) => items.get_mut(step.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// What a JSON pointer names. The leading `/` is optional.
    pub(crate) fn at(&self, pointer: &str) -> Option<&Self> {
        steps(pointer).try_fold(self, |tree, step| tree.get(&step))
    }

    pub(crate) fn at_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        steps(pointer).try_fold(self, |tree, step| tree.get_mut(&step))
    }

    /// What a JSON pointer names or, if that was not written, the last thing on the way to it that was.
    pub(crate) fn nearest(&self, pointer: &str) -> &Self {
        let (Ok(found) | Err(found)) = steps(pointer).try_fold(self, |tree, step| tree.get(&step).ok_or(tree));
        found
    }

    /// What is at a pattern such as `routes/methods`, in every item of each list on the way, after its pointer.
    pub(crate) fn select(&self, pattern: &str) -> Vec<(String, &Self)> {
        let mut found = Vec::new();
        self.select_into(pattern, String::new(), &mut found);
        found
    }

    fn select_into<'a>(&'a self, pattern: &str, pointer: String, found: &mut Vec<(String, &'a Self)>) {
        let (step, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        if let Some(items) = self.items() {
            items.iter().enumerate().for_each(|(at, item)| item.select_into(pattern, format!("{pointer}/{at}"), found));
        } else if step.is_empty() {
            found.push((pointer, self));
        } else if let Some(entry) = self.get(step) {
            entry.select_into(rest, format!("{pointer}/{step}"), found);
        }
    }

    /// A text or whole number that could identify something: any but `""`.
    pub(crate) fn key(&self) -> Option<std::borrow::Cow<'_, str>> {
        match &self.value {
            Value::Text(text) if !text.is_empty() => Some(text.into()),
            Value::Int(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().into_iter().flatten().chain(self.entries().into_iter().flat_map(Entries::values))
    }

    pub(crate) fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let (items, entries) = match &mut self.value {
            Value::List(items) => (Some(items), None),
            Value::Map(entries) => (None, Some(entries)),
            _ => (None, None),
        };
        items.into_iter().flatten().chain(entries.into_iter().flat_map(|entries| entries.values_mut()))
    }

    /// Where a message about this should point: at a scalar itself, and at the key of anything longer.
    pub(crate) fn focus(&self) -> Span {
        match &self.value {
            Value::List(_) | Value::Map(_) | Value::Null if !self.key_span.is_empty() => self.key_span,
            Value::Map(entries) => {
                entries.values().map(|it| it.key_span).find(|it| !it.is_empty()).unwrap_or(self.span)
            }
            _ => self.span,
        }
    }

    /// Adds an entry, if this is a mapping.
    pub(crate) fn insert(&mut self, key: &str, entry: Self) {
        self.get_or_insert(key, entry);
    }

    pub(crate) fn get_or_insert(&mut self, key: &str, entry: Self) -> Option<&mut Self> {
        Some(self.entries_mut()?.entry(key.to_owned()).or_insert(entry))
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Self> {
        self.entries_mut()?.shift_remove(key)
    }

    /// Gives an entry another key in the same position, unless that key is taken.
    pub(crate) fn rename_key(&mut self, old: &str, new: &str) {
        if let Some(entries) = self.entries_mut()
            && let Some(index) = entries.get_index_of(old)
        {
            let _ = entries.replace_index(index, new.to_owned());
        }
    }

    /// Turns `x` into `[x]`.
    pub(crate) fn wrap_in_list(&mut self) {
        let item = self.hollow();
        self.value = Value::List(vec![item]);
    }

    /// Turns `x` into `{key: x}`.
    pub(crate) fn wrap_in_map(&mut self, key: &str) {
        let entry = self.hollow();
        self.value = Value::Map(Box::new([(key.to_owned(), entry)].into()));
    }

    /// Moves the value out, and leaves its place.
    fn hollow(&mut self) -> Self {
        Self { allowed_values: self.allowed_values.take(), ..Self::new(std::mem::take(&mut self.value), self.span) }
    }

    /// What this is, for a message. Never the value, which may be a secret.
    pub(crate) fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "empty",
            Value::Bool(_) => "true or false",
            Value::Int(_) | Value::Float(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        }
    }
}

fn steps(pointer: &str) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    pointer
        .strip_prefix('/')
        .unwrap_or(pointer)
        .split_terminator('/')
        .map(|step| if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() })
}
