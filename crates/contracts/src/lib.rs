//! The types that Reeve shares with RAES 5.0.0 on the wire, with their invariants.
//!
//! Nothing here does I/O, reads a clock or is async.

mod address;
pub mod canonical;
mod diagnostic;
mod json;
mod resource;
mod vocabulary;
mod waiver;

pub use address::{Address, InvalidAddress};
pub use canonical::Digest;
pub use diagnostic::{Diagnostic, Severity};
pub use json::Json;
pub use resource::{ChangeAction, Domain, Resource, ResourceType};
pub use vocabulary::UnknownTerm;
pub use waiver::Waiver;
