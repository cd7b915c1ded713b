//! The documents of the routes that Reeve adds to RAES's. Those that RAES defines are in [`reeve_contracts`].
//!
//! Make a request with its constructor or its `Default`, and then set its fields:
//!
//! ```
//! let mut scenario = reeve_wire::Scenario::new("name: lab\nnodes: {web: {type: compute}}");
//! scenario.backend = Some("docker".into());
//! scenario.directions.targets.insert("web".into());
//! ```
//!
//! # Growth
//!
//! A later release may add fields and variants, so match with `..` and `_`. To make a reply for a test, read it from
//! JSON. A server refuses a request with a field that it does not know.
//!
//! A client that is older than its server passes over a new field of Reeve's own replies. It reads a new kind of
//! [`Happening`], [`Cause`], [`RunHappening`](reeve_contracts::run::RunHappening), [`Turn`](runner::Turn),
//! [`Activity`](runner::Activity) or [`Question`](agents::Question) as that type's `Other`, which keeps none of its
//! fields. It cannot read these, and the whole reply or event that holds one is an error:
//!
//! - a new variant of any other enum, here or in [`reeve_contracts`]: a word such as a [`Condition`], a [`Stage`] or an
//!   [`AgentStatus`](agents::AgentStatus), or a kind such as an [`Exit`] or an
//!   [`Evidence`](reeve_contracts::run::Evidence);
//! - a new field of a type that is also sent in requests, such as a [`SavedPlan`], a [`Quota`] or a
//!   [`Decision`](agents::Decision);
//! - a new field of a document that RAES defines as closed.
//!
//! The feature `exhaustive` is for Reeve's server alone, which writes replies as literals. It takes
//! `#[non_exhaustive]` away for the whole build, so code that needs it may break with any release.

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
