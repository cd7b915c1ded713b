//! The identity of what a scenario says, whatever its layout, comments and shorthands.

use reeve_contracts::{Digest, canonical};
use serde_json::json;

use crate::{
    Bundle, Report,
    report::{Code, Findings},
    scenario::{Checked, Loader},
    tree::{Tree, Value},
};

/// The largest integer that RFC 8785 can write.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The digest of the fields that a valid scenario's author wrote, with its variables still in place.
///
/// For a scenario without imports, it equals the `raes-sdl-semantic/v2` digest of RAES 5.0.0.
///
/// # Errors
/// A report with at least one error.
pub fn digest(bundle: &Bundle) -> Result<Digest, Report> {
    let mut loader = Loader::new(bundle);
    let digest = loader.check().and_then(|Checked { unit, .. }| {
        refuse_unsafe_integers(&unit.tree, &mut loader.findings)?;
        of(unit.tree)
    });
    digest.ok_or_else(|| loader.report())
}

pub(crate) fn of(mut tree: Tree) -> Option<Digest> {
    if tree.get("variation_points").is_some_and(|points| points.children().next().is_none()) {
        tree.remove("variation_points");
    }
    if tree.get("semantic_revision").is_some_and(Tree::is_null) {
        tree.remove("semantic_revision");
    }
    for constraint in tree.at_mut("realization/constraints").into_iter().flat_map(Tree::children_mut) {
        constraint.remove("provenance");
    }
    let identity = json!({
        "profile": "raes-sdl-semantic/v2",
        "scenario": tree.to_json(),
        "module_variable_specs": {},
        "module_node_variable_refs": {},
    });
    canonical::digest(&identity).ok()
}

/// A scenario with such a number is valid, but has no digest, and nor has its plan.
pub(crate) fn refuse_unsafe_integers(tree: &Tree, findings: &mut Findings) -> Option<()> {
    if matches!(tree.value, Value::Int(number) if number.unsigned_abs() > MAX_SAFE_INTEGER) {
        findings.error(Code::NonJsonValue, tree.span, "a whole number beyond 2^53 cannot be planned");
        return None;
    }
    tree.children().try_for_each(|child| refuse_unsafe_integers(child, findings))
}
