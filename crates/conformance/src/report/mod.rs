//! What a run of the suite found.

mod case;
mod junit;
mod text;

use std::collections::BTreeSet;

use reeve_contracts::Diagnostic;
use serde::{Serialize, Serializer};
use serde_json::json;

pub use self::case::{Basis, Case, Outcome};
use crate::Profile;

reeve_contracts::vocabulary! {
    /// What the cases come to. A pass takes at least one case that passed.
    #[non_exhaustive]
    pub enum Verdict {
        Passed = "passed",
        Failed = "failed",
        /// Nothing failed, but something that was required was not judged.
        Incomplete = "incomplete",
    }
}

/// Where cases came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Corpus {
    /// `reeve` or `raes`.
    pub name: String,
    /// `None` if its files do not say.
    pub version: Option<String>,
    /// Of the files that were read, which names them whatever the version says.
    pub digest: reeve_contracts::Digest,
}

impl Corpus {
    pub(crate) fn new(name: &str, version: Option<String>, digest: reeve_contracts::Digest) -> Self {
        Self { name: name.into(), version, digest }
    }
}

/// What a [`Suite`](crate::Suite), or the [fixtures](crate::fixtures::judge), found.
///
/// `Display` gives it as text, and `Serialize` as JSON with the field names of RAES's report.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The backend or server that was judged, if any was.
    pub subject: Option<String>,
    pub profile: Profile,
    pub corpora: Vec<Corpus>,
    pub cases: Vec<Case>,
    /// The profile's contracts that the manifest does not declare.
    pub unsupported_contract_gaps: Vec<String>,
    /// The profile's components that are missing, and claims that lack their contracts.
    pub unsupported_capability_gaps: Vec<String>,
    /// What is wrong outside any case. An error among them fails the report.
    pub diagnostics: Vec<Diagnostic>,
    /// The names that the run was limited to, if it was.
    pub only: Vec<String>,
}

impl Report {
    pub(crate) fn new(profile: Profile) -> Self {
        let (subject, corpora, cases, diagnostics, only) = Default::default();
        let (unsupported_contract_gaps, unsupported_capability_gaps) = Default::default();
        Self {
            subject,
            profile,
            corpora,
            cases,
            unsupported_contract_gaps,
            unsupported_capability_gaps,
            diagnostics,
            only,
        }
    }

    /// Adds the cases of another report on the same profile, such as that of the published fixtures.
    pub fn extend(&mut self, other: Self) {
        self.subject = self.subject.take().or(other.subject);
        self.corpora.extend(other.corpora);
        self.cases.extend(other.cases);
        self.unsupported_contract_gaps.extend(other.unsupported_contract_gaps);
        self.unsupported_capability_gaps.extend(other.unsupported_capability_gaps);
        self.diagnostics.extend(other.diagnostics);
        self.only.extend(other.only);
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.cases.iter().filter(|case| case.outcome == outcome).count()
    }

    pub fn verdict(&self) -> Verdict {
        if self.count(Outcome::Failed) > 0 || self.diagnostics.iter().any(Diagnostic::is_error) {
            Verdict::Failed
        } else if self.count(Outcome::Unsupported) > 0 || self.count(Outcome::Passed) == 0 {
            Verdict::Incomplete
        } else {
            Verdict::Passed
        }
    }

    /// Fails a test unless the [verdict](Self::verdict) is a pass.
    ///
    /// # Panics
    /// With the report as text, unless it passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.verdict() == Verdict::Passed, "\n{self}");
    }

    /// What a pass says nothing about.
    pub fn not_covered(&self) -> Vec<String> {
        let unjudged = self.cases.iter().filter(|case| case.outcome == Outcome::Unsupported);
        let fixtures = unjudged.filter(|case| case.execution_basis == Basis::FixtureOnly);
        let contracts: BTreeSet<_> = fixtures.map(|case| &case.contract_name).collect();
        let mut all: Vec<_> = contracts.into_iter().map(|contract| format!("the contract {contract}")).collect();
        let skipped = self.count(Outcome::Skipped);
        if skipped > 0 {
            all.push(format!("what the subject does not claim: {skipped} of {} cases", self.cases.len()));
        }
        if !self.only.is_empty() {
            all.push(format!("every case outside {}", self.only.join(", ")));
        }
        if self.subject.is_none() {
            all.push("any backend or server: only documents were judged".into());
        }
        if self.corpora.iter().all(|corpus| corpus.name != "raes") {
            all.push("the fixtures that RAES publishes".into());
        }
        all
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let counts = Outcome::ALL.iter().map(|&outcome| (outcome.to_string(), self.count(outcome).into()));
        let document = json!({
            "profile": self.profile,
            "passed": self.verdict() == Verdict::Passed,
            "verdict": self.verdict(),
            "subject": self.subject,
            "corpora": self.corpora,
            "counts": counts.collect::<serde_json::Map<_, _>>(),
            "not_covered": self.not_covered(),
            "unsupported_contract_gaps": self.unsupported_contract_gaps,
            "unsupported_capability_gaps": self.unsupported_capability_gaps,
            "cases": self.cases,
            "diagnostics": self.diagnostics,
        });
        document.serialize(serializer)
    }
}
