//! Observation demands: what a plan asks a backend to watch, keep and hand out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::vocabulary! {
    pub enum Purpose {
        Experimental = "experimental",
        Operational = "operational",
        RealizationDescription = "realization-description",
    }
}

crate::vocabulary! {
    /// How much of a scope is observed. Only an author's rule may say `inherit`.
    pub enum Mode {
        Inherit = "inherit",
        None = "none",
        OperationalOnly = "operational-only",
        Selected = "selected",
        Exhaustive = "exhaustive",
    }
}

crate::vocabulary! {
    /// A step in the life of observed data.
    pub enum Stage {
        Collection = "collection",
        Export = "export",
        Retention = "retention",
    }
}

crate::vocabulary! {
    /// Whether a stage happens. Only an author's rule may say `inherit` or `forbid`.
    pub enum Decision {
        Inherit = "inherit",
        Forbid = "forbid",
        Disable = "disable",
        Require = "require",
    }
}

crate::vocabulary! {
    /// What a report about the scope may rest on.
    pub enum Basis {
        BackendSelected = "backend-selected",
        Observed = "observed",
        IndependentlyVerified = "independently-verified",
        Operational = "operational",
    }
}

crate::vocabulary! {
    pub enum DataKind {
        Field = "field",
        Stream = "stream",
        Artifact = "artifact",
    }
}

/// What holds in one scope for one purpose, once every rule has been weighed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObservationDemand {
    /// A JSON pointer into the scenario. A list item with an identity is `@` and that identity's digest.
    pub scope: String,
    pub purpose: Purpose,
    pub mode: Mode,
    #[serde(default)]
    pub selectors: Vec<Selector>,
    pub collection: Decision,
    pub retention: Decision,
    pub export: Decision,
    pub basis: Basis,
    #[serde(default)]
    pub prohibited_stages: Vec<Stage>,
    pub redaction: Option<String>,
    pub integrity: Option<String>,
    #[serde(default)]
    pub required: bool,
    /// For each field, the rules that decided it.
    #[serde(default)]
    pub origins: BTreeMap<String, String>,
}

/// The data that a demand is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    pub semantic_scope: String,
    #[serde(default)]
    pub excluded_scopes: Vec<String>,
    #[serde(default)]
    pub component_refs: Vec<String>,
    pub data_kind: DataKind,
    pub names: Vec<String>,
    #[serde(default)]
    pub window_refs: Vec<String>,
    pub coverage_profile: Option<String>,
    pub max_items: Option<u64>,
}

impl ObservationDemand {
    pub fn decision(&self, stage: Stage) -> Decision {
        match stage {
            Stage::Collection => self.collection,
            Stage::Export => self.export,
            Stage::Retention => self.retention,
        }
    }
}

/// Whether `inner` is the scope `outer`, or lies within it.
pub fn contains(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
