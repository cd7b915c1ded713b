//! Who acts, what happens when, and what is stated about it.

use super::Checker;
use crate::{
    model::{AssertionRole, Entity, Map},
    reference::Section,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    check_entities(checker, &checker.document.entities, "");
    check_timeline(checker);
    check_propositions(checker);
    for (name, relationship) in &checker.document.relationships {
        checker.resolve_target(&relationship.source, format_args!("/relationships/{name}/source"));
        checker.resolve_target(&relationship.target, format_args!("/relationships/{name}/target"));
    }
}

fn check_entities(checker: &mut Checker<'_>, entities: &Map<Entity>, parent: &str) {
    for (name, entity) in entities {
        let place = format!("{parent}/entities/{name}");
        checker.all_declared(Section::Events, &entity.events, format_args!("{place}/events"));
        check_entities(checker, &entity.entities, &place);
    }
}

fn check_timeline(checker: &mut Checker<'_>) {
    let document = checker.document;
    for (name, inject) in document.injects.iter().filter(|(_, inject)| !inject.from_entity.is_empty()) {
        checker.declared(Section::Entities, &inject.from_entity, format_args!("/injects/{name}/from_entity"));
        checker.all_declared(Section::Entities, &inject.to_entities, format_args!("/injects/{name}/to_entities"));
    }
    for (name, event) in &document.events {
        checker.all_declared(Section::Injects, &event.injects, format_args!("/events/{name}/injects"));
        check_preconditions(checker, &event.assertions, &format!("/events/{name}/assertions"));
    }
    for (name, script) in &document.scripts {
        for event in script.events.keys() {
            checker.declared(Section::Events, event, format_args!("/scripts/{name}/events/{event}"));
        }
    }
    for (name, story) in &document.stories {
        checker.all_declared(Section::Scripts, &story.scripts, format_args!("/stories/{name}/scripts"));
    }
}

fn check_propositions(checker: &mut Checker<'_>) {
    let document = checker.document;
    for (name, proposition) in &document.propositions {
        for (index, subject) in proposition.subjects.iter().enumerate() {
            checker.resolve_target(subject, format_args!("/propositions/{name}/subjects/{index}"));
        }
        let place = format_args!("/propositions/{name}/evidence_requirements");
        checker.all_declared(Section::EvidenceRequirements, &proposition.evidence_requirements, place);
    }
    for (name, assertion) in &document.assertions {
        checker.declared(Section::Propositions, &assertion.proposition, format_args!("/assertions/{name}/proposition"));
    }
    for (name, condition) in document.conditions.iter().filter(|(_, condition)| !condition.proposition.is_empty()) {
        checker.declared(Section::Propositions, &condition.proposition, format_args!("/conditions/{name}/proposition"));
    }
    for (name, agent) in &document.agents {
        check_preconditions(checker, &agent.starting_assertions, &format!("/agents/{name}/starting_assertions"));
    }
}

pub(super) fn check_preconditions(checker: &mut Checker<'_>, assertions: &[String], place: &str) {
    check_assertions(checker, assertions, &[AssertionRole::Precondition], place);
}

/// Each of the list at `place` is an assertion in one of these roles.
pub(super) fn check_assertions(checker: &mut Checker<'_>, names: &[String], roles: &[AssertionRole], place: &str) {
    checker.all_declared(Section::Assertions, names, format_args!("{place}"));
    for (index, name) in names.iter().enumerate() {
        if let Some(assertion) = checker.document.assertions.get(name).filter(|it| !roles.contains(&it.role)) {
            let needed = crate::decode::listed(roles.iter().map(|role| role.as_str()), "or");
            let message = format!("`{name}` has the role `{}`, and this needs {needed}", assertion.role);
            let role = checker.span(&format!("/assertions/{name}/role"));
            checker.refuse(&format!("{place}/{index}"), message).also(role, "its role");
        }
    }
}
