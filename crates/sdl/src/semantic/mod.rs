//! The rules that join one declaration to another.

mod checker;
mod malformed;
mod narrative;
mod nodes;
mod objectives;
mod runtime;
mod sections;
mod stateful;
mod whole;
mod workflow;

pub(crate) use checker::Checker;
pub(crate) use malformed::check_malformed;

use crate::{Declarations, compose::Unit, report::Findings};

/// Every pass runs, before variables are bound and again after.
const PASSES: &[fn(&mut Checker<'_>)] = &[
    whole::check,
    nodes::check,
    narrative::check,
    stateful::check,
    objectives::check,
    workflow::check,
    runtime::check,
    sections::check,
];

pub(crate) fn check(unit: &Unit, declarations: &Declarations, findings: &mut Findings) {
    let mut checker = Checker::new(unit, declarations, findings);
    PASSES.iter().for_each(|pass| pass(&mut checker));
    sections::check_variation(&mut checker);
}
