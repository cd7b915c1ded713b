//! `reeve man`.

use std::{fs, path::Path};

use clap::CommandFactory;

use crate::{
    cli::Cli,
    exit::{Exit, Failure, Outcome},
};

pub(super) fn run(directory: &Path) -> Outcome {
    fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), directory))
        .map_err(|error| Failure::because(Exit::Unable, format!("cannot write to {}", directory.display()), &error))?;
    Ok(Exit::Done)
}
