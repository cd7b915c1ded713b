//! The concerns under a node's `runtime`: how much of each the author fixed, and what a backend may return for it.
//!
//! A concern is judged and stored through its projection, which drops annotations and replaces secrets by digests.

mod budget;
mod commitment;
mod concern;
mod document;
mod limits;
mod projection;
mod refinement;
mod software;
mod verdict;
mod written;

use reeve_contracts::{
    AuthorityMode, Target,
    canonical::NotCanonical,
    constraint::{Choice, Constraint, Rule, VersionRange},
};
use serde_json::Value;

use self::concern::Family;
pub(crate) use self::{
    concern::CONCERNS,
    refinement::{has_refinements, profile_authority},
    verdict::{Verdict, judge},
    written::{Written, written},
};

/// Whose value is being projected.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Planned,
    /// A backend's or a snapshot's, in which a secret must already be a commitment.
    Observed,
}

/// A value that has no projection.
#[derive(Debug)]
pub(crate) struct Malformed;

impl From<NotCanonical> for Malformed {
    fn from(_: NotCanonical) -> Self {
        Self
    }
}

/// What a target must offer for a concern, or why it cannot.
#[derive(Debug)]
pub(crate) enum Support {
    Refused {
        code: &'static str,
        message: String,
    },
    Admitted,
    /// The rule for the concern's mode decides. Before it, a range of versions needs support for constraints, and a
    /// record or list needs support for exact values.
    Generic {
        versioned: bool,
        structured: bool,
    },
}

/// `written` is `None` for a concern that is open because the author left it out.
pub(crate) fn support(concern: usize, written: Option<&Written>, mode: AuthorityMode, target: &Target) -> Support {
    let root = written.and_then(|written| written.constraint.as_ref().ok()).map(|(document, _)| &document.root);
    let structured =
        root.is_some_and(|root| matches!(root.rule, Rule::Record { .. } | Rule::Keyed(_) | Rule::Sequence(_)));
    let ranges = match CONCERNS[concern].family {
        Family::ProcessLimits => {
            return limits::support(written.map_or(&[], |it| &it.limits), mode, structured, target);
        }
        Family::Software => root.map(version_ranges).unwrap_or_default(),
        _ => Vec::new(),
    };
    if ranges.iter().all(|range| range.relation.is_known()) {
        return Support::Generic { versioned: !ranges.is_empty(), structured };
    }
    let message = "a version constraint names a relation other than `numeric-triplet`, `debian` or `rpm`".to_owned();
    Support::Refused { code: "realization.unsupported-version-relation", message }
}

fn version_ranges(constraint: &Constraint) -> Vec<&VersionRange> {
    match &constraint.rule {
        Rule::Domain { domain: Choice::Version(range) } => vec![range],
        _ => constraint.children().flat_map(version_ranges).collect(),
    }
}

/// Puts each demanded concern of a payload's `runtime` in the value-free form that a snapshot holds.
pub(crate) fn record(runtime: &mut Value, demanded: &[usize], side: Side) -> Result<(), Malformed> {
    for concern in demanded.iter().map(|&concern| &CONCERNS[concern]) {
        if let Some(value) = runtime.pointer_mut(&concern.pointer()).filter(|value| !value.is_null()) {
            *value = projection::recorded(concern, value, side)?;
        }
    }
    Ok(())
}
