//! The model, described as data.

use super::{listed, rules::Rule};
use crate::tree::Tree;

/// What a type accepts.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Any,
    Text,
    Bool,
    Integer,
    Number,
    Words(&'static [&'static str]),
    /// The inner shape, or `${variable}`.
    OrVariable(fn() -> Shape),
    /// The inner shape, `${variable}` or `x-OWNER:TERM`.
    OrExtension(fn() -> Shape),
    Nullable(fn() -> Shape),
    List(fn() -> Shape),
    Map(fn() -> Shape),
    Record(&'static Record),
    OneOf(&'static [fn() -> Shape]),
    /// One of these records, chosen by one of their fields.
    Tagged(&'static [fn() -> Shape], &'static Tag),
}

pub(crate) struct Tag {
    pub(crate) field: &'static str,
    /// Those that choose each record.
    pub(crate) words: &'static [&'static [&'static str]],
}

impl Shape {
    /// Completes the sentence "it is …".
    pub(crate) fn describe(self) -> String {
        match self {
            Self::Any => "a value".into(),
            Self::Text => "text".into(),
            Self::Bool => "true or false".into(),
            Self::Integer => "a whole number".into(),
            Self::Number => "a number".into(),
            Self::Words(words) => listed(words.iter().copied(), "or"),
            Self::OrVariable(inner) | Self::OrExtension(inner) | Self::Nullable(inner) => inner().describe(),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Record(_) | Self::Tagged(..) => "a mapping".into(),
            Self::OneOf(shapes) => {
                let mut descriptions: Vec<_> = shapes.iter().map(|shape| shape().describe()).collect();
                descriptions.dedup();
                descriptions.join(" or ")
            }
        }
    }

    /// Whether `path` leads to a field or an entry of a value that was `written` so, or left at its default.
    pub(crate) fn has(self, path: &[&str], written: Option<&Tree>) -> bool {
        let Some((step, rest)) = path.split_first() else { return true };
        let inner = written.and_then(|written| written.get(step));
        match self {
            Self::Record(record) => record.fields.iter().any(|it| it.name == *step && (it.shape)().has(rest, inner)),
            Self::List(item) | Self::Map(item) => inner.is_some() && item().has(rest, inner),
            Self::Nullable(value) => written.is_some_and(|it| !it.is_null()) && value().has(path, written),
            Self::OneOf(shapes) | Self::Tagged(shapes, _) => shapes.iter().any(|shape| shape().has(path, written)),
            Self::Any => inner.is_some() && self.has(rest, inner),
            _ => false,
        }
    }
}

pub(crate) struct Record {
    /// The name of the Rust type.
    pub(crate) name: &'static str,
    pub(crate) fields: &'static [Field],
    /// Rules for the whole mapping, such as a shorthand for it.
    pub(crate) rules: &'static [Rule],
}

impl Record {
    /// `ServicePort` as "service port".
    pub(crate) fn noun(&self) -> String {
        let words = self.name.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase()));
        words.skip(1).collect()
    }
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) shape: fn() -> Shape,
    pub(crate) required: bool,
    pub(crate) rules: &'static [Rule],
}

impl Field {
    /// `type` for the identifier `r#type`.
    pub(crate) const fn unraw(identifier: &'static str) -> &'static str {
        match identifier.as_bytes() {
            [b'r', b'#', ..] => identifier.split_at(2).1,
            _ => identifier,
        }
    }

    /// What to write for it.
    pub(super) fn hint(&self) -> String {
        let shape = (self.shape)();
        let narrowed = self.rules.iter().find_map(Rule::describe).filter(|_| matches!(shape, Shape::Text));
        format!("`{}` is {}.{}", self.name, narrowed.unwrap_or_else(|| shape.describe()), self.doc)
    }

    pub(crate) fn omits_blank(&self) -> bool {
        self.rules.iter().any(Rule::omits_blank)
    }
}
