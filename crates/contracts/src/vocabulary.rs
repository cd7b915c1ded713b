//! Closed sets of words, each spelt one way on the wire, in SQL and on a terminal.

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

/// Declares an enum of fixed words with `ALL`, `as_str`, `Display`, `FromStr` and serde support.
#[doc(hidden)]
#[macro_export]
macro_rules! vocabulary {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, ::serde::Serialize, ::serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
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
