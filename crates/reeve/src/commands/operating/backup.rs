//! `reeve backup` and `reeve restore`. They work on the files, so that the key never passes through the API.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use clap::Args;
use reeve_backend_remote::Registry;
use reeve_engine::{BackupSummary, Postgres, StateDirectory};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    backend,
    cli::{Format, Place, Report},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{self, words},
};

/// What the state directory holds, besides the store, that taking a lab down may need.
const FOLDERS: [&str; 1] = [Registry::FOLDER];

#[derive(Debug, Args)]
pub(crate) struct Backup {
    /// The file to write; by default `reeve-DATE-TIME.backup`
    file: Option<PathBuf>,
    /// Replace the file if it is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Restore {
    /// A file that `reeve backup` wrote
    file: PathBuf,
    /// If the state directory has a store, move that aside
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    report: Report,
}

pub(super) async fn back_up(place: &Place, args: Backup) -> Outcome {
    let database = place.database.postgres()?;
    if database.is_none() && !StateDirectory::exists(&place.state) {
        return Err(Failure::new(Exit::Refused, format!("there is no store in {place} to back up")));
    }
    let file =
        args.file.unwrap_or_else(|| jiff::Timestamp::now().strftime("reeve-%Y%m%d-%H%M%S.backup").to_string().into());
    let unable = |error: io::Error| Failure::because(Exit::Unable, format!("cannot write {}", file.display()), &error);
    let folder = std::path::absolute(&file).map_err(unable)?.with_file_name("");
    let real_folder = folder.canonicalize().map_err(unable)?;
    if place.state.canonicalize().is_ok_and(|state| real_folder.starts_with(state)) {
        return Err(Failure::new(
            Exit::Refused,
            "a backup inside the state directory would be lost with it; name another place",
        ));
    }
    if file.symlink_metadata().is_ok_and(|there| !(args.force && there.is_file())) {
        let refusal = Failure::new(Exit::Refused, format!("{} is there already", file.display()));
        return Err(refusal.with_hint("name another file, or replace a plain file with --force"));
    }

    let store = name_of(place, database.as_ref());
    // It is private from its first byte, and has its name only once it is whole.
    let mut draft = NamedTempFile::new_in(&folder).map_err(unable)?;
    let summary =
        awaiting("the backup", StateDirectory::back_up(&place.state, database.as_ref(), &FOLDERS, &mut draft)).await;
    let summary = summary.map_err(|error| Failure::new(Exit::Unable, format!("cannot back up {store}: {error}")))?;
    draft.as_file().sync_all().map_err(unable)?;
    let named = if args.force { draft.persist(&file) } else { draft.persist_noclobber(&file) };
    named.map_err(io::Error::from).and_then(|_| File::open(&folder)?.sync_all()).map_err(unable)?;

    show(args.report, &file, &summary, None, format!("Backed up {store} to {}", file.display()))?;
    terminal::say("It holds the key to every stored secret, so only you may read it (mode 0600). Keep it so.");
    terminal::say("It does not hold the files of nodes and volumes.");
    Ok(Exit::Done)
}

pub(super) async fn restore(place: &Place, args: Restore) -> Outcome {
    let database = place.database.postgres()?;
    let unread =
        |error: io::Error| Failure::because(Exit::Usage, format!("cannot read {}", args.file.display()), &error);
    let source = File::open(&args.file).map_err(unread)?;
    let may_go_on = || {
        let refusal = Failure::new(Exit::Refused, format!("{place} has a store already"))
            .with_hint("with --force it is moved aside and kept; or name a new directory with --state");
        if args.force || !StateDirectory::exists(&place.state) { Ok(()) } else { Err(refusal) }
    };
    may_go_on()?;
    let directory = engine::take_over(&place.state).await?;
    may_go_on()?;
    let restored =
        awaiting("the restore", directory.restore(source, database.as_ref(), &FOLDERS, backend::DEFAULT)).await;
    drop(directory);
    // Whichever store is there now may have a lab that waits to expire, and that takes an engine.
    let is_still_elsewhere = restored.is_err() && database.is_some();
    let session = if is_still_elsewhere { Ok(None) } else { place.connect_if_used().await };
    let restored = restored.map_err(|error| {
        Failure::new(Exit::Refused, format!("cannot restore {}: {error}", args.file.display()))
            .with_hint("nothing was changed")
    })?;
    if let Some(session) = session? {
        session.close().await;
    }

    let store = name_of(place, database.as_ref());
    let text = format!("Restored {store} as it was at {} UTC", words::moment(restored.backup.made_at));
    show(args.report, &args.file, &restored.backup, restored.replaced.as_deref(), text)?;
    if let Some(replaced) = &restored.replaced {
        terminal::say(format_args!("The store that was there is now in {}.", replaced.display()));
    }
    if let Some(database) = &database {
        terminal::say(format_args!(
            "Every replica needs the key in {}.",
            database.key_file_for(&place.state).display()
        ));
    }
    let (drift, gc) = (place.command("drift", ""), place.command("gc", ""));
    terminal::hint(format_args!("`{drift}` shows what has changed since, and `{gc}` what has been added"));
    Ok(Exit::Done)
}

fn name_of(place: &Place, database: Option<&Postgres>) -> String {
    database.map_or_else(|| place.to_string(), Postgres::to_string)
}

fn show(
    report: Report,
    file: &Path,
    summary: &BackupSummary,
    replaced: Option<&Path>,
    text: String,
) -> Result<(), Failure> {
    let BackupSummary { made_at, rows, .. } = summary;
    let (file, replaced) = (file.to_string_lossy(), replaced.map(Path::to_string_lossy));
    match report.format {
        Format::Json => {
            terminal::document(&json!({ "file": file, "made_at": made_at, "rows": rows, "replaced": replaced }))
        }
        Format::Text => terminal::result(format_args!("{text}: {rows} rows.")),
    }
}
