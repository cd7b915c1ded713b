use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Bundle, Report, model::VariableType};

/// The values of a scenario's variables, by name. `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Parameters(BTreeMap<String, Json>);

impl Parameters {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads each text, as from `--var NAME=TEXT`, by the type that `bundle` declares for its variable.
    ///
    /// A text that is not of that type, or has no variable, stays text, which [`load`](crate::load) then refuses.
    ///
    /// # Errors
    /// If there is a text to read and the bundle has no variables to read it by, because it is malformed.
    pub fn from_texts<'a>(
        bundle: &Bundle,
        texts: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Report> {
        let mut texts = texts.into_iter().peekable();
        if texts.peek().is_none() {
            return Ok(Self::new());
        }
        let variables = crate::variables(bundle)?;
        let typed = |name: &str, text: &str| match variables.get(name)?.r#type {
            VariableType::String => None,
            kind => text.trim().to_lowercase().parse().ok().filter(|value| kind.admits(value)),
        };
        Ok(texts.map(|(name, text)| (name.to_owned(), typed(name, text).unwrap_or_else(|| text.into()))).collect())
    }

    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Json>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<(String, Json)> for Parameters {
    fn from_iter<I: IntoIterator<Item = (String, Json)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
