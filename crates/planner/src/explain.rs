//! Who decided each concern of a resource.

use reeve_contracts::{Address, AuthorityMode, AuthoritySource, ConstraintOrigin, SubstrateConstraint};
use serde::Serialize;

use crate::Compiled;

/// What a backend may do about one concern, and on whose word. It holds no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// Dotted, from the declaration, such as `runtime.packages`. Empty for the declaration as a whole.
    pub field: String,
    pub mode: AuthorityMode,
    pub source: AuthoritySource,
    /// The JSON Pointer of what decided, if that is in the scenario.
    pub pointer: Option<String>,
    /// The part of the scenario that the decision covers, such as `#/nodes/web`.
    pub governing_scope: Option<String>,
}

impl Compiled {
    /// The realization authority of one resource, in the plan's order, and then that over its substrate.
    #[doc(hidden)]
    pub fn decisions(&self, address: &Address) -> Vec<Decision> {
        let declaration = self.pointer(address).unwrap_or_default();
        let concerns = self.authority.entries_of(address).map(|entry| Decision {
            field: entry.concern.field.trim_start_matches('.').to_owned(),
            mode: entry.mode,
            source: entry.source,
            pointer: match entry.source {
                _ if entry.is_written() => Some(format!("{declaration}{}", entry.concern.field.replace('.', "/"))),
                AuthoritySource::AuthoredScope => Some("/realization".into()),
                _ => None,
            },
            governing_scope: entry.governing_scope.map(Into::into),
        });
        concerns.chain(self.authority.substrate(address).map(|it| substrate(it, declaration))).collect()
    }
}

fn substrate(constraint: &SubstrateConstraint, node: &str) -> Decision {
    let (source, pointer) = match constraint.provenance {
        ConstraintOrigin::LegacyNodeTypeVm => (AuthoritySource::AuthoredLeaf, Some(format!("{node}/type"))),
        _ if constraint.value_domain.is_none() => (AuthoritySource::ApparatusDefault, None),
        _ => (AuthoritySource::AuthoredLeaf, Some("/realization/constraints".into())),
    };
    let governing_scope = Some(constraint.governing_scope.clone());
    Decision { field: constraint.concern.clone(), mode: constraint.posture, source, pointer, governing_scope }
}
