//! `reeve import compose`.

use std::path::{Path, PathBuf};

use reeve_compose::{Error, Imported, Request};

use super::init;
use crate::{
    cli::{Format, Report, examples},
    exit::{Exit, Failure, Outcome},
    source,
    terminal::{self, words},
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Write a scenario from a Compose file, and list what it could not carry over
    #[command(after_help = examples!(
        "reeve import compose compose.yaml >lab.sdl.yaml",
        "reeve import compose compose.yaml compose.override.yaml --profile debug --out lab.sdl.yaml",
    ))]
    Compose(Compose),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Compose {
    /// The Compose file, and any that override it
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write the scenario to this new file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The scenario's name; by default the project's
    #[arg(long)]
    name: Option<String>,
    /// Read variables from this file, and not from the `.env` beside the Compose file
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
    /// Take in the services of this profile too
    #[arg(long = "profile", value_name = "NAME")]
    profiles: Vec<String>,
    #[command(flatten)]
    report: Report,
}

pub(super) fn run(Command::Compose(args): Command) -> Outcome {
    let mut request = Request::default();
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    request.environment = variables.collect();
    (request.files, request.env_files, request.profiles, request.name) =
        (args.files, args.env_files, args.profiles, args.name);
    let imported = reeve_compose::import(&request).map_err(|error| refusal(&request.files[0], error))?;
    if let Some(out) = &args.out {
        init::create(out, &imported.scenario, "remove it, or name another file")?;
    }
    match (args.report.format, &args.out) {
        (Format::Json, _) => return terminal::document(&imported).map(|()| Exit::Done),
        (Format::Text, None) => terminal::result(imported.scenario.trim_end())?,
        (Format::Text, Some(out)) => terminal::result(format_args!(
            "Wrote {}. Try: reeve up {} --backend docker",
            out.display(),
            words::quoted(&out.to_string_lossy()),
        ))?,
    }
    tell(&imported);
    let folder = |file: &Path| std::path::absolute(file).ok()?.parent()?.canonicalize().ok();
    if imported.names_files && folder(args.out.as_deref().unwrap_or(Path::new("stdout"))) != folder(&request.files[0]) {
        terminal::hint(format_args!(
            "keep the scenario beside {}, since it names files from there",
            request.files[0].display()
        ));
    }
    Ok(Exit::Done)
}

fn tell(Imported { notes, .. }: &Imported) {
    if !notes.is_empty() {
        terminal::say("Not carried over as it was written:");
    }
    for note in notes {
        terminal::say(words::harmless(&format!("  {}: {}: {}", note.place, note.key, note.message)));
    }
}

fn refusal(file: &Path, error: Error) -> Failure {
    match error {
        Error::Unread(error) => source::unread(file, &error),
        Error::Invalid { place, message } => {
            terminal::error_at("compose.invalid", &message, Some(&place.to_string()), None);
            Failure::explained(Exit::Refused)
        }
        other => Failure::new(Exit::Refused, other.to_string()),
    }
}
