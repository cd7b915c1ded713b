use reeve_contracts::{Diagnostic, Severity};
use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::halt::Halt;

const FIXTURES: &str = "fixtures";

reeve_contracts::vocabulary! {
    /// How a case ended. Only the first is a pass.
    #[non_exhaustive]
    pub enum Outcome {
        Passed = "passed",
        Failed = "failed",
        /// It needs something that the subject does not claim, so it says nothing either way.
        Skipped = "skipped",
        /// It was required and could not be judged, so the report has no verdict.
        Unsupported = "unsupported",
    }
}

reeve_contracts::vocabulary! {
    /// What a case's evidence came from.
    #[non_exhaustive]
    pub enum Basis {
        /// A document was read.
        FixtureOnly = "fixture-only",
        /// A backend or a server was driven. Nothing is claimed about what it runs on.
        HermeticLive = "hermetic-live",
    }
}

/// One judged case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    pub group: String,
    pub name: String,
    /// What must hold for it to pass.
    pub about: Option<String>,
    /// The contract that it concerns.
    pub contract_name: String,
    /// False for a fixture that must be refused.
    pub valid: bool,
    pub outcome: Outcome,
    pub execution_basis: Basis,
    /// Why it did not pass; or, for a fixture that must be refused, why it was.
    pub diagnostics: Vec<Diagnostic>,
}

impl Case {
    /// A case that has passed unless something is [recorded](Self::record).
    pub(crate) fn new(group: &str, name: &str, contract: &str, execution_basis: Basis) -> Self {
        Self {
            group: group.into(),
            name: name.into(),
            about: None,
            contract_name: contract.into(),
            valid: true,
            outcome: Outcome::Passed,
            execution_basis,
            diagnostics: Vec::new(),
        }
    }

    /// A published fixture, which passes if it was refused exactly when it is not `valid`.
    pub(crate) fn fixture(contract: &str, name: &str, valid: bool, diagnostics: Vec<Diagnostic>) -> Self {
        let outcome = if valid == diagnostics.is_empty() { Outcome::Passed } else { Outcome::Failed };
        Self { valid, outcome, diagnostics, ..Self::new(FIXTURES, name, contract, Basis::FixtureOnly) }
    }

    /// A published fixture of a contract that Reeve does not speak.
    pub(crate) fn unsupported_fixture(contract: &str, name: &str, valid: bool) -> Self {
        let why = Diagnostic::error(
            "conformance.contract-unknown",
            "conformance",
            contract,
            "Reeve does not speak this contract",
        );
        Self { outcome: Outcome::Unsupported, ..Self::fixture(contract, name, valid, vec![why]) }
    }

    pub(crate) fn record(&mut self, halt: &Halt) {
        match halt {
            Halt::Broke(fault, why) => self.end(Outcome::Failed, fault.as_str(), why),
            Halt::Skipped(why) => self.end(Outcome::Skipped, "conformance.not-claimed", why),
            Halt::Interrupted => self.leave_unjudged("interrupted"),
            Halt::Unable(error) => self.leave_unjudged(&error.to_string()),
        }
    }

    pub(crate) fn leave_unjudged(&mut self, why: &str) {
        self.end(Outcome::Unsupported, "conformance.not-judged", why);
    }

    /// Nothing undoes a failure.
    fn end(&mut self, outcome: Outcome, code: &str, why: &str) {
        if self.outcome != Outcome::Failed {
            self.outcome = outcome;
        }
        let severity = if outcome == Outcome::Skipped { Severity::Info } else { Severity::Error };
        self.diagnostics.push(Diagnostic::error(code, "conformance", "", why).with_severity(severity).portable());
    }

    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    /// A name that no other case of a report has.
    pub fn id(&self) -> String {
        let Self { group, name, contract_name, .. } = self;
        let kind = if self.valid { "valid" } else { "invalid" };
        if group == FIXTURES { format!("{group}/{contract_name}/{kind}/{name}") } else { format!("{group}/{name}") }
    }

    /// Why it did not pass, in one line.
    pub fn reason(&self) -> Option<String> {
        // A case that was to be skipped may still fail as it cleans up, and not for the reason of the skip.
        let is_cause = |it: &&Diagnostic| self.outcome != Outcome::Failed || it.severity != Severity::Info;
        let messages: Vec<_> = self.diagnostics.iter().filter(is_cause).map(|it| it.message.as_str()).collect();
        match self.outcome {
            Outcome::Passed => None,
            _ if messages.is_empty() => Some("it was accepted, and must be refused".into()),
            _ => Some(messages.join("; ").replace(char::is_control, " ")),
        }
    }
}

impl Serialize for Case {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("group", &self.group)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("about", &self.about)?;
        map.serialize_entry("contract_name", &self.contract_name)?;
        map.serialize_entry("valid", &self.valid)?;
        map.serialize_entry("passed", &self.passed())?;
        map.serialize_entry("outcome", &self.outcome)?;
        map.serialize_entry("execution_basis", &self.execution_basis)?;
        map.serialize_entry("diagnostics", &self.diagnostics)?;
        map.end()
    }
}
