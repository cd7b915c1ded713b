//! `reeve lock`.

use std::path::PathBuf;

use reeve_bundle::Registries;
use reeve_sdl::lock::{LOCK_FILE, Lock};

use crate::{
    cli::{Format, Report},
    exit::{Exit, Failure, Outcome},
    source::{self, Source},
    terminal::{self, Table, style, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The scenario file, unless it is the only one here
    file: Option<PathBuf>,
    /// Write nothing, and exit with 1 if the lock file would change
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    report: Report,
}

pub(super) fn run(args: Args) -> Outcome {
    let file = super::scenario(args.file)?;
    let resolution =
        reeve_bundle::resolve(&file, &Registries::from_env()).map_err(|error| source::unread(&file, &error))?;
    let source = Source::new(&file, resolution.bundle().clone());
    let lock = resolution.lock().map_err(|report| source.refuse(&report))?;
    let (path, is_current) = (file.with_file_name(LOCK_FILE), resolution.saved() == Some(&lock));
    if !is_current && !args.check {
        source::save(&[(path.clone(), lock.to_text().as_bytes())])?;
    }
    match args.report.format {
        Format::Json => terminal::document(&lock)?,
        Format::Text if lock.imports.is_empty() => {}
        Format::Text => terminal::result(table(&lock, resolution.saved()))?,
    }
    if args.check && !is_current {
        let state = if path.exists() { "out of date" } else { "missing" };
        return Err(Failure::new(Exit::Refused, format!("{} is {state}", path.display()))
            .with_hint(format!("write it with `reeve lock {}`", words::quoted(&file.to_string_lossy()))));
    }
    terminal::say(format_args!("{} pins {}.", path.display(), words::count(lock.imports.len(), "import")));
    Ok(Exit::Done)
}

fn table(lock: &Lock, saved: Option<&Lock>) -> Table<5> {
    let mut table = Table::with_headings(["NAMESPACE", "MODULE", "VERSION", "SOURCE", "PIN"]);
    for record in &lock.imports {
        let pin = match saved.and_then(|saved| saved.imports.iter().find(|old| old.namespace == record.namespace)) {
            None => (style::GOOD, "new"),
            Some(old) if old == record => (style::DIM, "same"),
            Some(_) => (style::NOTICE, "changed"),
        };
        let plain = |text: &String| (style::PLAIN, text.clone());
        let [namespace, module, version, source] =
            [&record.namespace, &record.module_id, &record.module_version, &record.source].map(plain);
        table.push([namespace, module, version, source, (pin.0, pin.1.to_owned())]);
    }
    table
}
