//! What has become of one address.

use reeve_contracts::{ChangeAction, OperationId, Provenance, SnapshotEntry, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The answer of `GET /resources/{address}/history`, newest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ResourceHistory {
    pub versions: Vec<ResourceVersion>,
    /// The `before` of the next page, if there is one.
    pub next: Option<u64>,
}

/// What one operation made of a resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ResourceVersion {
    /// The snapshot revision that first had it.
    pub revision: u64,
    pub at: Timestamp,
    pub operation_id: OperationId,
    pub actor: String,
    pub action: ChangeAction,
    /// None once it is deleted. A payload that holds a secret is null.
    pub entry: Option<SnapshotEntry>,
    /// Who chose each value.
    pub provenance: Vec<Provenance>,
}
