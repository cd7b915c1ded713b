//! What has happened to a participant, as far as a controller can refer to it.

use reeve_contracts::participant::{
    behavior::{BehaviorEvent, BehaviorKind},
    control::{Asked, ControlOccurrence, Disposition, Done, TargetKind},
    event::{Admission, Phase},
};

use super::policy::Policy;

pub(super) struct Past {
    /// Of all its episodes.
    pub(super) controls: Vec<ControlOccurrence>,
    /// Of `episode` alone.
    pub(super) behavior: Vec<BehaviorEvent>,
    pub(super) episode: String,
}

/// Something that an intent is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Target<'a> {
    pub(super) kind: TargetKind,
    pub(super) name: &'a str,
    pub(super) revision: u64,
}

impl<'a> Target<'a> {
    pub(super) fn of(asked: &'a Asked) -> Option<Self> {
        let (kind, name, revision) = match asked {
            Asked::Proposal(it) => {
                (TargetKind::Proposal, it.source_proposal_ref.as_ref()?, it.source_proposal_revision?)
            }
            Asked::Approval(it) | Asked::Denial(it) => (TargetKind::Proposal, &it.proposal_ref, it.proposal_revision),
            Asked::ExternalDirection(it) => (it.target_kind, &it.target_ref, it.target_revision),
            Asked::Intervention(it) => (it.affected_target_kind, &it.affected_occurrence_ref, it.affected_revision),
            Asked::Override(it) => (it.superseded_target_kind, &it.superseded_occurrence_ref, it.superseded_revision),
            Asked::Cancellation(it) => (it.target_kind, &it.target_ref, it.target_revision),
            _ => return None,
        };
        Some(Self { kind, name, revision: revision.get() })
    }

    /// The proposal or the decision that an occurrence made.
    pub(super) fn made_by(event: &'a ControlOccurrence) -> Option<Self> {
        let (kind, name, revision) = match &event.occurrence.done {
            Done::Proposal(it) => (TargetKind::Proposal, &it.proposal.proposal_id, it.proposal.proposal_revision),
            Done::Approval(it) | Done::Denial(it) => (TargetKind::Decision, &it.decision_ref, it.decision_revision),
            _ => return None,
        };
        Some(Self { kind, name, revision: revision.get() })
    }
}

impl Past {
    pub(super) fn accepted(&self) -> impl DoubleEndedIterator<Item = &ControlOccurrence> {
        self.controls.iter().filter(|event| event.occurrence.disposition == Disposition::Accepted)
    }

    pub(super) fn accepted_in_episode(&self) -> impl DoubleEndedIterator<Item = &ControlOccurrence> {
        self.accepted().filter(|event| event.header.episode_id.as_deref() == Some(&self.episode))
    }

    /// The controller state that the episode is in, and its revision.
    pub(super) fn state<'a>(&self, policy: Policy<'a>) -> (&'a str, i64) {
        let last = self.accepted_in_episode().rev().find_map(|event| policy.step(&event.occurrence.declaration_ref));
        last.map_or((&policy.rules.initial_state_ref, 0), |step| {
            (&step.transition.to_state_ref, step.transition.resulting_state_revision)
        })
    }

    /// The episode's targets, each with the event that an occurrence about it follows: actions, and then controls.
    pub(super) fn targets(&self) -> impl DoubleEndedIterator<Item = (Target<'_>, &str)> {
        let attempts =
            self.behavior.iter().map(|it| &it.behavior).filter(|it| it.event_type == BehaviorKind::ActionAttempted);
        let actions = attempts.flat_map(|it| {
            let action = &it.action_instance_id;
            let stage = match (it.lifecycle_phase, it.admission_disposition) {
                (Some(Phase::ExecutionAttempt), _) => {
                    Some((TargetKind::Attempt, it.operation_ref.as_ref().unwrap_or(action)))
                }
                (_, Some(Admission::Admitted)) => Some((TargetKind::AdmittedAction, action)),
                _ => None,
            };
            let kinds = [(TargetKind::Action, action)].into_iter().chain(stage);
            kinds.map(|(kind, name)| (Target { kind, name, revision: 1 }, name.as_str()))
        });
        let controls = self.accepted_in_episode().flat_map(|event| {
            let (name, revision) = (event.header.event_id.as_str(), event.occurrence.occurrence_revision.get());
            let targets =
                [Target { kind: TargetKind::Control, name, revision }].into_iter().chain(Target::made_by(event));
            targets.map(move |target| (target, name))
        });
        actions.chain(controls)
    }
}
