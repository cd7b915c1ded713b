//! Control of one participant that passes between it and others.

use std::collections::HashSet;

use crate::{model::prelude::*, reference::Renames};

words! {
    pub enum ControlTransitionKind {
        Proposal = "proposal", Approval = "approval", Denial = "denial", ExternalDirection = "external-direction",
        Intervention = "intervention", Handoff = "handoff", Override = "override", Cancellation = "cancellation",
    }

    pub enum AuthorityStatus { Active = "active", Revoked = "revoked" }
}

/// What a `controller_ref` says when the participant controls itself.
const SELF: &str = "self";

pub(super) const CONTROLLER: Rule = refers_to(Target::Custom(follow_controller));

const REJECT: Rule = one_of(&["reject-no-state-change"]);

record! {
    /// How control of one participant passes between it and others.
    pub struct MixedControl {
        participant_ref: String [non_blank(), refers(Section::Agents)],
        policy_revision: String [non_blank()],
        order_strategy: String [one_of(&["total-effective-order"])],
        initial_state_ref: String [identifier()],
        dispositions: ControlDispositions,
        controller_states: Map<ControllerState> [min_items(1), identifier().on_keys()],
        transitions: Map<ControlTransition> [min_items(1), identifier().on_keys()],
    }
    check = Self::check;

    /// What becomes of a transition that does not arrive in good order.
    pub struct ControlDispositions {
        duplicate: String [one_of(&["idempotent-if-equivalent"])],
        stale: String [REJECT],
        revoked: String [REJECT],
        late: String [REJECT],
        concurrent: String [one_of(&["order-then-revalidate"])],
        conflict: String [REJECT],
    }

    /// Who controls the participant, over what, and for which stretch of the order.
    pub struct ControllerState {
        /// An agent, or `self`.
        controller_ref: String [non_blank(), CONTROLLER],
        authority_basis_refs: Vec<String> [min_items(1), non_blank(), unique(), refers_any()],
        scope_refs: Vec<String> [min_items(1), non_blank(), unique(), refers_any()],
        policy_revision: String [non_blank()],
        valid_from_order: i64 [strict_integer(), min(0)],
        valid_until_order: i64 [strict_integer(), min(0)],
        authority_status: AuthorityStatus,
        evidence_refs: Vec<String> [min_items(1), non_blank(), unique(), refers_any()],
    }
    check = Self::check;

    /// A permitted move from one [`ControllerState`] to another.
    pub struct ControlTransition {
        transition_kind: ControlTransitionKind,
        from_state_ref: String [identifier()],
        to_state_ref: String [identifier()],
        policy_revision: String [non_blank()],
        expected_state_revision: i64 [strict_integer(), min(0)],
        resulting_state_revision: i64 [strict_integer(), min(1)],
        effective_order: i64 [strict_integer(), min(0)],
        valid_from_order: i64 [strict_integer(), min(0)],
        valid_until_order: i64 [strict_integer(), min(0)],
        proposal_ref?: Option<String> [identifier()],
        proposal_revision?: Option<i64> [strict_integer(), min(1)],
        evidence_refs: Vec<String> [min_items(1), non_blank(), unique(), refers_any()],
        completion_evidence_refs?: Vec<String> [non_blank(), unique(), refers_any()],
    }
    check = Self::check;
}

fn follow_controller(reference: &str, renames: &Renames) -> Option<String> {
    renames.bare(Section::Agents, reference).filter(|_| reference != SELF)
}

impl MixedControl {
    /// The agent that a `controller_ref` stands for.
    pub(crate) fn controller<'a>(&'a self, reference: &'a str) -> &'a str {
        if reference == SELF { &self.participant_ref } else { reference }
    }

