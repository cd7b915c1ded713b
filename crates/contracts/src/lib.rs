//! The types that Reeve shares with RAES 5.0.0 on the wire, with their invariants.
//!
//! Nothing here does I/O, reads a clock or is async. Read what comes from outside with [`strict`]:
//!
//! ```
//! use reeve_contracts::{RuntimeSnapshot, strict};
//!
//! let snapshot: RuntimeSnapshot = strict::from_slice(br#"{"entries": {}}"#)?;
//! assert!(snapshot.violations().is_empty());
//! assert!(strict::from_slice::<RuntimeSnapshot>(br#"{"entry": {}}"#).is_err());
//! # Ok::<(), reeve_contracts::InvalidDocument>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | what a server answers | [`Receipt`], [`Status`], [`RuntimeSnapshot`], [`Diagnostic`] |
//! | what is to be built | [`Plan`], [`Resource`], [`Address`] |
//! | what a backend offers | [`Target`], [`manifest`], [`RealizationEnvelope`] |
//! | what came of a scenario | [`run`], [`workflow`], [`evaluation`], [`truth`] |
//! | what participants did | [`episode`], [`participant`] |
//!
//! An enum of words has `ALL`, `as_str`, `Display` and `FromStr`, all in the spelling of the wire. A record that has
//! no constructor is made by reading it from JSON, which checks its rules.
//!
//! The feature `exhaustive` is for Reeve's engine alone, which writes the records of [`run`] as literals. It takes
//! their `#[non_exhaustive]` away for the whole build, so code that needs it may break with any release.

mod address;
mod authority;
pub mod canonical;
pub mod clock;
#[doc(hidden)]
pub mod constraint;
#[doc(hidden)]
pub mod demand;
mod diagnostic;
pub mod disclosure;
mod envelope;
pub mod episode;
pub mod evaluation;
mod json;
mod list;
pub mod manifest;
mod observation;
mod operation;
pub mod participant;
pub mod plan;
mod record;
mod resource;
pub mod run;
mod schema;
mod snapshot;
pub mod strict;
mod target;
mod text;
mod timestamp;
pub mod transformation;
pub mod truth;
mod vocabulary;
mod waiver;
pub mod workflow;

pub use address::{Address, InvalidAddress};
pub use authority::{
    AuthorityBound, AuthorityEntry, AuthorityMode, AuthoritySource, ConstraintOrigin, NumericType, SubstrateConstraint,
    ValueDomain,
};
pub use canonical::Digest;
#[doc(inline)]
pub use constraint::ConstraintDocument;
pub use diagnostic::{Diagnostic, Severity};
pub use envelope::{EnvelopeIdentity, RealizationEnvelope};
pub use json::Json;
pub use list::{Distinct, Names, NonEmpty, SomeNames};
pub use manifest::BackendManifest;
pub use observation::{
    Explicitness, Observation, ObservationStrength, ObservedValue, Origin, Provenance, VerificationScope,
};
pub use operation::{
    AdmissionContext, IllegalTransition, InvalidOperationId, OperationId, OperationKind, OperationState, Receipt, Role,
    Status, request_commitment,
};
pub use plan::{Plan, PlanOperation, PlanScope, ScopeId};
pub use record::Details;
pub use resource::{ChangeAction, Domain, Resource, ResourceType};
pub use snapshot::{ApplyResult, RuntimeSnapshot, SnapshotEntry};
pub use strict::InvalidDocument;
pub use target::Target;
pub use text::{AnyDigest, DateTime, Text};
pub use timestamp::{Timestamp, WrittenTime};
pub use vocabulary::UnknownTerm;
pub use waiver::Waiver;

/// What [`vocabulary!`] expands to in other crates.
#[doc(hidden)]
pub mod __private {
    pub use schemars::{JsonSchema, Schema, SchemaGenerator};

    pub use crate::vocabulary::{read_word, words_schema};
}
