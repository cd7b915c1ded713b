use reeve_contracts::PlanScope;
use reeve_planner::Compiled;
use serde_json::json;

use crate::support::*;

const DRILL: &str = "
name: drill
nodes:
  b: {type: compute, injects: [flood]}
  a: {type: compute, injects: [flood], services: [{port: 80, name: http}]}
injects: {flood: {}}
entities: {crew: {role: blue}}
propositions:
  there:
    description: It is declared.
    subjects: [nodes.a, nodes.a.services.http]
    basis: declared_state
    predicate: {kind: presence, property: node, semantic_ref: 'urn:raes:declared-property:node'}
assertions:
  ready: {proposition: there, role: precondition}
  done: {proposition: there, role: postcondition}
events: {alarm: {injects: [flood], assertions: [ready]}}
objectives:
  hold: {entity: crew, success: {assertions: [done]}, window: {events: [alarm]}}
workflows:
  main:
    start: try
    timeout: 60
    steps:
      try: {type: retry, objective: hold, max_attempts: 2, on_success: check, on_exhausted: stop}
      check: {type: decision, when: {assertions: [ready]}, then: stop, else: stop}
      stop: {type: end}
";

const SECRET: &str = "
name: secret
nodes: {a: {type: compute}}
generated_artifacts:
  flag:
    generator: random_value
    lifecycle: reuse_valid
    regeneration_scope: per_run
    random_value: {alphabet: hex_lower, length: 32}
    provenance: test
    outputs: [{name: text, path: text, sensitivity: secret}]
content:
  flag-file: {type: file, target: a, path: /flag, sensitive: true, text_from: {generated_artifact: flag, output: text}}
";

/// Ordering and refresh dependencies, each without its domain.
fn dependencies<'a>(compiled: &'a Compiled, at: &str) -> [Vec<&'a str>; 2] {
    let resource = compiled.resource(&address(at)).unwrap();
    [&resource.ordering_dependencies, &resource.refresh_dependencies]
        .map(|list| list.iter().map(|on| on.as_str().split_once('.').unwrap().1).collect())
}

#[test]
fn an_event_waits_for_every_binding_of_its_injects_and_watches_its_assertions() {
    let compiled = compile(DRILL);
    let [ordering, refresh] = dependencies(&compiled, "orchestration.event.alarm");
    assert_eq!(ordering, ["inject.flood", "inject-binding.b.flood", "inject-binding.a.flood"]);
    assert_eq!(refresh, [&["assertion.ready"], &ordering[..]].concat());
}

#[test]
fn an_objective_only_watches_its_window() {
    let compiled = compile(DRILL);
    let expected = [vec!["assertion.done"], vec!["assertion.done", "event.alarm"]];
    assert_eq!(dependencies(&compiled, "evaluation.objective.hold"), expected);
}

#[test]
fn an_objectives_payload_follows_the_spelling_of_its_file() {
    let older = payload(&compile(DRILL), "evaluation.objective.hold");
    assert_eq!([&older["actor_type"], &older["actor_name"]], ["entity", "crew"]);
    assert!(older.get("owner_name").is_none());

    let newer = payload(&compile(&DRILL.replace("entity: crew", "owner: crew")), "evaluation.objective.hold");
    assert_eq!([&newer["owner_name"], &newer["assigned_participant_address"]], ["crew", ""]);
    assert!(newer.get("actor_type").is_none());
}

#[test]
fn a_workflow_carries_its_graph_and_what_it_needs() {
    let compiled = compile(DRILL);
    let workflow = payload(&compiled, "orchestration.workflow.main");
    assert_eq!(workflow["control_edges"], json!({ "try": ["check", "stop"], "check": ["stop"], "stop": [] }));
    assert_eq!(workflow["required_features"], json!(["decision", "failure-transitions", "retry", "timeouts"]));
    assert_eq!(workflow["execution_contract"]["observable_steps"], json!(["try"]));
    let expected = [vec![], vec!["objective.hold", "assertion.ready"]];
    assert_eq!(dependencies(&compiled, "orchestration.workflow.main"), expected);
}

#[test]
fn subjects_become_addresses() {
    let subjects = &payload(&compile(DRILL), "evaluation.proposition.there")["subject_addresses"];
    assert_eq!(subjects, &json!(["provision.node.a", "provision.node.a.service.http"]));
}

#[test]
fn a_value_that_is_renewed_with_each_run_needs_the_run() {
    let missing = "provisioner.missing-regeneration-scope-identity provision.generated-artifact.flag";
    assert_eq!(diagnostics(&compile(SECRET))[0], missing);

    let scope = PlanScope::new(Some("r1".parse().unwrap()), None);
    let compiled = reeve_planner::compile(&load(SECRET), &target(), &scope);
    let artifact = payload(&compiled, "provision.generated-artifact.flag");
    assert_eq!(artifact["scope_binding"], "run:r1");
    assert_eq!(artifact["spec"]["content_consumers"][0]["target_address"], "provision.content.flag-file");
    assert_eq!(dependencies(&compiled, "provision.content.flag-file")[0], ["node.a", "generated-artifact.flag"]);
    assert!(!diagnostics(&compiled).contains(&missing.to_owned()));
}

#[test]
fn every_resource_points_at_its_declaration() {
    for text in [LAB, DRILL, SECRET] {
        let (scenario, compiled) = (load(text), compile(text));
        for resource in compiled.resources() {
            let pointer = compiled.pointer(&resource.address).unwrap();
            assert!(scenario.locate(pointer).is_some(), "{pointer} is not in the scenario");
        }
    }
}

#[test]
fn nothing_that_is_stored_holds_a_secret() {
    let compiled = compile(LAB);
    for (at, secret) in [("provision.node.db", "env-secret"), ("provision.account.admin", "hunter2")] {
        let at = address(at);
        assert!(compiled.resource(&at).unwrap().payload.as_str().contains(secret));
        assert!(!compiled.recorded(&at).unwrap().as_str().contains(secret));
        assert!(!compiled.authority(&at).unwrap_or_default().as_str().contains(secret));
    }
}
