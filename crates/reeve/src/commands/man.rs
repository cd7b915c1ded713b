//! `reeve man`.

use std::{fs, io, path::Path};

use clap::CommandFactory;

use crate::{
    cli::Cli,
    exit::{Exit, Failure, Outcome},
};

pub(super) fn run(directory: &Path) -> Outcome {
    let mut whole = Cli::command().disable_help_subcommand(true);
    whole.build();
    fs::create_dir_all(directory)
        .and_then(|()| write_pages(&whole, directory))
        .map_err(|error| Failure::because(Exit::Unable, format!("cannot write to {}", directory.display()), &error))?;
    Ok(Exit::Done)
}

fn write_pages(command: &clap::Command, directory: &Path) -> io::Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(concat!("Reeve ", env!("CARGO_PKG_VERSION")));
    // With an empty date, the source would take its place in the title line.
    page.date(" ").generate_to(directory)?;
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|it| write_pages(it, directory))
}
