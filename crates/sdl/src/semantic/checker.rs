use std::{fmt::Arguments, hash::Hash};

use crate::{
    Declaration, Declarations, Designations,
    compose::Unit,
    decode::{duplicates, listed},
    model::{Document, Map, Node},
    name,
    reference::Section,
    report::{Code, Finding, Findings},
    tree::{Span, Tree},
};

/// What a semantic pass is handed. A place is a JSON pointer into the document, such as `/nodes/web/roles/admin`.
///
/// A method that looks a reference up reports it if it names nothing, unless it is still a `${variable}`.
pub(crate) struct Checker<'a> {
    pub(crate) document: &'a Document,
    pub(crate) declarations: &'a Declarations,
    pub(super) designations: &'a Designations,
    pub(crate) tree: &'a Tree,
    pub(super) findings: &'a mut Findings,
}

impl<'a> Checker<'a> {
    pub(super) fn new(unit: &'a Unit, declarations: &'a Declarations, findings: &'a mut Findings) -> Self {
        Self { document: &unit.document, declarations, designations: &unit.designations, tree: &unit.tree, findings }
    }

    /// Reports an error at `place` or, if that was not written, at the nearest thing that was.
    pub(crate) fn refuse(&mut self, place: &str, message: impl Into<String>) -> &mut Finding {
        self.refuse_at(self.span(place), message)
    }

    pub(crate) fn refuse_at(&mut self, span: Span, message: impl Into<String>) -> &mut Finding {
        self.findings.error(Code::Validation, span, message)
    }

    pub(crate) fn span(&self, place: &str) -> Span {
        self.tree.nearest(place).focus()
    }

    /// Whether the author wrote this, be it at its default.
    pub(crate) fn wrote(&self, place: &str) -> bool {
        self.tree.at(place).is_some()
    }

    /// Whether `name` is declared in `section`. A nested entity is `PARENT.NAME`.
    pub(crate) fn declared(&mut self, section: Section, name: &str, place: Arguments<'_>) -> bool {
        let found = match self.tree.get(section.as_str()).and_then(Tree::entries) {
            Some(names) if section != Section::Entities => names.contains_key(name),
            _ => self.declarations.get(&format!("{section}.{name}")).is_some(),
        };
        if !found && !name::is_variable(name) {
            let written = self.tree.nearest(&place.to_string());
            let span = if written.text() == Some(name) || written.key_span.is_empty() {
                written.span
            } else {
                written.key_span
            };
            refuse_undeclared(self.tree, section, name, span, self.findings);
        }
        found
    }

    /// Looks up each name of the list at `place`.
    pub(crate) fn all_declared(&mut self, section: Section, names: &[String], place: Arguments<'_>) {
        for (index, name) in names.iter().enumerate() {
            self.declared(section, name, format_args!("{place}/{index}"));
        }
    }

    /// The entry of `members` called `name`. `what` completes the sentence "`NAME` is not …".
    pub(crate) fn member<'m, T>(
        &mut self,
        members: &'m Map<T>,
        name: &str,
        what: Arguments<'_>,
        place: Arguments<'_>,
    ) -> Option<&'m T> {
        if !members.contains_key(name) && !name::is_variable(name) {
            let meant = self.findings.nearest(name, members.keys().map(String::as_str));
            self.refuse(&place.to_string(), format!("`{name}` is not {what}")).suggest(meant);
        }
        members.get(name)
    }

    /// Refuses each item of the list at `place` whose key an earlier item has. An item with no key is skipped.
    pub(crate) fn distinct<K: Eq + Hash>(&mut self, place: &str, what: &str, keys: impl Iterator<Item = Option<K>>) {
        for (first, again) in duplicates(keys) {
            let first = self.span(&format!("{place}/{first}"));
            self.refuse(&format!("{place}/{again}"), format!("this {what} is given twice")).also(first, "first here");
        }
    }

    /// The compute node called `name`.
    pub(crate) fn host(&mut self, name: &str, place: Arguments<'_>) -> Option<&'a Node> {
        self.declared(Section::Nodes, name, place);
        let node = self.document.nodes.get(name)?;
        if node.is_switch() {
            self.refuse(&place.to_string(), format!("`{name}` is a switch, and this needs a compute node"));
            return None;
        }
        Some(node)
    }

    /// Whether `name` is a switch with an entry in `infrastructure`.
    pub(crate) fn network(&mut self, name: &str, place: Arguments<'_>) -> bool {
        if !self.declared(Section::Infrastructure, name, place) {
            return false;
        }
        // An entry with no node has an error of its own.
        let Some(node) = self.document.nodes.get(name) else { return false };
        if !node.is_switch() {
            self.refuse(&place.to_string(), format!("`{name}` is a compute node, and this needs a switch"));
        }
        node.is_switch()
    }

    /// The one declaration, of any section, that `reference` names.
    pub(crate) fn resolve(&mut self, reference: &str, place: Arguments<'_>) -> Option<&'a Declaration> {
        self.resolve_among(Declaration::is_referenceable, reference, place)
    }

    /// The same, among those that can be a subject or a target.
    pub(crate) fn resolve_target(&mut self, reference: &str, place: Arguments<'_>) -> Option<&'a Declaration> {
        self.resolve_among(Declaration::is_targetable, reference, place)
    }

    pub(crate) fn resolve_among(
        &mut self,
        fits: fn(&Declaration) -> bool,
        reference: &str,
        place: Arguments<'_>,
    ) -> Option<&'a Declaration> {
        let declarations = self.declarations;
        let candidates: Vec<_> = declarations.resolve(reference).filter(|it| fits(it)).take(8).collect();
        match (&*candidates, declarations.resolve(reference).next()) {
            ([only], _) => return Some(only),
            _ if name::is_variable(reference) => {}
            ([], Some(unfit)) => {
                _ = self.refuse(&place.to_string(), format!("`{}` cannot be named here", unfit.address()))
            }
            ([], None) => {
                let meant = self.findings.nearest(reference, declarations.spellings().filter(|it| *it != reference));
                self.refuse(&place.to_string(), format!("`{reference}` is not declared")).suggest(meant);
            }
            _ => {
                let hint = format!("write {}", listed(candidates.iter().map(|it| it.address()), "or"));
                self.refuse(&place.to_string(), format!("`{reference}` names more than one thing")).hint(hint);
            }
        }
        None
    }
}

pub(super) fn refuse_undeclared(root: &Tree, section: Section, name: &str, span: Span, findings: &mut Findings) {
    let names = root.get(section.as_str()).and_then(Tree::entries);
    let meant = findings.nearest(name, names.into_iter().flat_map(|names| names.keys().map(String::as_str)));
    let finding = findings.error(Code::Validation, span, format!("`{name}` is not declared in `{section}`"));
    if section == Section::Infrastructure && root.get("nodes").is_some_and(|nodes| nodes.get(name).is_some()) {
        finding.hint(format!("`{name}` is a node, but needs an entry there too, such as `{name}: 1`"));
    } else if let Some((namespace, bare)) = name.rsplit_once(".__private.")
        && names.is_some_and(|names| names.contains_key(&format!("{namespace}.{bare}")))
    {
        finding.hint(format!(
            "the module exports `{bare}` under `{section}`, so it must export it under this section too"
        ));
    } else if let Some((meant, entry)) = meant.and_then(|meant| names?.get_key_value(meant)) {
        finding.suggest(Some(meant)).also(entry.key_span, "declared here");
    }
}
