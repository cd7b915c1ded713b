//! From the tree to the typed model.
//!
//! A model type is a table of fields ([`record!`]), a set of words ([`words!`]) or a choice between records
//! ([`tagged!`]). Decoding reports every independent error, and leaves each value in the tree in its canonical form.

mod collection;
mod macros;
mod record;
pub(crate) mod rules;
mod scalar;
mod schema;
mod shape;
mod variable;
mod word;

pub(crate) use macros::{fallback, field_name, pattern, record, tagged, words};
pub(crate) use record::{Check, Fields, defaults, duplicates, tag};
pub use schema::{scenario_schema, side_file_schema};
pub(crate) use shape::{Field, Record, Shape, Tag};
pub use variable::{Governed, Var};
pub(crate) use word::{listed, word};

use crate::{
    report::{Code, Finding, Findings},
    tree::{Span, Tree},
};

/// A mapping from the author's own names, in the author's order.
pub type Map<T> = indexmap::IndexMap<String, T>;

/// The label of what stands under no key, because it is a whole file.
pub(crate) const ROOT_LABEL: &str = "/";

pub(crate) trait Decode: Sized {
    fn shape() -> Shape;

    /// Gives `None` only after reporting why.
    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self>;

    /// Decodes a literal in a field that also takes `${variable}`, where the language coerces differently.
    fn decode_beside_variable(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        Self::decode(tree, cx)
    }

    /// Whether a field with the rule `omit_blank` leaves this value out of a dump.
    fn is_blank(&self) -> bool {
        false
    }
}

/// What a decoder needs besides its value.
pub(crate) struct Cx<'a> {
    /// The key that the value stands under, for messages.
    pub(crate) label: &'a str,
    /// Whether imports have been merged, so that a declaration's name may have a namespace.
    pub(crate) composed: bool,
    pub(crate) findings: &'a mut Findings,
}

impl Cx<'_> {
    pub(crate) fn under<'a>(&'a mut self, label: &'a str) -> Cx<'a> {
        Cx { label, composed: self.composed, findings: self.findings }
    }

    pub(crate) fn refuse(&mut self, span: Span, message: impl Into<String>) -> &mut Finding {
        self.findings.error(Code::Model, span, message)
    }

    /// Reports "`LABEL` must REQUIREMENT".
    pub(crate) fn must(&mut self, tree: &Tree, requirement: &str) -> &mut Finding {
        let message = format!("`{}` must {}", self.label, demanded_of(tree.text(), requirement));
        self.refuse(tree.focus(), message)
    }

    /// Reports that the value is of the wrong kind.
    pub(crate) fn expected(&mut self, tree: &Tree, what: &str) -> &mut Finding {
        self.must(tree, &format!("be {what}, but is {}", tree.kind()))
    }
}

/// A requirement, as it is put to the `text` that has failed it. A `${variable}` fails for being one, whatever its value.
fn demanded_of(text: Option<&str>, requirement: &str) -> String {
    if text.is_some_and(crate::name::is_variable) && !requirement.contains("variable") {
        format!("{}; a variable cannot stand here", requirement.trim_end_matches(", without quotes"))
    } else {
        requirement.to_owned()
    }
}

/// Decodes a tree that was read from one file.
pub(crate) fn decode<T: Decode>(tree: &mut Tree, label: &str, findings: &mut Findings) -> Option<T> {
    T::decode(tree, &mut Cx { label, composed: false, findings })
}

/// Decodes a scenario again, after imports or variables have changed it.
pub(crate) fn decode_composed<T: Decode>(tree: &mut Tree, findings: &mut Findings) -> Option<T> {
    T::decode(tree, &mut Cx { label: ROOT_LABEL, composed: true, findings })
}

/// A type of the scenario model, which can be read back from its own JSON form, as found in a plan.
///
/// It is also the way to make one: `Node::from_json(&json!({"type": "compute"}))`.
pub trait FromJson: Sized {
    /// Applies the type's own rules and defaults. References to other declarations are not checked.
    ///
    /// # Errors
    /// If a field is missing, unknown or malformed.
    fn from_json(json: &serde_json::Value) -> Result<Self, InvalidModel>;
}

/// JSON that is not the dump of the type that was asked for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidModel(String);

impl<T: Decode> FromJson for T {
    fn from_json(json: &serde_json::Value) -> Result<Self, InvalidModel> {
        let mut findings = Findings::default();
        let mut cx = Cx { label: "value", composed: true, findings: &mut findings };
        Self::decode(&mut Tree::from_json(json, Span::default()), &mut cx).ok_or_else(|| {
            InvalidModel(findings.into_list().into_iter().map(|found| found.message).collect::<Vec<_>>().join("; "))
        })
    }
}
