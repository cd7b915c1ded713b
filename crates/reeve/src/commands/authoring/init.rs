//! `reeve init`.

use std::{
    fs::{self, File},
    io::{self, Write},
};

use reeve_sdl::{Bundle, Parameters};

use crate::{
    exit::{Exit, Failure, Outcome},
    terminal,
};

const SCENARIO: &str = include_str!("first.sdl.yaml");
const SIDE_FILE: &str = include_str!("first.reeve.toml");
/// The name in those two.
const PLACEHOLDER: &str = "first";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The scenario's name
    #[arg(default_value = "lab")]
    name: String,
}

pub(super) fn run(Args { name }: &Args) -> Outcome {
    let (text, side_text) = (SCENARIO.replace(PLACEHOLDER, name), SIDE_FILE.replace(PLACEHOLDER, name));
    let bundle = Bundle::new(format!("{name}.sdl.yaml"), text.as_str());
    if !reeve_sdl::load(&bundle, &Parameters::new()).is_ok_and(|scenario| scenario.name == *name) {
        return Err(Failure::new(Exit::Usage, format!("`{name}` cannot be a scenario's name"))
            .with_hint("use a word of at most 64 lower-case letters, digits, `-` and `_`"));
    }
    let (path, side_path) = (bundle.root_name(), bundle.side_file_name());
    create(path, &text)?;
    create(&side_path, &side_text).inspect_err(|_| drop(fs::remove_file(path)))?;
    terminal::result(format_args!("Wrote {path} and {side_path}. Try: reeve run {path}"))?;
    Ok(Exit::Done)
}

fn create(path: &str, text: &str) -> Result<(), Failure> {
    let written = File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))));
    written.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Failure::new(Exit::Refused, format!("{path} is there already, so nothing was written"))
                .with_hint("choose another name: `reeve init NAME`")
        }
        _ => Failure::because(Exit::Unable, format!("cannot write {path}"), &error),
    })
}
