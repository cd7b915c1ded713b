use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::OperationId;
use crate::{
    Digest, Domain,
    canonical::{self, NotCanonical},
};

crate::vocabulary! {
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
    }
}

impl OperationKind {
    pub const fn domain(self) -> Domain {
        use OperationKind::*;
        match self {
            Provisioning => Domain::Provisioning,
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
#[non_exhaustive]
pub struct AdmissionContext {
    pub actor_id: String,
    pub authorization_scope: Vec<String>,
    pub target_scope: String,
    pub run_scope: String,
    pub operation_kind: OperationKind,
    pub request_commitment: Digest,
    #[serde(default)]
    pub parent_operation_id: Option<OperationId>,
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
