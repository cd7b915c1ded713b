//! Turns a scenario into RAES's three plans: provisioning, orchestration and evaluation.
//!
//! [`compile()`] does all that depends only on the scenario and the backend. [`Compiled::diff`] compares the result
//! with what exists, and [`Compiled::plans`] writes that as RAES does. [`reconcile()`] compares two scenarios. Nothing
//! here does I/O, reads a clock or draws a random number.
//!
//! ```
//! use std::collections::BTreeSet;
//!
//! use reeve_contracts::{ChangeAction, PlanScope};
//! use reeve_planner::{Baseline, Credentials, compile, default_target};
//! use reeve_sdl::{Bundle, Parameters, load};
//!
//! let scenario = load(&Bundle::from_text("{name: lab, nodes: {web: {type: compute}}}"), &Parameters::new())?;
//! let compiled = compile(&scenario, &default_target(), &PlanScope::default());
//! let diff = compiled.diff(&Baseline::default(), &BTreeSet::new());
//! assert_eq!(diff.steps()[0].action, ChangeAction::Create);
//! compiled.plans(&diff, Credentials::Redacted).write_pretty(&mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
#[doc(hidden)]
pub mod gate;
mod order;
mod reconcile;
mod runtime;
mod sections;
mod steps;
mod wire;

pub use compile::compile;
pub use compiled::Compiled;
pub use diff::{Baseline, Diff};
pub use finding::{StandIn, Waived};
pub use reconcile::{Reconciliation, reconcile};
use reeve_contracts::Target;
pub use steps::{Cause, Step};
pub use wire::{Credentials, PlanView, Plans};

// What only Reeve's own crates need.
#[doc(hidden)]
pub use self::{
    diagram::Diagram,
    diff::deletes,
    explain::Decision,
    order::{Planned, order},
    steps::{removals, steps},
};

/// The target of a dry run that names no manifest. It admits what the default of RAES 5.0.0 does, and builds nothing.
pub fn default_target() -> Target {
    Target::from_manifest_json(include_bytes!("default-manifest.json")).expect("the built-in manifest is valid")
}
