//! Realization authority: how much of each concern a backend may choose.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Address, Digest, ObservationStrength, Origin, VerificationScope,
    constraint::ConstraintDocument,
    manifest::terms::SUBSTRATES,
    strict::{all_distinct, is_name_set},
};

crate::vocabulary! {
    /// How much of one concern the author left to the backend.
    pub enum AuthorityMode {
        /// The author said nothing, and the backend may add nothing.
        Closed = "closed",
        /// The backend chooses.
        Open = "open",
        /// The backend chooses within bounds.
        Constrained = "constrained",
        /// The backend builds what is written.
        Exact = "exact",
    }
}

crate::vocabulary! {
    /// What decided an entry's mode.
    #[non_exhaustive]
    pub enum AuthoritySource {
        AuthoredLeaf = "authored-leaf",
        AuthoredScope = "authored-scope",
        ApparatusDefault = "apparatus-default",
        LegacyDefault = "legacy-default",
        ProcessorDerived = "processor-derived",
    }
}

crate::vocabulary! {
    /// Where a node's substrate constraint came from.
    #[non_exhaustive]
    pub enum ConstraintOrigin {
        AuthorDeclared = "author-declared",
        LegacyNodeTypeVm = "legacy-node-type-vm",
    }
}

crate::vocabulary! {
    pub enum NumericType {
        Integer = "integer",
        Number = "number",
    }
}

/// A finite description of the values that are allowed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum ValueDomain {
    Exact {
        value: Value,
    },
    Enum {
        values: Vec<Value>,
    },
    Boolean {
        value: Option<bool>,
    },
    NumericInterval {
        numeric_type: NumericType,
        lower: f64,
        upper: f64,
        #[serde(default = "yes")]
        lower_closed: bool,
        #[serde(default = "yes")]
        upper_closed: bool,
    },
    GovernedReference {
        authority: String,
        allowed_refs: Vec<String>,
    },
    Record {
        fields: BTreeMap<String, String>,
        #[serde(default)]
        extra: bool,
    },
}

// JSON has no NaN.
impl Eq for ValueDomain {}

pub(crate) const fn yes() -> bool {
    true
}

impl ValueDomain {
    /// Whether it allows something, and names nothing twice.
    pub(crate) fn is_sound(&self) -> bool {
        let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        match self {
            Self::Exact { value } => is_scalar(value),
            Self::Enum { values } => {
                !values.is_empty() && values.iter().all(is_scalar) && all_distinct(values.iter().map(Value::to_string))
            }
            Self::Boolean { .. } => true,
            Self::NumericInterval { numeric_type, lower, upper, lower_closed, upper_closed } => {
                (*numeric_type == NumericType::Number || (lower.fract() == 0.0 && upper.fract() == 0.0))
                    && (lower < upper || (lower == upper && *lower_closed && *upper_closed))
            }
            Self::GovernedReference { authority, allowed_refs } => {
                !authority.is_empty() && !allowed_refs.is_empty() && is_name_set(allowed_refs)
            }
            Self::Record { fields, .. } => {
                !fields.is_empty() && fields.iter().all(|(name, domain)| !name.is_empty() && !domain.is_empty())
            }
        }
    }

    /// Whether it allows exactly one value.
    pub(crate) fn is_single(&self) -> bool {
        match self {
            Self::Exact { .. } => true,
            Self::Enum { values } => values.len() == 1,
            Self::Boolean { value } => value.is_some(),
            Self::NumericInterval { lower, upper, .. } => lower == upper,
            Self::GovernedReference { allowed_refs, .. } => allowed_refs.len() == 1,
            Self::Record { .. } => false,
        }
    }

    /// Whether the scalar `candidate` is allowed. Types count: `1` is neither `1.0` nor `true`.
    pub fn contains(&self, candidate: &Value) -> bool {
        match self {
            Self::Exact { value } => value == candidate,
            Self::Enum { values } => values.contains(candidate),
            Self::Boolean { value } => candidate.as_bool().is_some_and(|flag| value.is_none_or(|only| only == flag)),
            Self::NumericInterval { numeric_type, lower, upper, lower_closed, upper_closed } => {
                let typed = *numeric_type == NumericType::Number || !candidate.is_f64();
                candidate.as_f64().filter(|_| typed).is_some_and(|number| {
                    (number > *lower || (*lower_closed && number == *lower))
                        && (number < *upper || (*upper_closed && number == *upper))
                })
            }
            Self::GovernedReference { allowed_refs, .. } => allowed_refs.iter().any(|allowed| candidate == allowed),
            Self::Record { .. } => false,
        }
    }
}

/// The values allowed at one leaf of a constrained concern.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthorityBound {
    /// The leaf, within the concern's value or within the member that `identity_digest` names.
    pub value_pointer: String,
    pub domain: ValueDomain,
    pub identity_digest: Option<Digest>,
}

impl AuthorityBound {
    pub fn new(value_pointer: impl Into<String>, domain: ValueDomain, identity_digest: Option<Digest>) -> Self {
        Self { value_pointer: value_pointer.into(), domain, identity_digest }
    }

