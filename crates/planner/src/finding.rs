//! Diagnostics, and which of them a build may go on in spite of.

use std::fmt::Display;

use reeve_contracts::{Address, Diagnostic, Target, Waiver};

/// A diagnostic, with what it means for a real build.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    weight: Weight,
    concern: String,
    /// The resources that a diagnostic about a whole section stands for.
    covers: Vec<Address>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Weight {
    /// The scenario cannot be built anywhere.
    Fault,
    /// This backend cannot build the concern.
    Unsupported,
    /// No backend builds the concern.
    Unbuilt,
    /// An error to RAES, though nothing that was asked for is lost.
    Formal,
}

impl Finding {
    pub(crate) fn fault(code: &str, domain: &str, address: impl Display, message: impl Into<String>) -> Self {
        let diagnostic = Diagnostic::error(code, domain, address, message);
        Self { diagnostic, weight: Weight::Fault, concern: String::new(), covers: Vec::new() }
    }

    pub(crate) fn unsupported(
        code: &str,
        domain: &str,
        address: impl Display,
        concern: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self { weight: Weight::Unsupported, concern: concern.into(), ..Self::fault(code, domain, address, message) }
    }

    pub(crate) fn unbuilt(
        code: &str,
        domain: &str,
        address: impl Display,
        concern: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self::unsupported(code, domain, address, concern, message).always_waived()
    }

    pub(crate) fn always_waived(self) -> Self {
        Self { weight: Weight::Unbuilt, ..self }
    }

    /// Keeps the diagnostic for RAES's sake, but neither stops a build nor discloses anything.
    pub(crate) fn formal(self) -> Self {
        Self { weight: Weight::Formal, ..self }
    }

    pub(crate) fn covering(self, covers: Vec<Address>) -> Self {
        Self { covers, ..self }
    }

    fn waivers(&self) -> Vec<Waiver> {
        let waiver = |address: &str| Waiver::new(address, &self.concern, &self.diagnostic.message);
        match self.covers.as_slice() {
            [] => vec![waiver(&self.diagnostic.address)],
            covered => covered.iter().map(|address| waiver(address.as_str())).collect(),
        }
    }
}

/// Whether a build may leave out whatever its backend cannot do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StandIn {
    /// Only what the backend discloses, and what no backend builds, is left out.
    #[default]
    Refused,
    /// So is all else that the backend cannot do. A fault of the scenario still stops the build.
    Allowed,
}

/// A plan's errors, split into what is knowingly not realized and what stops the build.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waived {
    /// One for each address and concern, sorted by both.
    pub waivers: Vec<Waiver>,
    /// If there is any, nothing may be built.
    pub errors: Vec<Diagnostic>,
}

pub(crate) fn waive(findings: &[Finding], disclosures: &[Waiver], target: &Target, stand_in: StandIn) -> Waived {
    let mut waived = Waived::default();
    for finding in findings.iter().filter(|finding| finding.diagnostic.is_error()) {
        match finding.weight {
            Weight::Formal => {}
            Weight::Unbuilt => waived.waivers.extend(finding.waivers()),
            Weight::Unsupported if stand_in == StandIn::Allowed || target.discloses(&finding.concern) => {
                waived.waivers.extend(finding.waivers());
            }
            Weight::Unsupported | Weight::Fault => waived.errors.push(finding.diagnostic.clone()),
        }
    }
    waived.waivers.extend_from_slice(disclosures);
    waived.waivers.sort_by(|a, b| (&a.address, &a.concern).cmp(&(&b.address, &b.concern)));
    waived.waivers.dedup_by(|later, first| later.address == first.address && later.concern == first.concern);
    waived
}
