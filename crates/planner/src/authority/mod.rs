//! Realization authority: for each concern of each resource, how much the backend may choose.
//!
//! A node has 68 concerns, and a scenario mentions few of them. So each declaration keeps one default and its
//! exceptions, and [entries](Entry) are made on demand.

mod build;
mod entry;
mod posture;
mod scalar;
mod table;

use std::{borrow::Cow, collections::HashMap, ops::Range};

use indexmap::IndexMap;
use reeve_contracts::{Address, AuthorityMode, AuthoritySource, Json, Origin, SubstrateConstraint};
use serde_json::json;

pub(crate) use self::{entry::Entry, table::OPERATING_SYSTEM};
use self::{
    posture::Posture,
    scalar::Scalar,
    table::{CONCERNS, CONTENT_TYPE, NODE_SCALARS},
};
use crate::runtime::Written;

/// The authority of a whole provisioning plan.
#[derive(Default)]
pub(crate) struct Authority {
    /// What software refinements demand, if there are any.
    pub(crate) profiles: Option<serde_json::Value>,
    /// Nodes and networks, then content, then what the planner derived; each in the author's order.
    subjects: Vec<Subject>,
    nodes: Range<usize>,
    content: Range<usize>,
    by_address: HashMap<Address, Vec<usize>>,
    substrates: IndexMap<Address, SubstrateConstraint>,
}

/// A declaration, and a run of the table's concerns.
struct Subject {
    address: Address,
    /// Such as `nodes.web`.
    declaration: String,
    /// Such as `/nodes/web`.
    pointer: String,
    concerns: Range<usize>,
    default: Posture,
    /// By ascending concern.
    exceptions: Vec<(usize, Exception)>,
    has_runtime: bool,
}

enum Exception {
    /// Unwritten, and under a scope of its own.
    Scoped(Posture),
    Scalar(Scalar),
    Runtime(Box<Written>),
    /// Exact because of what the planner made of the declaration as a whole.
    Derived(Origin),
}

impl Authority {
    /// Every entry, in the order of a plan: by concern, then by declaration.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let column = |subjects: &Range<usize>, concern| {
            self.subjects[subjects.clone()].iter().filter_map(move |subject| subject.entry(concern))
        };
        let scalars = NODE_SCALARS.flat_map(move |concern| column(&self.nodes, concern));
        let runtime = (NODE_SCALARS.end..CONCERNS.len()).flat_map(move |concern| column(&self.nodes, concern));
        let derived = self.subjects[self.content.end..].iter().flat_map(Subject::entries);
        scalars.chain(column(&self.content, CONTENT_TYPE)).chain(runtime).chain(derived)
    }

    /// The entries that a plan carries.
    pub(crate) fn published(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries().filter(|entry| !entry.unbounded)
    }

    pub(crate) fn entries_of(&self, address: &Address) -> impl Iterator<Item = Entry<'_>> {
        self.subjects_of(address).flat_map(Subject::entries)
    }

    pub(crate) fn has_runtime(&self, address: &Address) -> bool {
        self.subjects_of(address).any(|subject| subject.has_runtime)
    }

    /// One for each compute node, in the author's order.
    pub(crate) fn substrates(&self) -> impl Iterator<Item = &SubstrateConstraint> {
        self.substrates.values()
    }

    pub(crate) fn substrate(&self, node: &Address) -> Option<&SubstrateConstraint> {
        self.substrates.get(node)
    }

    /// Modes and bindings only: a document could quote a value.
    pub(crate) fn summary(&self, address: &Address) -> Option<Json> {
        let default = &self.subjects_of(address).next()?.default;
        let exceptions = self.subjects_of(address).flat_map(|subject| {
            let entries = subject.exceptions.iter().filter_map(|(concern, _)| subject.entry(*concern));
            entries.map(|entry| {
                let binding = entry.constraint.map(|(_, binding)| binding);
                (entry.concern.kind, json!([entry.mode, entry.source, entry.governing_scope, binding]))
            })
        });
        Some(Json::new(&json!({
            "table": table::VERSION,
            "default": [default.mode, default.source, default.governing_scope.as_deref()],
            "exceptions": exceptions.collect::<IndexMap<_, _>>(),
            "substrate": self.substrate(address).map(|constraint| (constraint.posture, &constraint.value_domain)),
        })))
    }

    fn subjects_of(&self, address: &Address) -> impl Iterator<Item = &Subject> + use<'_> {
        self.by_address.get(address).into_iter().flatten().map(|&index| &self.subjects[index])
    }
}

impl Subject {
    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.concerns.clone().filter_map(|concern| self.entry(concern))
    }

    fn entry(&self, concern: usize) -> Option<Entry<'_>> {
        let Ok(found) = self.exceptions.binary_search_by_key(&concern, |(concern, _)| *concern) else {
            return Some(self.unwritten(concern, &self.default));
        };
        Some(match &self.exceptions[found].1 {
            Exception::Scoped(posture) => self.unwritten(concern, posture),
            Exception::Scalar(scalar) => Entry {
                scope: scalar.scope,
                bounds: &scalar.bounds,
                constraint: scalar.constraint.as_deref(),
                unbounded: scalar.unbounded,
                planned: Some(&scalar.value),
                ..self.written(concern, scalar.mode, scalar.mode == AuthorityMode::Constrained)
            },
            Exception::Runtime(written) if !written.listed => return None,
            Exception::Runtime(written) => Entry {
                scope: written.scope,
                strength: written.strength,
                bounds: &written.bounds,
                constraint: written.constraint.as_ref().ok(),
                unbounded: written.constraint.is_err(),
                written: Some(written),
                ..self.written(concern, written.mode, written.derived)
            },
            Exception::Derived(origin) => {
                let entry = self.written(concern, AuthorityMode::Exact, true);
                let governing_scope = entry.governing_scope.filter(|_| *origin == Origin::AuthorDeclared);
                Entry { origin: *origin, governing_scope, ..entry }
            }
        })
    }

    fn unwritten<'a>(&'a self, concern: usize, posture: &'a Posture) -> Entry<'a> {
        let concern = &CONCERNS[concern];
        Entry {
            address: &self.address,
            declaration: &self.declaration,
            concern,
            mode: posture.mode,
            source: posture.source,
            origin: Origin::AuthorDeclared,
            governing_scope: posture.governing_scope.as_deref().map(Cow::Borrowed),
            scope: concern.scope,
            strength: concern.strength,
            bounds: &[],
            constraint: None,
            unbounded: false,
            written: None,
            planned: None,
        }
    }

    /// `derived` says that the planner had a hand in the value, as it has wherever a variable was bound.
    fn written(&self, concern: usize, mode: AuthorityMode, derived: bool) -> Entry<'_> {
        Entry {
            mode,
            source: if derived { AuthoritySource::ProcessorDerived } else { AuthoritySource::AuthoredLeaf },
            origin: if derived { Origin::ProcessorDerived } else { Origin::AuthorDeclared },
            governing_scope: Some(format!("#{}", self.pointer_to(concern)).into()),
            ..self.unwritten(concern, &self.default)
        }
    }

    fn pointer_to(&self, concern: usize) -> String {
        [self.pointer.as_str(), &CONCERNS[concern].field.replace('.', "/")].concat()
    }
}
