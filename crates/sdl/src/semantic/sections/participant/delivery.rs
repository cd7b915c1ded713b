//! An inject that is addressed to a participant must really occur, be visible to it, and be bound in time and evidence.

use std::collections::BTreeSet;

use super::{behavior::Behavior, items};
use crate::{
    Section,
    model::{InjectDelivery, InjectOccurrence, MixedControl, ViewDisposition},
    name::is_variable,
    semantic::Checker,
};

struct Delivery<'a> {
    place: String,
    address: String,
    it: &'a InjectDelivery,
}

pub(super) fn check(checker: &mut Checker<'_>, behavior: &Behavior<'_>) {
    for (id, it) in &behavior.specification.participant_inject_deliveries {
        let delivery = Delivery {
            place: format!("{}/participant_inject_deliveries/{id}", behavior.place),
            address: format!("behavior_specifications.{}.participant_inject_deliveries.{id}", behavior.name),
            it,
        };
        delivery.recipient(checker, behavior);
        delivery.occurrence(checker);
        delivery.visibility(checker);
        delivery.bindings(checker);
        match &behavior.specification.mixed_control {
            _ if it.control_transition_ref.is_none() => {}
            Some(control) => delivery.control(checker, control),
            None => _ = checker.refuse(&delivery.at("delivery_kind"), "this kind of delivery needs `mixed_control`"),
        }
    }
}

