use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The run and the instantiation that a plan is for. Generated values are renewed when these change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PlanScope {
    pub run_id: Option<ScopeId>,
    pub instantiation_id: Option<ScopeId>,
}

impl PlanScope {
    pub fn new(run_id: Option<ScopeId>, instantiation_id: Option<ScopeId>) -> Self {
        Self { run_id, instantiation_id }
    }
}

/// The name of a run or of an instantiation.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ScopeId(String);

/// Text that is not a [`ScopeId`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an id is up to 128 letters, digits, `.`, `_`, `:` and `-`, and starts with a letter or a digit")]
#[non_exhaustive]
pub struct InvalidScopeId;

impl ScopeId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ScopeId {
    type Error = InvalidScopeId;

    fn try_from(text: String) -> Result<Self, InvalidScopeId> {
        let valid = text.len() <= 128
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte));
        valid.then_some(Self(text)).ok_or(InvalidScopeId)
    }
}

impl FromStr for ScopeId {
    type Err = InvalidScopeId;

    fn from_str(text: &str) -> Result<Self, InvalidScopeId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for ScopeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

crate::schema::written_as!(ScopeId { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$" });
