//! All that Reeve prints. Results go to stdout and everything else to stderr; both read the same without colour.

pub(crate) mod raw;
pub(crate) mod style;
mod table;
pub(crate) mod words;

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
};

use serde::Serialize;
pub(crate) use table::Table;

use self::style::Paint;
use crate::exit::{Exit, Failure};

const OUTPUT_BUFFER_BYTES: usize = 64 * 1024;

/// Whether anybody still reads stdout. That nobody does is no error, but a stream need not go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Present,
    Gone,
}

/// Judges a write to stdout.
pub(crate) fn delivered(written: io::Result<()>) -> Result<Reader, Failure> {
    match written {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(Failure::because(Exit::Unable, "cannot write the output", &error)),
    }
}

/// Prints a result, and a newline.
pub(crate) fn result(text: impl Display) -> Result<(), Failure> {
    line(text).map(drop)
}

/// Prints one of a stream of results.
pub(crate) fn line(text: impl Display) -> Result<Reader, Failure> {
    delivered(anstream::stdout().write_all(format!("{text}\n").as_bytes()))
}

/// Prints a result as one JSON document.
pub(crate) fn document(value: &impl Serialize) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    delivered(written.and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush())).map(drop)
}

/// Prints one of a stream of JSON documents.
pub(crate) fn document_on_a_line(value: &impl Serialize) -> Result<Reader, Failure> {
    delivered(io::stdout().write_all(format!("{}\n", serde_json::json!(value)).as_bytes()))
}

/// Prints a line that is not a result.
pub(crate) fn say(text: impl Display) {
    // If stderr cannot be written, there is nowhere left to say so.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(crate) fn warn(text: impl Display) {
    say(format_args!("{}: {}", "warning".paint(style::WARNING), text.bold()));
}

pub(crate) fn hint(text: impl Display) {
    say(format_args!("{}: {text}", "hint".paint(style::ACCENT)));
}

pub(crate) fn explain(failure: &Failure) {
    if let Some(message) = &failure.message {
        say(format_args!("{}: {}", "error".paint(style::ERROR), words::harmless(message).bold()));
    }
    if let Some(next) = &failure.hint {
        hint(words::harmless(next));
    }
}

/// Prints an error as a compiler would, without the line itself. Lines of `message` after the first are quoted.
pub(crate) fn error_at(code: &str, message: &str, place: Option<&str>, next: Option<&str>) {
    let (label, message) = (words::harmless(&format!("error[{code}]")), words::harmless(message));
    let mut lines = message.lines();
    say(format_args!("{}: {}", label.paint(style::ERROR), lines.next().unwrap_or_default().bold()));
    place.iter().for_each(|place| say(format_args!("  {} {}", "-->".paint(style::MARGIN), words::harmless(place))));
    lines.for_each(|line| say(format_args!("   {} {line}", "|".paint(style::MARGIN))));
    next.iter().for_each(|next| hint(words::harmless(next)));
    say("");
}

/// Whether there is a person to ask.
pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks a question to which anything but yes is no.
pub(crate) async fn confirm(question: &str) -> bool {
    let _ = write!(anstream::stderr(), "{} [y/N] ", question.bold());
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    matches!(answer, Ok(Some(Ok(line))) if ["y", "yes"].contains(&line.trim().to_lowercase().as_str()))
}
