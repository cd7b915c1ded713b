//! The three plans, as a client submits them.

mod newer;
mod operation;
mod rules;
mod scope;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value, json};

pub use self::{
    operation::{PlanOperation, without_credentials},
    scope::{InvalidScopeId, PlanScope, ScopeId},
};
use crate::{
    Address, AuthorityEntry, Digest, Domain, EnvelopeIdentity, InvalidDocument, SubstrateConstraint,
    canonical::{self, NotCanonical},
    demand::ObservationDemand,
    strict,
};

/// Declares plans whose invariants are checked however they are read.
///
/// Unlike a record, a plan is read straight from its source: it may be megabytes, and its payloads stay text.
macro_rules! plans {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* $visibility:vis $field:ident: $type:ty,)+
    })+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_meta])* $visibility $field: $type,)+
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                #[serde(deny_unknown_fields, expecting = "a plan")]
                struct Shape {
                    $($(#[$field_meta])* $field: $type,)+
                }

                let Shape { $($field),+ } = Shape::deserialize(deserializer)?;
                let plan = Self { $($field),+ };
                plan.validate().map(|()| plan).map_err(de::Error::custom)
            }
        }
    )+};
}

plans! {
    /// `provisioning-plan-v1`.
    pub struct ProvisioningPlan {
        #[serde(default)]
        pub operations: Vec<PlanOperation>,
        #[serde(default)]
        pub diagnostics: Vec<Map<String, Value>>,
        pub realization_authority: Vec<AuthorityEntry>,
        pub realization_envelope: Option<EnvelopeIdentity>,
        #[serde(default)]
        pub realization_constraints: Vec<SubstrateConstraint>,
        pub operation_id: Option<String>,
        pub run_id: Option<ScopeId>,
        pub instantiation_id: Option<ScopeId>,
        #[serde(default)]
        #[doc(hidden)]
        pub observation_demands: Vec<ObservationDemand>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub preparation: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub profile_authority: Option<Value>,
        #[serde(default, skip_serializing)]
        purpose: newer::Execution,
        #[serde(default, skip_serializing)]
        materialization_source: newer::Null,
        #[serde(default, skip_serializing)]
        augmentation_scope_required: newer::No,
        #[serde(default, skip_serializing)]
        inventory_attempt_id: newer::Null,
        #[serde(default, skip_serializing)]
        inventory_refresh: newer::No,
    }

    /// `orchestration-plan-v1`.
    pub struct OrchestrationPlan {
        #[serde(default)]
        pub operations: Vec<PlanOperation>,
        #[serde(default)]
        pub startup_order: Vec<Address>,
        #[serde(default)]
        pub diagnostics: Vec<Map<String, Value>>,
        #[serde(default)]
        #[doc(hidden)]
        pub observation_demands: Vec<ObservationDemand>,
        #[serde(default, skip_serializing)]
        purpose: newer::Execution,
        #[serde(default, skip_serializing)]
        materialization_source: newer::Null,
        #[serde(default, skip_serializing)]
        augmentation_scope_required: newer::No,
        #[serde(default, skip_serializing)]
        operation_id: newer::Null,
    }

    /// `evaluation-plan-v1`.
    pub struct EvaluationPlan {
        #[serde(default)]
        pub operations: Vec<PlanOperation>,
        #[serde(default)]
        pub startup_order: Vec<Address>,
        #[serde(default)]
        pub diagnostics: Vec<Map<String, Value>>,
        pub run_id: Option<ScopeId>,
        pub instantiation_id: Option<ScopeId>,
        #[serde(default)]
        #[doc(hidden)]
        pub observation_demands: Vec<ObservationDemand>,
        #[serde(default, skip_serializing)]
        purpose: newer::Execution,
        #[serde(default, skip_serializing)]
        materialization_source: newer::Null,
        #[serde(default, skip_serializing)]
        augmentation_scope_required: newer::No,
        #[serde(default, skip_serializing)]
        operation_id: newer::Null,
    }
}

