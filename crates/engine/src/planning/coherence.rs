//! Whether a plan still fits the snapshot. Each test is made at admission, and again before any effect.

use std::collections::BTreeSet;

use reeve_contracts::{Address, Diagnostic, Domain};

use super::Draft;

pub(crate) fn stale(address: &str, why: &str) -> Diagnostic {
    Diagnostic::error("runtime.plan-stale", "runtime", address, format!("{why}; plan again"))
}

/// A revision that changed only results, as a run makes all the time, leaves a draft as good as it was.
pub(crate) fn at_revision(expected: Option<u64>, draft: &Draft) -> Result<(), Diagnostic> {
    let current = draft.revision;
    match expected {
        Some(expected) if !(draft.entries_since..=current).contains(&expected) => {
            Err(stale("", &format!("the plan was made against revision {expected}, and the snapshot is at {current}")))
        }
        _ => Ok(()),
    }
}

/// Judged by resource, not by revision, since sibling plans move the revision all the time.
pub(crate) fn untouched<'a>(
    mut touched: impl Iterator<Item = &'a Address>,
    changed_since_recording: &BTreeSet<Address>,
) -> Result<(), Diagnostic> {
    let changed = touched.find(|address| changed_since_recording.contains(*address));
    changed.map_or(Ok(()), |address| {
        Err(stale(address.as_str(), &format!("{address} has changed since the plan was made")))
    })
}

/// Whether a plan of `domain` can run only once `dependency` exists.
///
/// Workflows name objectives and objectives name scripts, so one of the two plans has to be allowed to go first.
pub(crate) fn must_precede(dependency: &Address, domain: Domain) -> bool {
    !(domain == Domain::Evaluation && Domain::Orchestration.owns(dependency))
}

pub(crate) fn resolved(missing: Option<&Address>) -> Result<(), Diagnostic> {
    missing.map_or(Ok(()), |address| {
        let message =
            format!("{address} is neither in the plan nor in the snapshot; submit the plan that creates it first");
        Err(Diagnostic::error("runtime.plan-dependency-unresolved", "runtime", address, message))
    })
}
