//! `reeve fmt`.

use std::path::{Path, PathBuf};

use reeve_sdl::Migration;
use serde_json::json;

use crate::{
    cli::{Format, Report},
    exit::{Exit, Failure, Outcome},
    source::{self, Source},
    terminal::{self, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Scenario files, or directories of *.sdl.yaml
    #[arg(value_name = "FILE", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write nothing, and exit with 1 if a file would change
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    report: Report,
}

/// A file that is refused does not hold up the others.
pub(super) fn run(args: &Args) -> Outcome {
    let files =
        args.paths.iter().map(|path| if path.is_dir() { super::scenarios_in(path) } else { Ok(vec![path.clone()]) });
    let files = files.collect::<Result<Vec<_>, _>>()?.concat();
    let (mut changed, mut refused, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    for file in &files {
        match format(file, args) {
            Ok(migrations) if migrations.is_empty() => {}
            Ok(migrations) => changed.push((file.display().to_string(), migrations)),
            Err(failure) => {
                terminal::explain(&failure);
                refused.push(file.display().to_string());
                exit = failure.exit;
            }
        }
    }
    if args.report.format == Format::Json {
        let changed: Vec<_> =
            changed.iter().map(|(file, migrations)| json!({"file": file, "migrations": migrations})).collect();
        terminal::document(&json!({"changed": changed, "refused": refused}))?;
    } else if changed.is_empty() && refused.is_empty() {
        terminal::say(format_args!("Nothing to rewrite in {}.", words::count(files.len(), "file")));
    } else {
        let verb = if args.check { "would rewrite" } else { "rewrote" };
        for (file, migrations) in &changed {
            let migrations: Vec<_> = migrations.iter().map(Migration::to_string).collect();
            terminal::result(format_args!("{}: {verb} {}", words::harmless(file), migrations.join(", ")))?;
        }
    }
    if changed.iter().any(|(_, migrations)| migrations.contains(&Migration::VmNode)) {
        terminal::hint("written out, `type: vm` demands a virtual machine; delete that constraint if any host will do");
    }
    Ok(if exit == Exit::Done && args.check && !changed.is_empty() { Exit::Refused } else { exit })
}

fn format(file: &Path, args: &Args) -> Result<Vec<Migration>, Failure> {
    let source = Source::new(file, reeve_bundle::read_alone(file).map_err(|error| source::unread(file, &error))?);
    let formatted = reeve_sdl::format(&source.bundle).map_err(|report| source.refuse(&report))?;
    if !args.check && !formatted.migrations.is_empty() {
        source::save(&[(file.to_owned(), formatted.text.as_bytes())])?;
    }
    Ok(formatted.migrations)
}
