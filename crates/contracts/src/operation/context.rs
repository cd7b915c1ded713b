use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::OperationId;
use crate::{
    Digest, Domain,
    canonical::{self, NotCanonical},
    strict::{Checked, all_distinct, require},
};

crate::vocabulary! {
    /// What an operation does, in RAES's terms. It decides the operation's [`Domain`].
    #[non_exhaustive]
    pub enum OperationKind {
        Provisioning = "provisioning",
        Orchestration = "orchestration",
        Evaluation = "evaluation",
        WorkflowCancellation = "workflow-cancellation",
        WorkflowTimeoutReconciliation = "workflow-timeout-reconciliation",
        ParticipantAction = "participant-action",
        ParticipantControl = "participant-control",
        ParticipantCrossing = "participant-crossing",
        /// Settles an indeterminate operation. RAES 8.1.0 has this kind, and 5.0.0 has not.
        IndeterminateResolution = "indeterminate-resolution",
    }
}

impl OperationKind {
    pub const fn domain(self) -> Domain {
        use OperationKind::*;
        match self {
            Provisioning | IndeterminateResolution => Domain::Provisioning,
            Orchestration | WorkflowCancellation | WorkflowTimeoutReconciliation => Domain::Orchestration,
            Evaluation => Domain::Evaluation,
            ParticipantAction | ParticipantControl | ParticipantCrossing => Domain::Participant,
        }
    }
}

crate::vocabulary! {
    /// What the holder of a token may do.
    #[non_exhaustive]
    pub enum Role {
        /// Reads, plans, submits, and enters nodes.
        Operator = "operator",
        /// Reads, and submits plans that an operator made.
        Backend = "backend",
        /// Reads.
        Auditor = "auditor",
    }
}

/// Who asked for what. It is fixed at admission and never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AdmissionContext")]
#[non_exhaustive]
pub struct AdmissionContext<Id = OperationId> {
    pub actor_id: String,
    pub authorization_scope: Vec<String>,
    pub target_scope: String,
    pub run_scope: String,
    pub operation_kind: OperationKind,
    pub request_commitment: Digest,
    pub parent_operation_id: Option<Id>,
}

impl<Id: ToString> AdmissionContext<Id> {
    pub(super) fn validate(&self) -> Checked {
        let (scope, parent) = (&self.authorization_scope, self.parent_operation_id.as_ref().map(Id::to_string));
        let distinct = (1..=64).contains(&scope.len()) && all_distinct(scope);
        require(distinct, "context.authorization_scope", "expected 1 to 64 distinct scopes")?;
        let mut names = [&self.actor_id, &self.target_scope, &self.run_scope].into_iter().chain(scope).chain(&parent);
        require(
            names.all(|name| (1..=256).contains(&name.chars().count())),
            "context",
            "a name has 1 to 256 characters",
        )
    }
}

impl AdmissionContext {
    pub fn new(
        actor_id: &str,
        role: Role,
        target: &str,
        run_id: Option<&str>,
        operation_kind: OperationKind,
        request_commitment: Digest,
    ) -> Self {
        Self {
            actor_id: actor_id.to_owned(),
            authorization_scope: vec![format!("role:{role}")],
            target_scope: format!("target:{target}"),
            run_scope: format!("run:{}", run_id.unwrap_or("default")),
            operation_kind,
            request_commitment,
            parent_operation_id: None,
        }
    }

    /// The context of an operation that does what `parent`, admitted with this context, left undone.
    #[must_use]
    pub fn child_of(self, parent: OperationId) -> Self {
        Self { parent_operation_id: Some(parent), ..self }
    }
}

/// The digest that binds an operation to its request, which must be in normal form and free of credentials.
pub fn request_commitment(kind: OperationKind, request: Value) -> Result<Digest, NotCanonical> {
    let mut committed = json!({"operation_kind": kind, "base_snapshot": null});
    // Moved in, since `json!` would copy what may be megabytes.
    committed["request"] = request;
    canonical::digest(&committed)
}
