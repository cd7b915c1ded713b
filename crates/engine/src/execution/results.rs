//! The status and the first result that an entry is published with.

use reeve_contracts::{Domain, Json, Resource, ResourceType, Timestamp};
use reeve_store::{RecordField, ResultWrite};
use serde_json::{Map, Value, json};

pub(super) fn status(resource: &Resource) -> &'static str {
    match resource.domain() {
        Domain::Provisioning => "applied",
        Domain::Orchestration => "bound",
        _ => "admitted",
    }
}

/// RAES wants a result for every workflow, objective and condition binding, even before it has run.
pub(super) fn pending(resource: &Resource, run_id: &str, at: Timestamp) -> Option<ResultWrite> {
    let result = match resource.resource_type {
        ResourceType::Workflow => json!({
            "state_schema_version": "workflow-step-state/v1",
            "workflow_status": "pending",
            "run_id": run_id,
            "started_at": at,
            "updated_at": at,
            "terminal_reason": null,
            "compensation_status": "not_required",
            "compensation_started_at": null,
            "compensation_updated_at": null,
            "compensation_failures": [],
            "steps": pending_steps(resource),
        }),
        ResourceType::Objective | ResourceType::ConditionBinding => json!({
            "state_schema_version": "evaluation-result-state/v1",
            "resource_type": resource.resource_type,
            "run_id": run_id,
            "status": "pending",
            "observed_at": at,
            "updated_at": at,
            "passed": null,
            "score": null,
            "max_score": null,
            "detail": null,
            "evidence_refs": [],
        }),
        _ => return None,
    };
    let field =
        if resource.domain() == Domain::Orchestration { RecordField::Workflow } else { RecordField::Evaluation };
    Some(ResultWrite::Put(field, resource.address.to_string(), Json::new(&result)))
}

fn pending_steps(workflow: &Resource) -> Map<String, Value> {
    let payload = workflow.payload.parse::<Value>().unwrap_or_default();
    let observable = payload["result_contract"]["observable_steps"].as_object().into_iter().flat_map(Map::keys);
    observable.map(|step| (step.clone(), json!({ "lifecycle": "pending", "outcome": null, "attempts": 0 }))).collect()
}
