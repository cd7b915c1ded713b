//! `reeve validate`.

use std::path::PathBuf;

use serde_json::json;

use crate::{
    cli::{Format, Report},
    exit::{Exit, Outcome},
    source::Source,
    terminal::{
        self,
        style::{self, Paint},
    },
};

#[derive(Debug, clap::Args)]
pub(crate) struct Validate {
    /// The scenario file
    file: PathBuf,
    /// Refuse a file that has warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    report: Report,
}

pub(crate) fn run(args: &Validate) -> Outcome {
    judge(&Source::read(&args.file)?, args.file.display(), args.strict, args.report.format)
}

pub(super) fn judge(source: &Source, subject: impl std::fmt::Display, is_strict: bool, format: Format) -> Outcome {
    let report = reeve_sdl::validate(&source.bundle);
    let valid = if is_strict { report.is_empty() } else { !report.has_errors() };
    match format {
        Format::Json => {
            terminal::document(&json!({ "valid": valid, "problems": report.problems, "omitted": report.omitted }))?;
        }
        Format::Text => {
            source.show(&report);
            if valid {
                terminal::result(format_args!("{subject} is {}.", "valid".paint(style::GOOD)))?;
            } else if !report.has_errors() {
                return Err(super::refused_as_strict());
            }
        }
    }
    Ok(if valid { Exit::Done } else { Exit::Refused })
}
