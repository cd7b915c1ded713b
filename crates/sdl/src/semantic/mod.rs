//! The rules that join one declaration to another.

mod checker;

pub(crate) use checker::Checker;

/// Every pass runs, before variables are bound and again after.
const PASSES: &[fn(&mut Checker<'_>)] = &[];

pub(crate) fn check(checker: &mut Checker<'_>) {
    PASSES.iter().for_each(|pass| pass(checker));
}