    fn is_sound(&self) -> bool {
        jsonptr::Pointer::parse(&self.value_pointer).is_ok() && self.domain.is_sound()
    }
}

/// What a backend may do about one concern of one resource, as a submitted plan states it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthorityEntry {
    pub address: Address,
    pub field_path: String,
    pub domain: String,
    pub requirement_kind: String,
    pub payload_pointer: String,
    pub mode: AuthorityMode,
    pub source: AuthoritySource,
    #[serde(default = "author_declared")]
    pub provenance: Origin,
    pub governing_scope: Option<String>,
    #[serde(default)]
    pub bounds: Vec<AuthorityBound>,
    pub verification_scope: Option<VerificationScope>,
    pub required_observation_strength: Option<ObservationStrength>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structure: Option<Box<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint_document: Option<Box<ConstraintDocument>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint_binding: Option<Digest>,
}

const fn author_declared() -> Origin {
    Origin::AuthorDeclared
}

impl AuthorityEntry {
    /// The first rule that ties this entry's fields together and is broken.
    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        use AuthorityMode::{Closed, Constrained, Open};
        let documented = self.constraint_document.is_some();
        let names = [&self.field_path, &self.domain, &self.requirement_kind, &self.payload_pointer];
        let rules = [
            (names.iter().all(|name| !name.is_empty()), "an entry names its field, domain, concern and pointer"),
            (jsonptr::Pointer::parse(&self.payload_pointer).is_ok(), "`payload_pointer` is a JSON Pointer"),
            (self.governing_scope.as_deref() != Some(""), "`governing_scope` is not empty"),
            (self.bounds.iter().all(AuthorityBound::is_sound), "a bound has a JSON Pointer and allows some value"),
            (all_distinct(self.bounds.iter().map(|it| (it.identity_digest, &it.value_pointer))), "a bound is repeated"),
            (documented == self.constraint_binding.is_some(), "a constraint document and its binding come together"),
            (self.constraint_document.iter().all(|it| it.is_sound()), "the constraint document is malformed"),
            (!documented || self.structure.is_none(), "an entry has a structure or a constraint document, not both"),
            (self.mode == Constrained || self.bounds.is_empty(), "only a constrained entry has bounds"),
            (self.mode != Constrained || documented || !self.bounds.is_empty(), "a constrained entry needs bounds"),
            (self.source != AuthoritySource::LegacyDefault || self.mode == Closed, "the legacy default is closed"),
            (
                self.source != AuthoritySource::ApparatusDefault || matches!(self.mode, Closed | Open),
                "the apparatus default is closed or open",
            ),
        ];
        rules.into_iter().find_map(|(holds, rule)| (!holds).then_some(rule))
    }
}

/// What a compute node may run on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SubstrateConstraint {
    pub address: Address,
    pub field_path: String,
    pub concern: String,
    pub posture: AuthorityMode,
    /// The allowed mechanisms; none when the posture is open.
    pub value_domain: Option<ValueDomain>,
    pub governing_scope: String,
    pub provenance: ConstraintOrigin,
}

impl SubstrateConstraint {
    /// The name of the concern that this constrains.
    pub const CONCERN: &str = "compute-substrate";

    /// The constraint of a node for which the author wrote none.
    pub fn open(address: Address, node_name: &str) -> Self {
        Self {
            address,
            field_path: format!("nodes.{node_name}.realization.{}", Self::CONCERN),
            concern: Self::CONCERN.to_owned(),
            posture: AuthorityMode::Open,
            value_domain: None,
            governing_scope: format!("#/nodes/{node_name}"),
            provenance: ConstraintOrigin::AuthorDeclared,
        }
    }

    /// Whether the node may run on this substrate, such as `operating-system-container`.
    pub fn admits(&self, mechanism: &str) -> bool {
        self.value_domain.as_ref().is_none_or(|domain| domain.contains(&mechanism.into()))
    }

    pub(crate) fn is_well_formed(&self) -> bool {
        let known = |mechanism: &Value| mechanism.as_str().is_some_and(|word| SUBSTRATES.contains(word));
        let of_mechanisms = |domain: &ValueDomain| match domain {
            ValueDomain::Exact { value } => known(value),
            ValueDomain::Enum { values } => values.iter().all(known),
            ValueDomain::GovernedReference { allowed_refs, .. } => {
                allowed_refs.iter().all(|it| SUBSTRATES.contains(it))
            }
            _ => false,
        };
        let bounded = match (self.posture, &self.value_domain) {
            (AuthorityMode::Open, None) => true,
            (AuthorityMode::Constrained, Some(domain)) => domain.is_sound() && of_mechanisms(domain),
            (AuthorityMode::Exact, Some(domain)) => domain.is_sound() && of_mechanisms(domain) && domain.is_single(),
            _ => false,
        };
        bounded && self.concern == Self::CONCERN && !self.field_path.is_empty() && !self.governing_scope.is_empty()
    }
}
