//! Taking turns with the other `reeve run` commands of this host.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

use super::output;
use crate::{
    cli::Place,
    exit::{Exit, Failure},
    patience::awaiting,
    terminal,
};

/// The right to run in one environment. With a server there is no state directory, and so nobody to wait for.
///
/// Its file also names the run whose report is owed. A run goes on when its command is killed, and may well have
/// ended by the time that command is given again, which must then report it and not repeat it.
pub(super) struct Turn(Option<File>);

impl Turn {
    pub(super) async fn take(place: &Place) -> Result<Self, Failure> {
        let Some(shelf) = output::shelf(place) else { return Ok(Self(None)) };
        let holder = format!("another `reeve run` in {}", place.whereabouts());
        Ok(Self(Some(lock(&shelf.join(format!("{}.lock", place.env)), &holder).await?)))
    }

    pub(super) fn unreported_run(&self) -> Option<u64> {
        let mut number = [0; 8];
        self.0.as_ref()?.read_exact_at(&mut number, 0).ok()?;
        Some(u64::from_be_bytes(number))
    }

    pub(super) fn owe_report(&self, run: u64) -> Result<(), Failure> {
        self.0.iter().try_for_each(|file| file.write_all_at(&run.to_be_bytes(), 0)).map_err(unnoted)
    }

    pub(super) fn settle(&self) -> Result<(), Failure> {
        self.0.iter().try_for_each(|file| file.set_len(0)).map_err(unnoted)
    }
}

fn unnoted(error: io::Error) -> Failure {
    Failure::because(Exit::Unable, "cannot note the run in the state directory", &error)
}

/// The lock is held for as long as the file is open.
pub(super) async fn lock(path: &Path, holder: &str) -> Result<File, Failure> {
    let unable = |error: io::Error| Failure::because(Exit::Unable, format!("cannot lock {}", path.display()), &error);
    path.parent().into_iter().try_for_each(output::make_folder)?;
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path).map_err(unable)?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    terminal::say(format_args!("Waiting for {holder} to end."));
    let locked = awaiting(holder, tokio::task::spawn_blocking(|| file.lock().map(|()| file))).await;
    locked.map_err(io::Error::from).flatten().map_err(unable)
}
