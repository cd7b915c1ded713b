//! The `reeve` command: a client of the API, and the one place where concrete parts are wired together.

mod backend;
mod build;
mod cast;
mod changes;
mod cli;
mod commands;
mod database;
mod directions;
mod engine;
mod exit;
mod patience;
mod progress;
mod report;
mod source;
mod terminal;
mod waivers;

use std::{panic, process::ExitCode};

use crate::exit::{Exit, Failure};

fn main() -> ExitCode {
    // Only a process with one thread can enter namespaces, so this comes before all else.
    if let Some(code) = reeve_backend_local::run_if_supervisor() {
        return code;
    }
    let cli = cli::Cli::read();
    let bug = |_| Err(Failure::new(Exit::Bug, "this is a bug in Reeve; please report it, with the lines above"));
    let outcome = panic::catch_unwind(|| commands::run(cli)).unwrap_or_else(bug);
    outcome.inspect_err(terminal::explain).unwrap_or_else(|failure| failure.exit).into()
}
