//! Closed JSON objects whose rules hold however they are read.

use serde::de::{DeserializeOwned, value::MapDeserializer};
use serde_json::{Map, Value};

use crate::InvalidDocument;

/// A JSON object whose members RAES leaves open.
pub type Details = Map<String, Value>;

pub(crate) fn read<T: DeserializeOwned>(members: Details) -> Result<T, InvalidDocument> {
    serde_path_to_error::deserialize(MapDeserializer::new(members.into_iter()))
        .map_err(|error| InvalidDocument::from_serde(&error))
}

/// Declares structs that refuse unknown members. With `where METHOD`, reading one also calls that method.
///
/// A record is read through a [`Details`], so that its reader is compiled here, once, and not in every crate that
/// reads a snapshot.
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(where $rules:ident)? {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )+) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, ::serde::Serialize, ::schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        $visibility struct $name {
            $($(#[$field_meta])* $field_visibility $field: $type),*
        }

        const _: () = {
            #[derive(::serde::Deserialize)]
            #[serde(deny_unknown_fields)]
            struct Shape {
                $($(#[$field_meta])* $field: $type),*
            }

            fn read(members: $crate::Details) -> Result<$name, $crate::InvalidDocument> {
                let Shape { $($field),* } = $crate::record::read(members)?;
                let record = $name { $($field),* };
                $(record.$rules()?;)?
                Ok(record)
            }

            impl<'de> ::serde::Deserialize<'de> for $name {
                fn deserialize<D: ::serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    read(::serde::Deserialize::deserialize(deserializer)?).map_err(::serde::de::Error::custom)
                }
            }
        };
    )+};
}
pub(crate) use record;
