//! `reeve bridge`: becomes the Python program that runs a RAES backend.

use std::{os::unix::process::CommandExt, path::PathBuf, process::Command};

use reeve_backend_remote::BRIDGE;

use crate::{
    exit::{Exit, Failure, Outcome},
    terminal,
};

/// The source travels in a variable, which keeps it out of `ps` and needs no file.
const BOOTSTRAP: &str = "import os; exec(compile(os.environ.pop('REEVE_BRIDGE'), 'reeve_bridge.py', 'exec'))";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The function that returns the backend's RuntimeTarget; each --backend-option is a keyword argument
    #[arg(value_name = "MODULE:FACTORY", required_unless_present = "print")]
    factory: Option<String>,
    /// The interpreter that has RAES and the backend installed
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    /// Print the bridge's source instead, to read it or to run it elsewhere
    #[arg(long, conflicts_with = "factory")]
    print: bool,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let Some(factory) = &args.factory else { return terminal::result(BRIDGE.trim_end()).map(|()| Exit::Done) };
    let error = Command::new(&args.python).args(["-c", BOOTSTRAP, factory]).env("REEVE_BRIDGE", BRIDGE).exec();
    Err(Failure::because(Exit::Unable, format!("cannot run {}", args.python.display()), &error)
        .with_hint("name the interpreter that has RAES with --python"))
}
