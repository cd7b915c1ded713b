//! Constraint documents: what a backend may return for one concern, as a tree over the concern's projection.

mod check;
mod rules;
mod version;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::version::{Membership, VersionRange, VersionRelation};
use crate::{
    Digest,
    canonical::{self, NotCanonical},
};

/// The most items that a list may hold under any document.
const MAX_ITEMS: usize = 4096;

crate::vocabulary! {
    #[derive(Default)]
    pub enum Presence {
        #[default]
        Required = "required",
        Optional = "optional",
        Forbidden = "forbidden",
    }
}

crate::vocabulary! {
    /// Who chose a constraint.
    #[derive(Default)]
    pub enum Origin {
        #[default]
        Author = "author",
        Default = "default",
        Processor = "processor",
        Backend = "backend",
        Observation = "observation",
    }
}

crate::vocabulary! {
    /// Whether a record or a list may hold more than its constraint names.
    #[derive(Default)]
    pub enum Posture {
        Open = "open",
        Closed = "closed",
        /// The nearest scope decides.
        #[default]
        Undefined = "undefined",
    }
}

crate::vocabulary! {
    /// Why the author gives no value.
    pub enum Knowledge {
        Unknown = "unknown",
        Redacted = "redacted",
        NotApplicable = "not-applicable",
    }
}

crate::vocabulary! {
    #[derive(Default)]
    enum Contract {
        #[default]
        V1 = "recursive-realization-constraint-v1",
    }
}

/// RAES's `recursive-realization-constraint-v1`, with the kinds of node that a planner writes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConstraintDocument {
    #[serde(default)]
    contract_id: Contract,
    #[doc(hidden)]
    pub semantic_profile: String,
    #[serde(default)]
    #[doc(hidden)]
    pub default_closure: Closure,
    #[serde(default)]
    #[doc(hidden)]
    pub scopes: Vec<Scope>,
    #[doc(hidden)]
    pub root: Constraint,
    #[serde(default)]
    definitions: NoDefinitions,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoDefinitions {}

impl ConstraintDocument {
    /// A document for the concern `kind`, with no scopes: all that a scalar needs.
    #[doc(hidden)]
    pub fn new(kind: &str, root: Constraint) -> Self {
        Self::under_profile(&profile(kind), root)
    }

    /// The same for a value whose meaning another profile gives.
    #[doc(hidden)]
    pub fn under_profile(profile: &str, root: Constraint) -> Self {
        Self {
            contract_id: Contract::V1,
            semantic_profile: profile.to_owned(),
            default_closure: Closure::default(),
            scopes: Vec::new(),
            root,
            definitions: NoDefinitions {},
        }
    }

    /// The digest that ties this document to the projection that it was made from.
    pub fn binding(&self, projection: &Value) -> Result<Digest, NotCanonical> {
        canonical::digest(&json!({ "constraint": self, "source": projection }))
    }
}

fn profile(kind: &str) -> String {
    format!("raes/{kind}/v1")
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Closure {
    pub posture: Posture,
    pub universe: Option<String>,
    pub profile: Option<String>,
}

impl Closure {
    /// A posture over the members of the concern `kind`.
    pub fn new(kind: &str, posture: Posture) -> Self {
        Self::under_profile(&profile(kind), kind, posture)
    }

    pub fn under_profile(profile: &str, universe: &str, posture: Posture) -> Self {
        Self { posture, universe: Some(universe.to_owned()), profile: Some(profile.to_owned()) }
    }
}

/// The closure at one place and below it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scope {
    /// A JSON Pointer, in which a keyed member is named by its [`Identity::token`].
    pub field_pointer: String,
    pub closure: Closure,
    #[serde(default)]
    pub origin: Origin,
}

impl Scope {
    pub fn new(field_pointer: String, closure: Closure) -> Self {
        Self { field_pointer, closure, origin: Origin::Author }
    }
}

