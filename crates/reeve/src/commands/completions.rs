//! `reeve completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{
    cli::Cli,
    exit::{Exit, Outcome},
    terminal,
};

pub(super) fn run(shell: Shell) -> Outcome {
    // The generators would offer hidden commands too.
    let whole = Cli::command();
    let mut shown = clap::Command::new("reeve")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments())
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()));
    // They would also panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "reeve", &mut script);
    terminal::result(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::Done)
}
