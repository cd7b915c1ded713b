//! What a backend implements, and what it is handed.
//!
//! The engine owns order, concurrency, retries and cancellation. A backend turns one resource at a time into
//! something real, and says what it sees. See [`Backend`].

mod backend;
mod components;
#[doc(hidden)]
pub mod drive;
mod error;
mod exec;
mod intent;
pub mod layout;
mod observe;
mod offer;
mod options;
mod planned;
mod prepare;
#[doc(hidden)]
pub mod protocol;
mod scope;
mod serve;
mod whole;

pub use async_trait::async_trait;
pub use backend::Backend;
pub use components::{EpisodeMove, Evaluator, Orchestrator, ParticipantRuntime, Report, Reports};
pub use error::{Error, ErrorKind};
pub use exec::{Command, Exit, LogLine, LogStream, Process};
pub use intent::{Change, FeatureCommand, Holding, Inputs, Intent, Progress, Realized};
pub use observe::{Hint, Hints, Instance, Interface, Observed, Presence, ProcessState, Service};
pub use offer::Offer;
pub use options::Options;
pub use planned::{
    Placed, PlannedFeature, PlannedNode, planned_account, planned_content, planned_feature, planned_node,
    planned_volume,
};
pub use prepare::{Decision, Effect, Prepared, Proposal, Shortfall, Wanted};
/// The types that the `planned_*` readers return.
pub use reeve_sdl::model;
pub use scope::Scope;
pub use serve::serve;
pub use whole::{Outcomes, PlanProvisioner, WholePlan};

// So that a backend needs no other dependency.
pub use futures_util;
pub use reeve_contracts::{
    self as contracts, Address, Diagnostic, Json, Observation, ObservationStrength, ObservedValue, Resource,
    ResourceType, Target, VerificationScope, Waiver,
};
pub use serde;
pub use serde_json;
pub use tokio;