impl Delivery<'_> {
    fn at(&self, field: &str) -> String {
        format!("{}/{field}", self.place)
    }

    fn recipient(&self, checker: &mut Checker<'_>, behavior: &Behavior<'_>) {
        let (name, place, specification) =
            (&self.it.participant_ref, self.at("participant_ref"), behavior.specification);
        let Some(agent) = checker.get(Section::Agents, &checker.document.agents, name, &place) else { return };
        let is_own = specification.participant_refs.contains(name);
        checker.require(is_own, &place, "this must be among the specification's `participant_refs`");
        let boundary = &self.it.observation_boundary_ref;
        let is_held = specification.observation_boundary_refs.contains(boundary)
            && agent.observation_boundaries.contains(boundary);
        let message = "both the specification and the participant must have this boundary";
        checker.require(is_held || is_variable(boundary), &self.at("observation_boundary_ref"), message);
    }

    fn occurrence(&self, checker: &mut Checker<'_>) {
        let (document, inject_ref) = (checker.document, &self.it.inject_ref);
        let InjectOccurrence { event_ref, script_ref, story_ref } = &self.it.occurrence;
        let [at_event, at_script, at_story] =
            ["event", "script", "story"].map(|it| self.at(&format!("occurrence/{it}_ref")));
        let inject = checker.get(Section::Injects, &document.injects, inject_ref, &self.at("inject_ref"));
        let event = checker.get(Section::Events, &document.events, event_ref, &at_event);
        let script = checker.get(Section::Scripts, &document.scripts, script_ref, &at_script);
        let story = checker.get(Section::Stories, &document.stories, story_ref, &at_story);
        let (Some(_), Some(event), Some(script), Some(story)) = (inject, event, script, story) else { return };
        checker.require(event.injects.contains(inject_ref), &at_event, "this event does not have the inject");
        checker.require(script.events.contains_key(event_ref), &at_script, "this script does not have the event");
        checker.require(story.scripts.contains(script_ref), &at_story, "this story does not have the script");
    }

    fn visibility(&self, checker: &mut Checker<'_>) {
        let (boundaries, at_result) = (&checker.document.observation_boundaries, self.at("result_item_ref"));
        checker.resolve_target(&self.it.source_item_ref, format_args!("{}/source_item_ref", self.place));
        let result = checker.resolve_target(&self.it.result_item_ref, format_args!("{at_result}"));
        let (name, place) = (&self.it.observation_boundary_ref, self.at("observation_boundary_ref"));
        let (Some(boundary), Some(_)) = (checker.get(Section::ObservationBoundaries, boundaries, name, &place), result)
        else {
            return;
        };
        let result = checker.meanings(&[&self.it.result_item_ref], |_| true);
        let rules = boundary
            .view_rules
            .iter()
            .filter(|rule| !checker.meanings(&[&rule.information_ref], |_| true).is_disjoint(&result));
        let (rules, policy) = (Vec::from_iter(rules), &self.it.delivery_policy);
        if !rules
            .iter()
            .any(|rule| matches!(rule.disposition, ViewDisposition::Observable | ViewDisposition::Disclosed))
        {
            checker
                .refuse(&at_result, format!("`{name}` needs a view rule that makes this `observable` or `disclosed`"));
        } else if !rules.iter().any(|rule| {
            rule.visibility_basis == policy.visibility_basis_ref
                && rule.disclosure_rule.as_ref() == Some(&policy.disclosure_basis_ref)
        }) {
            let message =
                "the two bases must be the `visibility_basis` and `disclosure_rule` of the result's view rule";
            checker.refuse(&self.at("delivery_policy"), message);
        }
    }

    fn bindings(&self, checker: &mut Checker<'_>) {
        let (document, address) = (checker.document, &self.address);
        for (place, name) in items(&self.place, "temporal_constraint_refs", &self.it.temporal_constraint_refs) {
            let constraint = checker.get(Section::TemporalConstraints, &document.temporal_constraints, name, &place);
            let holds = constraint.is_none_or(|it| it.subject_refs.contains(address));
            checker.require(holds, &place, &format!("this constraint's `subject_refs` must have `{address}`"));
        }
        for (place, name) in items(&self.place, "evidence_requirement_refs", &self.it.evidence_requirement_refs) {
            let requirement = checker.get(Section::EvidenceRequirements, &document.evidence_requirements, name, &place);
            let holds = requirement.is_none_or(|it| it.source_refs.contains(address));
            checker.require(holds, &place, &format!("this requirement's `source_refs` must have `{address}`"));
        }
    }

    /// The delivery restates the control transition that it causes, and must do so truly.
    fn control(&self, checker: &mut Checker<'_>, control: &MixedControl) {
        let (it, document) = (self.it, checker.document);
        let Some(step) = it.control_transition_ref.as_ref().and_then(|id| control.transitions.get(id)) else {
            checker.refuse(&self.at("control_transition_ref"), "`mixed_control` has no such transition");
            return;
        };
        let Some(state) = control.controller_states.get(&step.to_state_ref) else { return };
        let meant = |references: &[String]| checker.meanings(references, |_| true);
        let (evidence, controller) = (meant(&it.control_evidence_refs), it.controller_ref.as_deref());
        let agreements = [
            ("delivery_kind", it.delivery_kind.as_str() == step.transition_kind.as_str()),
            ("participant_ref", it.participant_ref == control.participant_ref),
            ("delivery_policy/policy_revision", it.delivery_policy.policy_revision == control.policy_revision),
            (
                "controller_ref",
                controller.map(|it| control.controller(it)) == Some(control.controller(&state.controller_ref)),
            ),
            ("control_authority_scope_refs", meant(&it.control_authority_scope_refs) == meant(&state.scope_refs)),
            ("control_effective_order", it.control_effective_order == Some(step.effective_order)),
            ("control_valid_from_order", it.control_valid_from_order == Some(step.valid_from_order)),
            ("control_valid_until_order", it.control_valid_until_order == Some(step.valid_until_order)),
            (
                "control_evidence_refs",
                evidence == meant(&step.evidence_refs) && evidence == meant(&state.evidence_refs),
            ),
        ];
        let requirements =
            it.evidence_requirement_refs.iter().filter_map(|name| document.evidence_requirements.get(name));
        let covered: BTreeSet<_> = requirements.flat_map(|requirement| meant(&requirement.scope_refs)).collect();
        for (field, agrees) in agreements {
            checker.require(
                agrees,
                &self.at(field),
                "this disagrees with the control transition, or the state that it leads to",
            );
        }
        let message = "the `scope_refs` of these requirements must cover `control_evidence_refs`";
        checker.require(evidence.is_subset(&covered), &self.at("evidence_requirement_refs"), message);
        self.window(checker, (step.effective_order, 0));
    }

    fn window(&self, checker: &mut Checker<'_>, instant: (i64, i64)) {
        let constraints =
            self.it.temporal_constraint_refs.iter().filter_map(|name| checker.document.temporal_constraints.get(name));
        let admits: Vec<_> = constraints
            .flat_map(|it| {
                [
                    it.start.as_ref().map(|start| start.instant() <= instant),
                    it.end.as_ref().map(|end| instant <= end.instant()),
                ]
            })
            .flatten()
            .collect();
        let message =
            "these constraints must have a `start` or an `end`, and admit `control_effective_order` as a tick";
        checker.require(!admits.is_empty() && !admits.contains(&false), &self.at("temporal_constraint_refs"), message);
    }
}
