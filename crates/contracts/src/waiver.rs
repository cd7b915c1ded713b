use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A part of a scenario that is knowingly not realized.
///
/// A waiver is stored with its plan. Admission and the gate skip exactly that concern of that address, and the
/// concern is disclosed instead of getting provenance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Waiver {
    /// A resource's address, or the dotted place of what is no resource, such as `evidence_requirements.logs`.
    pub address: String,
    /// A realization concern (`runtime-packages`, `compute-substrate`) or else a field (`resources.ram`).
    pub concern: String,
    pub reason: String,
}

impl Waiver {
    pub fn new(address: impl std::fmt::Display, concern: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { address: address.to_string(), concern: concern.into(), reason: reason.into() }
    }
}
