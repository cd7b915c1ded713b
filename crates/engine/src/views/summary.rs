//! RAES's operational summary, which has no schema of its own.

use std::collections::BTreeMap;

use reeve_contracts::{Domain, Json, OperationState, Status};
use reeve_store::{AuditFilter, AuditRecord, Counts, RecordField};
use serde_json::{Value, json};

use crate::{Environment, Error, access};

const RECENT: u64 = 10;
/// The result fields of the snapshot that it counts.
const SURFACES: &str = "orchestration_results evaluation_results proposition_truth_results participant_episode_results
    shared_state_records joint_action_records time_management_contexts orchestration_history evaluation_history
    participant_episode_history participant_behavior_history participant_crossing_history information_state_history
    shared_state_history";

impl Environment {
    /// The document of `GET /apparatus/operational-summary`, and the revision that it describes.
    pub async fn summary(&self) -> Result<(u64, Json), Error> {
        let (name, store) = (self.name.as_str(), self.store());
        let counts = store.counts(name).await?;
        let time_model = store.result(name, RecordField::TimeModel, "").await?;
        let operations = self.history(None, RECENT).await?;
        let audit =
            store.audit_trail(AuditFilter { environment: Some(name), ..Default::default() }, u64::MAX, RECENT).await?;

        let of_state = |state| counts.operations.get(state).copied().unwrap_or(0);
        let by_state: BTreeMap<_, _> = OperationState::ALL.iter().map(|state| (state, of_state(state))).collect();
        let summary = json!({
            "target": name,
            "resources": resources(&counts),
            "runtime_surfaces": surfaces(&counts, time_model),
            "operations": {
                "total": by_state.values().sum::<u64>(),
                "by_state": by_state,
                "recent": operations.iter().rev().map(|entry| operation(&entry.status)).collect::<Value>(),
            },
            "audit": {
                "total": counts.allowed + counts.denied,
                "allowed": counts.allowed,
                "denied": counts.denied,
                "recent": audit.iter().rev().map(|(_, record)| audit_event(record)).collect::<Value>(),
            },
        });
        Ok((counts.revision, Json::new(&summary)))
    }

    /// How many operations are in each state. A state that has none is left out.
    pub async fn operation_counts(&self) -> Result<BTreeMap<OperationState, u64>, Error> {
        Ok(self.store().operation_counts(self.name.as_str()).await?)
    }
}

fn resources(counts: &Counts) -> Value {
    let of_domain = |domain: Domain| {
        let types = counts.resources_by_type.iter().filter(|(resource_type, _)| resource_type.domain() == domain);
        (domain.as_str(), types.map(|(_, count)| count).sum::<u64>())
    };
    json!({
        "total": counts.resources_by_type.values().sum::<u64>(),
        "by_domain": Domain::ALL.iter().copied().map(of_domain).collect::<Value>(),
        "by_status": counts.resources_by_status,
        "by_resource_type": counts.resources_by_type,
    })
}

fn surfaces(counts: &Counts, time_model: Option<Json>) -> Value {
    let time_model = time_model.and_then(|state| state.parse::<Value>().ok());
    let clocks = time_model.and_then(|state| state["clocks"].as_object().map(|clocks| clocks.len())).unwrap_or(0);
    let results = SURFACES.split_whitespace().map(|field| (field, counts.results.get(field).copied().unwrap_or(0)));
    results.chain([("realization_provenance", counts.provenance), ("time_model_clocks", clocks as u64)]).collect()
}

fn operation(status: &Status) -> Value {
    json!({
        "operation_id": status.operation_id,
        "domain": status.domain,
        "state": status.state,
        "submitted_at": status.submitted_at,
        "updated_at": status.updated_at,
        "changed_addresses": status.changed_addresses,
        "diagnostic_count": status.diagnostics.len(),
        "diagnostic_codes": status.diagnostics.iter().map(|diagnostic| diagnostic.code.as_str()).collect::<Value>(),
    })
}

fn audit_event(record: &AuditRecord) -> Value {
    json!({
        "timestamp": record.at,
        "action": record.action,
        "identity": record.actor.as_deref().unwrap_or(access::STRANGER),
        "allowed": record.allowed,
        "target": record.environment,
        "operation_id": record.operation_id.map(|id| id.to_string()).unwrap_or_default(),
        "reason": record.reason.as_deref().unwrap_or_default(),
    })
}
