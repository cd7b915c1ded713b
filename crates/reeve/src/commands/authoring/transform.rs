//! `reeve transform`.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use reeve_contracts::transformation::{self, Request};
use reeve_sdl::{Bundle, Transformed, limits::FILE_BYTES};

use crate::{
    cli::{Format, Report, examples},
    exit::{Exit, Failure, Outcome},
    source::{self, Source},
    terminal,
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Rename a declaration and every reference to it
    #[command(after_help = examples!("reeve transform rename lab.sdl.yaml nodes.web shop"))]
    Rename {
        #[command(flatten)]
        edit: Edit,
        /// The new name, without section or namespace
        name: String,
    },
    /// Remove a declaration that nothing refers to
    #[command(after_help = examples!("reeve transform remove lab.sdl.yaml content.motd --allow-loss"))]
    Remove {
        #[command(flatten)]
        edit: Edit,
        /// Agree that the declaration is lost
        #[arg(long)]
        allow_loss: bool,
    },
    /// Print a JSON contract in its canonical form (RFC 8785)
    #[command(after_help = examples!("reeve transform canonicalize manifest.json | sha256sum"))]
    Canonicalize {
        /// A JSON document that has a `schema_version` or a `profile`
        file: PathBuf,
        #[command(flatten)]
        report: Report,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Edit {
    /// The scenario file
    file: PathBuf,
    /// The declaration, as SECTION.NAME
    address: String,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: Report,
}

pub(super) fn run(command: &Command) -> Outcome {
    match command {
        Command::Rename { edit, name } => apply(edit, Request::Rename { address: &edit.address, new_name: name }),
        Command::Remove { edit, allow_loss } => {
            apply(edit, Request::Remove { address: &edit.address, allows_loss: *allow_loss })
        }
        Command::Canonicalize { file, report } => canonicalize(file, report.format),
    }
}

fn apply(edit: &Edit, request: Request<'_>) -> Outcome {
    let source = Source::read(&edit.file)?;
    let Transformed { report, bundle, rejected, .. } =
        reeve_sdl::transform(&source.bundle, request).map_err(|report| source.refuse(&report))?;
    let files = bundle.as_ref().map(|after| changed(&edit.file, &source.bundle, after)).unwrap_or_default();
    if !edit.dry_run {
        source::save(&files)?;
    }
    if edit.report.format == Format::Json {
        terminal::document(&report)?;
    }
    if let Some(refusal) = report.diagnostics.first() {
        let lacks_consent = matches!(request, Request::Remove { allows_loss: false, .. }) && !report.losses.is_empty();
        terminal::error_at(&refusal.code, &refusal.message, None, lacks_consent.then_some("agree with --allow-loss"));
        if let Some((bundle, errors)) = rejected {
            terminal::say("Nothing was written. The result would have had these errors:");
            Source::new(&edit.file, bundle).show(&errors);
        }
        return Ok(Exit::Refused);
    }
    if edit.report.format == Format::Text {
        let renamed = report.identity_map.iter().map(|it| format!("{} -> {}", it.before, it.after));
        let removed = report.losses.iter().map(|loss| format!("{} -> nothing", loss.affected_identity));
        let verb = if edit.dry_run { "would write" } else { "wrote" };
        let written = files.iter().map(|(path, _)| format!("{verb} {}", path.display()));
        terminal::result(terminal::words::harmless(
            &renamed.chain(removed).chain(written).collect::<Vec<_>>().join("\n"),
        ))?;
    }
    Ok(Exit::Done)
}

/// The path and the new text of each file that differs.
fn changed<'a>(root: &Path, before: &Bundle, after: &'a Bundle) -> Vec<(PathBuf, &'a [u8])> {
    let root_text = Some(after.root_text()).filter(|text| *text != before.root_text());
    let side_file = after.side_file().filter(|text| Some(*text) != before.side_file());
    let modules = after.files().filter(|(path, text)| before.file(path) != Some(*text));
    let files = root_text.map(|text| (root.to_owned(), text)).into_iter();
    let files = files.chain(side_file.map(|text| (root.with_file_name(after.side_file_name()), text)));
    let files = files.chain(modules.map(|(path, text)| (root.with_file_name(path), text)));
    files.map(|(path, text)| (path, text.as_bytes())).collect()
}

fn canonicalize(file: &Path, format: Format) -> Outcome {
    let (cannot, mut document) = (format!("cannot canonicalize {}", file.display()), Vec::new());
    let read = File::open(file).and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut document));
    if read.map_err(|error| Failure::because(Exit::Usage, &cannot, &error))? > FILE_BYTES {
        return Err(Failure::new(Exit::Refused, format!("{cannot}: it is larger than {} MiB", FILE_BYTES >> 20)));
    }
    let (bytes, report) = transformation::canonicalize(&document).map_err(|error| {
        Failure::because(Exit::Refused, &cannot, &error)
            .with_hint("it takes a JSON contract; for a scenario, see `reeve fmt`")
    })?;
    match format {
        Format::Json => terminal::document(&report)?,
        // With no newline, so that the output has the report's digest.
        Format::Text => _ = terminal::delivered(io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()))?,
    }
    Ok(Exit::Done)
}
