//! The fields that RAES 8.1.0 added to plans. Reeve reads each at its default and at no other value.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, json};

fn only<'de, D: Deserializer<'de>>(deserializer: D, default: Value) -> Result<(), D::Error> {
    if Value::deserialize(deserializer)? == default {
        return Ok(());
    }
    Err(D::Error::custom(format_args!("this field of RAES 8.1.0 is supported only at its default, `{default}`")))
}

macro_rules! defaults {
    ($($name:ident = $default:tt),+) => {$(
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub(super) struct $name;

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                only(deserializer, json!($default)).map(|()| Self)
            }
        }

        crate::schema::written_as!(inline $name { "const": $default });
    )+};
}

defaults!(Null = null, No = false, Empty = [], Execution = "execution");
