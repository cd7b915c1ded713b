//! What the `realization` section says of a concern that the author did not write.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use reeve_contracts::{AuthorityMode, AuthoritySource};
use reeve_sdl::{Scenario, model};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Posture {
    /// Closed or open.
    pub(super) mode: AuthorityMode,
    pub(super) source: AuthoritySource,
    pub(super) governing_scope: Option<Arc<str>>,
}

/// The posture of a scenario with no `realization` section.
pub(super) static LEGACY: Posture =
    Posture { mode: AuthorityMode::Closed, source: AuthoritySource::LegacyDefault, governing_scope: None };

struct Designation {
    /// With a final dot, unless it is the root's.
    namespace: String,
    posture: Posture,
}

/// A scenario's scopes, by pointer.
#[derive(Default)]
pub(super) struct Postures<'a> {
    by_pointer: HashMap<&'a str, Vec<Designation>>,
    /// The pointers of the declarations that have a scope inside them.
    divided: HashSet<&'a str>,
}

impl<'a> Postures<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        let mut postures = Self::default();
        for scope in scenario.designations().scopes() {
            let pointer = scope.field_pointer.as_str();
            let (mode, source) = match scope.posture {
                model::Posture::Open => (AuthorityMode::Open, AuthoritySource::AuthoredScope),
                model::Posture::Closed => (AuthorityMode::Closed, AuthoritySource::AuthoredScope),
                _ => (AuthorityMode::Closed, AuthoritySource::ApparatusDefault),
            };
            let reference = format!("{}#{}", scope.namespace.join("."), if pointer.is_empty() { "/" } else { pointer });
            postures.by_pointer.entry(pointer).or_default().push(Designation {
                namespace: scope.namespace.iter().flat_map(|segment| [segment, "."]).collect(),
                posture: Posture { mode, source, governing_scope: Some(reference.into()) },
            });
            postures.divided.extend(pointer.match_indices('/').nth(2).map(|(end, _)| &pointer[..end]));
        }
        postures
    }

    /// The posture at `pointer`, which lies in the declaration `name`.
    ///
    /// The longest pointer wins, and then the innermost namespace; a scope that is open or closed beats any that is not.
    pub(super) fn at(&self, name: &str, pointer: &str) -> &Posture {
        let enclosing = [pointer].into_iter().chain(pointer.rmatch_indices('/').map(|(end, _)| &pointer[..end]));
        let applicable = enclosing.flat_map(|scope| {
            let designations = self.by_pointer.get(scope).into_iter().flatten();
            designations.filter(|it| name.starts_with(&it.namespace)).map(move |it| (scope.len(), it))
        });
        let decided = |it: &Designation| it.posture.source == AuthoritySource::AuthoredScope;
        let governing = applicable.max_by_key(|(depth, it)| (decided(it), *depth, it.namespace.len()));
        governing.map_or(&LEGACY, |(_, it)| &it.posture)
    }

    /// Whether the concerns of the declaration at `pointer` may differ in posture.
    pub(super) fn divides(&self, pointer: &str) -> bool {
        self.divided.contains(pointer)
    }
}
