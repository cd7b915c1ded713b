//! The `reeve` command: a client of the API, and the one place where concrete parts are wired together.
#![allow(dead_code)]

mod changes;
mod cli;
mod commands;
mod exit;
mod source;
mod terminal;

use std::{panic, process::ExitCode};

use clap::Parser;

use crate::exit::{Exit, Failure};

fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    let bug = |_| Err(Failure::new(Exit::Bug, "this is a bug in Reeve; please report it, with the lines above"));
    let outcome = panic::catch_unwind(|| commands::run(cli)).unwrap_or_else(bug);
    outcome.inspect_err(terminal::explain).unwrap_or_else(|failure| failure.exit).into()
}
