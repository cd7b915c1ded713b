//! RAES's operational summary, which has no schema of its own.

use std::collections::BTreeMap;

use reeve_contracts::{Domain, Json, OperationState, RuntimeSnapshot, SnapshotEntry, Status};
use reeve_store::{AuditFilter, AuditRecord};
use serde_json::{Value, json};

use crate::{Environment, Error, access};

const RECENT: u64 = 10;

impl Environment {
    /// The document of `GET /apparatus/operational-summary`, and the revision that it describes.
    pub async fn summary(&self) -> Result<(u64, Json), Error> {
        let (name, store) = (self.name.as_str(), self.store());
        let (revision, snapshot) = store.snapshot(name).await?;
        let counts = store.counts(name).await?;
        let operations = store.operations(name, None, RECENT).await?;
        let audit =
            store.audit_trail(AuditFilter { environment: Some(name), ..Default::default() }, u64::MAX, RECENT).await?;

        let of_state = |state| counts.operations.get(state).copied().unwrap_or(0);
        let by_state: BTreeMap<_, _> = OperationState::ALL.iter().map(|state| (state, of_state(state))).collect();
        let summary = json!({
            "target": name,
            "resources": resources(&snapshot),
            "runtime_surfaces": surfaces(&snapshot),
            "operations": {
                "total": by_state.values().sum::<u64>(),
                "by_state": by_state,
                "recent": operations.iter().rev().map(|record| operation(&record.status)).collect::<Value>(),
            },
            "audit": {
                "total": counts.allowed + counts.denied,
                "allowed": counts.allowed,
                "denied": counts.denied,
                "recent": audit.iter().rev().map(|(_, record)| audit_event(record)).collect::<Value>(),
            },
        });
        Ok((revision, Json::new(&summary)))
    }
}

fn resources(snapshot: &RuntimeSnapshot) -> Value {
    let count_by = |always: &[Domain], key: fn(&SnapshotEntry) -> &str| {
        let mut counts: BTreeMap<&str, usize> = always.iter().map(|domain| (domain.as_str(), 0)).collect();
        snapshot.entries.values().for_each(|entry| *counts.entry(key(entry)).or_default() += 1);
        counts
    };
    json!({
        "total": snapshot.entries.len(),
        "by_domain": count_by(Domain::ALL, |entry| entry.domain.as_str()),
        "by_status": count_by(&[], |entry| &entry.status),
        "by_resource_type": count_by(&[], |entry| entry.resource_type.as_str()),
    })
}

fn surfaces(snapshot: &RuntimeSnapshot) -> Value {
    let clocks = snapshot.time_model_state.as_ref().map_or(0, |time| time.clocks.len());
    macro_rules! counts {
        ($($field:ident),+; $($history:ident),+) => {
            json!({
                $(stringify!($field): snapshot.$field.len(),)+
                $(stringify!($history): snapshot.$history.values().map(Vec::len).sum::<usize>(),)+
                "time_model_clocks": clocks,
            })
        };
    }
    counts!(
        orchestration_results, evaluation_results, proposition_truth_results, participant_episode_results,
        shared_state_records, joint_action_records, time_management_contexts, realization_provenance;
        orchestration_history, evaluation_history, participant_episode_history, participant_behavior_history,
        participant_crossing_history, information_state_history, shared_state_history
    )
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
