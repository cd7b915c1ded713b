//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::terminal::style;

/// The text that ends a command's help.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("\x1b[1m\x1b[32mExamples:\x1b[0m", $("\n  ", $line),+) };
}

const STYLES: clap::builder::Styles = clap::builder::Styles::plain()
    .header(style::GOOD.bold())
    .usage(style::GOOD.bold())
    .literal(style::ACCENT.bold())
    .placeholder(style::ACCENT)
    .error(style::ERROR);

/// Turns a RAES scenario file into a running environment.
#[derive(Debug, Parser)]
#[command(name = "reeve", version, styles = STYLES, after_help = examples!(
    "reeve up lab.sdl.yaml    Build it; after an edit, apply only the change",
    "reeve exec web -- id     Run a command in a node",
    "reeve down               Remove it all",
))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check a scenario, and show each mistake at its place
    #[command(after_help = examples!("reeve validate lab.sdl.yaml", "reeve validate --strict lab.sdl.yaml"))]
    Validate(Validate),
    /// Show what `up` would do now
    #[command(after_help = examples!(
        "reeve plan lab.sdl.yaml                         What would change, and why",
        "reeve plan lab.sdl.yaml --format json           RAES's dry run, from an empty snapshot",
        "reeve plan lab.sdl.yaml --format json --live    The real plan",
    ))]
    Plan(Plan),
    /// Show what would change between two scenarios, reading no state
    #[command(after_help = examples!("reeve reconcile before.sdl.yaml after.sdl.yaml"))]
    Reconcile(Reconcile),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Debug, Args)]
pub(crate) struct Report {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub(crate) format: Format,
}

#[derive(Debug, Args)]
pub(crate) struct Variables {
    /// Set one of the scenario's variables; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) values: Vec<(String, String)>,
}

/// A scenario, and how it is to be built.
#[derive(Debug, Args)]
pub(crate) struct Build {
    /// The scenario file
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) variables: Variables,
}

#[derive(Debug, Args)]
pub(crate) struct Validate {
    /// The scenario file
    pub(crate) file: PathBuf,
    /// Refuse a file that has warnings
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    pub(crate) build: Build,
    /// Make a dry run for this backend-manifest-v2 file, from an empty snapshot
    #[arg(long, value_name = "FILE")]
    pub(crate) manifest: Option<PathBuf>,
    /// Refuse a file that has warnings
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Reconcile {
    /// The scenario whose plan stands for what exists
    pub(crate) baseline: PathBuf,
    /// The scenario to plan against it
    pub(crate) candidate: PathBuf,
    #[command(flatten)]
    pub(crate) variables: Variables,
    /// Plan for this backend-manifest-v2 file
    #[arg(long, value_name = "FILE")]
    pub(crate) manifest: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) report: Report,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
