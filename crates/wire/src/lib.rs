//! The documents of the routes that Reeve adds to RAES's. Those that RAES defines are in `reeve_contracts`.
//!
//! A request is closed: the server refuses a field that it does not know. A reply may gain fields, so it is
//! `#[non_exhaustive]` to all but the server, which turns on the feature `exhaustive` to write it.

mod access;
pub mod agents;
pub mod builds;
mod exec;
pub mod gateway;
pub mod mail;
mod operation;
pub mod pipelines;
mod preview;
mod resource;
mod run;
pub mod runner;
mod scenario;
mod server;
mod sources;
mod status;
mod tools;
mod upkeep;
pub mod webhooks;

pub use access::{
    AuditEntry, AuditQuery, AuditTrail, ControlBinding, Identity, NewToken, Quota, QuotaUse, Token, TokenInfo,
    TokenState, Tokens,
};
pub use exec::{Channel, ExecEnd, ExecRequest, ExecResult, Exit, LogLine, Terminal, Window};
pub use operation::{
    EnvironmentEvent, Event, Events, Fault, Happening, History, HistoryEntry, OperationQuery, PageQuery, Request, Stage,
};
pub use preview::{
    Cause, Change, Effect, FieldChange, Obstacle, PlanFormat, Preview, PreviewDetail, RecordedPlans, SavedPlan,
};
pub use resource::{ResourceHistory, ResourceVersion};
pub use run::{NewRun, RunBasis, RunEvents, Runs, StopRun};
pub use scenario::Scenario;
pub use server::{EnvironmentSummary, Environments, Health, HealthStatus, Problem};
pub use sources::{BuildContext, SourceFile, SourceFiles};
pub use status::{
    Condition, EnvironmentStatus, Interface, Node, Process, PublishedPort, ResourceStatus, Service, Standing,
};
pub use tools::{Directions, Disposition, Resolution, Rollback};
pub use upkeep::{
    Drift, DriftSpell, Orphans, Period, PolicyChoice, Removed, Repair, RepairPolicy, Restraint, Retention, Setback,
    Upkeep,
};
