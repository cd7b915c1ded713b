//! A language server for scenario files.
//!
//! What is wrong, what fits and what a name means are [`reeve_sdl`]'s to say. This crate keeps the editor's
//! documents, and translates between its positions and theirs.

mod answers;
mod diagnostics;
mod positions;
mod server;
mod streams;
mod workspace;

pub use server::{Error, serve};
pub use streams::serve_streams;
