//! A scenario file: reading it, and showing problems at their places in it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reeve_bundle::{PullError, ReadError};
use reeve_contracts::Diagnostic;
use reeve_planner::Compiled;
use reeve_sdl::{Bundle, Parameters, Problem, Report, Scenario, Severity, Style};

use crate::{
    cli::Variables,
    exit::{Exit, Failure},
    terminal,
};

/// One fault in a scenario often draws an error for each node, and the first few say all.
const MOST_PLAN_ERRORS: usize = 10;

#[derive(Debug)]
pub(crate) struct Source {
    /// The scenario's folder, as the user wrote it.
    folder: PathBuf,
    pub(crate) bundle: Bundle,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        Ok(Self::new(path, reeve_bundle::read(path).map_err(|error| unread(path, &error))?))
    }

    pub(crate) fn new(path: &Path, bundle: Bundle) -> Self {
        Self { folder: path.parent().unwrap_or(path).to_owned(), bundle }
    }

    pub(crate) fn parameters(&self, variables: &Variables) -> Result<Parameters, Failure> {
        let texts = variables.values.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let given = Parameters::from_texts(&self.bundle, texts).map_err(|report| self.refuse(&report))?;
        let mut files = variables.files.iter().map(|file| read_variables(file));
        Ok(files
            .try_fold(Parameters::new(), |earlier, later| later.map(|it| earlier.overridden_by(it)))?
            .overridden_by(given))
    }

    /// Loads the scenario, and shows its errors or its warnings.
    pub(crate) fn load(&self, parameters: &Parameters) -> Result<Scenario, Failure> {
        let scenario = reeve_sdl::load(&self.bundle, parameters).map_err(|report| self.refuse(&report))?;
        self.show(scenario.warnings());
        Ok(scenario)
    }

    pub(crate) fn show(&self, report: &Report) {
        if !report.is_empty() {
            terminal::say(report.render(&self.bundle, Style::default().colour(true).folder(&self.folder)).trim_end());
        }
    }

    /// Shows the errors of a plan, each at the declaration that it is about.
    pub(crate) fn show_plan_errors(&self, scenario: &Scenario, plan: &Compiled) {
        let locate = |error: &Diagnostic| {
            let declared = error.address.parse().ok().and_then(|address| plan.pointer(&address));
            let pointer = declared.map_or_else(|| format!("/{}", error.address.replace('.', "/")), str::to_owned);
            let place = scenario.locate(&pointer).or_else(|| scenario.locate("/name"))?;
            Some(Problem::new(Severity::Error, &error.code, &error.message, place))
        };
        let errors = || plan.diagnostics().filter(|diagnostic| diagnostic.is_error());
        let mut report: Report = errors().take(MOST_PLAN_ERRORS).filter_map(locate).collect();
        report.omitted = errors().count() - report.problems.len();
        self.show(&report);
    }

    /// The engine names a file from the scenario's folder; this names it from the user's directory.
    pub(crate) fn path_of(&self, place: &str) -> String {
        self.folder.join(place).display().to_string()
    }

    pub(crate) fn refuse(&self, report: &Report) -> Failure {
        self.show(report);
        Failure::explained(Exit::Refused)
    }
}

/// Its errors come without an excerpt, since such a file is where people keep secrets.
fn read_variables(file: &Path) -> Result<Parameters, Failure> {
    let name = file.display().to_string();
    let text = fs::read_to_string(file)
        .map_err(|error| Failure::because(Exit::Usage, format!("cannot read {name}"), &error))?;
    Parameters::from_file(&name, &text).map_err(|report| Failure::new(Exit::Refused, report.to_string()))
}

/// A file that an option names.
pub(crate) fn read_named(file: &Path) -> Result<Vec<u8>, Failure> {
    fs::read(file).map_err(|error| Failure::because(Exit::Usage, format!("cannot read {}", file.display()), &error))
}

/// Each file is replaced by a rename, so none is ever half written.
pub(crate) fn save(files: &[(PathBuf, &[u8])]) -> Result<(), Failure> {
    reeve_bundle::save(files).map_err(|error| Failure::new(Exit::Unable, error.to_string()))
}

pub(crate) fn unread(path: &Path, error: &ReadError) -> Failure {
    let exit = match error {
        ReadError::Missing { .. } => Exit::Usage,
        ReadError::Pull { cause: PullError::Unreachable(_), .. } => Exit::Unable,
        _ if path.is_dir() => Exit::Usage,
        _ => Exit::Refused,
    };
    Failure::new(exit, error.to_string())
}
