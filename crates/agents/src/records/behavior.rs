//! A call as the events of RAES's behavior history. Its arguments and output stay in the call log, which they cite.

use std::collections::BTreeSet;

use reeve_contracts::{
    Digest, Timestamp,
    participant::{
        action::{ActionStatus, FailureClass, PreconditionStatus},
        behavior::BehaviorEvent,
    },
};
use reeve_store::{HistoryField, ResultWrite};
use serde_json::{Value, json};

use super::{checked, contract::Contract, log_entry, merged};

const OWN_BOUNDARY: &str = "reeve-gateway";

/// A call that has settled.
pub(super) struct Action<'a> {
    /// An address.
    pub(super) participant: &'a str,
    pub(super) episode: &'a str,
    pub(super) call: &'a str,
    /// The id that the agent got on joining.
    pub(super) agent: &'a str,
    /// `None` if there is no such tool, for then the name is only the agent's text.
    pub(super) tool: Option<&'a str>,
    pub(super) began: Timestamp,
    pub(super) ended: Timestamp,
    pub(super) fate: Fate<'a>,
    /// Of the answer that the agent got.
    pub(super) digest: Digest,
    pub(super) shared_state: &'a BTreeSet<String>,
    /// What each checked precondition of its contract came to.
    pub(super) findings: &'a [(String, PreconditionStatus)],
}

#[derive(Clone, Copy)]
pub(super) enum Fate<'a> {
    /// With the exit code of the command that it ran, if it ran one.
    Answered(Option<i64>),
    /// It had no effect. The text is the refusal's code.
    Refused(FailureClass, &'a str),
    /// It began, and gave no result.
    Failed(FailureClass, &'a str),
    /// A crash cut it off.
    Orphaned,
}

impl Action<'_> {
    /// Without a contract of the scenario's, the tool is its own.
    pub(super) fn records(&self, contract: Option<&Contract<'_>>) -> Vec<ResultWrite> {
        let address = contract.map_or_else(|| own_contract(self.tool), Contract::address);
        let event = |kind: &str, at: Timestamp, more: Value| {
            let common = json!({
                "event_type": kind, "timestamp": at, "participant_address": self.participant, "episode_id": self.episode,
                "action_instance_id": self.call, "action_contract_address": address, "phase_realization": "runtime_mediated",
            });
            merged(common, more)
        };
        let is_orphan = matches!(self.fate, Fate::Orphaned);
        let boundary = contract.and_then(|it| it.boundary).map(|(name, _)| name);
        let transition = json!({
            "lifecycle_phase": "state_update_commit",
            "state_transition_kind": if matches!(self.fate, Fate::Refused(..)) { "no_change" } else { "tool_call" },
            "post_state_digest": self.digest,
            "shared_state_refs": self.shared_state,
        });
        let observation = json!({
            "lifecycle_phase": "observation_emission",
            "observation_boundary_address": format!("participant.observation-boundary.{}", boundary.unwrap_or(OWN_BOUNDARY)),
            "observation_status": if is_orphan { "orphaned_action" } else { "terminal" },
            "post_state_digest": (!is_orphan).then_some(self.digest),
            "action_result": self.result(&address, contract),
            // A scenario's boundary lists all the evidence that may be cited under it.
            "details": if boundary.is_none() { json!({"evidence_refs": [log_entry(self.call)]}) } else { json!({}) },
        });
        let events = [
            Some(event("action_attempted", self.began, self.attempt())),
            (!is_orphan).then(|| event("state_transition_recorded", self.ended, transition)),
            Some(event("observation_emitted", self.ended, observation)),
        ];
        let events: Option<Vec<_>> = events.iter().flatten().map(checked::<BehaviorEvent>).collect();
        let append = |event| ResultWrite::Append(HistoryField::Behavior, self.participant.to_owned(), event);
        events.into_iter().flatten().map(append).collect()
    }

    fn attempt(&self) -> Value {
        let executed = |state: &str| json!({"lifecycle_phase": "execution_attempt", "operation_ref": log_entry(self.call), "operation_state": state});
        let stage = match self.fate {
            Fate::Refused(class, _) => {
                let disposition = if class == FailureClass::UnsafeWithheld { "withheld" } else { "rejected" };
                json!({"lifecycle_phase": "selection_or_admission", "admission_disposition": disposition})
            }
            Fate::Answered(_) => executed("completed"),
            Fate::Failed(FailureClass::Timeout, _) => executed("timed_out"),
            Fate::Failed(FailureClass::Interrupted, _) => executed("cancelled"),
            Fate::Failed(..) => executed("failed"),
            Fate::Orphaned => executed("unknown"),
        };
        merged(
            stage,
            json!({"actor_provenance": format!("participant:{}", self.agent), "shared_state_refs": self.shared_state}),
        )
    }

    fn result(&self, address: &str, contract: Option<&Contract<'_>>) -> Value {
        let (status, failure) = match self.fate {
            // To the gateway an exit code is a result. A scenario's action has not had its effects, though.
            Fate::Answered(Some(code)) if code != 0 && contract.is_some() => {
                (ActionStatus::Failed, Some((FailureClass::BackendError, code.to_string())))
            }
            Fate::Answered(_) => (ActionStatus::Succeeded, None),
            Fate::Refused(class @ FailureClass::UnsafeWithheld, code) => {
                (ActionStatus::Withheld, Some((class, code.into())))
            }
            Fate::Refused(class, code) => (ActionStatus::Rejected, Some((class, code.into()))),
            Fate::Failed(class, code) => (ActionStatus::Failed, Some((class, code.into()))),
            Fate::Orphaned => (ActionStatus::Unknown, Some((FailureClass::Unknown, "gateway.indeterminate".into()))),
        };
        let (preconditions, effects) = match contract {
            Some(contract) => (contract.preconditions(self.findings, failure.is_none()), contract.effects()),
            None => (vec![self.admission()], vec![self.own_effect()]),
        };
        let scope = json!({
            "participant_address": self.participant, "episode_id": self.episode, "action_contract_address": address,
            "observation_point": format!("{}:result", self.call),
        });
        let class =
            failure.as_ref().map(|(class, code)| contract.map_or(class.as_str(), |it| it.failure_class(*class, code)));
        let result = json!({
            "status": status,
            "action_instance_id": self.call,
            "preconditions": preconditions.into_iter().map(|it| merged(it, scope.clone())).collect::<Vec<_>>(),
            "effects": if failure.is_none() { effects } else { Vec::new() },
            "failure_class": class,
            "diagnostics": failure.as_ref().map(|(_, code)| code).as_slice(),
        });
        merged(result, scope)
    }

    fn admission(&self) -> Value {
        let status = if matches!(self.fate, Fate::Refused(..)) { "unsatisfied" } else { "satisfied" };
        json!({"precondition_id": "admitted", "precondition_class": "authority", "status": status})
    }

    /// The gateway does not know what a command changed.
    fn own_effect(&self) -> Value {
        json!({
            "effect_id": "answer", "effect_class": "observation_effect", "description": "The tool answered.",
            "evidence_refs": [log_entry(self.call)],
        })
    }
}

/// The address of the contract that stands for a tool.
pub(super) fn own_contract(tool: Option<&str>) -> String {
    format!("participant.action-contract.reeve-{}", tool.unwrap_or("unknown").to_ascii_lowercase())
}
