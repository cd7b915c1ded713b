//! What can still be checked in a file that has no typed form.

use super::checker::refuse_undeclared;
use crate::{
    name,
    reference::Target,
    report::Findings,
    tree::{Span, Tree},
};

/// Reports each plain name that its section does not declare, so that one run shows it beside the other errors.
pub(crate) fn check_malformed(tree: &Tree, findings: &mut Findings) {
    visit(tree, tree, findings);
}

fn visit(root: &Tree, tree: &Tree, findings: &mut Findings) {
    if let Some(text) = tree.text() {
        check(root, tree.target, text, tree.span, findings);
    }
    for (key, entry) in tree.entries().into_iter().flatten() {
        check(root, entry.key_target, key, entry.key_span, findings);
    }
    tree.children().for_each(|child| visit(root, child, findings));
}

fn check(root: &Tree, target: Option<Target>, name: &str, span: Span, findings: &mut Findings) {
    let Some(Target::Bare(section) | Target::Qualifiable(section)) = target else { return };
    let declared = root.get(section.as_str());
    let is_missing = declared.is_none_or(|declared| declared.entries().is_some_and(|names| !names.contains_key(name)));
    if is_missing && name::is_identifier(name) {
        refuse_undeclared(root, section, name, span, findings);
    }
}
