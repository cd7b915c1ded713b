//! Look-ups that give the declaration itself. Each reports a reference that names nothing.

use std::collections::BTreeSet;

use crate::{Declaration, Section, model::Map, name::is_variable, semantic::Checker};

impl<'a> Checker<'a> {
    pub(super) fn require(&mut self, holds: bool, place: &str, message: &str) {
        if !holds {
            self.refuse(place, message);
        }
    }

    /// Looks up `NAME`.
    pub(super) fn get<T>(&mut self, section: Section, all: &'a Map<T>, name: &str, place: &str) -> Option<&'a T> {
        self.declared(section, name, format_args!("{place}"));
        all.get(name)
    }

    /// Looks up `NAME`, where the language takes no `${variable}`.
    pub(super) fn get_literal<T>(
        &mut self,
        section: Section,
        all: &'a Map<T>,
        name: &str,
        place: &str,
    ) -> Option<&'a T> {
        self.is_literal(name, place);
        self.get(section, all, name, place)
    }

    /// Refuses a `${variable}`.
    pub(super) fn is_literal(&mut self, reference: &str, place: &str) -> bool {
        self.require(!is_variable(reference), place, "this cannot be a variable");
        !is_variable(reference)
    }

    /// Looks up `NAME` or `SECTION.NAME`, and gives `NAME` too.
    pub(super) fn find<T>(
        &mut self,
        section: Section,
        all: &'a Map<T>,
        reference: &str,
        place: &str,
    ) -> Option<(&'a str, &'a T)> {
        let found = section.find(all, reference);
        if found.is_none() {
            self.declared(section, reference, format_args!("{place}"));
        }
        found
    }

    /// The name of the compute node that `NAME` or `nodes.NAME` means.
    pub(super) fn compute_node(&mut self, reference: &str, place: &str) -> Option<&'a str> {
        let (name, _) = self.find(Section::Nodes, &self.document.nodes, reference, place)?;
        self.host(name, format_args!("{place}")).map(|_| name)
    }

    /// The node that runs the service `nodes.NODE.services.SERVICE`.
    pub(super) fn service<'r>(&mut self, reference: &'r str, place: &str) -> Option<&'r str> {
        let host = self.document.service(reference).map(|(node, _)| node);
        if host.is_none() && !is_variable(reference) {
            self.refuse(place, format!("`{reference}` is not a service")).hint("write `nodes.NODE.services.SERVICE`");
        }
        host
    }

    /// The address of everything that fits and that one of `references` may mean. This reports nothing.
    pub(super) fn meanings<R: AsRef<str>>(
        &self,
        references: &[R],
        fits: fn(&Declaration) -> bool,
    ) -> BTreeSet<&'a str> {
        let all = references.iter().flat_map(|reference| self.declarations.resolve(reference.as_ref()));
        all.filter(|declaration| fits(declaration)).map(Declaration::address).collect()
    }
}
