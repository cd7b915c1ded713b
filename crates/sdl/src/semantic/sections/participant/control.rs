//! A controller has no more authority than its agent, nor than the behavior specification.

use super::{behavior::Behavior, items};
use crate::{Declaration, Section, model::ControllerState, semantic::Checker};

pub(super) fn check(checker: &mut Checker<'_>, behavior: &Behavior<'_>) {
    let Some(control) = &behavior.specification.mixed_control else { return };
    let place = format!("{}/mixed_control", behavior.place);
    let is_own = behavior.specification.participant_refs.contains(&control.participant_ref);
    checker.require(
        is_own,
        &format!("{place}/participant_ref"),
        "this must be among the specification's `participant_refs`",
    );
    let is_current = control.policy_revision == behavior.specification.semantic_version;
    checker.require(
        is_current,
        &format!("{place}/policy_revision"),
        "this must be the specification's `semantic_version`",
    );
    for (id, state) in &control.controller_states {
        let place = format!("{place}/controller_states/{id}");
        authority(checker, behavior, control.controller(&state.controller_ref), state, &place);
        evidence(checker, &place, "evidence_refs", &state.evidence_refs);
    }
    for (id, step) in &control.transitions {
        let place = format!("{place}/transitions/{id}");
        evidence(checker, &place, "evidence_refs", &step.evidence_refs);
        evidence(checker, &place, "completion_evidence_refs", &step.completion_evidence_refs);
    }
}

fn authority(
    checker: &mut Checker<'_>,
    behavior: &Behavior<'_>,
    controller: &str,
    state: &ControllerState,
    place: &str,
) {
    let (agents, at_controller) = (&checker.document.agents, format!("{place}/controller_ref"));
    let Some(agent) = checker.get_literal(Section::Agents, agents, controller, &at_controller) else { return };
    let anchors = checker.meanings(&agent.authority_anchors, Declaration::is_referenceable);
    for (place, basis) in items(place, "authority_basis_refs", &state.authority_basis_refs) {
        if checker.is_literal(basis, &place)
            && let Some(basis) = checker.resolve(basis, format_args!("{place}"))
            && !anchors.contains(basis.address())
        {
            checker.refuse(&place, format!("this is not among the `authority_anchors` of `{controller}`"));
        }
    }
    let bounds = [
        ("authority_scope_refs", behavior.name, &behavior.specification.authority_scope_refs),
        ("operating_scope", controller, &agent.operating_scope),
    ];
    let bounds =
        bounds.map(|(field, holder, scope)| (field, holder, checker.meanings(scope, Declaration::is_targetable)));
    for (place, scope) in items(place, "scope_refs", &state.scope_refs) {
        if checker.is_literal(scope, &place)
            && let Some(scope) = checker.resolve_target(scope, format_args!("{place}"))
            && let Some((field, holder, _)) = bounds.iter().find(|(.., within)| !within.contains(scope.address()))
        {
            checker.refuse(&place, format!("this is not in the `{field}` of `{holder}`"));
        }
    }
}

fn evidence(checker: &mut Checker<'_>, place: &str, field: &str, references: &[String]) {
    for (place, reference) in items(place, field, references) {
        if checker.is_literal(reference, &place) {
            checker.resolve(reference, format_args!("{place}"));
        }
    }
}
