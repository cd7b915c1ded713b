//! The commands that run a scenario, and that look at runs.

mod archive;
mod export;
mod follow;
mod lab;
mod output;
mod past;
mod repeat;
mod run;
mod runs;
mod turn;
mod verify;

use clap::Subcommand;

pub(super) use self::{
    follow::carried_out,
    lab::{is_for_one_run, latest},
    repeat::pointing,
    run::defer,
};
use crate::{
    cli::{Place, examples},
    exit::Outcome,
    patience::as_client,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Running {
    /// Build a scenario, run its workflows and stories, score it, report, and take down what was built
    #[command(after_help = examples!(
        "reeve run drill.sdl.yaml",
        "reeve run drill.sdl.yaml --keep --speed 10          Hurry the timeline, and leave the lab up",
        "reeve run drill.sdl.yaml --report junit.xml         For a CI system",
        "reeve run drill.sdl.yaml --repeat 20 --jobs 4       Pass rates, from isolated copies",
        "reeve run task.sdl.yaml --agent oncall=./agent.py   Your own program plays an agent",
        "reeve run task.sdl.yaml --agent oncall=runner --model small --model-url http://127.0.0.1:8080/v1/",
    ))]
    Run(Box<run::Args>),
    /// List runs, or show, follow or steer one
    #[command(after_help = examples!("reeve runs", "reeve runs show 3 --report run.html", "reeve runs fire outage"))]
    Runs(runs::Args),
    /// Write a run's scenario, plans, history, provenance, evidence and transcripts as one archive
    #[command(after_help = examples!("reeve export", "reeve export 3 --out drill.tar.gz"))]
    Export(export::Args),
    /// Check that an archive of a run is whole, and agrees with itself; exit 5 if not
    #[command(after_help = examples!("reeve verify drill-run-3.tar.gz", "reeve verify drill.tar.gz --digest sha256:9f86…"))]
    Verify(verify::Args),
}

pub(crate) fn run(place: &Place, command: Running) -> Outcome {
    match command {
        Running::Run(args) => as_client(async |interrupt| run::run(place, &args, interrupt).await),
        Running::Runs(args) => as_client(async |_| runs::run(place, args).await),
        Running::Export(args) => as_client(async |interrupt| export::run(place, args, interrupt).await),
        Running::Verify(args) => as_client(async |_| verify::run(args).await),
    }
}
