//! `reeve build apply`.

use std::{collections::HashMap, path::PathBuf};

use clap::Args;
use http::StatusCode;
use reeve_client::{
    Client,
    wire::builds::{ApplyBuild, ApplyState, BuildStatus, BuiltFile},
};
use reeve_contracts::Digest;

use super::{
    Contracts,
    files::{self, Loaded},
    out::Out,
    show,
};
use crate::{
    backend::BackendArgs,
    cast::model::Choice,
    cli::{self, Place},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    terminal,
};

#[derive(Debug, Args)]
pub(crate) struct Apply {
    #[command(flatten)]
    contracts: Contracts,
    /// The folder that sources and tests are published to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only the contracts with this `stage`, and what they depend on
    #[arg(long, value_name = "STAGE")]
    stage: Option<String>,
    /// Work on this many contracts at once [default: 4]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    jobs: Option<u32>,
    /// Let an agent replace a file that a person has edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    backend: BackendArgs,
    #[command(flatten)]
    report: cli::Report,
    #[command(flatten)]
    model: Choice,
}

pub(super) async fn run(place: &Place, args: Apply, interrupt: &Interrupt) -> Outcome {
    let (name, Loaded { mut spec, input }) = (&args.contracts.build.name, files::load(&args.contracts)?);
    let (out, backend, model) = (Out::open(&args.out, name)?, args.backend.choice(place)?, args.model.settle().await?);
    let session = place.connect().await?;
    let client = &session.client;
    spec.edits = out.edits(&input, &ledger(client, name).await?)?;
    terminal::say(show::plan(&client.set_build(name, &spec).await?));

    let mut options = ApplyBuild::default();
    (options.stage, options.jobs, options.force) = (args.stage, args.jobs, args.force);
    (options.model, options.endpoint) = (model.start.model.clone(), model.start.endpoint.clone());
    (options.backend, options.backend_options) = (backend.name_for(place, client).await?, args.backend.for_scenarios());
    let number = client.apply_build(name, &options).await?.number;
    let status = follow(client, name, number, interrupt).await?;
    let overtaken = || Failure::new(Exit::Failed, "another apply of this build has begun; nothing was published");
    let apply = status.apply.as_ref().filter(|apply| apply.number == number).ok_or_else(overtaken)?;

    let forced = spec.edits.iter().filter(|(path, _)| apply.overwritten.contains(path));
    let forced = forced.map(|(path, text)| (path.clone(), Digest::of(text.as_bytes()))).collect();
    out.publish((client, name), &input, &status.files, &forced).await?;
    args.report.format.print(&status, show::ending(&status, apply))?;
    session.close().await;
    match apply.state {
        ApplyState::Succeeded => Ok(Exit::Done),
        ApplyState::Failed => Ok(Exit::No),
        ApplyState::Cancelled if interrupt.defer().is_cancelled() => Ok(Exit::Interrupted),
        ApplyState::Cancelled => Err(Failure::new(Exit::Failed, "somebody has cancelled the apply")),
        _ => Err(Failure::new(Exit::Failed, apply.problem.clone().unwrap_or_default())
            .with_hint("this is no verdict on any contract; the same command goes on from here")),
    }
}

/// Tells of each outcome until the apply has ended. The first Ctrl-C cancels it.
async fn follow(client: &Client, name: &str, number: u64, interrupt: &Interrupt) -> Result<BuildStatus, Failure> {
    let (pressed, mut is_cancelled, mut told) = (interrupt.defer(), false, HashMap::new());
    let mut status = client.build(name, None).await?;
    loop {
        for contract in &status.contracts {
            if let Some(latest) = contract.latest.as_ref().filter(|latest| latest.apply == number)
                && told.insert(contract.id.clone(), latest.clone()).as_ref() != Some(latest)
            {
                terminal::say(show::outcome(&contract.id, latest));
            }
        }
        let Some(apply) = status.apply.as_ref().filter(|apply| apply.number == number && is_running(&status)) else {
            return Ok(status);
        };
        let awaited = if apply.building.is_empty() { "the build".into() } else { apply.building.join(", ") };
        status = tokio::select! {
            status = awaiting(&awaited, client.build(name, Some(status.revision))) => status?,
            () = pressed.cancelled(), if !is_cancelled => {
                is_cancelled = true;
                terminal::say("Cancelling; what has passed is still published.");
                client.cancel_build(name).await?
            }
        };
    }
}

pub(super) fn is_running(status: &BuildStatus) -> bool {
    status.apply.as_ref().is_some_and(|apply| apply.state == ApplyState::Running)
}

/// Empty if there is no such build yet.
pub(super) async fn ledger(client: &Client, name: &str) -> Result<Vec<BuiltFile>, Failure> {
    match client.build(name, None).await {
        Err(reeve_client::Error::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(Vec::new()),
        status => Ok(status?.files),
    }
}
