//! Where a report goes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::{
    Args,
    builder::{PathBufValueParser, TypedValueParser},
};
use reeve_engine::EnvironmentName;

use crate::{
    cli::Place,
    exit::{Exit, Failure},
    report::{Report, Shape},
    source, terminal,
};

#[derive(Debug, Args)]
pub(super) struct Output {
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Shape::Text)]
    pub(super) format: Shape,
    /// Also write the report here, as its name ends: .html, .json, .xml (JUnit) or .txt; may be repeated
    #[arg(long = "report", value_name = "FILE", value_parser = PathBufValueParser::new().try_map(report_file))]
    reports: Vec<PathBuf>,
}

/// It is checked now, and not when a long run is over.
fn report_file(file: PathBuf) -> Result<PathBuf, &'static str> {
    if file.extension().is_some() && Shape::of_file(&file).is_none() {
        return Err("end its name with .html, .json, .xml or .txt");
    }
    if file.exists() && !file.is_file() {
        return Err("it is there already, and is not a plain file");
    }
    let has_folder = std::path::absolute(&file).is_ok_and(|file| file.parent().is_some_and(Path::is_dir));
    has_folder.then_some(file).ok_or("its directory does not exist")
}

impl Output {
    /// Writes each of the files that can be written.
    pub(super) fn write_files(&self, report: Report<'_>) -> Result<(), Failure> {
        let written = self.reports.iter().map(|file| write(file, report, Shape::of_file(file).unwrap_or(self.format)));
        written.fold(Ok(()), Result::and)
    }

    pub(super) fn print(&self, report: Report<'_>) -> Result<(), Failure> {
        terminal::result(report.render(self.format)?)
    }
}

/// The folder of the state directory that keeps reports. With a server there is none.
pub(super) fn shelf(place: &Place) -> Option<PathBuf> {
    place.server.is_none().then(|| place.state.join("runs"))
}

pub(super) fn folder_of_run(place: &Place, run: u64) -> Option<PathBuf> {
    let is_default = place.env == EnvironmentName::default();
    Some(shelf(place)?.join(if is_default { run.to_string() } else { format!("{}.{run}", place.env) }))
}

/// Keeps a report in a folder, and returns its page. That it cannot is no reason to lose the run's outcome.
pub(super) fn shelve(folder: &Path, report: Report<'_>) -> Option<PathBuf> {
    let page = folder.join("report.html");
    let written = make_folder(folder)
        .and_then(|()| write(&folder.join("report.json"), report, Shape::Json))
        .and_then(|()| write(&page, report, Shape::Html));
    written.inspect_err(|failure| failure.message.iter().for_each(terminal::warn)).ok().map(|()| page)
}

pub(super) fn make_folder(folder: &Path) -> Result<(), Failure> {
    fs::create_dir_all(folder)
        .map_err(|error| Failure::because(Exit::Unable, format!("cannot make {}", folder.display()), &error))
}

fn write(file: &Path, report: Report<'_>, shape: Shape) -> Result<(), Failure> {
    source::save(&[(file.to_owned(), &report.contents(shape)?)])
}