/// A plan of any domain.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Plan {
    Provisioning(Box<ProvisioningPlan>),
    Orchestration(OrchestrationPlan),
    Evaluation(EvaluationPlan),
}

impl Plan {
    /// Reads a plan from outside, as [`strict::from_slice`] does.
    pub fn from_json(domain: Domain, bytes: &[u8]) -> Result<Self, InvalidDocument> {
        Ok(match domain {
            Domain::Provisioning => Self::Provisioning(strict::from_slice(bytes)?),
            Domain::Orchestration => Self::Orchestration(strict::from_slice(bytes)?),
            Domain::Evaluation => Self::Evaluation(strict::from_slice(bytes)?),
            Domain::Participant => return Err(InvalidDocument::new("", "participants have no plan")),
        })
    }

    pub fn domain(&self) -> Domain {
        match self {
            Self::Provisioning(_) => Domain::Provisioning,
            Self::Orchestration(_) => Domain::Orchestration,
            Self::Evaluation(_) => Domain::Evaluation,
        }
    }

    pub fn operations(&self) -> &[PlanOperation] {
        match self {
            Self::Provisioning(plan) => &plan.operations,
            Self::Orchestration(plan) => &plan.operations,
            Self::Evaluation(plan) => &plan.operations,
        }
    }

    pub fn run_id(&self) -> Option<&str> {
        match self {
            Self::Provisioning(plan) => plan.run_id.as_ref().map(ScopeId::as_str),
            Self::Orchestration(_) => None,
            Self::Evaluation(plan) => plan.run_id.as_ref().map(ScopeId::as_str),
        }
    }

    /// Whether the plan asks for anything, and so may run only if the planner made it.
    pub fn needs_authorization(&self) -> bool {
        let asks_beyond_operations = match self {
            Self::Provisioning(plan) => !plan.observation_demands.is_empty() || plan.preparation.is_some(),
            Self::Orchestration(plan) => !plan.observation_demands.is_empty(),
            Self::Evaluation(plan) => !plan.observation_demands.is_empty(),
        };
        asks_beyond_operations || !self.operations().is_empty()
    }

    /// The same plan without the material of any credential.
    #[must_use]
    pub fn redacted(&self) -> Self {
        let mut redacted = self.clone();
        if let Self::Provisioning(plan) = &mut redacted {
            plan.operations.iter_mut().for_each(PlanOperation::redact);
        }
        redacted
    }

    /// The plan with its defaults filled in and its null fields left out: what digests and commitments cover.
    pub fn normal_form(&self) -> Value {
        let mut plan = json!(self);
        drop_null_fields(&mut plan);
        plan
    }

    /// The digest that authorizes a plan: of its domain and its normal form.
    pub fn digest(&self) -> Result<Digest, NotCanonical> {
        let members = [("domain".to_owned(), self.domain().as_str().into()), ("plan".to_owned(), self.normal_form())];
        canonical::digest(&Value::Object(members.into_iter().collect()))
    }
}

/// Brings any part of a plan into normal form. Payloads, diagnostics and literal values are opaque: their nulls stay.
#[doc(hidden)]
pub fn drop_null_fields(part: &mut Value) {
    match part {
        Value::Array(items) => items.iter_mut().for_each(drop_null_fields),
        Value::Object(fields) if fields.get("kind").is_some_and(|kind| kind == "literal") => {}
        Value::Object(fields) => {
            // Elsewhere these two names can be the author's, in a constraint document.
            let opaque = [("action", "payload"), ("operations", "diagnostics")];
            let opaque = opaque.into_iter().find(|(beside, _)| fields.get(*beside).is_some_and(|it| !it.is_object()));
            fields.retain(|name, value| {
                if opaque.is_none_or(|(_, opaque)| name != opaque) {
                    drop_null_fields(value);
                }
                !value.is_null()
            });
        }
        _ => {}
    }
}
