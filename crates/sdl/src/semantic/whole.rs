//! The rules about a scenario as a whole: its addresses, its variables and its `realization`.

use super::Checker;
use crate::{
    decode::Decode,
    model::Document,
    name,
    reference::Section,
    tree::{Span, Tree},
};

pub(super) fn check(checker: &mut Checker<'_>) {
    for (first, again) in checker.declarations.collisions() {
        checker.refuse_at(again, format!("`{}` is declared twice", first.address())).also(first.span, "first here");
    }
    check_variables(checker, checker.tree);
    check_scopes(checker);
    check_constraints(checker);
}

fn check_variables(checker: &mut Checker<'_>, tree: &Tree) {
    let declared = &checker.document.variables;
    for (_, name) in name::variable_tokens(tree.text().unwrap_or_default()) {
        if !declared.contains_key(name) {
            super::checker::refuse_undeclared(checker.tree, Section::Variables, name, tree.span, checker.findings);
        }
    }
    tree.children().for_each(|child| check_variables(checker, child));
}

fn check_scopes(checker: &mut Checker<'_>) {
    for (scope, span) in &checker.designations.scopes {
        check_namespace(checker, &scope.namespace, *span);
        let path: Vec<_> = scope.field_pointer.split('/').skip(1).collect();
        // Variables are gone once they are bound, and were checked before.
        let was_variable = path.first() == Some(&"variables") && checker.tree.get("variables").is_none();
        if !was_variable && !Document::shape().has(&path, Some(checker.tree)) {
            checker.refuse_at(*span, format!("the scenario has nothing at `{}`", scope.field_pointer));
        }
    }
}

fn check_constraints(checker: &mut Checker<'_>) {
    for (constraint, span) in &checker.designations.constraints {
        check_namespace(checker, &constraint.namespace, *span);
        let node = constraint.field_pointer.strip_prefix("/nodes/").and_then(|name| checker.document.nodes.get(name));
        if node.is_none_or(|node| node.is_switch()) {
            checker.refuse_at(*span, "a constraint points at a compute node, as `/nodes/NAME`");
        }
    }
}

fn check_namespace(checker: &mut Checker<'_>, namespace: &Vec<String>, span: Span) {
    if !namespace.is_empty() && !checker.designations.namespaces.contains(namespace) {
        checker.refuse_at(span, format!("no import has the namespace `{}`", namespace.join(".")));
    }
}
