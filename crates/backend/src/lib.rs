//! The SDK for Reeve backends.
//!
//! A backend makes a scenario's resources real on some substrate, one at a time, and says what it sees. The engine
//! owns planning, order, concurrency, retries, recovery and records. Implement four methods of [`Backend`] and call
//! [`serve()`], and `reeve up --backend remote:PROGRAM` builds with it. This one keeps a file for each resource:
//!
//! ```no_run
//! use std::{fs, io::ErrorKind::NotFound, path::PathBuf, process::ExitCode};
//!
//! use reeve_backend::{
//!     Backend, Change, Error, Holding, Intent, Observed, Offer, Presence, Realized, Scope, Target, async_trait,
//! };
//!
//! struct Notes;
//!
//! fn note(scope: &Scope, intent: &Intent) -> PathBuf {
//!     scope.directory.join(intent.resource.address.as_str())
//! }
//!
//! #[async_trait]
//! impl Backend for Notes {
//!     fn target(&self) -> Target {
//!         Offer::new("notes", "0.1.0", "x-example:notes").build().expect("RAES knows these terms")
//!     }
//!
//!     async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
//!         scope.claim()?;
//!         let written = fs::write(note(scope, &change.intent), "built");
//!         written.map(|()| Realized::default()).map_err(|error| Error::failed(error.to_string()))
//!     }
//!
//!     async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
//!         scope.claim()?;
//!         match fs::remove_file(note(scope, holding.latest())) {
//!             Err(error) if error.kind() != NotFound => Err(Error::failed(error.to_string())),
//!             _ => Ok(()),
//!         }
//!     }
//!
//!     async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
//!         Observed::from(match fs::exists(note(scope, intent)) {
//!             Ok(true) => Presence::Present(Realized::default()),
//!             Ok(false) => Presence::Absent,
//!             Err(error) => Presence::Unknown(error.to_string()),
//!         })
//!     }
//! }
//!
//! fn main() -> ExitCode {
//!     reeve_backend::serve(|_options| Ok(Notes))
//! }
//! ```
//!
//! `docs/backends.md` in Reeve's repository is the guide. Its backend is complete, and passes the suite of the crate
//! `reeve-conformance`, which names each rule that a backend breaks.
//!
//! # Five words
//!
//! | Word | Meaning |
//! |---|---|
//! | [`Resource`] | One network, node, account, piece of content, feature, volume or artifact, as the planner gives it. |
//! | [`Intent`] | A resource with all else that building it takes. It is durable before any call acts on it. |
//! | [binding](Decision::binding) | The backend's own choices for a resource, made in `prepare` and kept in its intent. |
//! | [`Holding`] | The intents at one address whose effects may exist, and so what there is to clean up. |
//! | [`Scope`] | The environment that a call concerns. |
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | say what can be built | [`Offer`] |
//! | read what is asked for | [`planned_node`], [`planned_content`] and the other `planned_*`, which give [`model`]'s types |
//! | choose names and addresses, or refuse a part of a scenario | [`Backend::prepare`] |
//! | allot addresses and ids, and read ACLs, as other backends do | [`layout`] |
//! | say why a call failed, and whether to try it again | [`Error`] |
//! | run commands in nodes | [`Backend::exec`] |
//! | apply only whole plans | [`PlanProvisioner`] |
//! | run workflows, scoring or episodes in the engine's place | [`Orchestrator`], [`Evaluator`], [`ParticipantRuntime`] |
//!
//! The crate re-exports [`tokio`], [`serde`], [`serde_json`], [`futures_util`], [`ipnet`] and RAES's [`contracts`], so
//! a backend needs no other dependency. Their macros must be told where they are:
//!
//! ```
//! #[derive(reeve_backend::serde::Serialize)]
//! #[serde(crate = "reeve_backend::serde")]
//! struct Binding {
//!     port: u16,
//! }
//! ```
//!
//! Tokio's is `#[tokio::test(crate = "reeve_backend::tokio")]`.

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
pub use ipnet;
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
