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

/// Takes out of `members` all that are not among `own`.
pub(crate) fn others(members: &mut Details, own: &[&str]) -> Details {
    let (kept, others) = std::mem::take(members).into_iter().partition(|(name, _)| own.contains(&name.as_str()));
    *members = kept;
    others
}

/// Declares structs that refuse unknown members. With `where METHOD`, reading one also calls that method.
/// With `NAME(field: Base)`, the members that the struct does not declare are those of `Base`.
///
/// A record is read through a [`Details`], so that its reader is compiled here, once, and not in every crate that
/// reads a snapshot.
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(($base:ident: $base_type:ty))? $(where $rules:ident)? {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )+) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, ::serde::Serialize, ::schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        $visibility struct $name {
            $(#[serde(flatten)] pub $base: $base_type,)?
            $($(#[$field_meta])* $field_visibility $field: $type),*
        }

        const _: () = {
            #[derive(::serde::Deserialize)]
            #[serde(deny_unknown_fields)]
            struct Shape {
                $($(#[$field_meta])* $field: $type),*
            }

            fn read(members: $crate::Details) -> Result<$name, $crate::InvalidDocument> {
                let _own = [$(stringify!($field)),*];
                $(
                    let mut members = members;
                    let $base: $base_type = $crate::record::read($crate::record::others(&mut members, &_own))?;
                )?
                let Shape { $($field),* } = $crate::record::read(members)?;
                let record = $name { $($base,)? $($field),* };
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
