use std::fmt;

use serde_json::Value as Json;

use crate::tree::Tree;

/// How much of a written value its author has fixed, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Explicitness {
    /// An enumeration's `other` or `unknown`.
    Open,
    /// A variable's value.
    Constrained,
    Exact,
}

/// A part of a scenario as its author wrote it: with no defaults, but with shorthands, imports and variables expanded.
#[derive(Clone, Copy)]
pub struct Written<'a>(pub(crate) &'a Tree);

impl<'a> Written<'a> {
    /// The field or entry with this key, or the item at this index, if it was written.
    pub fn get(self, step: &str) -> Option<Self> {
        self.0.get(step).map(Self)
    }

    /// What a JSON pointer names from here, if it was written.
    pub fn at(self, pointer: &str) -> Option<Self> {
        self.0.at(pointer).map(Self)
    }

    /// The entries of a mapping, in the author's order.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0.entries().into_iter().flatten().map(|(key, entry)| (&**key, Self(entry)))
    }

    /// The items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.0.items().into_iter().flatten().map(Self)
    }

    /// For a list or a mapping, the least explicit of all that it holds.
    pub fn explicitness(self) -> Explicitness {
        match self.0 {
            Tree { allowed_values: Some(_), .. } => Explicitness::Constrained,
            Tree { open: true, .. } => Explicitness::Open,
            tree => tree.children().map(|child| Self(child).explicitness()).min().unwrap_or(Explicitness::Exact),
        }
    }

    /// Whether this is an enumeration's `other` or `unknown`, be it through a variable.
    pub fn is_open(self) -> bool {
        self.0.open
    }

    /// Whether this, or anything that it holds, was written with a variable.
    pub fn has_variable(self) -> bool {
        self.0.allowed_values.is_some() || self.0.children().any(|child| Self(child).has_variable())
    }

    /// If all of this was one variable, that variable's `allowed_values`.
    pub fn allowed_values(self) -> &'a [Json] {
        self.0.allowed_values.as_deref().unwrap_or_default()
    }
}

impl fmt::Debug for Written<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Written").field(&self.0.kind()).finish()
    }
}
