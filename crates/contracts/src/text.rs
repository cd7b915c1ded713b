//! Strings of a prescribed form, kept as they were written.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{InvalidDocument, Timestamp, schema::written_as, strict::require};

macro_rules! text {
    ($(#[$meta:meta])* $name:ident, $is_valid:expr, $expected:literal, $schema:tt) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidDocument;

            fn try_from(text: String) -> Result<Self, InvalidDocument> {
                require($is_valid(text.as_str()), "", $expected).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = InvalidDocument;

            fn from_str(text: &str) -> Result<Self, InvalidDocument> {
                text.to_owned().try_into()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        written_as!(inline $name $schema);
    };
}

text! {
    /// A string that is not empty: RAES's type for most names and references.
    Text, |text: &str| !text.is_empty(), "expected some text", { "type": "string", "minLength": 1 }
}

text! {
    /// An RFC 3339 date and time, at any offset and precision.
    DateTime, is_date_time, "expected an RFC 3339 date and time", { "type": "string", "format": "date-time" }
}

text! {
    /// A digest under SHA-256, SHA-384, SHA-512 or BLAKE3, written `ALGORITHM:HEX`.
    AnyDigest, is_digest, "expected `sha256:`, `sha384:`, `sha512:` or `blake3:`, and hexadecimal digits",
    {
        "type": "string",
        "pattern": "^((sha256|blake3):[0-9a-fA-F]{64}|sha384:[0-9a-fA-F]{96}|sha512:[0-9a-fA-F]{128})$",
    }
}

impl Text {
    /// Of something that never prints as nothing.
    pub(crate) fn known(text: impl fmt::Display) -> Self {
        Self(text.to_string())
    }
}

impl From<&crate::Address> for Text {
    fn from(address: &crate::Address) -> Self {
        Self::known(address)
    }
}

impl From<Timestamp> for DateTime {
    fn from(instant: Timestamp) -> Self {
        Self(instant.to_string())
    }
}

/// jiff reads more of ISO 8601 than RFC 3339 allows, so the punctuation is checked too.
fn is_date_time(text: &str) -> bool {
    let bytes = text.as_bytes();
    let has = |at: usize, marks: &[u8]| bytes.get(at).is_some_and(|mark| marks.contains(mark));
    let offset = text.ends_with(['Z', 'z']) || has(bytes.len().saturating_sub(3), b":");
    has(4, b"-")
        && has(10, b"Tt")
        && has(16, b":")
        && !has(19, b",")
        && offset
        && text.parse::<jiff::Timestamp>().is_ok()
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, digits)| {
        matches!((algorithm, digits.len()), ("sha256" | "blake3", 64) | ("sha384", 96) | ("sha512", 128))
            && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Whether `text` is runs of lower-case letters and digits, with one of `marks` between each two.
pub(crate) fn is_slug(text: &str, marks: &[char]) -> bool {
    text.split(marks).all(|run| !run.is_empty() && run.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit()))
}
