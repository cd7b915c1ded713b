//! What is wrong with a scenario, and where.

mod code;
mod finding;
mod mask;
mod render;

use std::{cmp::Reverse, fmt};

pub(crate) use code::Code;
pub(crate) use finding::{Finding, Findings, and_others};
pub use render::Style;
use serde::{Deserialize, Serialize};

use crate::sources::Sources;

/// A report lists this many problems, the gravest, and counts the rest.
const MAX_PROBLEMS: usize = 100;

reeve_contracts::vocabulary! {
    /// What a problem prevents.
    #[non_exhaustive]
    pub enum Severity {
        /// Nothing: the scenario is probably not what its author meant.
        Warning = "warning",
        /// Building. The scenario is valid and can be planned.
        Stop = "stop",
        /// Everything: the scenario is refused.
        Error = "error",
    }
}

/// A stretch of one line of a bundle's file. Lines and columns count from 1, in characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// A path of the [`Bundle`](crate::Bundle).
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// In characters. It is 0 for a place between two of them.
    pub width: usize,
}

/// Another place that has a part in a problem.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Related {
    /// Its part, such as "first here".
    pub label: String,
    #[serde(flatten)]
    pub place: Place,
}

/// One thing that is wrong. It quotes names and addresses, but never a value that could be a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    pub severity: Severity,
    /// Such as `sdl.parse`. Match on this, and not on the message.
    pub code: String,
    pub message: String,
    #[serde(flatten)]
    pub place: Place,
    /// What to do about it.
    pub hint: Option<String>,
    pub related: Vec<Related>,
}

/// The problems of one scenario, in the order of its files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub problems: Vec<Problem>,
    /// How many more there are, none graver than those listed.
    pub omitted: usize,
}

impl Problem {
    /// A problem that was found after loading, at a place from [`Scenario::locate`](crate::Scenario::locate).
    pub fn new(severity: Severity, code: impl Into<String>, message: impl Into<String>, place: Place) -> Self {
        Self { severity, code: code.into(), message: message.into(), place, hint: None, related: Vec::new() }
    }
}

impl Report {
    /// Whether there is not even a warning.
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
    }

    /// Whether the scenario is refused.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// Whether the scenario must not be built.
    pub fn stops_build(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity >= Severity::Stop)
    }

    /// Of the listed problems that have exactly this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.problems.iter().filter(|problem| problem.severity == severity).count()
    }

    pub(crate) fn new(findings: Findings, sources: &Sources) -> Self {
        let mut findings = findings.into_list();
        // An alias, a second import of one module or a second round of checks finds the same thing again.
        findings
            .sort_by(|a, b| (Reverse(a.severity), a.span, &a.message).cmp(&(Reverse(b.severity), b.span, &b.message)));
        findings.dedup_by(|a, b| (a.span, &a.message) == (b.span, &b.message));
        let omitted = findings.len().saturating_sub(MAX_PROBLEMS);
        findings.truncate(MAX_PROBLEMS);
        findings.sort_by_key(|finding| finding.span);
        let problems = findings.into_iter().map(|finding| Problem {
            severity: finding.severity,
            code: finding.code.to_string(),
            message: finding.message,
            place: sources.place(finding.span),
            hint: finding.hint,
            related: finding
                .related
                .into_iter()
                .map(|(span, label)| Related { label, place: sources.place(span) })
                .collect(),
        });
        Self { problems: problems.collect(), omitted }
    }
}

impl FromIterator<Problem> for Report {
    fn from_iter<I: IntoIterator<Item = Problem>>(problems: I) -> Self {
        Self { problems: problems.into_iter().collect(), omitted: 0 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}[{}]: {}", self.place, self.severity, self.code, self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

/// One line for each problem, with no excerpt.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Report {}
