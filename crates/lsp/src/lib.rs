//! A language server for scenario files. It is a part of the `reeve` command, and no interface for others.
//!
//! What is wrong, what fits and what a name means are [`reeve_sdl`]'s to say. This crate keeps the editor's
//! documents, and translates between its positions and theirs.
#![doc(hidden)]

mod answers;
mod diagnostics;
mod positions;
mod server;
mod streams;
mod workspace;

pub use server::{Error, serve};
pub use streams::serve_streams;
