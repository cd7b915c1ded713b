//! `reeve pipeline`.

mod input;
mod lab;
mod project;
mod run;
mod show;

use std::path::PathBuf;

use clap::Subcommand;

use crate::{
    cli::{Place, Report, examples},
    exit::Outcome,
    patience::as_client,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Pipeline {
    /// Check a project's pipelines, agents, contracts and tools, and show each mistake at its place
    #[command(after_help = examples!("reeve pipeline validate", "reeve pipeline validate --strict ../shop"))]
    Validate {
        /// The directory that has `.studio`, or the project's folder itself
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Refuse a project that has warnings
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        report: Report,
    },

    /// List a project's pipelines
    #[command(after_help = examples!("reeve pipeline list", "reeve pipeline list ../shop --format json"))]
    List {
        /// The directory that has `.studio`, or the project's folder itself
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[command(flatten)]
        report: Report,
    },

    /// Run a pipeline, in the scenario that is up or else in a node of its own, and print its output
    #[command(after_help = examples!(
        "reeve pipeline run fix --input 'the parser drops comments' --out .",
        "reeve pipeline run notes --input-file release.yaml --model-script model.toml",
    ))]
    Run(Box<run::Start>),

    /// Show a run's stages and attempts or, with no ID, list the runs
    #[command(after_help = examples!("reeve pipeline status", "reeve pipeline status pipe-3f9c2a7b1d2e --format json"))]
    Status {
        /// The run
        id: Option<String>,
        /// Print it as RAES's workflow states and histories, in JSON
        #[arg(long, requires = "id")]
        history: bool,
        #[command(flatten)]
        report: Report,
    },

    /// Show what has happened in a run
    #[command(after_help = examples!("reeve pipeline logs pipe-3f9c2a7b1d2e -f"))]
    Logs {
        /// The run
        id: String,
        /// Go on until it ends. With `--format json`, each line is a document
        #[arg(long, short)]
        follow: bool,
        #[command(flatten)]
        report: Report,
    },

    /// End a run, with its episodes and its child runs
    #[command(after_help = examples!("reeve pipeline cancel pipe-3f9c2a7b1d2e"))]
    Cancel {
        /// The run
        id: String,
    },

    /// Run again what a run did not finish, or take up one that still goes on
    #[command(after_help = examples!("reeve pipeline resume pipe-3f9c2a7b1d2e", "reeve pipeline resume pipe-3f9c2a7b1d2e --from plan"))]
    Resume(Box<run::Resume>),
}

pub(crate) fn run(place: &Place, command: Pipeline) -> Outcome {
    match command {
        Pipeline::Validate { dir, strict, report } => super::validate::judge(
            &project::read(&dir)?.1,
            format_args!("The project in {}", dir.display()),
            strict,
            report.format,
        ),
        Pipeline::List { dir, report } => project::list(&dir, report.format),
        Pipeline::Run(args) => as_client(async |interrupt| run::start(place, &args, interrupt).await),
        Pipeline::Resume(args) => as_client(async |interrupt| run::resume(place, &args, interrupt).await),
        Pipeline::Status { id: None, report, .. } => as_client(async |_| show::runs(place, report.format).await),
        Pipeline::Status { id: Some(id), history: true, .. } => as_client(async |_| show::history(place, &id).await),
        Pipeline::Status { id: Some(id), report, .. } => {
            as_client(async |_| show::status(place, &id, report.format).await)
        }
        Pipeline::Logs { id, follow, report } => {
            as_client(async |_| show::logs(place, &id, follow, report.format).await)
        }
        Pipeline::Cancel { id } => as_client(async |_| show::cancel(place, &id).await),
    }
}
