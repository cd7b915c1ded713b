//! The sections that RAES 8.1.0 adds, which Reeve reads past.

use crate::{
    report::{Code, Findings, Severity},
    tree::Tree,
};

/// Whether what a section holds asks for anything.
type IsDemanding = fn(&Tree) -> bool;

const SECTIONS: [(&str, IsDemanding); 2] = [("execution_policy", has_policy), ("augmentation_scope", closes_a_scope)];

pub(super) fn set_aside(tree: &mut Tree, findings: &mut Findings) {
    for (name, is_demanding) in SECTIONS {
        let Some(section) = tree.remove(name) else { continue };
        if !section.is_null() && section.entries().is_none() {
            findings.error(
                Code::Model,
                section.focus(),
                format!("`{name}` must be a mapping, but is {}", section.kind()),
            );
        } else if is_demanding(&section) {
            let message = format!("`{name}` is from RAES 8.1.0, and Reeve cannot honour it");
            findings
                .add(Severity::Stop, Code::NewerSection, section.key_span, message)
                .hint("remove it to build without it");
        } else {
            findings.warning(
                Code::NewerSection,
                section.key_span,
                format!("`{name}` is from RAES 8.1.0, and is ignored"),
            );
        }
    }
}

fn has_policy(section: &Tree) -> bool {
    section.children().any(|field| field.children().next().is_some())
}

/// A backend adds what a scenario needs but does not name, such as a router.
fn closes_a_scope(section: &Tree) -> bool {
    let permissions =
        section.get("scopes").into_iter().flat_map(Tree::children).filter_map(|scope| scope.get("permission"));
    permissions.chain(section.get("default")).any(|permission| permission.text() != Some("open"))
}
