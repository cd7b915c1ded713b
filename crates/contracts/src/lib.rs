//! The types that Reeve shares with RAES 5.0.0 on the wire, with their invariants.
//!
//! Nothing here does I/O, reads a clock or is async.

mod address;
mod authority;
pub mod canonical;
pub mod constraint;
pub mod demand;
mod diagnostic;
mod envelope;
mod json;
pub mod manifest;
mod observation;
mod operation;
pub mod plan;
mod resource;
mod snapshot;
pub mod strict;
mod target;
mod timestamp;
pub mod transformation;
mod vocabulary;
mod waiver;

pub use address::{Address, InvalidAddress};
pub use authority::{
    AuthorityBound, AuthorityEntry, AuthorityMode, AuthoritySource, ConstraintOrigin, NumericType, SubstrateConstraint,
    ValueDomain,
};
pub use canonical::Digest;
pub use diagnostic::{Diagnostic, Severity};
pub use envelope::{EnvelopeIdentity, RealizationEnvelope};
pub use json::Json;
pub use manifest::BackendManifest;
pub use observation::{
    Explicitness, Observation, ObservationStrength, ObservedValue, Origin, Provenance, VerificationScope,
};
pub use operation::{
    AdmissionContext, IllegalTransition, InvalidOperationId, OperationId, OperationKind, OperationState, Receipt, Role,
    Status, request_commitment,
};
pub use plan::{Plan, PlanOperation, PlanScope, ScopeId};
pub use resource::{ChangeAction, Domain, Resource, ResourceType};
pub use snapshot::{RuntimeSnapshot, SnapshotEntry};
pub use strict::InvalidDocument;
pub use target::Target;
pub use timestamp::Timestamp;
pub use vocabulary::UnknownTerm;
pub use waiver::Waiver;
