//! Control that comes with no intent, from someone who knows nothing of the policy. The next transition is found for it.

use reeve_contracts::{
    Digest, Json,
    participant::control::{ControlIntent, TargetKind},
};
use reeve_sdl::model::ControlTransitionKind as Kind;
use serde_json::json;

use super::{
    judging::merge,
    past::{Past, Target},
    policy::{Policy, Step},
};
use crate::Error;

/// Something that a `mixed_control` policy has a say in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wish {
    /// The participant's, to take an action that waits for a decision.
    Propose {
        proposal: String,
        action_contract: String,
        payload: Digest,
    },
    Approve {
        proposal: String,
    },
    Deny {
        proposal: String,
    },
    Direct,
    Intervene,
    Cancel,
}

impl Wish {
    const fn kind(&self) -> Kind {
        match self {
            Self::Propose { .. } => Kind::Proposal,
            Self::Approve { .. } => Kind::Approval,
            Self::Deny { .. } => Kind::Denial,
            Self::Direct => Kind::ExternalDirection,
            Self::Intervene => Kind::Intervention,
            Self::Cancel => Kind::Cancellation,
        }
    }

    /// The controller and the intent that say this in the policy's terms. `id` is new, and `author` is who wishes it.
    pub(super) fn intent(
        &self,
        policy: Policy<'_>,
        past: &Past,
        id: &str,
        author: &str,
    ) -> Result<(String, ControlIntent), Error> {
        let (kind, state) = (self.kind(), past.state(policy));
        let open = policy.steps().filter(|Step { transition: it, .. }| {
            it.transition_kind == kind && (it.from_state_ref.as_str(), it.expected_state_revision) == state
        });
        let step = open.min_by_key(|step| step.transition.effective_order).ok_or_else(|| {
            let (state, revision) = state;
            Error::Conflict(format!(
                "the `mixed_control` policy has no `{kind}` from the state `{state}` at revision {revision}"
            ))
        })?;
        let latest = |kinds: &[TargetKind], name: Option<&str>| {
            let mut targets = past.targets().rev().map(|(target, _)| target);
            let found = targets.find(|it| kinds.contains(&it.kind) && name.is_none_or(|name| name == it.name));
            found.ok_or_else(|| {
                Error::Conflict(format!(
                    "under `mixed_control`, the episode has nothing yet for this `{kind}` to be about"
                ))
            })
        };
        let about = |Target { kind, name, revision }| json!({"target_kind": kind, "target_ref": name, "target_revision": revision});
        let mut intent = match self {
            Self::Propose { proposal, action_contract, payload } => json!({
                "proposal_id": proposal, "proposal_revision": step.transition.resulting_state_revision,
                "action_contract_ref": action_contract, "payload_digest": payload,
            }),
            Self::Approve { proposal } | Self::Deny { proposal } => json!({
                "proposal_ref": proposal, "proposal_revision": latest(&[TargetKind::Proposal], Some(proposal))?.revision,
                "decision_ref": id, "decision_revision": 1,
            }),
            Self::Direct => about(latest(&[TargetKind::Proposal], None)?),
            Self::Cancel => about(latest(&[TargetKind::Proposal, TargetKind::Decision, TargetKind::Attempt], None)?),
            Self::Intervene => {
                let Target { kind, name, revision } = latest(&[TargetKind::Control, TargetKind::Action], None)?;
                json!({
                    "affected_target_kind": kind, "affected_occurrence_ref": name, "affected_revision": revision,
                    "intervention_ref": id,
                })
            }
        };
        let common = json!({
            "kind": kind,
            "declaration_ref": policy.step_address(step.id),
            "episode_id": past.episode,
            "client_correlation_id": id,
            "policy_revision": policy.rules.policy_revision,
            "expected_state_revision": state.1,
            "provenance_refs": [format!("actor:{author}")],
            "evidence_refs": policy.addresses(&step.transition.evidence_refs),
            "object_marking_refs": ["marking:operators"],
            "limitation_refs": ["limitation:transition-chosen-by-the-runtime"],
        });
        merge(&mut intent, common);
        let intent = Json::new(&intent).read().map_err(|why| Error::Internal(format!("a control's intent: {why}")))?;
        Ok((policy.controller(step.from), intent))
    }
}