    fn check(&self, check: &mut Check<'_>) {
        let states = self.controller_states.iter().map(|(id, state)| ("controller_states", id, &state.policy_revision));
        let steps = self.transitions.iter().map(|(id, step)| ("transitions", id, &step.policy_revision));
        for (field, id, _) in states.chain(steps).filter(|(.., revision)| **revision != self.policy_revision) {
            check.refuse(&format!("{field}/{id}/policy_revision"), "this must be the policy's own `policy_revision`");
        }
        if let Some(initial) = self.state(&self.initial_state_ref, "initial_state_ref", check) {
            let holds = initial.authority_status == AuthorityStatus::Active;
            check.require(holds, "initial_state_ref", "the initial state's authority is revoked");
        }

        let mut steps: Vec<_> = self.transitions.iter().collect();
        steps.sort_by_key(|(_, step)| step.effective_order);
        let mut reached = HashSet::from([(&self.initial_state_ref, 0)]);
        let mut last_order = None;
        for (id, step) in steps {
            let path = format!("transitions/{id}");
            let is_alone = last_order.replace(step.effective_order) != Some(step.effective_order);
            check.require(is_alone, &format!("{path}/effective_order"), "another transition has this order");
            check.require(
                reached.contains(&(&step.from_state_ref, step.expected_state_revision)),
                &format!("{path}/expected_state_revision"),
                "no earlier transition reaches this state at this revision",
            );
            reached.insert((&step.to_state_ref, step.resulting_state_revision));
            self.check_states(step, &path, check);
            self.check_proposal(step, &path, check);
        }
    }

    fn state(&self, id: &str, path: &str, check: &mut Check<'_>) -> Option<&ControllerState> {
        let state = self.controller_states.get(id);
        check.require(state.is_some(), path, &format!("`{id}` is not one of the `controller_states`"));
        state
    }

    fn check_states(&self, step: &ControlTransition, path: &str, check: &mut Check<'_>) {
        let from = self.state(&step.from_state_ref, &format!("{path}/from_state_ref"), check);
        let to = self.state(&step.to_state_ref, &format!("{path}/to_state_ref"), check);
        let (Some(from), Some(to)) = (from, to) else { return };
        let holds = from.authority_status == AuthorityStatus::Active;
        check.require(holds, &format!("{path}/from_state_ref"), "this state's authority is revoked");
        let holds = from.is_valid_at(step.effective_order) && to.is_valid_at(step.effective_order);
        check.require(holds, &format!("{path}/effective_order"), "both states must be valid at this order");
        let holds = step.transition_kind != ControlTransitionKind::Handoff || from.controller_ref != to.controller_ref;
        check.require(holds, &format!("{path}/to_state_ref"), "a handoff must change the controller");
    }

    fn check_proposal(&self, step: &ControlTransition, path: &str, check: &mut Check<'_>) {
        let Some(id) = &step.proposal_ref else { return };
        let path = format!("{path}/proposal_ref");
        let proposal =
            self.transitions.get(id).filter(|found| found.transition_kind == ControlTransitionKind::Proposal);
        let Some(proposal) = proposal else {
            check.refuse(&path, format!("`{id}` is not a transition of the kind `proposal`"));
            return;
        };
        let revision = proposal.resulting_state_revision;
        check.require(proposal.effective_order < step.effective_order, &path, "the proposal must come first");
        check.require(
            step.from_state_ref == proposal.to_state_ref
                && step.expected_state_revision == revision
                && step.proposal_revision == Some(revision),
            &path,
            "an answer must name, and start from, the state and revision that its proposal results in",
        );
    }
}

impl ControllerState {
    fn is_valid_at(&self, order: i64) -> bool {
        (self.valid_from_order..=self.valid_until_order).contains(&order)
    }

    fn check(&self, check: &mut Check<'_>) {
        let holds = self.valid_from_order <= self.valid_until_order;
        check.require(holds, "valid_until_order", "this is before `valid_from_order`");
    }
}

impl ControlTransition {
    fn check(&self, check: &mut Check<'_>) {
        use ControlTransitionKind::{Approval, Denial, ExternalDirection, Handoff, Proposal};
        let holds = (self.valid_from_order..=self.valid_until_order).contains(&self.effective_order);
        check.require(holds, "effective_order", "this must lie between `valid_from_order` and `valid_until_order`");
        let holds = self.resulting_state_revision - 1 == self.expected_state_revision;
        check.require(holds, "resulting_state_revision", "this must be one more than `expected_state_revision`");
        let holds = self.proposal_ref.is_some() == self.proposal_revision.is_some();
        check.require(holds, "proposal_ref", "`proposal_ref` and `proposal_revision` go together");
        let fault = match self.transition_kind {
            Approval | Denial | ExternalDirection if self.proposal_ref.is_none() => "needs `proposal_ref`",
            Proposal if self.proposal_ref.is_some() => "takes no `proposal_ref`",
            Handoff if self.completion_evidence_refs.is_empty() => "needs `completion_evidence_refs`",
            _ => return,
        };
        check.refuse("transition_kind", format!("`{}` {fault}", self.transition_kind));
    }
}
