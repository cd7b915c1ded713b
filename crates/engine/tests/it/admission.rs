//! What is admitted, what is refused, and what a retry gets.

use std::num::NonZeroUsize;

use reeve_backend_sim::{Call::Apply, Fault};
use reeve_contracts::{Domain, Json, OperationKind, OperationState, Role};
use reeve_engine::{Actor, Error, NewToken};
use serde_json::{Value, json};

use crate::lab::*;

/// The shop, with an objective in a story's window and a workflow that waits for it.
pub(crate) fn drill() -> Value {
    let mut drill = shop();
    let exists = json!({"kind": "presence", "property": "node", "semantic_ref": "urn:reeve:test:node"});
    drill["entities"] = json!({"team": {"role": "blue"}});
    drill["propositions"] = json!({"there": {"description": "There.", "subjects": ["nodes.web"], "basis": "declared_state", "predicate": exists}});
    drill["assertions"] = json!({"there": {"proposition": "there", "role": "postcondition"}});
    drill["events"] = json!({"bell": {}});
    drill["scripts"] = json!({"day": {"start_time": 0, "end_time": 60, "speed": 1, "events": {"bell": 30}}});
    drill["objectives"] =
        json!({"stay": {"entity": "team", "success": {"assertions": ["there"]}, "window": {"scripts": ["day"]}}});
    let steps =
        json!({"wait": {"type": "objective", "objective": "stay", "on_success": "done"}, "done": {"type": "end"}});
    drill["workflows"] = json!({"flow": {"start": "wait", "steps": steps}});
    drill
}

#[tokio::test]
async fn plans_that_each_fit_a_quota_cannot_be_piled_up_past_it() {
    let lab = Lab::new().await;
    let mut wanted = NewToken::new(reeve_contracts::Role::Operator);
    wanted.quota.get_or_insert_default().nodes = Some(1);
    let token = lab.engine.create_token(&Actor::owner(), wanted).await.unwrap().token;
    let holder = lab.engine.authenticate(&token).await.unwrap();
    let one = |node: &str| serde_json::json!({"name": "one", "nodes": {node: {"type": "compute"}}});
    let (mut first, mut second) = (lab.plans(&one("a")).await, lab.plans(&one("b")).await);
    let [first, second] = [&mut first, &mut second].map(|plans| plans.remove(&Domain::Provisioning).unwrap());
    succeeded(lab.settle(lab.env.submit(&holder, first, None).await.unwrap()).await);
    let refusal = lab.env.submit(&holder, second, None).await.unwrap_err().to_string();
    assert!(refusal.contains("its limit on nodes is 1, and this environment would have 2"), "{refusal}");
}

#[tokio::test]
async fn only_a_plan_that_the_planner_recorded_is_admitted() {
    let lab = Lab::new().await;
    let recorded = lab.plans(&shop()).await.remove(&Domain::Provisioning).unwrap();
    let edited = Json::new(&recorded).as_str().replace("/srv/page", "/etc/shadow");
    let edited = plan(Domain::Provisioning, &edited.parse().unwrap());
    assert!(matches!(lab.env.submit(&Actor::owner(), edited, None).await, Err(Error::UnrecordedPlan)));

    let elsewhere = lab.engine.environment("other".parse().unwrap());
    assert!(matches!(elsewhere.submit(&Actor::owner(), recorded.clone(), None).await, Err(Error::UnrecordedPlan)));
    assert_eq!(names(&succeeded(lab.settle(lab.submit(&recorded).await).await).changed_addresses), ALL);
    assert_eq!(lab.env.status().await.unwrap().scenario_name.as_deref(), Some("shop"));
}

#[tokio::test]
async fn an_empty_plan_needs_no_recording_and_has_the_commitment_that_raes_gives_it() {
    let lab = Lab::new().await;
    let status = succeeded(lab.settle(lab.submit(&plan(Domain::Orchestration, &json!({}))).await).await);
    let commitment = "sha256:7e8db80eb62edf2a8714d7232c29880d7ff998d248e1ccf89af03f7756bcc64f";
    assert_eq!(status.context.request_commitment.to_string(), commitment);
}

#[tokio::test]
async fn the_three_plans_go_in_as_provisioning_evaluation_orchestration() {
    let lab = Lab::new().await;
    let plans = lab.plans(&drill()).await;
    let early = lab.submit(&plans[&Domain::Orchestration]).await;
    assert_eq!((early.accepted, codes(&early.diagnostics)), (false, vec!["runtime.plan-dependency-unresolved"]));
    assert!(matches!(lab.env.operation(early.operation_id).await, Err(Error::NotFound(_))));

    for domain in [Domain::Provisioning, Domain::Evaluation, Domain::Orchestration] {
        succeeded(lab.settle(lab.submit(&plans[&domain]).await).await);
    }
    let (_, snapshot) = lab.env.snapshot().await.unwrap();
    let flow = json!(snapshot.orchestration_results["orchestration.workflow.flow"]);
    assert_eq!(flow["steps"].as_object().unwrap().keys().collect::<Vec<_>>(), ["wait"]);
    assert_eq!(snapshot.evaluation_results.keys().collect::<Vec<_>>(), [&at("evaluation.objective.stay")]);
    assert_eq!(lab.env.preview(&Actor::owner(), desired(&drill())).await.unwrap().changes, []);
}

