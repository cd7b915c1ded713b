//! A Compose document, in which each value knows its place.

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::{Error, Place, Result};

#[derive(Clone)]
pub(crate) struct Node {
    pub value: Value,
    /// That of its key, if it has one.
    pub place: Place,
    pub tag: Option<Tag>,
}

/// A scalar stays as it was written, so `3.10` and `0755` lose nothing, and a variable can stand for a number.
#[derive(Clone)]
pub(crate) enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Entries),
}

pub(crate) type Entries = IndexMap<String, Node>;

/// What a value does to the one that it is laid over, instead of being merged with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    Reset,
    Override,
}

impl Node {
    pub(crate) fn new(value: Value, place: &Place) -> Self {
        Self { value, place: place.clone(), tag: None }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        let kind = match self.value {
            Value::Null => "empty",
            Value::Text(_) => return self.place.error(format!("this must be {what}")),
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        };
        self.place.error(format!("this must be {what}, and is {kind}"))
    }

    pub(crate) fn text(&self) -> Result<&str> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.expected("one value")) }
    }

    /// `what` completes "this must be …".
    pub(crate) fn read<T>(&self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.text().ok().map(str::trim).and_then(parse).ok_or_else(|| self.expected(what))
    }

    pub(crate) fn flag(&self) -> Result<bool> {
        self.read("true or false", |text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => Some(true),
            "false" | "no" | "off" | "n" => Some(false),
            _ => None,
        })
    }

    pub(crate) fn integer(&self) -> Result<i64> {
        self.read("a whole number", |text| text.parse().ok())
    }

    /// A path of the host's, from the current directory.
    pub(crate) fn path(&self) -> Result<PathBuf> {
        Ok(self.place.file.base.join(self.text()?))
    }

    /// One value counts as a list of one.
    pub(crate) fn into_items(self) -> Result<Vec<Self>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Text(_) => Ok(vec![self]),
            Value::List(items) => Ok(items),
            Value::Map(_) => Err(self.expected("a list")),
        }
    }

    pub(crate) fn into_texts(self) -> Result<Vec<String>> {
        self.into_items()?.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    pub(crate) fn into_entries(self) -> Result<Entries> {
        match self.value {
            Value::Null => Ok(Entries::new()),
            Value::Map(entries) => Ok(entries),
            _ => Err(self.expected("a mapping")),
        }
    }

    /// A mapping, or a list of `NAME` and `NAME=VALUE`.
    pub(crate) fn into_settings(self) -> Result<Entries> {
        let Value::List(items) = self.value else { return self.into_entries() };
        let setting = |item: Self| {
            let text = item.text().map_err(|_| item.expected("`NAME` or `NAME=VALUE` (quote it if it has `: `)"))?;
            let (name, value) =
                text.split_once('=').map_or((text, Value::Null), |(it, is)| (it, Value::Text(is.into())));
            Ok((name.to_owned(), Self::new(value, &item.place)))
        };
        items.into_iter().map(setting).collect()
    }

    /// As with [`Self::take`], a key with no value counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        if let Value::Map(entries) = &self.value { entries.get(key).filter(|node| !node.is_null()) } else { None }
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        if let Value::Map(entries) = &mut self.value { entries.get_mut(key) } else { None }
    }

    pub(crate) fn take(&mut self, key: &str) -> Option<Self> {
        let taken = if let Value::Map(entries) = &mut self.value { entries.shift_remove(key) } else { None };
        taken.filter(|node| !node.is_null())
    }
}
