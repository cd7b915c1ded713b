//! The types that Reeve shares with RAES 5.0.0 on the wire, with their invariants.
//!
//! Nothing here does I/O, reads a clock or is async.

mod address;
pub mod canonical;
pub mod constraint;
mod diagnostic;
mod json;
mod observation;
mod operation;
mod resource;
mod snapshot;
mod timestamp;
mod vocabulary;
mod waiver;

pub use address::{Address, InvalidAddress};
pub use canonical::Digest;
pub use diagnostic::{Diagnostic, Severity};
pub use json::Json;
pub use observation::{
    Explicitness, Observation, ObservationStrength, ObservedValue, Origin, Provenance, VerificationScope,
};
pub use operation::{
    AdmissionContext, IllegalTransition, InvalidOperationId, OperationId, OperationKind, OperationState, Receipt, Role,
    Status, request_commitment,
};
pub use resource::{ChangeAction, Domain, Resource, ResourceType};
pub use snapshot::{RuntimeSnapshot, SnapshotEntry};
pub use timestamp::Timestamp;
pub use vocabulary::UnknownTerm;
pub use waiver::Waiver;
