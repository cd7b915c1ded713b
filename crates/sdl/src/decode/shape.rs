//! The model, described as data.

use super::rules::Rule;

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

    pub(crate) fn omits_blank(&self) -> bool {
        self.rules.iter().any(Rule::omits_blank)
    }
}
