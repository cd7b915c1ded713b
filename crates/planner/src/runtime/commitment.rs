//! Replaces a classified value by a digest of it, so that a snapshot can be compared without holding the value.

use reeve_contracts::{Digest, canonical};
use serde_json::{Map, Value, json};

use super::{Malformed, Side};

const PREFIX: &str = "raes-runtime-value-jcs-sha256-v1:";

/// A field that may hold a secret, when one of its record's `classifiers` says how secret it is.
pub(super) struct Classified {
    field: &'static str,
    present: &'static str,
    commitment: &'static str,
    classifiers: &'static [&'static str],
}

const CLASSIFIED: &[Classified] = &[
    Classified {
        field: "value",
        present: "value_present",
        commitment: "value_commitment",
        classifiers: &["value_classification", "classification", "sensitivity"],
    },
    Classified {
        field: "values",
        present: "values_present",
        commitment: "values_commitment",
        classifiers: &["value_classification"],
    },
    Classified {
        field: "bind_source",
        present: "bind_source_present",
        commitment: "bind_source_commitment",
        classifiers: &["bind_source_sensitivity"],
    },
];

/// Whether a classification says that there is a value, which the scenario leaves out.
pub(super) fn is_withheld(classification: &Value) -> bool {
    classification == "redacted" || classification == "operator_secret"
}

/// The field that a marker such as `value_present` stands for, if `name` is one.
pub(super) fn marked_field(name: &str) -> Option<&str> {
    name.strip_suffix("_present").or_else(|| name.strip_suffix("_commitment"))
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

impl Classified {
    /// The classified field of `record`, with its classification. No record of the language has two.
    pub(super) fn of(record: &Map<String, Value>) -> Option<(&'static Self, &Value)> {
        let mut held =
            CLASSIFIED.iter().filter(|one| record.contains_key(one.field) || record.contains_key(one.present));
        held.find_map(|one| Some((one, one.classifiers.iter().find_map(|name| record.get(*name))?)))
    }

    pub(super) fn owns(&self, name: &str) -> bool {
        [self.field, self.present, self.commitment].contains(&name)
    }

    pub(super) fn is_marked_in(&self, record: &Map<String, Value>) -> bool {
        record.contains_key(self.present)
    }

    /// The fields that stand for the value in a projection. `record` may hold them already.
    pub(super) fn markers(
        &self,
        record: &Map<String, Value>,
        classification: &Value,
        (kind, identity): (&str, &str),
        side: Side,
    ) -> Result<Vec<(String, Value)>, Malformed> {
        let withheld = is_withheld(classification);
        let forbidden = withheld || (side == Side::Observed && classification == "secret_fixture");
        let commitment = match (record.get(self.field).filter(|value| !is_blank(value)), record.get(self.commitment)) {
            (Some(value), None) if !forbidden => Some(commit(kind, identity, value)?),
            (None, Some(Value::String(given))) if is_commitment(given) => Some(given.clone()),
            (None, None) => None,
            _ => return Err(Malformed),
        };
        let present = withheld || commitment.is_some();
        if record.get(self.present).is_some_and(|claimed| claimed != present) {
            return Err(Malformed);
        }
        let commitment = commitment.map(|digest| (self.commitment.to_owned(), digest.into()));
        Ok([(self.present.to_owned(), present.into())].into_iter().chain(commitment).collect())
    }
}

fn commit(kind: &str, identity: &str, value: &Value) -> Result<String, Malformed> {
    let digest = canonical::digest(&json!({
        "domain": "raes.runtime.realization-concern-value",
        "version": 1,
        "concern_kind": kind,
        "identity": identity,
        "value": value,
    }))?;
    Ok(format!("{PREFIX}{digest}"))
}

fn is_commitment(text: &str) -> bool {
    text.strip_prefix(PREFIX).is_some_and(|digest| digest.parse::<Digest>().is_ok())
}
