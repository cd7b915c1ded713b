//! `reeve lsp`.

use std::io::{self, BufReader};

use crate::exit::{Exit, Failure, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Changes nothing; some editors always give it
    #[arg(long)]
    stdio: bool,
}

pub(super) fn run() -> Outcome {
    reeve_lsp::serve_streams(BufReader::new(io::stdin()), io::stdout())
        .map_err(|error| Failure::because(Exit::Refused, "cannot serve the editor", &error))?;
    Ok(Exit::Done)
}
