//! From probes to verdicts: condition → proposition → assertion → objective.

mod condition;
mod measures;
mod predicate;
mod reading;
mod scoring;
mod subject;

use std::collections::BTreeSet;

use reeve_contracts::{Digest, run::Finding, truth::Truth};

pub(crate) use self::scoring::Scoring;
pub use self::{
    condition::{Probe, Smoother},
    measures::Measures,
    reading::{MAX_VALUE_BYTES, Reading},
};
use crate::program::Objective;

/// What some findings make of an objective.
#[derive(Debug, Clone)]
pub(crate) struct Verdict {
    pub(crate) truth: Truth,
    pub(crate) why: String,
    pub(crate) findings: Vec<Finding>,
}

impl Verdict {
    fn of(objective: &Objective, findings: Vec<Finding>) -> Self {
        let missing = objective.assertions.len().saturating_sub(findings.len());
        let truths = findings.iter().map(|finding| finding.truth).chain(std::iter::repeat_n(Truth::Unknown, missing));
        let truth = at_least(objective.needed, truths);
        Self { truth, why: reasons(findings.iter().filter(|finding| finding.truth == truth)), findings }
    }

    fn unknown(why: &str) -> Self {
        Self { truth: Truth::Unknown, why: why.into(), findings: Vec::new() }
    }
}

/// Whether `needed` of `truths` are true. It is the one rule for quantifiers and for an objective's mode.
fn at_least(needed: usize, truths: impl Iterator<Item = Truth> + Clone) -> Truth {
    let count = |wanted| truths.clone().filter(|truth| *truth == wanted).count();
    let (holding, unsupported) = (count(Truth::True), count(Truth::Unsupported));
    if holding >= needed {
        Truth::True
    } else if holding + unsupported + count(Truth::Unknown) < needed {
        Truth::False
    } else if unsupported > 0 {
        Truth::Unsupported
    } else {
        Truth::Unknown
    }
}

/// Why some assertions are not all true.
pub(crate) fn shortfall(findings: &[Finding]) -> String {
    reasons(findings.iter().filter(|finding| finding.truth != Truth::True))
}

fn reasons<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    abridged(findings.map(|finding| finding.why.as_str()))
}

/// The first few of some sentences.
fn abridged<'a>(mut sentences: impl Iterator<Item = &'a str>) -> String {
    let first = sentences.by_ref().take(3).collect::<Vec<_>>().join("; ");
    match sentences.count() {
        0 => first,
        more => format!("{first}; and {more} more"),
    }
}

/// Each digest once, in order.
pub(crate) fn evidence_of(findings: &[Finding]) -> Vec<Digest> {
    let mut seen = BTreeSet::new();
    findings.iter().flat_map(|finding| &finding.evidence).filter(|digest| seen.insert(**digest)).copied().collect()
}
