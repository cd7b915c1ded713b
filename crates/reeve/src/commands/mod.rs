//! A module for each command.

mod dry_run;
mod validate;

use crate::{
    cli::{Cli, Command},
    exit::{Exit, Failure, Outcome},
};

pub(crate) fn run(Cli { command }: Cli) -> Outcome {
    match command {
        Command::Validate(args) => validate::run(&args),
        Command::Plan(args) => dry_run::plan(&args),
        Command::Reconcile(args) => dry_run::reconcile(&args),
    }
}

fn refused_as_strict() -> Failure {
    Failure::new(Exit::Refused, "--strict refuses a scenario that has warnings")
}
