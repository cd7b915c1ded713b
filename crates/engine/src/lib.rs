//! Reeve's control plane.
//!
//! A request is *admitted* as an operation, which is durable before its receipt is returned. Each environment runs
//! its operations one at a time: the engine *drafts* the work against what is stored and what the backend sees,
//! *executes* it as a graph, with every intent in the journal before its effect, holds each result to the plan at
//! the *gate*, and *publishes* the outcomes as one snapshot revision. What a crash interrupted is settled by
//! observing, and a child operation does what is left.
//!
//! Start at [`Engine`] and [`Environment`]. It is a part of Reeve, and no interface for others.
#![doc(hidden)]

// The engine, its environments, and which engine works where.
mod config;
mod directory;
mod engine;
mod environment;
mod ownership;

// From a request to an operation in a queue.
mod access;
mod admission;
mod audit;
mod directions;
mod job;

// An operation's turn.
mod act;
mod event;
mod execution;
mod lane;
mod planning;
mod recovery;
mod worker;

// What a turn works with: the scenario, the store's word, and the backend's.
mod artifacts;
mod generation;
mod reports;
mod secrets;
mod stored;
mod substrate;

// What goes on in a lab that is up.
mod custody;
mod drift;
mod episodes;
mod nodes;
mod runs;
mod upkeep;
mod views;

mod clock;
mod error;

pub use access::{Actor, InvalidToken, Permission};
pub use clock::{Backoff, now};
pub use config::{Catalogue, Config, UnknownBackend};
pub use custody::{Commits, Custody, Scene};
pub use directions::Order;
pub use directory::{ClaimError, Restored, StateDirectory};
pub use engine::Engine;
pub use environment::{Environment, EnvironmentName};
pub use episodes::Wish;
pub use error::Error;
pub use event::{Event, Failure, Happening};
pub use generation::Desired;
pub use ownership::{Owner, Peer, ReplicaConfig};
pub use planning::{Obstacle, PlannedChange, Plans, Position, Preview, Switch, preview};
// What the signatures above mention, so that a caller needs no other crate.
pub use reeve_backend::{
    BuildContext, Command, Connection, Effect, ErrorKind as BackendErrorKind, Exit, Instance, Outage, Presence,
    Process, SourceFile, SourceFiles, Window,
};
pub use reeve_sdl::{Bundle, Report, Severity};
pub use reeve_store::{BackupSummary, Postgres};
pub use reeve_wire::{
    Cause, Directions, HistoryEntry, NewToken, Quota, RepairPolicy, Request, Resolution, Restraint, Stage, Upkeep,
};
pub use runs::{Contractor, Errand, ErrandDone, Steer};
pub use upkeep::{LONGEST_TTL, UpkeepConfig};
pub use views::{EnvironmentStatus, ResourceStatus};

/// Runs work whose cost grows with the scenario where it cannot stall the requests of other environments.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await?
}
