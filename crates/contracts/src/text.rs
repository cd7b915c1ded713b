use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Serialize};

/// A string that is not empty: RAES's type for most names and references.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(String);

/// A string that is not a [`Text`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected some text")]
#[non_exhaustive]
pub struct EmptyText;

impl Text {
    /// Of something that never prints as nothing.
    pub(crate) fn known(text: impl fmt::Display) -> Self {
        Self(text.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Text {
    type Error = EmptyText;

    fn try_from(text: String) -> Result<Self, EmptyText> {
        if text.is_empty() { Err(EmptyText) } else { Ok(Self(text)) }
    }
}

impl FromStr for Text {
    type Err = EmptyText;

    fn from_str(text: &str) -> Result<Self, EmptyText> {
        text.to_owned().try_into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

crate::schema::written_as!(inline Text { "type": "string", "minLength": 1 });
