//! What an operator asks for beyond a scenario.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How one operation is to go. None of it becomes part of the desired scenario.
///
/// Each resource is named as in its scenario (`web`), with its kind (`node.web`), or by its address.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Directions {
    /// If there are any, only these are changed, with what they need and what is placed on their nodes.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub targets: BTreeSet<String>,
    /// Nodes, and things placed on nodes, to delete and make again though nothing is wrong with them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub replace: BTreeSet<String>,
    /// How long one backend call may take. A node's entry covers what is placed on it, and `*` covers the rest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub timeout_ms: BTreeMap<String, u64>,
    /// How often a call that fails is made again, at most 100 times; keyed as `timeout_ms` is.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub retries: BTreeMap<String, u32>,
    /// Says that the lab is built for one run, and that whoever finishes that may take it down. The history shows
    /// the request as `run`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_run: bool,
}

impl Directions {
    /// The key that stands for every resource that has no entry of its own.
    pub const ALL: &str = "*";

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The body of `POST /scenario/rollback` and of its preview.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rollback {
    /// The snapshot revision whose scenario is to be the desired one again.
    pub revision: u64,
    /// Go on only if the environment is as it was at this revision, such as a preview's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<u64>,
}

impl Rollback {
    pub fn to(revision: u64) -> Self {
        Self { revision, base_revision: None }
    }
}

/// The body of `POST /operations/{id}/resolution`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Resolution {
    pub disposition: Disposition,
}

/// What an operator makes of an operation whose outcome is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Disposition {
    /// The snapshot stands as it is.
    #[default]
    AcceptCurrentSnapshot,
}
