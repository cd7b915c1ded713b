//! Reeve's control plane.
//!
//! A request is *admitted* as an operation, which is durable before its receipt is returned. Each environment runs
//! its operations one at a time: the engine *drafts* the work against what is stored and what the backend sees,
//! *executes* it as a graph, with every intent in the journal before its effect, holds each result to the plan at
//! the *gate*, and *publishes* the outcomes as one snapshot revision. What a crash interrupted is settled by
//! observing, and a child operation does what is left.
//!
//! Start at [`Engine`] and [`Environment`].

mod access;
mod act;
mod admission;
mod artifacts;
mod audit;
mod backoff;
mod backup;
mod config;
mod custody;
mod directions;
mod directory;
mod drift;
mod engine;
mod environment;
mod episodes;
mod error;
mod event;
mod execution;
mod files;
mod generation;
mod history;
mod job;
mod lane;
mod orphans;
mod ownership;
mod page;
mod planning;
mod quota;
mod reach;
mod recovery;
mod reports;
mod resolution;
mod runs;
mod scene;
mod secrets;
mod sources;
mod status;
mod stored;
mod substrate;
mod summary;
mod tokens;
mod tools;
mod upkeep;
mod wording;
mod worker;

pub use access::{Actor, Permission};
pub use backoff::Backoff;
pub use backup::Restored;
pub use config::{Catalogue, Config, UnknownBackend};
pub use directions::Order;
pub use directory::{ClaimError, StateDirectory};
pub use engine::Engine;
pub use environment::{Environment, EnvironmentName};
pub use episodes::Wish;
pub use error::Error;
pub use event::{Event, Failure, Happening};
pub use generation::Desired;
pub use ownership::{Owner, Peer, ReplicaConfig};
pub use planning::{Obstacle, PlannedChange, Plans, Position, Preview, Switch, preview};
// What the signatures above mention, so that a caller needs no other crate.
pub use custody::{Commits, Custody};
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
pub use scene::Scene;
pub use status::{EnvironmentStatus, ResourceStatus};
pub use tokens::InvalidToken;
pub use upkeep::{LONGEST_TTL, UpkeepConfig};

pub fn now() -> reeve_contracts::Timestamp {
    jiff::Timestamp::now().into()
}

/// Runs work whose cost grows with the scenario where it cannot stall the requests of other environments.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await?
}
