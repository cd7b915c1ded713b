//! The options that many commands share, and the parsers of their values.

use std::{
    fmt::Display,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    parser::ValueSource,
};
use reeve_engine::{EnvironmentName, LONGEST_TTL};
use serde::Serialize;

use crate::{
    backend::BackendArgs,
    commands::Command,
    exit::Failure,
    terminal::{self, Table, style},
};

/// The text that ends a command's help.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("\x1b[1m\x1b[32mExamples:\x1b[0m", $("\n  ", $line),+) };
}
pub(crate) use examples;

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
    #[command(flatten)]
    pub(crate) place: Place,
}

/// Which environment a command is about, and where its engine is.
#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Place {
    /// The directory that holds Reeve's state
    #[arg(long, global = true, value_name = "DIR", env = "REEVE_STATE", default_value = ".reeve")]
    pub(crate) state: PathBuf,
    /// The environment; one state directory holds many
    #[arg(long, global = true, value_name = "NAME", default_value_t)]
    pub(crate) env: EnvironmentName,
    /// Use the `reeve serve` at this URL, with the token in REEVE_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// Trust an https:// server only if an authority in this PEM file vouches for it
    #[arg(long, global = true, value_name = "FILE", env = "REEVE_CA")]
    pub(crate) ca: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) database: crate::database::Database,
    /// Whether `--env` was given, even as `default`.
    #[arg(skip)]
    pub(crate) names_env: bool,
}

impl Cli {
    /// Reads the process's arguments, or exits with help or a usage error.
    pub(crate) fn read() -> Self {
        let matches = Self::command().get_matches();
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        cli.place.names_env = matches.value_source("env") == Some(ValueSource::CommandLine);
        cli
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints a result.
    pub(crate) fn print(self, document: &impl Serialize, text: impl Display) -> Result<(), Failure> {
        match self {
            Self::Json => terminal::document(document),
            Self::Text => terminal::result(text),
        }
    }

    /// Prints a list. A table with no rows is no result, so stderr gets `if_empty` in its place.
    pub(crate) fn list<const N: usize>(
        self,
        document: &impl Serialize,
        table: Table<N>,
        if_empty: impl Display,
    ) -> Result<(), Failure> {
        if self == Self::Text && table.is_empty() {
            terminal::say(if_empty);
            return Ok(());
        }
        self.print(document, table)
    }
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
    /// Take variables from a YAML or JSON mapping; may be repeated. Later files win, and --var wins over all
    #[arg(long = "var-file", value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
}

/// A scenario, and how it is to be built.
#[derive(Debug, Args)]
pub(crate) struct Build {
    /// The scenario file
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) variables: Variables,
    #[command(flatten)]
    pub(crate) backend: BackendArgs,
    /// Build what can be built where the backend would refuse, and disclose the rest
    #[arg(long)]
    pub(crate) stand_in: bool,
}

pub(crate) fn lifetime(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|ttl| *ttl <= LONGEST_TTL).ok_or("write at most `3650d`")
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let exact = |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
            text.parse().and_then(exact).ok().and_then(|signed| signed.try_into().ok())
        }
    };
    parsed.filter(|time| !time.is_zero()).ok_or("write a time above zero, such as `30`, `500ms` or `2m`")
}

/// A bare port is one of loopback.
pub(crate) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "write a port, or such as `0.0.0.0:8080` or `[::1]:8080`")
}

/// One of `all`, by its `name`. The help lists them.
pub(crate) fn one_of<T>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name))
        .try_map(move |word| all.iter().copied().find(|it| name(*it) == word).ok_or("there is no such value"))
}
