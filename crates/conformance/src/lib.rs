//! Judges a Reeve backend or a RAES server from outside.
//!
//! A backend's own tests need one line:
//!
//! ```no_run
//! # fn my_backend() -> impl reeve_backend::Backend { reeve_backend_sim::SimBackend::new() }
//! reeve_conformance::assert_conforms(my_backend());
//! ```
//!
//! A [`Suite`] chooses cases, judges servers too, and returns a [`Report`]. [`fixtures::judge`] judges the documents
//! that RAES publishes.

mod backend;
mod documents;
pub mod fixtures;
mod halt;
mod manifest;
mod profile;
mod report;
mod script;
mod server;
mod suite;

pub use halt::Error;
pub use profile::Profile;
pub use report::{Basis, Case, Corpus, Outcome, Report, Verdict};
pub use suite::{Suite, assert_conforms};
