//! `reeve init`.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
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
    let remedy = "choose another name: `reeve init NAME`";
    create(Path::new(path), &text, remedy)?;
    create(Path::new(&side_path), &side_text, remedy).inspect_err(|_| drop(fs::remove_file(path)))?;
    terminal::result(format_args!("Wrote {path} and {side_path}. Try: reeve run {path}"))?;
    Ok(Exit::Done)
}

/// `remedy` is for a file that is there already.
pub(super) fn create(path: &Path, text: &str, remedy: &str) -> Result<(), Failure> {
    let written = File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))));
    let path = path.display();
    written.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Failure::new(Exit::Refused, format!("{path} is there already, so nothing was written")).with_hint(remedy)
        }
        _ => Failure::because(Exit::Unable, format!("cannot write {path}"), &error),
    })
}
