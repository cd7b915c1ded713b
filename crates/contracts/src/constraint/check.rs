//! Holds a value to a document.

use std::{borrow::Cow, collections::HashMap};

use indexmap::IndexMap;
use jsonptr::Token;
use serde_json::Value;

use super::{
    Choice, Closure, Constraint, ConstraintDocument, Identity, Keyed, Membership, Posture, Presence, Rule, Sequence,
};

impl ConstraintDocument {
    /// Whether `projection` stays within this document.
    ///
    /// A leaf that the author marked as unknown admits any value. RAES 5.0.0 admits none there, not even the planned
    /// one, so that such a plan can never be applied.
    pub fn admits(&self, projection: &Value) -> bool {
        let scopes = self.scopes.iter().map(|scope| (scope.field_pointer.as_str(), scope.closure.posture)).collect();
        let root = Place { scopes: &scopes, pointer: String::new(), inherited: self.default_closure.posture };
        root.admits(&self.root, projection)
    }
}

struct Place<'a> {
    scopes: &'a HashMap<&'a str, Posture>,
    pointer: String,
    inherited: Posture,
}

impl Place<'_> {
    fn posture(&self) -> Posture {
        self.scopes.get(self.pointer.as_str()).copied().unwrap_or(self.inherited)
    }

    fn admits_extras(&self, own: &Closure) -> bool {
        match own.posture {
            Posture::Undefined => self.posture() == Posture::Open,
            posture => posture == Posture::Open,
        }
    }

    fn admits(&self, constraint: &Constraint, value: &Value) -> bool {
        match &constraint.rule {
            Rule::Literal { value: literal } => same_scalar(literal, value),
            Rule::Knowledge { .. } | Rule::Delegated => true,
            Rule::Domain { domain: Choice::Enum { values } } => values.iter().any(|one| same_scalar(one, value)),
            Rule::Domain { domain: Choice::Version(range) } => {
                value.as_str().is_some_and(|version| range.membership(version) == Membership::Inside)
            }
            Rule::Record { fields, closure } => self.admits_record(fields, closure, value),
            Rule::Keyed(keyed) => self.admits_keyed(keyed, value),
            Rule::Sequence(sequence) => self.admits_sequence(sequence, value),
            Rule::AllOf { constraints } => constraints.iter().all(|each| self.admits(each, value)),
        }
    }

    fn admits_child(&self, name: &str, constraint: &Constraint, value: Option<&Value>) -> bool {
        let Some(value) = value else { return constraint.presence != Presence::Required };
        let pointer = format!("{}/{}", self.pointer, Token::new(name).encoded());
        let child = Place { scopes: self.scopes, pointer, inherited: self.posture() };
        constraint.presence != Presence::Forbidden && child.admits(constraint, value)
    }

    fn admits_record(&self, fields: &IndexMap<String, Constraint>, closure: &Closure, value: &Value) -> bool {
        let Some(record) = value.as_object() else { return false };
        fields.iter().all(|(name, field)| self.admits_child(name, field, record.get(name)))
            && (self.admits_extras(closure) || record.keys().all(|name| fields.contains_key(name)))
    }

    fn admits_sequence(&self, sequence: &Sequence, value: &Value) -> bool {
        let Some(items) = value.as_array() else { return false };
        (sequence.min_items..=sequence.max_items).contains(&items.len())
            && sequence
                .items
                .iter()
                .enumerate()
                .all(|(at, item)| self.admits_child(&at.to_string(), item, items.get(at)))
            && (self.admits_extras(&sequence.closure) || items.len() <= sequence.items.len())
    }

    fn admits_keyed(&self, keyed: &Keyed, value: &Value) -> bool {
        let Some(mut unmatched) = by_identity(keyed, value) else { return false };
        (keyed.min_items..=keyed.max_items).contains(&unmatched.len())
            && keyed.members.iter().all(|member| {
                let found = unmatched.remove(&member.identity);
                member.identity.token().is_ok_and(|name| self.admits_child(&name, &member.constraint, found.as_deref()))
            })
            && (self.admits_extras(&keyed.closure) || unmatched.is_empty())
    }
}

/// The members of a returned list, each under the identity that it stands for. `None` if one has none, or two share one.
fn by_identity<'v>(keyed: &Keyed, list: &'v Value) -> Option<HashMap<Identity, Cow<'v, Value>>> {
    let aliases: HashMap<_, _> = keyed.aliases.iter().map(|alias| (&alias.identity, &alias.target)).collect();
    let mut members = HashMap::new();
    for member in list.as_array()? {
        let mut identity = Identity::of(member, &keyed.identity_fields)?;
        let mut member = Cow::Borrowed(member);
        if let Some(&target) = aliases.get(&identity) {
            let fields = member.to_mut().as_object_mut()?;
            fields.extend(keyed.identity_fields.iter().cloned().zip(target.parts().iter().cloned()));
            identity = target.clone();
        }
        if members.insert(identity, member).is_some() {
            return None;
        }
    }
    Some(members)
}

/// Many JSON writers print `2.0` as `2`.
fn same_scalar(expected: &Value, found: &Value) -> bool {
    expected == found || (expected.is_f64() && expected.as_f64() == found.as_f64())
}
