//! A valid scenario, with the texts that it was read from.

use std::collections::BTreeSet;

use reeve_contracts::{Digest, transformation::Refusal};
use serde_json::{Value as Json, json};

use super::Refused;
use crate::{
    Bundle, Declaration, Declarations, Report, Section,
    compose::{Unit, registry},
    digest,
    limits::Usage,
    name, read,
    report::Findings,
    rewrite::{self, Purpose, rewrite},
    scenario::{Checked, Loader},
    sources::{ROOT, Sources},
    tree::{Span, Tree},
};

pub(super) struct Subject {
    pub(super) bundle: Bundle,
    pub(super) unit: Unit,
    pub(super) declarations: Declarations,
    pub(super) digest: Digest,
    sources: Sources,
}

impl Subject {
    pub(super) fn load(bundle: &Bundle) -> Result<Self, Report> {
        let mut loader = Loader::new(bundle);
        let subject = loader.check().and_then(|Checked { unit, declarations, .. }| {
            digest::refuse_unsafe_integers(&unit.tree, &mut loader.findings)?;
            let digest = digest::of(identity(&unit))?;
            Some(Self { bundle: bundle.clone(), unit, declarations, digest, sources: Sources::of(bundle) })
        });
        subject.ok_or_else(|| loader.report())
    }

    /// Loads what a transformation made.
    pub(super) fn admit(bundle: Bundle) -> Result<Self, Refused> {
        Self::load(&bundle).map_err(|mut report| {
            report.problems.retain(|problem| problem.severity == crate::Severity::Error);
            let first = report.problems.first().map(|problem| problem.message.clone()).unwrap_or_default();
            let refused = Refused::new(Refusal::TargetInvalid, format!("the scenario would be invalid: {first}"));
            Refused { rejected: Some(Box::new((bundle, report))), ..refused }
        })
    }

    /// The entry of a section that has exactly this address.
    pub(super) fn find(&self, address: &str) -> Result<&Declaration, Refused> {
        let is_entry = |it: &&Declaration| {
            let section = self.unit.tree.get(it.section().as_str()).and_then(Tree::entries);
            it.part().is_none() && section.is_some_and(|entries| entries.contains_key(it.name()))
        };
        self.declarations.get(address).filter(is_entry).ok_or_else(|| {
            let entries = self.declarations.iter().filter(is_entry).map(Declaration::address);
            let meant = self.declarations.resolve(address).find(is_entry).map(Declaration::address);
            let hint = meant.or_else(|| name::nearest(address, entries)).map(|it| format!("; did you mean `{it}`?"));
            let message = format!("the address must be SECTION.NAME of a declaration{}", hint.unwrap_or_default());
            Refused::new(Refusal::TargetNotExact, message)
        })
    }

    /// Of each section's entries.
    pub(super) fn addresses(&self) -> BTreeSet<&str> {
        self.declarations.iter().filter(|it| it.part().is_none()).map(Declaration::address).collect()
    }

    /// The items by which the file of a declaration offers it to importers. Merging drops them from the tree.
    pub(super) fn offers(&self, declaration: &Declaration) -> Vec<Tree> {
        let (file, section) = (declaration.span.file, declaration.section());
        let tree = read::scenario(self.sources.get(file).text(), file, &mut Usage::default(), &mut Findings::default());
        let parameters = (section == Section::Variables).then(|| "module/parameters".to_owned());
        let lists = parameters.into_iter().chain([format!("module/exports/{section}")]);
        lists.filter_map(|list| tree.as_ref()?.at(&list)).flat_map(Tree::children).cloned().collect()
    }
}

/// The bundle after `change` has had the tree of each of these files, as written.
pub(super) fn edited(
    bundle: &Bundle,
    files: BTreeSet<u32>,
    change: &dyn Fn(u32, &mut Tree),
) -> Result<Bundle, Refused> {
    let sources = Sources::of(bundle);
    files.into_iter().try_fold(bundle.clone(), |bundle, file| {
        let source = sources.get(file);
        let refuse = |why: &str| Refused::new(Refusal::TargetInvalid, format!("`{}` {why}", source.path));
        if registry::is_pulled(&source.path) {
            return Err(refuse("comes from a registry, and cannot be changed"));
        }
        let text = rewrite::read(&source.raw).and_then(|mut tree| {
            change(file, &mut tree);
            rewrite(&source.raw, &tree, Purpose::Transformation)
        });
        let text = text.ok_or_else(|| refuse("cannot be edited as it is laid out"))?;
        Ok(if file == ROOT { bundle.with_root_text(text) } else { bundle.with_file(&source.path, text) })
    })
}

/// The name that a declaration has in its own file.
pub(super) fn local_name(declaration: &Declaration) -> &str {
    declaration.name().rsplit('.').next().unwrap_or_default()
}

/// What a report's digest is taken of. With imports, RAES 5.0.0 has every section, has imported declarations with all
/// their defaults, and lacks what only steers composition.
fn identity(Unit { tree, document, designations }: &Unit) -> Tree {
    if designations.namespaces.is_empty() {
        return tree.clone();
    }
    let (mut identity, dump) = (tree.to_json(), json!(document));
    identity["version"] = dump["version"].clone();
    for section in Section::ALL.iter().map(|section| section.as_str()) {
        let mut entries = dump.get(section).cloned().unwrap_or_else(|| json!({}));
        let slots: Vec<&mut Json> = match &mut entries {
            Json::Array(items) => items.iter_mut().collect(),
            entries => entries.as_object_mut().into_iter().flat_map(|it| it.values_mut()).collect(),
        };
        let written = tree.get(section).into_iter().flat_map(Tree::children);
        slots
            .into_iter()
            .zip(written)
            .filter(|(_, it)| it.span.file == ROOT)
            .for_each(|(slot, it)| *slot = it.to_json());
        identity[section] = entries;
    }
    let mut identity = Tree::from_json(&identity, Span::default());
    identity.remove("module");
    identity.remove("realization");
    identity
}
