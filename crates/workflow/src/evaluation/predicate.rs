//! A proposition's predicate, held against one value. Types are never coerced.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Number, Value};

use super::Reading;

#[derive(Debug, Deserialize)]
pub(super) struct Predicate {
    pub(super) kind: Kind,
    pub(super) property: String,
    operator: Operator,
    /// Null for a presence, and where a generated value is expected.
    #[serde(default)]
    expected: Value,
}

reeve_contracts::vocabulary! {
    pub(super) enum Kind { Presence = "presence", Boolean = "boolean", String = "string", Number = "number" }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operator {
    Exists,
    Equals,
    NotEquals,
    In,
    NotIn,
    LessThan,
    LessThanOrEqual,
    GreaterThan,
    GreaterThanOrEqual,
}

impl Predicate {
    pub(super) fn expects_a_generated_value(&self) -> bool {
        self.kind == Kind::String && self.expected.is_null()
    }

    /// Whether a probe's reading satisfies it, or a probe failure. The words of either complete "the probe …".
    pub(super) fn observe(&self, reading: &Reading) -> Result<(bool, String), String> {
        let (value, words) = match self.kind {
            Kind::Presence => return Ok((reading.passed()?, reading.ending())),
            Kind::Boolean => (reading.passed()?.into(), reading.ending()),
            Kind::String => (reading.text()?.into(), "printed a text".into()),
            Kind::Number => {
                let number: Number = serde_json::from_str(reading.text()?).map_err(|_| "printed no number")?;
                (number.clone().into(), format!("printed {number}"))
            }
        };
        let holds = self.admits(&value) == Some(true);
        Ok((holds, self.comparison(holds).map_or(words.clone(), |comparison| format!("{words}, {comparison}"))))
    }

    /// `None` if the value is of another type. A null is no value at all.
    pub(super) fn admits(&self, value: &Value) -> Option<bool> {
        let order = match (self.kind, value, &self.expected) {
            (Kind::Presence, value, _) => return Some(!value.is_null()),
            (Kind::Boolean, Value::Bool(found), Value::Bool(expected)) => found.cmp(expected),
            (Kind::String, Value::String(found), Value::String(expected)) => found.cmp(expected),
            (Kind::String, Value::String(_), Value::Array(choices)) => {
                return Some(choices.contains(value) == matches!(self.operator, Operator::In));
            }
            (Kind::Number, Value::Number(found), Value::Number(expected)) => compare(found, expected)?,
            _ => return None,
        };
        Some(match self.operator {
            Operator::Exists | Operator::Equals | Operator::In => order.is_eq(),
            Operator::NotEquals | Operator::NotIn => order.is_ne(),
            Operator::LessThan => order.is_lt(),
            Operator::LessThanOrEqual => order.is_le(),
            Operator::GreaterThan => order.is_gt(),
            Operator::GreaterThanOrEqual => order.is_ge(),
        })
    }

    /// How a string or a number stands to what is expected, such as `which is not at least 3`.
    fn comparison(&self, holds: bool) -> Option<String> {
        let (relation, is_positive) = match self.operator {
            _ if !matches!(self.kind, Kind::String | Kind::Number) => return None,
            _ if holds => return Some("as expected".into()),
            Operator::Exists | Operator::Equals => ("", true),
            Operator::NotEquals => ("", false),
            Operator::In => ("one of ", true),
            Operator::NotIn => ("one of ", false),
            Operator::LessThan => ("less than ", true),
            Operator::LessThanOrEqual => ("at most ", true),
            Operator::GreaterThan => ("more than ", true),
            Operator::GreaterThanOrEqual => ("at least ", true),
        };
        // An expected text may be the answer to the exercise, or a secret.
        let expected = match &self.expected {
            Value::Number(number) => number.to_string(),
            Value::Array(_) => "those listed".into(),
            _ if is_positive => "the expected one".into(),
            _ => "the excluded one".into(),
        };
        Some(format!("which is {}{relation}{expected}", if is_positive { "not " } else { "" }))
    }
}

/// Integers are compared exactly, however large.
fn compare(one: &Number, other: &Number) -> Option<Ordering> {
    match (one.as_i128(), other.as_i128()) {
        (Some(one), Some(other)) => Some(one.cmp(&other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}
