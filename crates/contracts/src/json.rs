use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

/// One JSON value, kept as text: cheap to clone, store, compare and print.
///
/// Two are equal if their values are, whatever their spacing and member order. `Debug` shows only the size,
/// because a planned payload may hold a secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json(Arc<RawValue>);

impl Json {
    /// Writes `value` as compact JSON.
    ///
    /// # Panics
    /// If `value` has no JSON form, as a map with keys that are not strings has none. That is a bug in its type.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("the type has a JSON form").into())
    }

    pub(crate) fn empty_object() -> Self {
        Self::new(&crate::Details::new())
    }

    /// Keeps `text` as it is written, once it is seen to be JSON.
    pub fn from_text(text: String) -> Result<Self, serde_json::Error> {
        Ok(Self(RawValue::from_string(text)?.into()))
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Reads it as a `T`. The error may quote a value, which [`read`](Self::read) never does.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.as_str())
    }

    /// As [`parse`](Self::parse), with an error that names the place and repeats no value.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T, crate::InvalidDocument> {
        crate::strict::read(self.as_str().as_bytes())
    }
}

impl Default for Json {
    fn default() -> Self {
        Self::new(&())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
            || matches!((self.parse::<Value>(), other.parse::<Value>()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

impl Eq for Json {}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Json({} bytes)", self.as_str().len())
    }
}

crate::schema::written_as!(Json { "description": "Any JSON value." });
