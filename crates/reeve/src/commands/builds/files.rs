//! Reads a build's files here, so that their mistakes are shown with their lines and need no engine.

use std::path::Path;

use reeve_builds::Input;
use reeve_client::wire::builds::BuildSpec;
use reeve_sdl::{Bundle, build::ROOT_NAME};

use super::Contracts;
use crate::{
    exit::{Exit, Failure},
    source::{self, Source},
};

pub(super) struct Loaded {
    pub(super) spec: BuildSpec,
    pub(super) input: Input,
}

pub(super) fn load(contracts: &Contracts) -> Result<Loaded, Failure> {
    let first = &contracts.files[0];
    let mut spec = surroundings(first)?;
    for file in contracts.files.iter().chain(&contracts.edges) {
        spec.contracts.insert(name_of(file, first)?, read(file)?);
    }
    let source = Source::new(first, Input::bundle(&spec));
    let input = Input::load(&spec).map_err(|report| source.refuse(&report))?;
    source.show(input.warnings());
    Ok(Loaded { spec, input })
}

/// The side file and the project that are beside a file of contracts.
pub(super) fn surroundings(file: &Path) -> Result<BuildSpec, Failure> {
    let bundle = reeve_bundle::read_around(Bundle::new(ROOT_NAME, ""), file);
    let (bundle, mut spec) = (bundle.map_err(|error| source::unread(file, &error))?, BuildSpec::default());
    spec.side_file = bundle.side_file().map(Into::into);
    spec.files = bundle.files().map(|(path, text)| (path.into(), text.into())).collect();
    Ok(spec)
}

pub(super) fn read(file: &Path) -> Result<String, Failure> {
    Ok(reeve_bundle::read_alone(file).map_err(|error| source::unread(file, &error))?.root_text().into())
}

/// Places are given from the folder of the first file.
pub(super) fn name_of(file: &Path, first: &Path) -> Result<String, Failure> {
    let inside = file.strip_prefix(first.parent().unwrap_or(first)).map(Path::to_owned);
    let path = inside.or_else(|_| std::path::absolute(file));
    Ok(path
        .map_err(|error| Failure::because(Exit::Unable, "cannot find the current directory", &error))?
        .display()
        .to_string())
}
