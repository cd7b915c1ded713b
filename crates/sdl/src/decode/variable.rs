//! Typed fields that may hold `${variable}` until the variables are bound.

use serde::Serialize;

use super::{Cx, Decode, Shape, rules};
use crate::{name, tree::Tree};

/// A value, or the `${variable}` that stands for it. A loaded scenario has only values.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Var<T> {
    Value(T),
    /// The token as written, `${name}`.
    Variable(String),
}

impl<T> Var<T> {
    /// `None` only while it is a variable.
    pub fn get(&self) -> Option<&T> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl<T: Copy> Var<T> {
    /// As [`get`](Self::get), by copy.
    pub fn value(&self) -> Option<T> {
        self.get().copied()
    }
}

impl<T: AsRef<str>> Var<T> {
    /// The word as a file has it, or the `${name}` token.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Value(word) => word.as_ref(),
            Self::Variable(token) => token,
        }
    }
}

impl<T> From<T> for Var<T> {
    fn from(value: T) -> Self {
        Self::Value(value)
    }
}

impl<T: Default> Default for Var<T> {
    fn default() -> Self {
        Self::Value(T::default())
    }
}

impl<T: PartialEq> PartialEq<T> for Var<T> {
    fn eq(&self, other: &T) -> bool {
        self.get() == Some(other)
    }
}

impl<T: Decode> Decode for Var<T> {
    fn shape() -> Shape {
        Shape::OrVariable(T::shape)
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match variable_or_fold(tree, T::shape()) {
            Some(token) => Some(Self::Variable(token)),
            None => T::decode_beside_variable(tree, cx).map(Self::Value),
        }
    }
}

/// A word of an enumeration that other parties may extend.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Governed<T> {
    Known(T),
    /// `x-OWNER:TERM`.
    Extension(String),
    /// The token as written, `${name}`. A loaded scenario has none.
    Variable(String),
}

impl<T: Copy + AsRef<str>> Governed<T> {
    /// `None` for an extension or a variable.
    pub fn known(&self) -> Option<T> {
        if let Self::Known(word) = self { Some(*word) } else { None }
    }

    /// Never true in a loaded scenario.
    pub fn is_variable(&self) -> bool {
        matches!(self, Self::Variable(_))
    }

    /// The word, the extension or the `${name}` token, as a file has it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Known(word) => word.as_ref(),
            Self::Extension(text) | Self::Variable(text) => text,
        }
    }
}

impl<T> From<T> for Governed<T> {
    fn from(word: T) -> Self {
        Self::Known(word)
    }
}

impl<T: PartialEq> PartialEq<T> for Governed<T> {
    fn eq(&self, other: &T) -> bool {
        matches!(self, Self::Known(word) if word == other)
    }
}

impl<T: Decode> Decode for Governed<T> {
    fn shape() -> Shape {
        Shape::OrExtension(T::shape)
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if let Some(term) = tree.text().filter(|text| name::is_extension(text)) {
            return Some(Self::Extension(term.to_owned()));
        }
        match variable_or_fold(tree, T::shape()) {
            Some(token) => Some(Self::Variable(token)),
            None => T::decode(tree, cx).map(Self::Known),
        }
    }
}

/// The variable that `tree` holds. If it holds a word instead, that is put in its canonical spelling.
fn variable_or_fold(tree: &mut Tree, shape: Shape) -> Option<String> {
    let text = tree.text()?;
    if name::is_variable(text) {
        return Some(text.to_owned());
    }
    if matches!(shape, Shape::Words(words) if !words.contains(&text)) {
        rules::fold(tree);
    }
    None
}
