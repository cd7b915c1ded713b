//! SEM-218 records: what a backend saw of a concern, and on whose authority the concern has its value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Address, disclosure::ArtifactSatisfaction};

crate::vocabulary! {
    /// How much of a concern was checked. The later scope includes the earlier.
    #[non_exhaustive]
    pub enum VerificationScope {
        Presence = "presence",
        Configuration = "configuration",
    }
}

crate::vocabulary! {
    /// From where a concern was seen, weakest first.
    #[non_exhaustive]
    pub enum ObservationStrength {
        None = "none",
        DriverReported = "driver-reported",
        DaemonObserved = "daemon-observed",
        GuestObserved = "guest-observed",
    }
}

/// A backend's evidence that one concern of a resource is as its result says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Observation {
    /// A requirement kind such as `runtime-processes`; `operating-system` stands for the three OS kinds.
    pub concern: String,
    pub scope: VerificationScope,
    pub strength: ObservationStrength,
    pub value: Option<ObservedValue>,
}

/// The two kinds of observation that carry a value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ObservedValue {
    ComputeSubstrate(String),
    OperatingSystem { family: String, distribution: String, version: String },
}

impl Observation {
    pub fn new(concern: impl Into<String>, scope: VerificationScope, strength: ObservationStrength) -> Self {
        Self { concern: concern.into(), scope, strength, value: None }
    }

    #[must_use]
    pub fn with_value(self, value: ObservedValue) -> Self {
        Self { value: Some(value), ..self }
    }
}

crate::vocabulary! {
    /// How much the author left to the backend.
    pub enum Explicitness {
        Exact = "exact",
        Constrained = "constrained",
        Open = "open",
    }
}

crate::vocabulary! {
    /// Who chose a value.
    #[non_exhaustive]
    pub enum Origin {
        AuthorDeclared = "author-declared",
        ProcessorDerived = "processor-derived",
        BackendRealized = "backend-realized",
    }
}

/// Who chose the value of one realized concern. The gate computes it, and it never holds the value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Provenance {
    pub address: Address,
    pub field_path: String,
    pub domain: String,
    pub requirement_kind: String,
    pub explicitness: Explicitness,
    pub provenance: Origin,
    #[serde(default)]
    pub governing_scope: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact_satisfaction: Option<Box<ArtifactSatisfaction>>,
}

impl Provenance {
    /// The domain of every concern that a provisioning plan has authority over.
    pub const REALIZATION_DOMAIN: &str = "runtime-realization";

    pub fn new(
        address: Address,
        field_path: impl Into<String>,
        requirement_kind: impl Into<String>,
        explicitness: Explicitness,
        provenance: Origin,
        governing_scope: Option<String>,
    ) -> Self {
        Self {
            address,
            field_path: field_path.into(),
            domain: Self::REALIZATION_DOMAIN.to_owned(),
            requirement_kind: requirement_kind.into(),
            explicitness,
            provenance,
            governing_scope,
            artifact_satisfaction: None,
        }
    }
}
