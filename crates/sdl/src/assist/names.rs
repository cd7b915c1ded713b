//! The declarations that a place may name.

use super::{
    Kind, Suggestion,
    draft::{Draft, descend},
    slot::Slot,
};
use crate::{
    Declaration, Declarations, Designations, Section,
    compose::{Composer, Unit},
    decode::{ROOT_LABEL, decode},
    limits::Usage,
    name::PRIVATE,
    reference::Target,
    report::Findings,
    sources::{ROOT, Sources},
    tree::{Span, Tree},
};

/// The fields of a workflow that name one of its steps.
const STEP_FIELDS: [&str; 11] = [
    "start",
    "next",
    "on_success",
    "on_failure",
    "on_exhausted",
    "then",
    "else",
    "default",
    "branches",
    "join",
    "step",
];

pub(super) struct Name {
    /// How it is best written here.
    spelling: String,
    pub(super) address: String,
    pub(super) span: Span,
    pub(super) description: String,
}

#[derive(Default)]
pub(super) struct Names(Vec<Name>);

impl Names {
    pub(super) fn variables(draft: &Draft) -> Self {
        Self::keys(&draft.tree, &["variables"])
    }

    /// The model says what most fields name. The first arms are those that only the semantic checks know.
    pub(super) fn at(draft: &Draft, sources: &Sources) -> Self {
        let (root, path) = (&draft.tree, Vec::from_iter(draft.path.iter().map(String::as_str)));
        let declared = |is_wanted: &dyn Fn(&Declaration, &Tree) -> bool| Self::declared(root, sources, is_wanted);
        let networks = || declared(&|it, tree| it.section() == Section::Infrastructure && is_switch(it, tree));
        match (&path[..], draft.is_key) {
            (["workflows", workflow, .., field] | ["workflows", workflow, .., field @ "branches", _], false)
                if STEP_FIELDS.contains(field) =>
            {
                Self::keys(root, &["workflows", workflow, "steps"])
            }
            (["nodes", node, bound @ ("features" | "conditions" | "injects"), _], false)
                if descend(root, &["nodes", node, bound]).is_some_and(|it| it.entries().is_some()) =>
            {
                Self::keys(root, &["nodes", node, "roles"])
            }
            (["infrastructure", _], true) => Self::keys(root, &["nodes"]),
            (["infrastructure", _, "properties", _, _], true)
            | (["infrastructure", _, "links", _] | ["infrastructure", _, "acls", _, "from_net" | "to_net"], false) => {
                networks()
            }
            _ => match target(draft) {
                Some(Target::Bare(section) | Target::Qualifiable(section)) => {
                    declared(&|it, _| it.section() == section && it.part().is_none())
                }
                Some(Target::Any | Target::Custom(_)) => declared(&|it, _| it.is_referenceable()).by_address(),
                None => Self::default(),
            },
        }
    }

    /// By its spelling, by its address, or by that without its section.
    pub(super) fn find(&self, text: &str) -> Option<&Name> {
        let exact = self.0.iter().find(|name| name.spelling == text || name.address == text);
        exact.or_else(|| self.0.iter().find(|name| name.address.split_once('.').is_some_and(|(_, bare)| bare == text)))
    }

    pub(super) fn suggestions(self, ending: &str) -> impl Iterator<Item = Suggestion> {
        self.0.into_iter().map(move |Name { spelling, address, description, .. }| Suggestion {
            kind: Kind::Name,
            text: format!("{spelling}{ending}"),
            label: spelling,
            detail: address,
            description,
        })
    }

    fn keys(root: &Tree, path: &[&str]) -> Self {
        let entries = descend(root, path).and_then(Tree::entries).into_iter().flatten();
        let name = |(key, entry): (&String, &Tree)| Name {
            spelling: key.clone(),
            address: format!("{}.{key}", path.join(".")),
            span: entry.key_span,
            description: description(Some(entry)),
        };
        Self(entries.map(name).collect())
    }

    /// The file's own declarations, and those that its imports export.
    fn declared(root: &Tree, sources: &Sources, is_wanted: &dyn Fn(&Declaration, &Tree) -> bool) -> Self {
        let (mut names, imported) = (Vec::new(), imported(root, sources));
        for tree in [root].into_iter().chain(&imported) {
            let declarations = Declarations::of(tree);
            let wanted = declarations.iter().filter(|it| !it.address().contains(PRIVATE) && is_wanted(it, tree));
            names.extend(wanted.map(|it| Name {
                spelling: it.name().into(),
                address: it.address().into(),
                span: it.span,
                description: description(tree.at(it.pointer())),
            }));
        }
        Self(names)
    }

    fn by_address(mut self) -> Self {
        self.0.iter_mut().for_each(|name| name.spelling.clone_from(&name.address));
        self
    }
}

fn target(draft: &Draft) -> Option<Target> {
    let (_, owner) = draft.path.split_last()?;
    // A list of names is short for a mapping from them.
    let is_key = draft.is_key || descend(&draft.tree, owner).is_some_and(|owner| owner.items().is_some());
    let as_key = Slot::at(&draft.tree, owner).target_of_keys().filter(|_| is_key);
    as_key.or_else(|| Slot::at(&draft.tree, &draft.path).target().filter(|_| !draft.is_key))
}

fn is_switch(declaration: &Declaration, root: &Tree) -> bool {
    let kind = descend(root, &["nodes", declaration.name(), "type"]).and_then(Tree::text);
    declaration.part().is_none() && kind.is_some_and(|kind| kind.eq_ignore_ascii_case("switch"))
}

fn description(entry: Option<&Tree>) -> String {
    entry.and_then(|entry| entry.get("description")?.text()).unwrap_or_default().into()
}

/// What the imports bring, merged into a scenario that has nothing else, since the rest may not be valid yet.
fn imported(root: &Tree, sources: &Sources) -> Option<Tree> {
    let mut tree = Tree::from_json(&serde_json::json!({"name": "imports"}), Span::default());
    tree.insert("imports", root.get("imports")?.clone());
    if let Some(revision) = root.get("semantic_revision") {
        tree.insert("semantic_revision", revision.clone());
    }
    let (usage, findings) = (&mut Usage::default(), &mut Findings::default());
    let document = decode(&mut tree, ROOT_LABEL, findings)?;
    let unit = Unit { designations: Designations::of(None, &tree), tree, document };
    Some(Composer::new(sources, usage, findings).expand(unit, ROOT)?.tree)
}
