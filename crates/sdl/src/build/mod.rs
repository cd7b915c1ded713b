//! The input of a contract build: JSON that says what each unit of a program must do, and the language to do it in.

mod checks;
mod contract;
mod export;
mod language;
mod reading;

pub use contract::{Contract, Edge, EdgeKind, Kind};
pub use language::{Language, Paths};

use crate::{
    Bundle, Report,
    report::{Code, Findings},
    side_file::{SideFile, Unchecked},
    sources::{SIDE_FILE, Sources},
    tree::Span,
};

/// The most contracts in one build.
pub const MAX_CONTRACTS: usize = 10_000;

/// The name of a build's [`Bundle`], whose root is empty. Its side file is therefore `build.reeve.toml`.
pub const ROOT_NAME: &str = "build";

/// Contracts whose ids are distinct, and whose dependencies exist and form no cycle.
#[derive(Debug)]
#[non_exhaustive]
pub struct Design {
    /// In the order of their files.
    pub contracts: Vec<Contract>,
    /// Where each of them has its files.
    pub paths: Vec<Paths>,
    /// Only `project`, `model` and `build` are set.
    pub side_file: SideFile,
    pub warnings: Report,
}

/// Reads the files of `bundle` that `inputs` names. Each holds a contract, or a list of contracts and edges.
///
/// # Errors
/// A report with at least one error.
pub fn load<'a>(bundle: &Bundle, inputs: impl IntoIterator<Item = &'a str>) -> Result<Design, Report> {
    let (sources, mut findings) = (Sources::of(bundle), Findings::default());
    let side_file = Unchecked::read(sources.get(SIDE_FILE).text(), &mut findings)
        .map(|it| it.alone(&["project", "model", "build"], &mut findings));
    let mut written = reading::Written::default();
    for name in inputs {
        match sources.others().find(|(_, source)| source.path == name) {
            Some((file, source)) => written.read(source.text(), file, &mut findings),
            None => _ = findings.error(Code::BadContract, Span::default(), format!("there is no file `{name}`")),
        }
    }
    // What a broken contract declares would be reported again, as missing.
    let checked = side_file.filter(|_| findings.errors() == 0).map(|side_file| {
        let (contracts, paths) = checks::link(written, &side_file.build, &mut findings);
        (contracts, paths, side_file)
    });
    let warnings = Report::new(findings, &sources);
    match checked {
        Some((contracts, paths, side_file)) if !warnings.has_errors() => {
            Ok(Design { contracts, paths, side_file, warnings })
        }
        _ => Err(warnings),
    }
}
