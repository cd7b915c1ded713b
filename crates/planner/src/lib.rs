//! Turns a scenario into plans, and holds a backend's results to them.
//!
//! [`compile`] does all that depends only on the scenario and the backend. [`Compiled::diff`] compares the result
//! with what exists, [`Compiled::plans`] writes that as RAES's three plans, and [`gate::judge`] checks what a backend
//! returns. Nothing here does I/O, reads a clock or draws a random number.

mod address;
mod admission;
mod authority;
mod choices;
mod compile;
mod compiled;
mod diagram;
mod diff;
mod explain;
mod finding;
pub mod gate;
mod order;
mod reconcile;
mod runtime;
mod sections;
mod steps;
mod wire;

pub use compile::compile;
pub use compiled::Compiled;
pub use diagram::Diagram;
pub use diff::{Baseline, Diff, deletes};
pub use explain::Decision;
pub use finding::{StandIn, Waived};
pub use order::{Planned, order};
pub use reconcile::{Reconciliation, reconcile};
use reeve_contracts::Target;
pub use steps::{Cause, Step, removals, steps};
pub use wire::{Credentials, PlanView, Plans};

/// The target of a dry run that names no manifest. It admits what the default of RAES 5.0.0 does, and builds nothing.
pub fn default_target() -> Target {
    Target::from_manifest_json(include_bytes!("default-manifest.json")).expect("the built-in manifest is valid")
}
