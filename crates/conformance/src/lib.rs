//! Judges a Reeve backend or a RAES server from outside.

pub mod fixtures;
mod profile;
mod report;

pub use profile::Profile;
pub use report::{Basis, Case, Corpus, Outcome, Report, Verdict};
