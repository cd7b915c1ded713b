//! Each scenario here is valid, and each change to it breaks one rule.

mod identity;
mod participants;
mod requirements;
mod variation;

use reeve_sdl::{Bundle, Scenario, Severity};

use crate::support::{load_bundle, validate};

const ARTIFACTS: &str = include_str!("artifacts.sdl.yaml");
const AUTONOMOUS: &str = include_str!("autonomous.sdl.yaml");
const CONTROL: &str = include_str!("control.sdl.yaml");
const EVIDENCE: &str = include_str!("evidence.sdl.yaml");
const IDENTITY: &str = include_str!("identity.sdl.yaml");
const PARTICIPANTS: &str = include_str!("participants.sdl.yaml");
const PROFILES: &str = include_str!("profiles.sdl.yaml");
const TENANCY: &str = include_str!("tenancy.sdl.yaml");
const VARIATION: &str = include_str!("variation.sdl.yaml");

#[track_caller]
fn changed(scenario: &str, old: &str, new: &str) -> String {
    assert!(scenario.contains(old), "the scenario has no `{old}`");
    scenario.replacen(old, new, 1)
}

fn errors(text: &str) -> Vec<String> {
    let problems = validate(text).problems.into_iter();
    problems.filter(|problem| problem.severity == Severity::Error).map(|problem| problem.message).collect()
}

/// The scenario is valid, and each change to it, `(old, new, words)`, draws an error that has these words.
#[track_caller]
fn refuses_each(scenario: &str, changes: &[(&str, &str, &str)]) {
    assert_eq!(errors(scenario), [""; 0]);
    let outcomes = changes.iter().map(|(old, new, words)| (new, words, errors(&changed(scenario, old, new))));
    let missed: Vec<_> = outcomes.filter(|(_, words, found)| !found.iter().any(|it| it.contains(*words))).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

/// The scenario as a module that exports nothing, imported as `lab`.
fn imported(scenario: &str) -> Scenario {
    let root = "name: root\nimports: [{source: 'local:lab.yaml', namespace: lab}]";
    let module = format!("{scenario}\nmodule: {{id: test/lab, version: 1.0.0}}");
    load_bundle(&Bundle::from_text(root).with_file("lab.yaml", module))
}

#[test]
fn references_follow_a_module_into_its_namespace() {
    let autonomous = imported(AUTONOMOUS);
    let policy = autonomous.behavior_specifications["lab.__private.polling"].autonomous_execution.as_ref().unwrap();
    assert_eq!((policy.clock_ref(), policy.actions()), ("lab.__private.main", vec!["lab.__private.browse"]));

    let identity = imported(&IDENTITY.replace("accounts.partner", "partner").replace("identity_domains.", ""));
    assert_eq!(identity.domain_topology().nodes["lab.__private.desk"][0].domain, "lab.__private.corp");
    assert_eq!(imported(TENANCY).deployment_cells["lab.__private.back"].node_refs, ["lab.__private.search"]);
    assert_eq!(imported(PARTICIPANTS).agents["lab.__private.ada"].entity, "lab.__private.staff");

    let control = imported(CONTROL);
    let control = control.behavior_specifications["lab.__private.shift"].mixed_control.as_ref().unwrap();
    let controllers: Vec<_> = control.controller_states.values().map(|state| &state.controller_ref).collect();
    assert_eq!(controllers, ["self", "lab.__private.boss"]);
}

#[test]
fn an_imported_profile_binding_follows_its_owner() {
    let scenario = imported(PROFILES);
    let binding = scenario.identity_domains["lab.__private.realm"].profile.binding().unwrap();
    let owner = "#/resources/provision.domain-controller.lab.__private.realm.lab.__private.dc";
    assert_eq!(binding.owner.canonical_address, owner);
    assert!(binding.binding_id.starts_with("composed-"));
}
