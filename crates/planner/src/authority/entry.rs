//! One cell of the authority table, and its wire form.

use std::borrow::Cow;

use reeve_contracts::{
    Address, AuthorityBound, AuthorityMode, AuthoritySource, Digest, ObservationStrength, Origin, Provenance,
    VerificationScope, constraint::ConstraintDocument,
};
use serde::{Serialize, Serializer, ser::SerializeMap};

use serde_json::Value;

use super::table::Concern;
use crate::runtime::Written;

/// What a backend may do about one concern of one resource.
pub(crate) struct Entry<'a> {
    pub(crate) address: &'a Address,
    /// The dotted path of the declaration.
    pub(super) declaration: &'a str,
    pub(crate) concern: &'static Concern,
    pub(crate) mode: AuthorityMode,
    pub(crate) source: AuthoritySource,
    pub(crate) origin: Origin,
    pub(crate) governing_scope: Option<Cow<'a, str>>,
    pub(crate) scope: Option<VerificationScope>,
    pub(crate) strength: Option<ObservationStrength>,
    pub(crate) bounds: &'a [AuthorityBound],
    pub(crate) constraint: Option<&'a (ConstraintDocument, Digest)>,
    /// The author left a choice that cannot be written down, so that the plan carries no entry.
    pub(crate) unbounded: bool,
    pub(crate) written: Option<&'a Written>,
    /// The value of a written scalar.
    pub(crate) planned: Option<&'a Value>,
}

impl Entry<'_> {
    /// Whether the backend has anything to do or to choose.
    pub(crate) fn is_demand(&self) -> bool {
        self.mode != AuthorityMode::Closed
    }

    /// Whether the scenario itself gives the concern a value, rather than a posture.
    pub(crate) fn is_written(&self) -> bool {
        matches!(self.source, AuthoritySource::AuthoredLeaf | AuthoritySource::ProcessorDerived)
    }

    pub(crate) fn field_path(&self) -> String {
        [self.declaration, &self.concern.field].concat()
    }

    /// For an entry of nothing but strings, a view whose compact JSON is the RFC 8785 form of its normal form.
    pub(crate) fn canonical(&self) -> Option<impl Serialize> {
        (self.bounds.is_empty() && self.constraint.is_none()).then_some(WithoutNulls(self))
    }

    /// Keys go out in sorted order, for the sake of [`canonical`](Self::canonical).
    fn write<S: Serializer>(&self, serializer: S, keep_nulls: bool) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("address", self.address)?;
        map.serialize_entry("bounds", self.bounds)?;
        if let Some((document, binding)) = self.constraint {
            map.serialize_entry("constraint_binding", binding)?;
            map.serialize_entry("constraint_document", document)?;
        }
        let field_path = self.field_path();
        for (key, word) in [
            ("domain", Some(Provenance::REALIZATION_DOMAIN)),
            ("field_path", Some(&field_path)),
            ("governing_scope", self.governing_scope.as_deref()),
            ("mode", Some(self.mode.as_str())),
            ("payload_pointer", Some(&self.concern.payload_pointer)),
            ("provenance", Some(self.origin.as_str())),
            ("required_observation_strength", self.strength.map(ObservationStrength::as_str)),
            ("requirement_kind", Some(self.concern.kind)),
            ("source", Some(self.source.as_str())),
            ("verification_scope", self.scope.map(VerificationScope::as_str)),
        ] {
            if keep_nulls || word.is_some() {
                map.serialize_entry(key, &word)?;
            }
        }
        map.end()
    }
}

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(serializer, true)
    }
}

struct WithoutNulls<'a>(&'a Entry<'a>);

impl Serialize for WithoutNulls<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer, false)
    }
}
