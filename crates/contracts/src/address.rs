use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 2048;
const MAX_SEGMENT_BYTES: usize = 64;

/// The name of a resource in a plan or a snapshot, such as `provision.node.web`.
///
/// Imported names contain dots, so an address cannot be split back into its parts: read the payload.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(Arc<str>);

/// Text that is not an [`Address`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "an address is two or more dot-separated names of up to 64 lower-case letters, digits, `_` and `-`, \
     2,048 bytes in all"
)]
#[non_exhaustive]
pub struct InvalidAddress;

impl Address {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_segment(segment: &str) -> bool {
    let alphanumeric = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let bytes = segment.as_bytes();
    segment == "__private"
        || (bytes.len() <= MAX_SEGMENT_BYTES
            && bytes.first().is_some_and(alphanumeric)
            && bytes.iter().all(|byte| alphanumeric(byte) || matches!(byte, b'_' | b'-')))
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let canonical = text.len() <= MAX_BYTES && text.contains('.') && text.split('.').all(is_segment);
        canonical.then(|| Self(text.into())).ok_or(InvalidAddress)
    }
}

impl TryFrom<String> for Address {
    type Error = InvalidAddress;

    fn try_from(text: String) -> Result<Self, InvalidAddress> {
        text.parse()
    }
}

impl Borrow<str> for Address {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

crate::schema::written_as!(Address {
    "description": "The name of a resource, such as `provision.node.web`.",
    "type": "string",
    "maxLength": MAX_BYTES,
    "pattern": r"^([a-z0-9][a-z0-9_-]{0,63}|__private)(\.([a-z0-9][a-z0-9_-]{0,63}|__private))+$",
});
