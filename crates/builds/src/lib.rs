//! Contract builds: a program whose units are planned like a scenario's resources, and each built by a pipeline run.
//! It is a part of Reeve's server, and no interface for others.
//!
//! An [`Input`] is planned against a *ledger* of what was built. An apply gives each contract that is ready to a
//! *workshop*, which is an environment with fresh nodes, and enters what comes of it. Start at [`Builds`].
#![doc(hidden)]

mod apply;
mod brief;
mod claims;
mod input;
mod ledger;
mod plan;
mod project;
mod service;
mod status;
mod stored;
mod work;
mod workshop;

pub use input::{Input, MAX_FILE_BYTES};
pub use service::Builds;
