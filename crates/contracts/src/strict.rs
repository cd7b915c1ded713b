//! Reading JSON from outside: closed, unambiguous, and with errors that never repeat a value.

use std::{borrow::Cow, fmt};

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::canonical::NotCanonical;

/// A document that is not the contract that it should be. It names a place and a rule, never a value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct InvalidDocument {
    /// The dotted path of the offending member; empty for the whole document.
    pub at: String,
    pub problem: String,
}

impl InvalidDocument {
    pub(crate) fn new(at: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { at: at.into(), problem: problem.into() }
    }

    /// The same problem, in a document that holds this one at `parent`.
    #[must_use]
    pub fn within(self, parent: impl fmt::Display) -> Self {
        let dot = if self.at.starts_with('[') { "" } else { "." };
        Self { at: format!("{parent}{dot}{}", self.at).trim_matches('.').to_owned(), ..self }
    }

    /// The diagnostic of an operation whose backend gave this document as its result for `address`.
    pub fn breach(&self, address: impl fmt::Display) -> crate::Diagnostic {
        crate::Diagnostic::error("runtime.backend-contract-invalid", "runtime", address, self.to_string())
    }

    /// serde carries an error as text, so one from a record further in is taken apart again.
    pub(crate) fn from_serde(error: &serde_path_to_error::Error<serde_json::Error>) -> Self {
        let message = error.inner().to_string();
        let inner = match message.strip_prefix('`').and_then(|rest| rest.split_once("`: ")) {
            Some((at, problem)) => Self::new(at, problem),
            None => Self::new("", without_value(&message)),
        };
        inner.within(error.path())
    }
}

impl fmt::Display for InvalidDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at.as_str() {
            "" => f.write_str(&self.problem),
            at => write!(f, "`{at}`: {}", self.problem),
        }
    }
}

pub(crate) type Checked = Result<(), InvalidDocument>;

/// Fails with `problem` at `at` unless the rule `holds`.
pub(crate) fn require(holds: bool, at: &str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(InvalidDocument::new(at, problem)) }
}

pub(crate) fn all_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.windows(2).all(|pair| pair[0] != pair[1])
}

/// Whether no name is empty and none is repeated.
pub(crate) fn is_name_set(names: &[String]) -> bool {
    names.iter().all(|name| !name.is_empty()) && all_distinct(names)
}

/// Fails at the first of these lists that has an empty or a repeated name.
pub(crate) fn require_name_sets(lists: &[(&str, &Vec<String>)]) -> Checked {
    lists.iter().try_for_each(|(at, names)| require(is_name_set(names), at, "expected distinct names"))
}

/// Fails at the first of these fields that is empty.
pub(crate) fn require_filled(fields: &[(&str, &str)]) -> Checked {
    fields.iter().try_for_each(|(at, text)| require(!text.is_empty(), at, "expected some text"))
}

/// Reads a JSON object, refusing repeated keys and integers that have no canonical form.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, InvalidDocument> {
    read(unambiguous(bytes, b'{', "expected a JSON object")?)
}

/// The same for a JSON array, as a stream of events is.
pub fn list_from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<Vec<T>, InvalidDocument> {
    read(unambiguous(bytes, b'[', "expected a JSON array")?)
}

fn unambiguous<'a>(bytes: &'a [u8], opening: u8, otherwise: &str) -> Result<&'a [u8], InvalidDocument> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice::<Unambiguous>(bytes).map_err(|error| InvalidDocument::new("", error.to_string()))?;
    require(!has_long_integer(bytes), "", &NotCanonical::UnsafeInteger.to_string())?;
    require(bytes.trim_ascii_start().starts_with(&[opening]), "", otherwise).map(|()| bytes)
}

/// serde_json gives an integer past 64 bits as a float, so only the text of valid JSON tells it from `1e23`.
fn has_long_integer(mut json: &[u8]) -> bool {
    let mut in_string = false;
    while let Some(first) = json.first() {
        let mut length = 1;
        match first {
            b'"' => in_string = !in_string,
            b'\\' => length = 2,
            b'0'..=b'9' if !in_string => {
                length = json
                    .iter()
                    .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                    .count();
                if length > 18 && json[..length].iter().all(u8::is_ascii_digit) {
                    return true;
                }
            }
            _ => {}
        }
        json = json.get(length..).unwrap_or_default();
    }
    false
}

pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, InvalidDocument> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes))
        .map_err(|error| InvalidDocument::from_serde(&error))
}

/// serde quotes what it found before it says what it expected.
fn without_value(message: &str) -> String {
    let quotes_value = ["invalid ", "unknown variant"].iter().any(|start| message.starts_with(start));
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if quotes_value => format!("expected {expected}"),
        _ => message.to_owned(),
    }
}

/// Any JSON value that every reader takes to mean the same.
struct Unambiguous;

#[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E: de::Error>(self, integer: i64) -> Result<Self, E> {
        self.visit_u64(integer.unsigned_abs())
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> Result<Self, E> {
        if integer >> 53 == 0 { Ok(self) } else { Err(E::custom(NotCanonical::UnsafeInteger)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, Self)) = members.next_entry::<Key<'de>, Self>()? {
            keys.push(key);
        }
        if all_distinct(keys) { Ok(self) } else { Err(de::Error::custom("a key is repeated in the object that ends")) }
    }
}
