//! `reeve schema`.

use crate::{
    exit::{Exit, Outcome},
    terminal,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The file to describe
    #[arg(value_enum, default_value_t = Subject::Scenario)]
    subject: Subject,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// NAME.sdl.yaml
    Scenario,
    /// NAME.reeve.toml
    SideFile,
}

pub(super) fn run(args: &Args) -> Outcome {
    terminal::document(&match args.subject {
        Subject::Scenario => reeve_sdl::scenario_schema(),
        Subject::SideFile => reeve_sdl::side_file_schema(),
    })?;
    Ok(Exit::Done)
}