#[tokio::test]
async fn yesterdays_plan_does_not_undo_todays() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let yesterday = lab.plans(&shop_with(&["content", "page", "text"], json!("old"))).await;
    lab.up(&shop_with(&["content", "page", "text"], json!("new"))).await;

    let receipt = lab.submit(&yesterday[&Domain::Provisioning]).await;
    assert_eq!((receipt.accepted, codes(&receipt.diagnostics)), (false, vec!["runtime.plan-stale"]));
    assert_eq!(receipt.diagnostics[0].address, format!("/{PAGE}"));

    // The same plan, recorded again, stands for today.
    lab.plans(&shop_with(&["content", "page", "text"], json!("old"))).await;
    succeeded(lab.settle(lab.submit(&yesterday[&Domain::Provisioning]).await).await);
}

#[tokio::test]
async fn a_plan_is_not_stale_for_a_change_to_what_it_does_not_touch() {
    let lab = Lab::new().await;
    let one_node = |name: &str| json!({"name": "one", "nodes": {name: {"type": "compute"}}});
    let (first, second) = (lab.plans(&one_node("db")).await, lab.plans(&one_node("web")).await);
    for plans in [first, second] {
        succeeded(lab.settle(lab.submit(&plans[&Domain::Provisioning]).await).await);
    }
    assert_eq!(lab.entries().await, [DB, WEB]);
}

#[tokio::test]
async fn of_racing_submissions_of_one_plan_one_takes_effect() {
    let lab = Lab::new().await;
    let plan = &lab.plans(&shop()).await[&Domain::Provisioning];
    let receipts = futures_util::future::join_all((0..6).map(|_| lab.submit(plan))).await;
    let mut successes = 0;
    for receipt in receipts {
        let diagnostics = if receipt.accepted { lab.settle(receipt).await.diagnostics } else { receipt.diagnostics };
        successes += usize::from(diagnostics.is_empty());
        assert!(diagnostics.is_empty() || diagnostics[0].code == "runtime.plan-stale", "{diagnostics:?}");
    }
    assert_eq!((successes, lab.calls().len()), (1, ALL.len() + 3));
}

#[tokio::test]
async fn a_plan_that_would_leave_drift_in_place_fails_before_any_effect() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let plans = lab.plans(&shop_with(&["content", "page", "text"], json!("new"))).await;
    lab.sim.destroy(&at(DB)).unwrap();
    let status = lab.settle(lab.submit(&plans[&Domain::Provisioning]).await).await;
    assert_eq!((status.state, codes(&status.diagnostics)[0]), (OperationState::Failed, "runtime.plan-stale"));
    assert_eq!(lab.calls(), []);
}

#[tokio::test]
async fn up_against_a_revision_that_has_passed_is_refused() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let receipt = lab.env.up(&Actor::owner(), desired(&shop()), Some(0), None).await.unwrap();
    assert_eq!((receipt.accepted, codes(&receipt.diagnostics)), (false, vec!["runtime.plan-stale"]));
}

#[tokio::test]
async fn a_key_gives_one_operation_however_its_requests_race_and_however_late_they_come() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    let plan = &lab.plans(&shop()).await[&Domain::Provisioning];
    let submit = || async { lab.env.submit(&owner, plan.clone(), Some("once")).await.unwrap() };
    let receipts = futures_util::future::join_all((0..6).map(|_| submit())).await;
    assert!(receipts.iter().all(|receipt| *receipt == receipts[0]));

    succeeded(lab.settle(receipts[0].clone()).await);
    assert_eq!(submit().await, receipts[0]);
    assert_eq!(lab.env.history(None, 10).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_key_belongs_to_one_actor_and_one_request() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    let first = lab.env.up(&owner, desired(&shop()), None, Some("k")).await.unwrap();
    assert!(matches!(lab.env.down(&owner, Some("k")).await, Err(Error::Conflict(_))));
    let edited = desired(&shop_with(&["description"], json!("edited")));
    assert!(matches!(lab.env.up(&owner, edited, None, Some("k")).await, Err(Error::Conflict(_))));

    let token = lab.engine.create_token(&owner, NewToken::new(Role::Operator).named("ci")).await.unwrap().token;
    let other = lab.engine.authenticate(&token).await.unwrap();
    let second = lab.env.up(&other, desired(&shop()), None, Some("k")).await.unwrap();
    assert_ne!(second.operation_id, first.operation_id);
    assert_eq!((second.context.actor_id.as_str(), second.context.target_scope.as_str()), ("ci", "target:default"));
}

