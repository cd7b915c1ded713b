use crate::{
    model::{Realization, RealizationConstraint, RealizationScope},
    reference::Renames,
    tree::{Span, Tree},
};

/// The `realization` sections of a scenario and of its imports, as one.
#[derive(Debug, Clone, Default)]
pub struct Designations {
    pub(crate) scopes: Vec<(RealizationScope, Span)>,
    pub(crate) constraints: Vec<(RealizationConstraint, Span)>,
    /// The namespace of each import, at all depths.
    pub(crate) namespaces: Vec<Vec<String>>,
}

impl Designations {
    /// For each file that has a `realization` section, its `default` at the pointer `""`, and then its scopes.
    pub fn scopes(&self) -> impl Iterator<Item = &RealizationScope> {
        self.scopes.iter().map(|(scope, _)| scope)
    }

    pub fn constraints(&self) -> impl Iterator<Item = &RealizationConstraint> {
        self.constraints.iter().map(|(constraint, _)| constraint)
    }

    /// Those of one file.
    pub(crate) fn of(realization: Option<&Realization>, tree: &Tree) -> Self {
        let Some(realization) = realization else { return Self::default() };
        let spans =
            |list| (0..).map(move |index| tree.nearest(&format!("realization/{list}/{index}/field_pointer")).span);
        let default =
            RealizationScope { namespace: Vec::new(), field_pointer: String::new(), posture: realization.default };
        let scopes = realization.scopes.iter().cloned().zip(spans("scopes"));
        Self {
            scopes: [(default, tree.nearest("realization").focus())].into_iter().chain(scopes).collect(),
            constraints: realization.constraints.iter().cloned().zip(spans("constraints")).collect(),
            namespaces: Vec::new(),
        }
    }

    /// Adds those of a module that was imported into `namespace`.
    pub(crate) fn import(&mut self, mut module: Self, namespace: &str, renames: &Renames) {
        let scopes = module.scopes.iter_mut().map(|(it, _)| (&mut it.namespace, &mut it.field_pointer));
        let constraints = module.constraints.iter_mut().map(|(it, _)| (&mut it.namespace, &mut it.field_pointer));
        for (inner, pointer) in scopes.chain(constraints) {
            inner.insert(0, namespace.to_owned());
            if let Some(renamed) = renames.pointer(pointer) {
                *pointer = renamed;
            }
        }
        self.scopes.extend(module.scopes);
        self.constraints.extend(module.constraints);
        let nested = [Vec::new()].into_iter().chain(module.namespaces);
        self.namespaces.extend(nested.map(|inner| [namespace.to_owned()].into_iter().chain(inner).collect()));
    }
}
