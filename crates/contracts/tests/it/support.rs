use reeve_contracts::{InvalidDocument, Timestamp, strict};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn second(number: i64) -> Timestamp {
    Timestamp::from_micros(number * 1_000_000)
}

pub(crate) fn read<T: DeserializeOwned>(document: &Value) -> Result<T, InvalidDocument> {
    strict::from_slice(document.to_string().as_bytes())
}

/// The document with `value` at `pointer`, which may name a new member.
pub(crate) fn with(document: &Value, pointer: &str, value: Value) -> Value {
    let (mut changed, (parent, name)) = (document.clone(), pointer.rsplit_once('/').unwrap());
    changed.pointer_mut(parent).unwrap()[name] = value;
    changed
}
