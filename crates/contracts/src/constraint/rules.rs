//! What makes a well-shaped document a valid one.

use std::collections::HashSet;

use super::{Choice, Closure, Constraint, ConstraintDocument, Keyed, MAX_ITEMS, Posture, Rule};
use crate::strict::all_distinct;

impl ConstraintDocument {
    pub(crate) fn is_sound(&self) -> bool {
        let scoped = self.scopes.iter().all(|scope| {
            jsonptr::Pointer::parse(&scope.field_pointer).is_ok()
                && scope.closure.posture != Posture::Undefined
                && scope.closure.is_sound()
        });
        scoped
            && all_distinct(self.scopes.iter().map(|scope| &scope.field_pointer))
            && !self.semantic_profile.is_empty()
            && self.default_closure.is_sound()
            && self.root.is_sound()
    }
}

impl Closure {
    /// A posture is about some universe, under some profile.
    fn is_sound(&self) -> bool {
        let names = [&self.universe, &self.profile].map(Option::as_deref);
        !names.contains(&Some("")) && (self.posture == Posture::Undefined) == names.contains(&None)
    }
}

impl Constraint {
    fn is_sound(&self) -> bool {
        let own = match &self.rule {
            Rule::Literal { value } => !value.is_array() && !value.is_object(),
            Rule::Knowledge { .. } | Rule::Delegated => true,
            Rule::Domain { domain: Choice::Enum { values } } => !values.is_empty(),
            Rule::Domain { domain: Choice::Version(range) } => range.is_sound(),
            Rule::Record { closure, .. } => closure.is_sound(),
            Rule::Keyed(keyed) => keyed.is_sound(),
            Rule::Sequence(list) => list.closure.is_sound() && [list.min_items, list.max_items, MAX_ITEMS].is_sorted(),
            Rule::AllOf { constraints } => constraints.len() >= 2,
        };
        own && self.children().all(Self::is_sound)
    }
}

impl Keyed {
    fn is_sound(&self) -> bool {
        let members: HashSet<_> = self.members.iter().map(|member| &member.identity).collect();
        let aliases: HashSet<_> = self.aliases.iter().map(|alias| &alias.identity).collect();
        !self.collection_kind.is_empty()
            && !self.identity_fields.is_empty()
            && all_distinct(&self.identity_fields)
            && [self.min_items, self.max_items, MAX_ITEMS].is_sorted()
            && self.closure.is_sound()
            && members.union(&aliases).count() == self.members.len() + self.aliases.len()
            && members.union(&aliases).all(|identity| identity.parts().len() == self.identity_fields.len())
            && self.aliases.iter().all(|alias| members.contains(&alias.target))
    }
}
