//! `reeve snapshot`.

use reeve_contracts::RuntimeSnapshot;

use crate::{
    cli::Place,
    exit::{Exit, Outcome},
    patience::awaiting,
    terminal,
};

pub(crate) async fn run(place: &Place) -> Outcome {
    let snapshot = match place.connect_if_used().await? {
        Some(session) => awaiting("the snapshot", session.client.snapshot()).await?,
        None => RuntimeSnapshot::default(),
    };
    terminal::document(&snapshot)?;
    Ok(Exit::Done)
}
