use std::collections::BTreeSet;

use reeve_contracts::transformation::{Refusal, Renaming};

use super::{
    Done, Refused,
    respelling::{Respellings, follow_errors, respell_all},
    side_file,
    subject::{Subject, edited, local_name},
};
use crate::{Bundle, Declaration, Section, model::is_short_node_name, name, reference::Renames, sources::ROOT};

pub(super) fn rename(source: &Subject, address: &str, new_name: &str) -> Result<Done, Refused> {
    let declaration = source.find(address)?;
    if !name::is_identifier(new_name) || (declaration.section() == Section::Nodes && !is_short_node_name(new_name)) {
        let message = "a name has lower-case letters, digits, `-` and `_`: at most 64, and 35 for a node";
        return Err(Refused::new(Refusal::TargetUnsupported, message));
    }
    let rename = Rename::new(source, declaration, new_name);
    let renamings = rename.renamings();
    let taken = renamings.iter().find(|it| it.after != it.before && source.declarations.get(&it.after).is_some());
    if let Some(taken) = taken {
        return Err(Refused::new(Refusal::IdentityCollision, format!("there is already a `{}`", taken.after)));
    }
    let target = Subject::admit(rename.apply()?)?;
    let failure = |why: &str| Refused::new(Refusal::PreservationFailed, why);
    if new_name == local_name(declaration) {
        return Err(failure("the declaration has that name already"));
    }
    let expected: Vec<_> =
        source.addresses().into_iter().map(|it| rename.renames.any(it).unwrap_or(it.into())).collect();
    if expected.iter().map(String::as_str).collect::<BTreeSet<_>>() != target.addresses() {
        return Err(failure("another declaration is the same text, through an alias or a second import"));
    }
    let renamed = target.find(&format!("{}.{}", declaration.section(), rename.new))?;
    let undone = Rename::new(&target, renamed, local_name(declaration)).apply().and_then(Subject::admit);
    if !undone.is_ok_and(|undone| undone.digest == source.digest) {
        return Err(failure("the new name would change what something else refers to"));
    }
    Ok(Done { target, renamings })
}

struct Rename<'a> {
    source: &'a Subject,
    declaration: &'a Declaration,
    /// With the declaration's namespace.
    new: String,
    renames: Renames,
}

impl<'a> Rename<'a> {
    fn new(source: &'a Subject, declaration: &'a Declaration, new_name: &str) -> Self {
        let old = declaration.name();
        let new = format!("{}{new_name}", &old[..old.len() - local_name(declaration).len()]);
        let mut rename = Self { source, declaration, new, renames: Renames::default() };
        for moved in source.declarations.iter() {
            let Some(new) = rename.name_for(moved) else { continue };
            match moved.part() {
                Some(part) => rename.renames.insert_part(moved.section(), moved.name(), part),
                None => rename.renames.insert(moved.section(), moved.name(), &new),
            }
        }
        // Where a variable and a node share a name, say, a reference means the node.
        for other in source.declarations.resolve(old).filter(|other| other.part().is_none()) {
            if other.is_targetable() && !declaration.is_targetable() {
                rename.renames.insert(other.section(), old, old);
            }
        }
        rename
    }

    /// A node takes its `infrastructure` entry along, and an entity those inside it.
    fn name_for(&self, other: &Declaration) -> Option<String> {
        let inner = other.name().strip_prefix(self.declaration.name())?;
        let moves = match (self.declaration.section(), other.section()) {
            (Section::Entities, Section::Entities) => inner.is_empty() || inner.starts_with('.'),
            (Section::Nodes, Section::Infrastructure) => inner.is_empty(),
            (ours, theirs) => ours == theirs && inner.is_empty(),
        };
        moves.then(|| format!("{}{inner}", self.new))
    }

    /// The entries whose keys change.
    fn entries(&self) -> impl Iterator<Item = &Declaration> {
        let namesakes = self.source.declarations.iter().filter(|it| it.name() == self.declaration.name());
        namesakes.filter(|it| it.part().is_none() && self.name_for(it).is_some())
    }

    fn renamings(&self) -> Vec<Renaming> {
        let renaming = |it: &Declaration| {
            Renaming::new(kind(it.section()), it.address().to_owned(), format!("{}.{}", it.section(), self.new))
        };
        self.entries().map(renaming).collect()
    }

    fn apply(&self) -> Result<Bundle, Refused> {
        let (respellings, section) = (self.respellings(), self.declaration.section());
        let is_variable = section == Section::Variables;
        let files = respellings.files().chain(is_variable.then_some(ROOT)).collect();
        let bundle = edited(&self.source.bundle, files, &|file, tree| {
            respell_all(tree, &|span, written| respellings.get(file, span, written));
            if is_variable {
                let skipped = if file == ROOT { 0 } else { self.namespace().len() };
                let [old, new] = [self.declaration.name(), &self.new].map(|name| format!("${{{}}}", &name[skipped..]));
                respell_all(tree, &|_, written| Some(written.replace(&old, &new)));
            }
        })?;
        let side_file =
            bundle.side_file().map(|text| side_file::rename(text, section, self.declaration.name(), &self.new));
        let bundle = side_file.into_iter().fold(bundle, Bundle::with_side_file);
        follow_errors(bundle, local_name(self.declaration), &self.new[self.namespace().len()..])
    }

    /// Empty, or ending in a dot.
    fn namespace(&self) -> &str {
        &self.new[..self.declaration.name().len() - local_name(self.declaration).len()]
    }

    fn respellings(&self) -> Respellings {
        let (mut found, unit) = (Respellings::default(), &self.source.unit);
        found.add_references(&unit.tree, &self.renames);
        self.entries().for_each(|entry| found.add(entry.span, entry.name(), Some(self.new.clone())));
        let scopes = unit.designations.scopes.iter().map(|(it, span)| (&it.field_pointer, *span));
        let constraints = unit.designations.constraints.iter().map(|(it, span)| (&it.field_pointer, *span));
        scopes.chain(constraints).for_each(|(pointer, span)| found.add(span, pointer, self.renames.pointer(pointer)));
        for entry in self.entries() {
            for offer in self.source.offers(entry) {
                let name = format!("{}{}", self.namespace(), offer.text().unwrap_or_default());
                found.add(offer.span, &name, self.renames.bare(entry.section(), &name));
            }
        }
        found
    }
}

/// What a report calls a section's entries.
fn kind(section: Section) -> &'static str {
    match section {
        Section::Nodes => "node",
        Section::Entities => "entity",
        Section::Variables => "variable",
        Section::Workflows => "workflow",
        other => other.as_str(),
    }
}
