//! The SDK for Reeve backends. `docs/backends.md` in Reeve's repository is the guide, with a whole backend.
//!
//! The engine owns order, concurrency, retries and cancellation. A backend turns one resource at a time into
//! something real, and says what it sees.
//!
//! | To | Use |
//! |---|---|
//! | build things | [`Backend`], under [`macro@async_trait`] |
//! | say what can be built | [`Offer`] |
//! | read what is asked for | [`planned_node`], [`planned_content`] and the other `planned_*`, which give [`model`]'s types |
//! | choose addresses, ids and firewall rules as other backends do | [`layout`] |
//! | apply only whole plans | [`PlanProvisioner`] |
//! | run workflows, scoring or episodes in the engine's place | [`Orchestrator`], [`Evaluator`], [`ParticipantRuntime`] |
//! | be a program that the stock `reeve` runs | [`serve()`] |
//!
//! It re-exports [`tokio`], [`serde`], [`serde_json`], [`futures_util`] and RAES's [`contracts`], so a backend needs
//! no other dependency.

mod backend;
mod components;
#[doc(hidden)]
pub mod drive;
mod error;
mod exec;
mod inputs;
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
pub use exec::{Command, Connection, Exit, LogLine, LogStream, Process, Window};
pub use inputs::{Blob, BuildContext, Inputs, Output, SourceFile, SourceFiles};
pub use intent::{Change, FeatureCommand, Holding, Intent, Outage, Progress, Realized};
pub use observe::{Hint, Hints, Instance, Interface, Observed, Presence, ProcessState, PublishedPort, Service};
pub use offer::Offer;
pub use options::Options;
pub use planned::{
    Placed, PlannedFeature, PlannedNode, planned_account, planned_artifact, planned_content, planned_feature,
    planned_node, planned_volume,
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

#[cfg(doctest)]
#[doc = include_str!("../guide.md")]
struct TheGuideCompiles;
