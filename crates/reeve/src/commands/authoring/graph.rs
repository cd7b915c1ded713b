//! `reeve graph`.

use std::path::PathBuf;

use reeve_contracts::PlanScope;
use reeve_planner::Diagram;

use crate::{
    cli::Variables,
    exit::{Exit, Outcome},
    source::Source,
    terminal,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The scenario file, unless it is the only one here
    file: Option<PathBuf>,
    /// What to draw
    #[arg(long, value_enum, default_value_t = Subject::Network)]
    of: Subject,
    /// The language to draw it in
    #[arg(long, value_enum, default_value_t = Language::Dot)]
    format: Language,
    #[command(flatten)]
    variables: Variables,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// Hosts, switches, links and relationships
    Network,
    /// Each resource, and what must exist before it
    Plan,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Language {
    Dot,
    Mermaid,
}

pub(super) fn run(args: Args) -> Outcome {
    let source = Source::read(&super::scenario(args.file)?)?;
    let scenario = source.load(&source.parameters(&args.variables)?)?;
    let diagram = match args.of {
        Subject::Network => Diagram::of_network(&scenario),
        Subject::Plan => Diagram::of_plan(&reeve_planner::compile(
            &scenario,
            &reeve_planner::default_target(),
            &PlanScope::default(),
        )),
    };
    terminal::result(match args.format {
        Language::Dot => diagram.to_dot(),
        Language::Mermaid => diagram.to_mermaid(),
    })?;
    Ok(Exit::Done)
}
