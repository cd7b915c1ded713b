//! Content that is loaded into a service must be possible to read back.

use super::literals;
use crate::{
    Section,
    model::{AssertionRole, PropositionBasis, ServiceBinding, ServiceMaterialization, StateOwner},
    name::is_variable,
    semantic::Checker,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    for (name, content) in &checker.document.content {
        let Some(binding) = content.service_materialization.as_ref().and_then(ServiceMaterialization::service) else {
            continue;
        };
        let place = format!("/content/{name}/service_materialization");
        let at_service = format!("{place}/target_service_ref");
        if let Some(host) = checker.service(&binding.target_service_ref, &at_service) {
            checker.require(host == content.target, &at_service, "this service is not on the content's `target`");
        }
        for (place, earlier) in literals(&place, "ordering_content_refs", &binding.ordering_content_refs) {
            checker.declared(Section::Content, earlier, format_args!("{place}"));
            checker.require(earlier != name, &place, "content cannot come after itself");
        }
        readback(checker, name, binding, &place);
        lease(checker, binding, &format!("{place}/shared_service_relationship_ref"));
    }
}

fn readback(checker: &mut Checker<'_>, content: &str, binding: &ServiceBinding, place: &str) {
    let (document, evidence) = (checker.document, &binding.evidence_requirement_refs);
    let is_among =
        |names: &[String]| names.iter().any(|it| it == content || Section::Content.strip_from(it) == Some(content));
    checker.all_declared(Section::EvidenceRequirements, evidence, format_args!("{place}/evidence_requirement_refs"));
    for (place, name) in literals(place, "readback_assertion_refs", &binding.readback_assertion_refs) {
        let Some(assertion) = checker.get(Section::Assertions, &document.assertions, name, &place) else { continue };
        checker.require(assertion.role == AssertionRole::Postcondition, &place, "this must be a postcondition");
        let Some(proposition) = document.propositions.get(&assertion.proposition) else { continue };
        for (holds, need) in [
            (proposition.basis == PropositionBasis::ObservedState, "`basis: observed_state`"),
            (is_among(&proposition.subjects), "this content among its `subjects`"),
            (
                evidence.iter().all(|it| proposition.evidence_requirements.contains(it)),
                "all of `evidence_requirement_refs`",
            ),
        ] {
            checker.require(holds, &place, &format!("this assertion's proposition must have {need}"));
        }
    }
    for (place, name) in literals(place, "observation_boundary_refs", &binding.observation_boundary_refs) {
        if let Some(boundary) =
            checker.get(Section::ObservationBoundaries, &document.observation_boundaries, name, &place)
        {
            checker.require(
                is_among(&boundary.observable_refs),
                &place,
                "this content must be observable in this boundary",
            );
        }
    }
}

fn lease(checker: &mut Checker<'_>, binding: &ServiceBinding, place: &str) {
    let name = &binding.shared_service_relationship_ref;
    if name.is_empty() || is_variable(name) {
        return;
    }
    let Some(edge) = checker.get(Section::Relationships, &checker.document.relationships, name, place) else { return };
    let need = match &edge.shared_service {
        None => "be of the type `uses_shared_service`",
        Some(_) if edge.target != binding.target_service_ref => "have the same service as its `target`",
        Some(terms) if terms.mutable_state_owner == StateOwner::None => "give the service's state an owner",
        Some(_) => return,
    };
    checker.refuse(place, format!("this relationship must {need}"));
}
