//! RFC 8785 canonical JSON and the SHA-256 digests that RAES takes of it.

use std::{
    fmt::{self, Write as _},
    str::FromStr,
};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

/// The largest integer that every JSON reader holds exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// A value that has no RFC 8785 form.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NotCanonical {
    #[error("an integer beyond 2^53 has no canonical JSON form")]
    UnsafeInteger,
    #[error("the value cannot be written as JSON")]
    Json(#[from] serde_json::Error),
}

/// The RFC 8785 bytes of `value`.
pub fn to_vec(value: &Value) -> Result<Vec<u8>, NotCanonical> {
    // The canonicalizer would round these in silence, so that two documents shared one digest.
    if has_unsafe_integer(value) {
        return Err(NotCanonical::UnsafeInteger);
    }
    Ok(serde_json_canonicalizer::to_vec(value)?)
}

/// The digest of the RFC 8785 bytes of `value`.
pub fn digest(value: &Value) -> Result<Digest, NotCanonical> {
    Ok(Digest::of(&to_vec(value)?))
}

/// Not RFC 8785: in places RAES hashes compact JSON with everything outside printable ASCII escaped.
pub(crate) fn ascii_digest(value: &Value) -> Digest {
    let mut ascii = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    Digest::of(ascii.as_bytes())
}

fn has_unsafe_integer(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_i128().is_some_and(|n| n.unsigned_abs() > MAX_SAFE_INTEGER.into()),
        Value::Array(items) => items.iter().any(has_unsafe_integer),
        Value::Object(members) => members.values().any(has_unsafe_integer),
        Value::Null | Value::Bool(_) | Value::String(_) => false,
    }
}

/// A SHA-256 digest, written `sha256:HEX`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest([u8; 32]);

/// Text that is not a [`Digest`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a digest is `sha256:` and 64 lower-case hexadecimal digits")]
#[non_exhaustive]
pub struct InvalidDigest;

impl Digest {
    /// Hashes `bytes` as they are. For JSON, [`digest`] takes the canonical form first.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hexadecimal digits, without the `sha256:` prefix.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for Digest {
    type Err = InvalidDigest;

    fn from_str(text: &str) -> Result<Self, InvalidDigest> {
        let digits = text.strip_prefix("sha256:").filter(|digits| !digits.contains(char::is_uppercase));
        let mut bytes = [0; 32];
        hex::decode_to_slice(digits.ok_or(InvalidDigest)?, &mut bytes).map_err(|_| InvalidDigest)?;
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Digest {
    type Error = InvalidDigest;

    fn try_from(text: String) -> Result<Self, InvalidDigest> {
        text.parse()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

crate::schema::written_as!(Digest { "type": "string", "pattern": "^sha256:[0-9a-f]{64}$" });
