//! The commands that help to write a scenario. Only `explain` reads state, and none makes any.

mod explain;
mod format;
mod graph;
mod import;
mod init;
mod lock;
mod lsp;
mod schema;
mod transform;

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Subcommand;

use crate::{
    cli::{Place, examples},
    exit::{Exit, Failure, Outcome},
    patience::as_client,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Authoring {
    /// Write a first scenario, and its side file, in this directory
    #[command(after_help = examples!("reeve init", "reeve init shop"))]
    Init(init::Args),
    /// Write a scenario from another tool's file
    #[command(subcommand, after_help = examples!("reeve import compose compose.yaml >lab.sdl.yaml"))]
    Import(import::Command),
    /// Rewrite old spellings, and keep comments, order and units
    #[command(after_help = examples!("reeve fmt", "reeve fmt --check lab.sdl.yaml kits/"))]
    Fmt(format::Args),
    /// Pin a scenario's imports in raes.lock.json
    #[command(after_help = examples!("reeve lock lab.sdl.yaml", "reeve lock --check"))]
    Lock(lock::Args),
    /// Rename or remove a declaration, wholly or not at all
    #[command(subcommand, after_help = examples!("reeve transform rename lab.sdl.yaml nodes.web shop"))]
    Transform(transform::Command),
    /// Draw a scenario's network, or the order of its plan
    #[command(after_help = examples!("reeve graph | dot -Tsvg >lab.svg", "reeve graph --of plan --format mermaid"))]
    Graph(graph::Args),
    /// Show why a resource would change, and who decided each of its values
    #[command(after_help = examples!("reeve explain web", "reeve explain provision.node.web lab.sdl.yaml"))]
    Explain(explain::Args),
    /// Print the JSON Schema of a scenario, for an editor
    #[command(after_help = examples!("reeve schema >scenario.schema.json", "reeve schema side-file"))]
    Schema(schema::Args),
    /// Serve an editor with diagnostics, completion, hover and definitions, on standard streams
    #[command(after_help = examples!("reeve lsp    An editor runs this, for files called *.sdl.yaml and *.reeve.toml"))]
    Lsp(lsp::Args),
}

pub(crate) fn run(place: &Place, command: Authoring) -> Outcome {
    match command {
        Authoring::Init(args) => init::run(&args),
        Authoring::Import(command) => import::run(command),
        Authoring::Fmt(args) => format::run(&args),
        Authoring::Lock(args) => lock::run(args),
        Authoring::Transform(command) => transform::run(&command),
        Authoring::Graph(args) => graph::run(args),
        Authoring::Explain(args) => as_client(async |_| explain::run(place, args).await),
        Authoring::Schema(args) => schema::run(&args),
        Authoring::Lsp(_) => lsp::run(),
    }
}

/// The files called `*.sdl.yaml` or `*.sdl.yml` in a directory, by name. There is at least one.
fn scenarios_in(directory: &Path) -> Result<Vec<PathBuf>, Failure> {
    let entries = fs::read_dir(directory).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let cannot =
        |error: std::io::Error| Failure::because(Exit::Usage, format!("cannot list {}", directory.display()), &error);
    let is_scenario =
        |path: &PathBuf| [".sdl.yaml", ".sdl.yml"].iter().any(|end| path.to_string_lossy().ends_with(end));
    let mut paths: Vec<_> = entries.map_err(cannot)?.iter().map(fs::DirEntry::path).filter(is_scenario).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    if paths.is_empty() {
        return Err(Failure::new(Exit::Usage, format!("there is no *.sdl.yaml in `{}`", directory.display()))
            .with_hint("name the file, or write one with `reeve init`"));
    }
    Ok(paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path).to_owned()).collect())
}

/// The file that was named, or else the only scenario here.
fn scenario(named: Option<PathBuf>) -> Result<PathBuf, Failure> {
    let found = named.map_or_else(|| scenarios_in(Path::new(".")), |path| Ok(vec![path]))?;
    let several = |_| Failure::new(Exit::Usage, "there are several scenarios here").with_hint("name the file");
    <[PathBuf; 1]>::try_from(found).map(|[path]| path).map_err(several)
}
