//! `reeve validate`.

use serde_json::json;

use crate::{
    cli::{Format, Validate},
    exit::{Exit, Outcome},
    source::Source,
    terminal::{
        self,
        style::{self, Paint},
    },
};

pub(crate) fn run(args: &Validate) -> Outcome {
    let source = Source::read(&args.file)?;
    let report = reeve_sdl::validate(&source.bundle);
    let valid = if args.strict { report.is_empty() } else { !report.has_errors() };
    match args.report.format {
        Format::Json => {
            terminal::document(&json!({ "valid": valid, "problems": report.problems, "omitted": report.omitted }))?;
        }
        Format::Text => {
            source.show(&report);
            if valid {
                terminal::result(format_args!("{} is {}.", args.file.display(), "valid".paint(style::GOOD)))?;
            } else if !report.has_errors() {
                return Err(super::refused_as_strict());
            }
        }
    }
    Ok(if valid { Exit::Done } else { Exit::Refused })
}
