use std::collections::HashSet;

use super::{Checker, narrative::check_assertions};
use crate::{
    graph,
    model::{AssertionRole, Objective, ObjectiveWindow},
    name::is_variable,
    reference::Section,
};

pub(super) fn check(checker: &mut Checker<'_>) {
    let objectives = &checker.document.objectives;
    for (name, objective) in objectives {
        let place = format!("/objectives/{name}");
        check_actor(checker, objective, &place);
        for (index, target) in objective.targets.iter().enumerate() {
            checker.resolve_target(target, format_args!("{place}/targets/{index}"));
        }
        let roles = [AssertionRole::Invariant, AssertionRole::Postcondition];
        check_assertions(checker, &objective.success.assertions, &roles, &format!("{place}/success/assertions"));
        checker.all_declared(Section::Objectives, &objective.depends_on, format_args!("{place}/depends_on"));
        if let Some(window) = &objective.window {
            check_window_timeline(checker, window, &format!("{place}/window"));
            check_window_steps(checker, window, &format!("{place}/window"));
        }
    }
    let edges = objectives.iter().flat_map(|(name, it)| it.depends_on.iter().map(move |other| (&**name, &**other)));
    if let Some(cycle) = graph::cycle(edges) {
        checker.refuse(
            &format!("/objectives/{}/depends_on", cycle.first()),
            format!("objectives depend on each other: {cycle}"),
        );
    }
}

fn check_actor(checker: &mut Checker<'_>, objective: &Objective, place: &str) {
    let is_newer = objective.has_newer_spelling();
    let (agent_field, entity_field) = if is_newer { ("assigned_participant", "owner") } else { ("agent", "entity") };
    if is_newer {
        checker.all_declared(Section::ActionContracts, &objective.actions, format_args!("{place}/actions"));
    }
    if let Some(entity) = objective.entity_name() {
        checker.declared(Section::Entities, entity, format_args!("{place}/{entity_field}"));
    }
    let Some(name) = objective.agent_name() else { return };
    checker.declared(Section::Agents, name, format_args!("{place}/{agent_field}"));
    let Some(agent) = checker.document.agents.get(name) else { return };
    let allowed: HashSet<_> = agent.actions.iter().collect();
    for (index, action) in literals(&objective.actions).filter(|(_, action)| !allowed.contains(action)) {
        let message = format!("`{action}` is not among the `actions` of `{name}`");
        checker.refuse(&format!("{place}/actions/{index}"), message);
    }
}

/// The window's scripts are in its stories, and its events in its scripts.
fn check_window_timeline(checker: &mut Checker<'_>, window: &ObjectiveWindow, place: &str) {
    let document = checker.document;
    let lists =
        [(Section::Stories, &window.stories), (Section::Scripts, &window.scripts), (Section::Events, &window.events)];
    for (section, names) in lists {
        checker.all_declared(section, names, format_args!("{place}/{section}"));
    }
    let stories = window.stories.iter().filter_map(|name| document.stories.get(name));
    let told: HashSet<_> = stories.flat_map(|story| &story.scripts).collect();
    let named: HashSet<_> = window.scripts.iter().filter(|name| document.scripts.contains_key(*name)).collect();
    for (index, script) in literals(&window.scripts) {
        if !told.is_empty() && named.contains(script) && !told.contains(script) {
            checker
                .refuse(&format!("{place}/scripts/{index}"), format!("`{script}` is in none of the window's stories"));
        }
    }
    let scripts = if named.is_empty() { told } else { named };
    let scripts: Vec<_> = scripts.into_iter().filter_map(|name| document.scripts.get(name)).collect();
    for (index, event) in literals(&window.events).filter(|(_, event)| document.events.contains_key(*event)) {
        if !scripts.is_empty() && !scripts.iter().any(|script| script.events.contains_key(event)) {
            checker.refuse(&format!("{place}/events/{index}"), format!("`{event}` is in none of the window's scripts"));
        }
    }
}

fn check_window_steps(checker: &mut Checker<'_>, window: &ObjectiveWindow, place: &str) {
    checker.all_declared(Section::Workflows, &window.workflows, format_args!("{place}/workflows"));
    let in_window: HashSet<_> = window.workflows.iter().map(String::as_str).collect();
    for (index, reference) in literals(&window.steps) {
        let place = format!("{place}/steps/{index}");
        let Some((name, step)) = reference.rsplit_once('.') else {
            checker.refuse(&place, "a step is named as `WORKFLOW.STEP`");
            continue;
        };
        match checker.document.workflows.get(name) {
            None => _ = checker.refuse(&place, format!("`{name}` is not declared in `workflows`")),
            Some(_) if !in_window.contains(name) => {
                checker.refuse(&place, format!("`{name}` is not among the window's `workflows`"));
            }
            Some(workflow) if !workflow.steps.contains_key(step) => {
                let meant = checker.findings.nearest(step, workflow.steps.keys().map(String::as_str));
                checker.refuse(&place, format!("`{step}` is not a step of `{name}`")).suggest(meant);
            }
            Some(_) => {}
        }
    }
}

/// The entries that are no `${variable}`, with their indices.
fn literals(list: &[String]) -> impl Iterator<Item = (usize, &String)> {
    list.iter().enumerate().filter(|(_, entry)| !is_variable(entry))
}
