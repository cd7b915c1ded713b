//! Closed sets of words, each spelt one way on the wire, in SQL and on a terminal.

use std::fmt;

use serde::{Deserializer, de};

/// A word that is not in the closed set that was expected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{found}` is not one of {}", expected.join(", "))]
pub struct UnknownTerm {
    found: String,
    expected: &'static [&'static str],
}

impl UnknownTerm {
    #[doc(hidden)]
    pub fn new(found: &str, expected: &'static [&'static str]) -> Self {
        Self { found: found.to_owned(), expected }
    }
}

/// Reads one of `words`, and gives its position. Every vocabulary shares this code, which keeps builds short.
pub fn read_word<'de, D: Deserializer<'de>>(
    deserializer: D,
    words: &'static [&'static str],
) -> Result<usize, D::Error> {
    struct OneOf(&'static [&'static str]);

    impl de::Visitor<'_> for OneOf {
        type Value = usize;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "one of `{}`", self.0.join("`, `"))
        }

        fn visit_str<E: de::Error>(self, found: &str) -> Result<usize, E> {
            self.0.iter().position(|word| *word == found).ok_or_else(|| E::unknown_variant(found, self.0))
        }
    }

    deserializer.deserialize_str(OneOf(words))
}

pub fn words_schema(words: &[&str]) -> schemars::Schema {
    schemars::json_schema!({ "type": "string", "enum": words })
}

/// Declares an enum of fixed words with `ALL`, `as_str`, `Display`, `FromStr`, serde support and a JSON Schema.
#[doc(hidden)]
#[macro_export]
macro_rules! vocabulary {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            /// Every value, in declaration order.
            $visibility const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The word on the wire.
            $visibility const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(deserializer: D) -> ::std::result::Result<Self, D::Error> {
                $crate::__private::read_word(deserializer, &[$($word),+]).map(|position| Self::ALL[position])
            }
        }

        impl $crate::__private::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn schema_id() -> ::std::borrow::Cow<'static, str> {
                concat!(module_path!(), "::", stringify!($name)).into()
            }

            fn json_schema(_: &mut $crate::__private::SchemaGenerator) -> $crate::__private::Schema {
                $crate::__private::words_schema(&[$($word),+])
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::UnknownTerm;

            fn from_str(word: &str) -> ::std::result::Result<Self, $crate::UnknownTerm> {
                let known = Self::ALL.iter().find(|term| term.as_str() == word);
                known.copied().ok_or_else(|| $crate::UnknownTerm::new(word, &[$($word),+]))
            }
        }
    };
}

/// Declares the type of a field that has one value, such as a document's version.
macro_rules! constant {
    ($visibility:vis $name:ident = $word:literal) => {
        $crate::vocabulary! {
            #[derive(Default)]
            $visibility enum $name {
                #[default]
                Only = $word,
            }
        }
    };
}
pub(crate) use constant;
