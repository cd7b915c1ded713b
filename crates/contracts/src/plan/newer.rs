//! Readers for the fields that RAES 8.1.0 added to plans. Reeve reads each at its default and at no other value.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

fn only<'de, D: Deserializer<'de>>(deserializer: D, default: Value) -> Result<(), D::Error> {
    if Value::deserialize(deserializer)? == default {
        return Ok(());
    }
    Err(D::Error::custom(format_args!("this field of RAES 8.1.0 is supported only at its default, `{default}`")))
}

pub(super) fn null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    only(deserializer, Value::Null)
}

pub(super) fn no<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    only(deserializer, false.into())
}

pub(super) fn empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    only(deserializer, Value::Array(Vec::new()))
}

pub(super) fn execution<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    only(deserializer, "execution".into())
}
