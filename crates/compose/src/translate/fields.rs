//! A mapping whose keys are taken one by one. What is left at the end was not carried over.

use std::cell::RefCell;

use crate::{
    Note, Place, Result,
    tree::{Entries, Node, Value},
};

pub(super) struct Notes(RefCell<Vec<Note>>);

impl Notes {
    pub(super) fn new(notes: Vec<Note>) -> Self {
        Self(RefCell::new(notes))
    }

    pub(super) fn add(&self, place: &Place, key: impl Into<String>, message: impl Into<String>) {
        self.0.borrow_mut().push(place.note(key, message));
    }

    pub(super) fn with<T>(&self, note: impl FnOnce(&mut Vec<Note>) -> T) -> T {
        note(&mut self.0.borrow_mut())
    }

    pub(super) fn into_list(self) -> Vec<Note> {
        self.0.into_inner()
    }
}

#[must_use]
pub(super) struct Fields<'a> {
    pub place: Place,
    /// Its own, in the Compose file.
    path: String,
    entries: Entries,
    notes: &'a Notes,
}

impl<'a> Fields<'a> {
    pub(super) fn of(node: Node, path: impl Into<String>, notes: &'a Notes) -> Result<Self> {
        Ok(Self { place: node.place.clone(), path: path.into(), entries: node.into_entries()?, notes })
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    /// A mapping that was under `key`, or in the list there.
    pub(super) fn open(&self, key: &str, node: Node) -> Result<Self> {
        Self::of(node, self.path_of(key), self.notes)
    }

    /// The mapping under `key`, which is empty if there is none.
    pub(super) fn within(&mut self, key: &str) -> Result<Self> {
        let node = self.take(key).unwrap_or(Node::new(Value::Null, &self.place));
        self.open(key, node)
    }

    pub(super) fn note(&self, key: &str, place: &Place, message: impl Into<String>) {
        self.notes.add(place, self.path_of(key), message);
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Node> {
        self.entries.shift_remove(key).filter(|node| !node.is_null())
    }

    pub(super) fn need(&mut self, key: &str) -> Result<Node> {
        self.take(key).ok_or_else(|| self.place.error(format!("this needs `{key}`")))
    }

    pub(super) fn read<T>(&mut self, key: &str, read: impl FnOnce(&Node) -> Result<T>) -> Result<Option<T>> {
        self.take(key).filter(|node| !matches!(node.text(), Ok(""))).as_ref().map(read).transpose()
    }

    pub(super) fn text(&mut self, key: &str) -> Result<Option<String>> {
        self.read(key, |node| node.text().map(str::to_owned))
    }

    /// `None` for false, which is what a scenario means by leaving it out.
    pub(super) fn flag(&mut self, key: &str) -> Result<Option<bool>> {
        Ok(self.read(key, Node::flag)?.filter(|is_set| *is_set))
    }

    pub(super) fn items(&mut self, key: &str) -> Result<Vec<Node>> {
        self.take(key).map_or(Ok(Vec::new()), Node::into_items)
    }

    pub(super) fn texts(&mut self, key: &str) -> Result<Vec<String>> {
        self.take(key).map_or(Ok(Vec::new()), Node::into_texts).map(super::distinct)
    }

    pub(super) fn settings(&mut self, key: &str) -> Result<Entries> {
        self.take(key).map_or(Ok(Entries::new()), Node::into_settings)
    }

    /// Takes a key that only matters if it has none of the `usual` values.
    pub(super) fn leave_unless(&mut self, key: &str, usual: &[&str], message: &str) {
        if let Some(node) = self.take(key).filter(|node| !node.text().is_ok_and(|text| usual.contains(&text))) {
            self.note(key, &node.place, message);
        }
    }

    pub(super) fn finish(self) {
        for (key, node) in self.entries.iter().filter(|(key, node)| !key.starts_with("x-") && !node.is_null()) {
            self.note(key, &node.place, "it is left out, since a scenario has no such setting");
        }
    }
}