/// One node of a document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Constraint {
    #[serde(default)]
    pub presence: Presence,
    #[serde(default)]
    pub origin: Origin,
    #[serde(flatten)]
    pub rule: Rule,
}

impl Constraint {
    pub fn required(origin: Origin, rule: Rule) -> Self {
        Self { presence: Presence::Required, origin, rule }
    }

    /// The nodes directly below this one.
    pub fn children(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match &self.rule {
            Rule::Record { fields, .. } => Box::new(fields.values()),
            Rule::Keyed(keyed) => Box::new(keyed.members.iter().map(|member| &member.constraint)),
            Rule::Sequence(Sequence { items, .. }) | Rule::AllOf { constraints: items } => Box::new(items.iter()),
            Rule::Literal { .. } | Rule::Knowledge { .. } | Rule::Delegated | Rule::Domain { .. } => {
                Box::new(std::iter::empty())
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub enum Rule {
    Literal {
        value: Value,
    },
    Knowledge {
        state: Knowledge,
    },
    /// The backend chooses.
    Delegated,
    Domain {
        domain: Choice,
    },
    #[serde(rename = "recursive-record")]
    Record {
        fields: IndexMap<String, Constraint>,
        #[serde(default)]
        closure: Closure,
    },
    #[serde(rename = "keyed-collection")]
    Keyed(Box<Keyed>),
    Sequence(Sequence),
    AllOf {
        constraints: Vec<Constraint>,
    },
}

/// The values that a scalar may take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Choice {
    Enum { values: Vec<Value> },
    Version(Box<VersionRange>),
}

/// A list whose items are matched by position.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sequence {
    pub items: Vec<Constraint>,
    #[serde(default)]
    pub closure: Closure,
    #[serde(default)]
    pub min_items: usize,
    #[serde(default = "max_items")]
    pub max_items: usize,
}

impl Sequence {
    pub fn new(items: Vec<Constraint>) -> Self {
        Self { items, closure: Closure::default(), min_items: 0, max_items: MAX_ITEMS }
    }
}

/// A list whose members are matched by identity, in any order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Keyed {
    pub collection_kind: String,
    pub identity_fields: Vec<String>,
    pub members: Vec<Member>,
    #[serde(default)]
    pub aliases: Vec<Alias>,
    #[serde(default)]
    pub closure: Closure,
    #[serde(default)]
    pub min_items: usize,
    #[serde(default = "max_items")]
    pub max_items: usize,
}

impl Keyed {
    pub fn new(kind: &str, identity_fields: &[&str], members: Vec<Member>, closure: Closure) -> Self {
        Self {
            collection_kind: kind.to_owned(),
            identity_fields: identity_fields.iter().map(|&field| field.to_owned()).collect(),
            members,
            aliases: Vec::new(),
            closure,
            min_items: 0,
            max_items: MAX_ITEMS,
        }
    }
}

const fn max_items() -> usize {
    MAX_ITEMS
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub identity: Identity,
    pub constraint: Constraint,
}

/// Another identity under which the member `target` may be returned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Alias {
    pub identity: Identity,
    pub target: Identity,
}

/// The values of a member's identity fields.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Identity(Vec<Value>);

impl Identity {
    /// `None` unless every part is a string, an integer or a boolean.
    pub fn new(parts: Vec<Value>) -> Option<Self> {
        parts.iter().all(|part| part.is_string() || part.is_i64() || part.is_boolean()).then_some(Self(parts))
    }

    /// The identity of `member`, if it has all of `fields`.
    pub fn of(member: &Value, fields: &[impl AsRef<str>]) -> Option<Self> {
        Self::new(fields.iter().map(|field| member[field.as_ref()].clone()).collect())
    }

    pub fn parts(&self) -> &[Value] {
        &self.0
    }

    /// The member's name in the pointer of a [`Scope`].
    pub fn token(&self) -> Result<String, NotCanonical> {
        Ok(format!("@{}", canonical::digest(&Value::Array(self.0.clone()))?))
    }
}
