//! What a policy makes of an intent. Pure.

use reeve_contracts::{
    Json, Timestamp,
    participant::control::{Asked, CancellationEffect, ControlIntent, ControlOccurrence, TargetKind},
};
use reeve_sdl::model::AuthorityStatus;
use serde_json::{Value, json};

use super::{
    past::{Past, Target},
    policy::{Policy, Step},
};
use crate::Error;

/// An intent that names a transition of its controller's. It is recorded, whatever the policy then says.
pub(super) struct Case<'a> {
    policy: Policy<'a>,
    step: Step<'a>,
    intent: &'a ControlIntent,
    past: &'a Past,
    /// The event of its target, if it has one and that was found.
    predecessor: Option<&'a str>,
}

/// Who records an occurrence, and when.
pub(super) struct Stamp<'a> {
    pub(super) id: String,
    pub(super) environment: &'a str,
    pub(super) participant: &'a str,
    pub(super) at: Timestamp,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        policy: Policy<'a>,
        controller: &str,
        intent: &'a ControlIntent,
        past: &'a Past,
    ) -> Result<Self, Error> {
        let kind = &json!(intent.asked)["kind"];
        let step = policy.step(&intent.declaration_ref).filter(|step| {
            *kind == step.transition.transition_kind.as_str() && policy.controller(step.from) == controller
        });
        let unknown =
            || Error::Conflict(format!("`declaration_ref` is no transition of this kind that {controller} may make"));
        let target = Target::of(&intent.asked);
        let predecessor = past.targets().find(|(known, _)| Some(*known) == target).map(|(_, event)| event);
        let case = Self { policy, step: step.ok_or_else(unknown)?, intent, past, predecessor };
        match case.incoherence().filter(|_| case.rejection().is_none()) {
            Some(why) => Err(Error::Conflict(why.into())),
            None => Ok(case),
        }
    }

    /// RAES's reason and ours, for the first rule that it breaks.
    pub(super) fn rejection(&self) -> Option<(&'static str, &'static str)> {
        let (Step { transition, from, .. }, intent) = (self.step, self.intent);
        let state = self.past.state(self.policy);
        let is_current = state == (transition.from_state_ref.as_str(), transition.expected_state_revision)
            && i64::try_from(intent.expected_state_revision) == Ok(state.1);
        let is_in_time = (from.valid_from_order..=from.valid_until_order).contains(&transition.effective_order);
        let rules = [
            (
                *intent.policy_revision == *self.policy.rules.policy_revision,
                "stale-policy",
                "the policy has another revision",
            ),
            (is_current, "stale-state", "the episode is in another controller state, or at another revision"),
            (
                Target::of(&intent.asked).is_none() || self.predecessor.is_some(),
                "invalid-target",
                "the episode has no such target",
            ),
            (
                from.authority_status == AuthorityStatus::Active,
                "revoked-authority",
                "the controller's authority is revoked",
            ),
            (is_in_time, "late-authority", "the controller's authority does not last until this transition"),
        ];
        rules.into_iter().find(|(holds, ..)| !holds).map(|(_, reason, why)| (reason, why))
    }

    /// Why accepting it would leave a history that contradicts itself.
    fn incoherence(&self) -> Option<&'static str> {
        let Self { intent, past, .. } = self;
        let is_taken =
            |kind, name: &str| past.accepted().filter_map(Target::made_by).any(|it| (it.kind, it.name) == (kind, name));
        match &intent.asked {
            Asked::Proposal(it) if is_taken(TargetKind::Proposal, &it.proposal_id) => {
                Some("an earlier proposal has this id")
            }
            Asked::Approval(it) | Asked::Denial(it) if is_taken(TargetKind::Decision, &it.decision_ref) => {
                Some("an earlier decision has this `decision_ref`")
            }
            Asked::Proposal(it) => {
                let source = past.accepted().find(|event| Some(event.header.event_id.as_str()) == self.predecessor)?;
                let cited = [&source.header.event_id].into_iter().chain(&it.transformation_ref);
                let has = |list: &[String], name: &str| list.iter().any(|it| it == name);
                let is_derived = cited.into_iter().all(|name| has(&intent.provenance_refs, name))
                    && source.header.object_marking_refs.iter().all(|name| has(&intent.object_marking_refs, name));
                (!is_derived).then_some(
                    "a derived proposal cites its source's event and its transformation, and keeps its markings",
                )
            }
            _ => None,
        }
    }

    pub(super) fn occurrence(&self, stamp: &Stamp<'_>) -> Result<ControlOccurrence, Error> {
        let Self { policy, step: Step { id, transition, from }, intent, .. } = *self;
        let (controller, scope) = (policy.controller(from), policy.addresses(&from.scope_refs));
        let reason = self.rejection().map(|(reason, _)| reason);
        let mut occurrence = json!({
            "declaration_ref": policy.step_address(id),
            "controller_ref": controller,
            "controller_state_ref": policy.state_address(&transition.from_state_ref),
            "authority_basis_refs": policy.addresses(&from.authority_basis_refs),
            "controlled_scope_refs": scope,
            "behavior_specification_ref": policy.address(),
            "mixed_control_policy_ref": policy.address(),
            "policy_revision": transition.policy_revision,
            "expected_state_revision": transition.expected_state_revision,
            "effective_order": transition.effective_order,
            "valid_from_order": transition.valid_from_order,
            "valid_until_order": transition.valid_until_order,
            "occurrence_revision": self.past.controls.len() + 1,
            "disposition": if reason.is_some() { "rejected" } else { "accepted" },
            "reason_code": reason,
            "limitation_refs": intent.limitation_refs,
        });
        [json!(intent.asked), self.outcome()].into_iter().for_each(|more| merge(&mut occurrence, more));
        let event = json!({
            "event_id": stamp.id,
            "schema_name": "participant-control-occurrence",
            "schema_version": "1.0.0",
            "event_type": "participant-control-occurrence",
            "extension_policy": "closed",
            "participant_address": stamp.participant,
            "episode_id": intent.episode_id,
            "occurred_at": stamp.at,
            "recorded_at": stamp.at,
            "ingested_at": stamp.at,
            "clock_authority": "runtime.control-plane.clock",
            "ordering_basis": "logical_clock",
            "logical_order_ref": format!("effective-order:{}", transition.effective_order),
            "predecessor_event_refs": self.predecessor.as_slice(),
            "actor_ref": controller,
            "producer_ref": format!("runtime.control-plane.{}", stamp.environment),
            "provenance_refs": intent.provenance_refs,
            "evidence_refs": intent.evidence_refs,
            "object_marking_refs": intent.object_marking_refs,
            "authorization_scope": scope.first(),
            "occurrence": occurrence,
        });
        Json::new(&event).read().map_err(|why| Error::Conflict(format!("the intent makes no valid occurrence: {why}")))
    }

    /// What the record of this kind of intent adds to it.
    fn outcome(&self) -> Value {
        let (policy, transition) = (self.policy, self.step.transition);
        match &self.intent.asked {
            Asked::Proposal(_) => json!({"admission_status": "not-admitted"}),
            Asked::Handoff(_) => json!({
                "prior_controller_state_ref": policy.state_address(&transition.from_state_ref),
                "resulting_controller_state_ref": policy.state_address(&transition.to_state_ref),
                "resulting_state_revision": transition.resulting_state_revision,
            }),
            Asked::Cancellation(it) => json!({"cancellation_effect": match it.target_kind {
                TargetKind::Proposal | TargetKind::Decision => CancellationEffect::Prevented,
                TargetKind::AdmittedAction => CancellationEffect::PartialLimitation,
                _ => CancellationEffect::TooLate,
            }}),
            _ => json!({}),
        }
    }
}

pub(super) fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
