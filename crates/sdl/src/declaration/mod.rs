//! Everything that a scenario names, by each spelling that refers to it.

mod parts;

use std::collections::HashMap;

use parts::{Alias, Part, Reach};

use crate::{
    name,
    reference::Section,
    tree::{Span, Tree},
};

/// An entry of a section, or a named part of one.
#[derive(Debug, Clone)]
pub struct Declaration {
    address: String,
    pointer: String,
    section: Section,
    /// Where the entry's name ends in `address`.
    name_end: usize,
    reach: Reach,
    pub(crate) span: Span,
}

impl Declaration {
    /// `SECTION.NAME`, or `SECTION.NAME.PART`, such as `nodes.web.services.http`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The JSON pointer of its entry or, for an item of a list, of the field that names the item.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    pub fn section(&self) -> Section {
        self.section
    }

    /// The name of the section's entry. That of a nested entity is `PARENT.NAME`.
    pub fn name(&self) -> &str {
        &self.address[self.section.as_str().len() + 1..self.name_end]
    }

    /// For a part of an entry, the rest of its address, such as `services.http`.
    pub fn part(&self) -> Option<&str> {
        self.address.get(self.name_end + 1..)
    }

    /// Whether a reference to anything may name this.
    pub(crate) fn is_referenceable(&self) -> bool {
        self.reach >= Reach::Referenceable
    }

    /// Whether this may be the subject of a proposition, the end of a relationship or the target of an objective.
    pub fn is_targetable(&self) -> bool {
        self.reach == Reach::Targetable
    }
}

#[derive(Debug, Clone, Default)]
pub struct Declarations {
    all: Vec<Declaration>,
    spellings: HashMap<String, Vec<usize>>,
    /// Each declaration whose address an earlier one has, after the index of that one.
    collisions: Vec<(usize, Span)>,
}

impl Declarations {
    /// All that `reference` may mean.
    pub fn resolve(&self, reference: &str) -> impl Iterator<Item = &Declaration> + use<'_> {
        self.spellings.get(reference).into_iter().flatten().map(|index| &self.all[*index])
    }

    /// The declaration with this address.
    pub fn get(&self, address: &str) -> Option<&Declaration> {
        self.resolve(address).find(|declaration| declaration.address == address)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Declaration> {
        self.all.iter()
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        self.all.iter().flat_map(|declaration| [declaration.name(), declaration.address()])
    }

    pub(crate) fn collisions(&self) -> impl Iterator<Item = (&Declaration, Span)> {
        self.collisions.iter().map(|(first, again)| (&self.all[*first], *again))
    }

    pub(crate) fn of(tree: &Tree) -> Self {
        let mut index = Self::default();
        for &section in Section::ALL {
            for entry in named(tree, "", section.as_str(), "forwarding_agent_id") {
                index.add_entry(section, entry.name, &entry);
            }
        }
        index
    }

    fn add_entry(&mut self, section: Section, name: &str, entry: &Named<'_>) {
        let address = format!("{section}.{name}");
        let (name_end, pointer, reach) = (address.len(), entry.name_pointer(), parts::reach(section));
        let owner = Declaration { address, pointer, section, name_end, reach, span: entry.span };
        let is_known_bare = !matches!(section, Section::Infrastructure | Section::ForwardingAgents);
        self.add(owner.clone(), is_known_bare.then(|| name.to_owned()));
        self.add_parts(&owner, &owner.address, &entry.pointer, parts::of(section), entry.tree);
        match (section, entry.tree.get("runtime")) {
            (Section::Nodes, Some(runtime)) => {
                let (address, pointer) = (format!("{}.runtime", owner.address), format!("{}/runtime", entry.pointer));
                self.add_parts(&owner, &address, &pointer, parts::RUNTIME, runtime);
            }
            (Section::Entities, _) => {
                for part in named(entry.tree, &entry.pointer, "entities", "") {
                    self.add_entry(section, &format!("{name}.{}", part.name), &part);
                }
            }
            _ => {}
        }
    }

    /// Adds the `parts` of `tree`, which has this address and pointer.
    fn add_parts(&mut self, owner: &Declaration, address: &str, pointer: &str, parts: &[Part], tree: &Tree) {
        for part in parts {
            for entry in named(tree, pointer, part.field, part.id) {
                let address = format!("{address}.{}.{}", part.field, entry.name);
                let alias = match part.alias {
                    Alias::None => None,
                    Alias::Bare => Some(entry.name.to_owned()),
                    Alias::Owned => Some(format!("{}.{}", owner.name(), entry.name)),
                };
                let (pointer, reach, span) = (entry.name_pointer(), part.reach, entry.span);
                self.add(Declaration { address: address.clone(), pointer, reach, span, ..*owner }, alias);
                self.add_parts(owner, &address, &entry.pointer, part.parts, entry.tree);
            }
        }
    }

    fn add(&mut self, declaration: Declaration, alias: Option<String>) {
        let same_spelling = self.spellings.entry(declaration.address.clone()).or_default();
        if let Some(first) = same_spelling.iter().find(|index| self.all[**index].address == declaration.address) {
            return self.collisions.push((*first, declaration.span));
        }
        same_spelling.push(self.all.len());
        if let Some(alias) = alias {
            self.spellings.entry(alias).or_default().push(self.all.len());
        }
        self.all.push(declaration);
    }
}

struct Named<'a> {
    name: &'a str,
    span: Span,
    tree: &'a Tree,
    pointer: String,
    /// The field that has the name, if no key does.
    id: Option<&'a str>,
}

impl Named<'_> {
    fn name_pointer(&self) -> String {
        self.id.map_or_else(|| self.pointer.clone(), |id| format!("{}/{id}", self.pointer))
    }
}

/// What `field` of `owner` holds: the entries of a mapping by their keys, or the items of a list by their `id`.
fn named<'a>(owner: &'a Tree, pointer: &'a str, field: &'a str, id: &'a str) -> impl Iterator<Item = Named<'a>> {
    let collection = owner.get(field);
    let entries = collection.and_then(Tree::entries).into_iter().flatten().map(move |(name, tree)| Named {
        name,
        span: tree.key_span,
        tree,
        pointer: format!("{pointer}/{field}/{name}"),
        id: None,
    });
    let items = collection.and_then(Tree::items).into_iter().flatten().enumerate().filter_map(move |(index, tree)| {
        let (name, span) = tree.get(id).and_then(|name| Some((name::given(name.text()?)?, name.span)))?;
        Some(Named { name, span, tree, pointer: format!("{pointer}/{field}/{index}"), id: Some(id) })
    });
    entries.chain(items)
}
