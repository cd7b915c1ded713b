//! `reeve verify`. It unpacks nothing, and needs no state.

mod contents;

use std::{fs::File, path::PathBuf};

use reeve_contracts::Digest;
use serde_json::json;

use self::contents::Contents;
use crate::{
    cli::{self, Format},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    report::styled,
    terminal::{self, words},
};

/// In text. JSON has them all.
const MOST_PROBLEMS: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A file that `reeve export` wrote
    file: PathBuf,
    /// The digest that `reeve export` printed; without it, a forgery that is consistent throughout passes
    #[arg(long, value_name = "DIGEST")]
    digest: Option<Digest>,
    #[command(flatten)]
    report: cli::Report,
}

pub(super) async fn run(args: Args) -> Outcome {
    let name = args.file.display().to_string();
    let file =
        File::open(&args.file).map_err(|error| Failure::because(Exit::Usage, format!("cannot read {name}"), &error))?;
    let read = awaiting("the archive to be read", tokio::task::spawn_blocking(|| Contents::read(file))).await;
    let contents = read.map_err(|error| Failure::because(Exit::Bug, "cannot read the archive", &error))?;
    let contents =
        contents.map_err(|why| Failure::new(Exit::Refused, format!("{name} is not an archive of a run: {why}")))?;

    let (mut problems, digest, run) = (contents.problems(), contents.digest(), contents.summary());
    if let Some(expected) = args.digest.filter(|expected| Some(*expected) != digest) {
        problems.insert(0, format!("its digest is not {expected}"));
    }
    match (args.report.format, digest.zip(run).filter(|_| problems.is_empty())) {
        (Format::Json, _) => terminal::document(
            &json!({ "verified": problems.is_empty(), "digest": digest, "run": run, "problems": problems }),
        )?,
        (Format::Text, Some((digest, run))) => terminal::result(words::harmless(&format!(
            "{name} is whole, and agrees with itself: run {} of {}, {}. {digest}",
            run.number,
            run.scenario_name,
            styled(run.outcome).1,
        )))?,
        (Format::Text, None) => {
            let lines: String = problems.iter().take(MOST_PROBLEMS).map(|problem| format!("- {problem}\n")).collect();
            let count = words::count(problems.len(), "problem");
            terminal::result(words::harmless(&format!("{lines}{name} does not verify: {count}.")))?
        }
    }
    Ok(if problems.is_empty() { Exit::Done } else { Exit::No })
}
