use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{
    Bundle, Report,
    limits::Usage,
    model::VariableType,
    read::yaml,
    report::{Code, Findings},
    sources::{ROOT, Sources},
    tree::Value,
};

/// The values of a scenario's variables, by name. `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Parameters(BTreeMap<String, Json>);

impl Parameters {
    /// No values, so that each variable takes its default.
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

    /// Reads a YAML or JSON mapping of names to values, as from `--var-file`. `name` is the file's, for messages.
    ///
    /// # Errors
    /// If it is no such mapping. The report has places and no values, which may be secrets.
    pub fn from_file(name: &str, text: &str) -> Result<Self, Report> {
        let (sources, mut findings) = (Sources::of(&Bundle::new(name, text)), Findings::default());
        let tree =
            yaml::parse(sources.get(ROOT).text(), ROOT, &mut Usage::default(), &mut findings).unwrap_or_default();
        if tree.entries().is_none() && !tree.is_null() {
            findings
                .error(Code::Parse, tree.span, format!("the file holds {}", tree.kind()))
                .hint("write `NAME: VALUE`");
        }
        let entries = || tree.entries().into_iter().flatten();
        for (name, entry) in
            entries().filter(|(_, it)| matches!(it.value, Value::Null | Value::List(_) | Value::Map(_)))
        {
            findings.error(Code::Model, entry.focus(), format!("`{name}` must be a text, a number, true or false"));
        }
        if findings.errors() > 0 {
            return Err(Report::new(findings, &sources));
        }
        Ok(entries().map(|(name, entry)| (name.clone(), entry.to_json())).collect())
    }

    /// These, and then `later`, whose values stand where both have one.
    #[must_use]
    pub fn overridden_by(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }

    /// Sets one variable. The value must have the variable's type: `"3"` is no integer.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Json>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// The value that was set here. Defaults are the scenario's, and are not looked at.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name)
    }

    /// Sorted by name. A value may be a secret.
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
