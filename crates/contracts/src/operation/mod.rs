//! Operations under ADR-104: what was admitted, on whose authority, and how it ended.

mod context;
mod state;

use std::{fmt, str::FromStr};

pub use context::{AdmissionContext, OperationKind, Role, request_commitment};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use state::{IllegalTransition, OperationState};
use uuid::Uuid;

use crate::{
    Address, Diagnostic, Domain, InvalidDocument, Timestamp,
    diagnostic::require_portable,
    strict::{all_distinct, require},
};

/// The identity of an operation, a UUID.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct OperationId(Uuid);

/// Text that is not an [`OperationId`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an operation's id is a UUID")]
#[non_exhaustive]
pub struct InvalidOperationId;

impl From<u128> for OperationId {
    fn from(bits: u128) -> Self {
        Self(Uuid::from_u128(bits))
    }
}

impl FromStr for OperationId {
    type Err = InvalidOperationId;

    fn from_str(text: &str) -> Result<Self, InvalidOperationId> {
        text.parse().map(Self).map_err(|_| InvalidOperationId)
    }
}

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::vocabulary! {
    #[derive(Default)]
    enum SchemaVersion {
        #[default]
        V1 = "runtime-operation/v1",
    }
}

/// The answer to a mutation (`operation-receipt-v1`). A refused one names an operation that was never stored.
///
/// Every RAES server makes its ids UUIDs, but the contract allows any text: `Receipt<Text>` reads those.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OperationReceipt")]
#[non_exhaustive]
pub struct Receipt<Id = OperationId> {
    #[serde(default)]
    schema_version: SchemaVersion,
    pub operation_id: Id,
    pub domain: Domain,
    pub submitted_at: Timestamp,
    pub accepted: bool,
    pub context: AdmissionContext<Id>,
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
}

impl<Id: ToString> Receipt<Id> {
    /// Checks the rules that reading leaves out, so that a client is never kept from an answer.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        self.context.validate().and_then(|()| require_portable(&self.diagnostics))
    }
}

impl Receipt {
    pub fn accepted(operation_id: OperationId, submitted_at: Timestamp, context: AdmissionContext) -> Self {
        Self {
            schema_version: SchemaVersion::V1,
            operation_id,
            domain: context.operation_kind.domain(),
            submitted_at,
            accepted: true,
            context,
            diagnostics: Vec::new(),
        }
    }

    pub fn refused(operation_id: OperationId, at: Timestamp, context: AdmissionContext, why: Diagnostic) -> Self {
        Self { accepted: false, diagnostics: vec![why.portable()], ..Self::accepted(operation_id, at, context) }
    }
}

/// Where an operation stands (`operation-status-v1`).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OperationStatus")]
#[non_exhaustive]
pub struct Status<Id = OperationId> {
    #[serde(default)]
    schema_version: SchemaVersion,
    pub operation_id: Id,
    pub domain: Domain,
    pub state: OperationState,
    pub submitted_at: Timestamp,
    pub updated_at: Timestamp,
    pub context: AdmissionContext<Id>,
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    #[serde(default)]
    pub changed_addresses: Vec<Address>,
}

impl<Id: ToString> Status<Id> {
    /// Checks the rules that reading leaves out, so that a client is never kept from an answer.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        self.context.validate().and_then(|()| require_portable(&self.diagnostics))?;
        require(all_distinct(&self.changed_addresses), "changed_addresses", "an address is repeated")?;
        let reserved = self.diagnostics.iter().filter(|diagnostic| OperationState::reserves(&diagnostic.code));
        require(
            reserved.eq(&self.state.diagnostic()),
            "diagnostics",
            "expected the state's own, once, and no other state's",
        )
    }
}

impl Status {
    /// The status of the operation that `receipt` admitted. The diagnostic that ADR-104 ties to `state` is added.
    pub fn new(
        receipt: Receipt,
        state: OperationState,
        updated_at: Timestamp,
        diagnostics: Vec<Diagnostic>,
        changed_addresses: Vec<Address>,
    ) -> Self {
        let Receipt { schema_version, operation_id, domain, submitted_at, context, .. } = receipt;
        let others = diagnostics.into_iter().filter(|diagnostic| !OperationState::reserves(&diagnostic.code));
        let diagnostics = others.map(Diagnostic::portable).chain(state.diagnostic()).collect();
        Self {
            schema_version,
            operation_id,
            domain,
            state,
            submitted_at,
            updated_at,
            context,
            diagnostics,
            changed_addresses,
        }
    }
}
