//! `reeve build`.

mod add;
mod apply;
mod files;
mod out;
mod show;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use self::{files::Loaded, out::Out};
use crate::{
    cli::{self, Format, Place, examples},
    engine::Session,
    exit::{Exit, Failure, Outcome},
    patience::Interrupt,
    terminal,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Build {
    /// Check a contract, and append it to a file
    #[command(after_help = examples!(r#"reeve build add '{"node_id": "tax", "exports": ["tax(cents: int) -> int"]}'"#))]
    Add {
        /// One contract, flat or nested
        json: String,
        /// The file, which is made if it is missing
        #[arg(long, value_name = "FILE", default_value = "contracts.json")]
        file: PathBuf,
    },
    /// Show what `apply` would do now
    #[command(after_help = examples!("reeve build plan contracts.json", "reeve build plan contracts.json --out src"))]
    Plan {
        #[command(flatten)]
        contracts: Contracts,
        /// Look for edits in this folder, as `apply` would
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        report: cli::Report,
    },
    /// Build what has changed, retest what depends on it, and publish what passes; exit 5 if a contract fails
    #[command(after_help = examples!(
        "reeve build apply contracts.json --out src",
        "reeve build apply contracts.json --out src --model-script model.toml",
    ))]
    Apply(Box<apply::Apply>),
    /// Show the state of each contract
    #[command(after_help = examples!("reeve build status", "reeve build status --format json"))]
    Status {
        #[command(flatten)]
        build: Named,
        #[command(flatten)]
        report: cli::Report,
    },
    /// Print a contract in the nested form
    #[command(after_help = examples!("reeve build show ledger.total"))]
    Show {
        /// The contract's id
        id: String,
        #[command(flatten)]
        build: Named,
    },
    /// End the apply that is going on; what it has built stays
    #[command(after_help = examples!("reeve build cancel"))]
    Cancel(Named),
}

#[derive(Debug, Args)]
pub(crate) struct Named {
    /// The build; an environment holds many
    #[arg(long, value_name = "NAME", default_value = "default")]
    name: String,
}

#[derive(Debug, Args)]
pub(crate) struct Contracts {
    /// JSON files of contracts. `build.reeve.toml` and the project are looked for beside the first
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A JSON list of further dependencies, each `{from, to, type}`
    #[arg(long, value_name = "FILE")]
    edges: Option<PathBuf>,
    #[command(flatten)]
    build: Named,
}

pub(crate) async fn run(place: &Place, command: Build, interrupt: &Interrupt) -> Outcome {
    match command {
        Build::Add { json, file } => add::run(&json, &file)?,
        Build::Plan { contracts, out, report } => plan(place, &contracts, out, report.format).await?,
        Build::Apply(args) => return apply::run(place, *args, interrupt).await,
        Build::Status { build, report } => {
            let status = connect(place).await?.client.build(&build.name, None).await?;
            report.format.print(&status, show::status(&status))?;
        }
        Build::Show { id, build } => {
            terminal::document(&connect(place).await?.client.build_contract(&build.name, &id).await?)?;
        }
        Build::Cancel(build) => {
            let session = connect(place).await?;
            let mut status = session.client.cancel_build(&build.name).await?;
            while apply::is_running(&status) {
                status = session.client.build(&build.name, Some(status.revision)).await?;
            }
            terminal::result(show::status(&status))?;
        }
    }
    Ok(Exit::Done)
}

async fn plan(place: &Place, contracts: &Contracts, out: Option<PathBuf>, format: Format) -> Result<(), Failure> {
    let (name, Loaded { mut spec, input }) = (&contracts.build.name, files::load(contracts)?);
    let plan = match place.connect_if_used().await? {
        None => input.first_plan(),
        Some(session) => {
            if let Some(out) = out {
                spec.edits = Out::open(&out, name)?.edits(&input, &apply::ledger(&session.client, name).await?)?;
            }
            session.client.preview_build(name, &spec).await?
        }
    };
    format.print(&plan, show::plan(&plan))
}

async fn connect(place: &Place) -> Result<Session, Failure> {
    place.connect_if_used().await?.ok_or_else(|| {
        Failure::new(Exit::Refused, format!("there is no build in {}", place.whereabouts()))
            .with_hint(format!("make one with `{}`", place.command("build apply", "FILE --out DIR")))
    })
}