#[tokio::test]
async fn roles_bound_what_a_token_may_do_and_denials_are_audited() {
    let lab = Lab::new().await;
    let holder = async |role| {
        let token =
            lab.engine.create_token(&Actor::owner(), NewToken::new(role).named(role.as_str())).await.unwrap().token;
        lab.engine.authenticate(&token).await.unwrap()
    };
    let (auditor, backend) = (holder(Role::Auditor).await, holder(Role::Backend).await);
    let empty = || plan(Domain::Evaluation, &json!({}));

    assert!(matches!(lab.env.submit(&auditor, empty(), None).await, Err(Error::Forbidden { .. })));
    assert!(matches!(lab.env.up(&backend, desired(&shop()), None, None).await, Err(Error::Forbidden { .. })));
    assert!(matches!(
        lab.engine.create_token(&backend, NewToken::new(Role::Operator)).await,
        Err(Error::Forbidden { .. })
    ));
    assert!(lab.env.submit(&backend, empty(), None).await.unwrap().accepted);
    assert!(matches!(lab.engine.authenticate("reeve_made-up").await, Err(Error::InvalidToken(_))));
    let denials = lab.column("SELECT actor || ' ' || action FROM audit WHERE allowed = 0 ORDER BY id").await;
    assert_eq!(denials, ["auditor submit-evaluation", "backend up", "backend create-token"]);
}

#[tokio::test]
async fn a_full_queue_turns_away_all_but_down() {
    let lab = Lab::configured(|mut config| {
        config.queue_depth = 2;
        config
    })
    .await;
    lab.sim.inject(Apply, &at(LAN), Fault::HangBefore);
    lab.begin_up(&shop()).await;
    lab.begin_up(&shop()).await;
    assert!(matches!(lab.env.up(&Actor::owner(), desired(&shop()), None, None).await, Err(Error::Busy)));
    succeeded(lab.down().await);
}

#[tokio::test]
async fn no_more_calls_are_in_flight_than_the_bound() {
    let lab = Lab::configured(|mut config| {
        config.concurrency = NonZeroUsize::new(2).unwrap();
        config
    })
    .await;
    let nodes = ["a", "b", "c"].map(|name| at(&format!("provision.node.{name}")));
    nodes.iter().for_each(|node| lab.sim.inject(Apply, node, Fault::HangBefore));
    let compute = json!({"type": "compute"});
    let id = lab.begin_up(&json!({"name": "three", "nodes": {"a": compute, "b": compute, "c": compute}})).await;
    lab.until_called(id, Apply, nodes[1].as_str()).await;
    assert_eq!(lab.column("SELECT address FROM journal WHERE kind = 'begun'").await, names(&nodes[..2]));
    succeeded(lab.down().await);
}

#[tokio::test]
async fn a_request_that_fails_behind_its_twin_gets_the_twins_receipt() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    lab.up(&shop()).await;
    let request = || ("note", OperationKind::ParticipantAction, json!({}));
    let mut twin = None;
    let overtaken = async {
        twin = Some(lab.env.attest(&owner, request(), Some("key"), async { Ok(()) }).await.unwrap());
        Err(Error::Conflict("it is done already".into()))
    };
    let receipt = lab.env.attest(&owner, request(), Some("key"), Box::pin(overtaken)).await.unwrap();
    assert_eq!(Some(receipt), twin);

    let alone = lab.env.attest(&owner, request(), Some("other"), async { Err(Error::Busy) }).await;
    assert!(matches!(alone, Err(Error::Busy)), "{alone:?}");
}

#[tokio::test]
async fn work_that_was_done_elsewhere_keeps_its_own_word_in_the_history() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    let cases = [
        ("start-pipeline", OperationKind::Orchestration, "start-pipeline"),
        ("build-contract", OperationKind::Orchestration, "build-contract"),
        ("control-agent", OperationKind::ParticipantControl, "control"),
        ("control-participant-execution", OperationKind::ParticipantAction, "raes"),
    ];
    for (action, kind, word) in cases {
        let why = reeve_contracts::Diagnostic::error("test.failed", "runtime", "", "it failed");
        lab.env.attest(&owner, (action, kind, json!({})), None, async { Ok(()) }).await.unwrap();
        lab.env.attest_failure(&owner, (action, kind, json!({})), None, why).await.unwrap();
        let latest = lab.env.history(None, 2).await.unwrap();
        assert_eq!([latest[0].request.as_str(), latest[1].request.as_str()], [word; 2]);
    }
}
