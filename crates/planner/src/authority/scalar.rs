//! Authority over a written scalar: a type, a part of an operating system, an architecture.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexSet;
use reeve_contracts::{
    AuthorityBound, AuthorityMode, Digest, ValueDomain, VerificationScope,
    constraint::{Choice, Constraint, ConstraintDocument, Knowledge, Origin, Rule},
    manifest::Provisioner,
};
use serde_json::Value;

use super::table::Concern;
use crate::choices::Choices;

type Bound = Arc<(ConstraintDocument, Digest)>;

pub(super) struct Scalar {
    pub(super) value: Value,
    pub(super) mode: AuthorityMode,
    pub(super) scope: Option<VerificationScope>,
    pub(super) constraint: Option<Bound>,
    pub(super) bounds: Vec<AuthorityBound>,
    pub(super) unbounded: bool,
}

/// Makes [`Scalar`]s. Most nodes say the same few things, so equal literals share one document.
#[derive(Default)]
pub(super) struct Scalars {
    literals: HashMap<(&'static str, Value), Option<Bound>>,
}

impl Scalars {
    pub(super) fn exact(&mut self, concern: &Concern, value: Value) -> Scalar {
        let known = self.literals.entry((concern.kind, value.clone()));
        let literal =
            known.or_insert_with(|| bind(concern, Origin::Author, Rule::Literal { value: value.clone() }, &value));
        Scalar::new(concern, AuthorityMode::Exact, value, literal.clone())
    }
}

impl Scalar {
    fn new(concern: &Concern, mode: AuthorityMode, value: Value, constraint: Option<Bound>) -> Self {
        let given = value.as_str().is_some_and(|text| !text.is_empty());
        let scope = (concern.is_operating_system() && given).then_some(VerificationScope::Presence);
        Self { value, mode, scope, unbounded: constraint.is_none(), constraint, bounds: Vec::new() }
    }

    /// For a word such as `other`, which says only that the author does not know.
    pub(super) fn open(concern: &Concern, value: Value) -> Self {
        let constraint = bind(concern, Origin::Author, Rule::Knowledge { state: Knowledge::Unknown }, &value);
        Self::new(concern, AuthorityMode::Open, value, constraint)
    }

    /// For a field that held a variable.
    pub(super) fn constrained(
        concern: &Concern,
        value: Value,
        choices: Choices<'_>,
        provisioner: &Provisioner,
    ) -> Self {
        let listed = choices.listed("nodes", &concern.field[1..]);
        let (values, bounds): (Option<Vec<Value>>, Vec<Value>) = if concern.is_operating_system() {
            let [families, distributions, versions] = choices.systems(provisioner).unwrap_or_default();
            let feasible = match concern.kind {
                "os-family" => families,
                "os-distribution" => distributions,
                _ => versions,
            };
            (listed.map(<[_]>::to_vec), feasible.into_iter().map(Value::from).collect())
        } else {
            let canonical: IndexSet<String> = choices.architectures().into_iter().flatten().flatten().collect();
            (listed.map(|_| canonical.into_iter().map(Value::from).collect()), listed.unwrap_or_default().to_vec())
        };
        let unlisted = values.is_none();
        let constraint = values.and_then(|values| {
            bind(concern, Origin::Processor, Rule::Domain { domain: Choice::Enum { values } }, &value)
        });
        let mut scalar = Self::new(concern, AuthorityMode::Constrained, value, constraint);
        if !bounds.is_empty() {
            // The releases on offer bound an operating system that its variable does not.
            scalar.unbounded &= !unlisted;
            scalar.bounds.push(AuthorityBound::new("", ValueDomain::Enum { values: bounds }, None));
        }
        scalar
    }
}

fn bind(concern: &Concern, origin: Origin, rule: Rule, value: &Value) -> Option<Bound> {
    let document = ConstraintDocument::new(concern.kind, Constraint::required(origin, rule));
    let binding = document.binding(value).ok()?;
    Some(Arc::new((document, binding)))
}
