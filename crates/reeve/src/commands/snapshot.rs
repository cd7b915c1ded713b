//! `reeve snapshot`.

use reeve_contracts::RuntimeSnapshot;

use crate::{
    cli::Place,
    exit::{Exit, Outcome},
    patience::awaiting,
    terminal,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Snapshot {
    /// As it was at this revision
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// Accepted as on other commands; a snapshot is always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

pub(crate) async fn run(place: &Place, Snapshot { revision, .. }: Snapshot) -> Outcome {
    let snapshot = match (place.connect_if_used().await?, revision) {
        (Some(session), None) => awaiting("the snapshot", session.client.snapshot()).await?,
        (Some(session), Some(revision)) => awaiting("the snapshot", session.client.snapshot_at(revision)).await?,
        (None, None | Some(0)) => RuntimeSnapshot::default(),
        (None, Some(_)) => return Err(super::no_nodes(place)),
    };
    terminal::document(&snapshot)?;
    Ok(Exit::Done)
}
