use crate::{
    model::Document,
    name,
    reference::Section,
    report::{Code, Finding, Findings},
    tree::{Span, Tree},
};

/// What a semantic pass is handed. A place is a JSON pointer into the document, such as `/nodes/web/roles/admin`.
pub(crate) struct Checker<'a> {
    pub(crate) document: &'a Document,
    tree: &'a Tree,
    findings: &'a mut Findings,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(document: &'a Document, tree: &'a Tree, findings: &'a mut Findings) -> Self {
        Self { document, tree, findings }
    }

    /// Reports an error at `place` or, if that was not written, at the nearest thing that was.
    pub(crate) fn refuse(&mut self, place: &str, message: impl Into<String>) -> &mut Finding {
        self.findings.error(Code::Validation, self.span(place), message)
    }

    pub(crate) fn warn(&mut self, place: &str, message: impl Into<String>) -> &mut Finding {
        self.findings.warning(Code::Advisory, self.span(place), message)
    }

    pub(crate) fn span(&self, place: &str) -> Span {
        self.tree.nearest(place).focus()
    }

    /// Whether the author wrote this, be it at its default.
    pub(crate) fn wrote(&self, place: &str) -> bool {
        self.tree.at(place).is_some()
    }

    /// Whether `name` is declared in `section`. If not, that is an error, unless it is still a `${variable}`.
    pub(crate) fn declared(&mut self, section: Section, name: &str, place: std::fmt::Arguments<'_>) -> bool {
        let names = self.tree.get(section.as_str()).and_then(Tree::entries);
        let found = names.is_some_and(|names| names.contains_key(name));
        if !found && !name::is_variable(name) {
            let meant = name::nearest(name, names.into_iter().flat_map(|names| names.keys().map(String::as_str)));
            self.refuse(&place.to_string(), format!("`{name}` is not declared in `{section}`")).suggest(meant);
        }
        found
    }
}
