//! Contract builds: a program whose units are planned like a scenario's resources, and each built by a pipeline run.
//!
//! An [`Input`] is planned against a *ledger* of what was built. An apply gives each contract that is ready to a
//! *workshop*, which is an environment with fresh nodes, and enters what comes of it. Start at [`Builds`].

mod apply;
mod brief;
mod input;
mod ledger;
mod plan;
mod project;
mod service;
mod status;
mod work;
mod workshop;

pub use input::{Input, MAX_FILE_BYTES};
pub use service::Builds;
