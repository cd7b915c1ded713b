//! What agents leave in the snapshot, and how a scenario's contracts, budgets and policies bind them.

use serde_json::json;

use crate::{
    collaboration::{crew, join},
    support::*,
};

async fn up(sdl: &str, side_file: &str) -> Api {
    let api = Api::new().await;
    let up = api.json("PUT /scenario", &json!({"sdl": sdl, "side_file": side_file, "stand_in": true})).await;
    assert_eq!(api.status_of(&up).await["state"], "succeeded");
    api
}

#[tokio::test]
async fn each_call_and_refusal_is_three_events_and_a_stated_budget_is_on_record() {
    let api = crew(&[("ann", "budget.calls_per_minute = 2")]).await;
    let (ann, report) = (join(&api, "ann").await, json!({"status": "blocked", "summary": "a private matter"}));
    ann.ok("progress", report.clone()).await;
    assert_eq!(ann.refusal("Not%20a%20tool", json!({})).await, "unknown-tool");
    ann.ok("progress", report.clone()).await;
    assert_eq!(ann.refusal("progress", report).await, "rate-limited");

    let (_, typed) = api.engine.environment(Default::default()).snapshot().await.unwrap();
    let history = typed.participant_behavior_history.values().next().unwrap();
    reeve_contracts::participant::behavior::check_history(history, &[]).unwrap();
    let (snapshot, history) = (json!(typed), json!(history));
    assert!(!snapshot.to_string().contains("private matter"));
    let results = history.as_array().unwrap().chunks(3).map(|events| &events[2]["action_result"]);
    let results: Vec<_> = results.map(|it| json!([it["status"], it["failure_class"]])).collect();
    let expected = json!([
        ["succeeded", null],
        ["rejected", "unsupported_action"],
        ["succeeded", null],
        ["rejected", "resource_exhausted"]
    ]);
    assert_eq!(json!(results), expected);
    let rate = &snapshot["participant_resource_budget_states"]["participant.execution.ann.resource-budget-state.calls-per-minute"];
    assert_eq!(json!([rate["limit"], rate["cumulative_use"], rate["rejected"]]), json!([2, 2, 1]));
    assert_eq!(keys(&snapshot["participant_resource_budget_events"]).len(), 5);
}

#[tokio::test]
async fn an_execution_service_is_controlled_by_generation() {
    let api = crew(&[("ann", "")]).await;
    let (scope, mut ann) = ("/participant-executions/participant.execution.ann", None);
    api.get(scope).await.refused(404);
    for (action, generation, fault, lifecycle, agent) in [
        ("start", 0, None, "running", "healthy"),
        ("resume", 0, Some("rejected"), "running", "healthy"),
        ("pause", 1, Some("stale-generation"), "running", "healthy"),
        ("pause", 0, None, "paused", "paused"),
        ("drain", 0, None, "quiescent", "paused"),
        ("resume", 0, None, "running", "healthy"),
        ("reset", 0, None, "running", "healthy"),
        ("teardown", 1, None, "terminated", "ended"),
        ("start", 1, Some("rejected"), "terminated", "ended"),
    ] {
        let control = json!({"action": action, "expected_generation": generation, "timeout_seconds": (action == "drain").then_some(60)});
        let status = api.status_of(&api.json(&format!("POST {scope}/control"), &control).await).await;
        let codes = column(&status["diagnostics"], "code");
        let code = codes.iter().find_map(|code| code.as_str()?.strip_prefix("runtime.participant-execution-"));
        assert_eq!((code, status["state"] == "failed"), (fault, fault.is_some()), "{action}: {status}");
        assert_eq!(api.get(scope).await.ok()["observed_lifecycle"], lifecycle, "{action}");
        let info = api.get("/agents/ann").await.ok();
        assert_eq!(info["status"].as_str().unwrap().trim_start_matches("un"), agent, "{action}");
        assert_eq!(ann.replace(info["id"].clone()).is_some_and(|earlier| earlier != info["id"]), action == "reset");
    }
}

#[tokio::test]
async fn provenance_has_each_agents_manifest_by_its_digest() {
    let api = crew(&[("ann", ""), ("bo", "")]).await;
    api.get("/agent-provenance").await.refused(404);
    api.json("POST /agents/ann/join", &json!({"name": "probe", "version": "2"})).await.ok();
    let client = api.client().await;
    let mut own = client.agent_manifest("ann").await.unwrap();
    assert_eq!((own.identity.name.as_str(), own.identity.version.as_str()), ("probe", "2"));
    own.identity.name = "own".into();
    api.json("POST /agents/bo/join", &json!({"manifest": own})).await.ok();
    let provenance = client.agent_provenance().await.unwrap();
    let [_, bo] = &provenance.participant_implementations[..] else { panic!("{provenance:?}") };
    assert_eq!(
        (&bo.implementation_identity, bo.manifest_digest),
        (&own.identity, reeve_contracts::canonical::digest(&json!(own)).unwrap())
    );
}

#[tokio::test]
async fn a_scenarios_budgets_bind_and_an_unresolved_precondition_fails_closed() {
    let sdl = include_str!("../../../sdl/tests/it/sections/autonomous.sdl.yaml")
        .replace("window_ticks: 10", "window_ticks: 100000");
    let api = up(
        &sdl,
        "[participant.shopper]\ntools = ['remember', 'recall']\naction.browse = {tools = ['recall'], assume = ['up']}\n\
         limits.calls_at_once = 1\n[participant.poller]\naction.browse.tools = ['recall']",
    )
    .await;
    assert_eq!(join(&api, "poller").await.refusal("recall", json!({})).await, "precondition");
    let shopper = join(&api, "shopper").await;
    assert_eq!(shopper.refusal("remember", json!({"content": "more than nine bytes"})).await, "full");
    for _ in 0..4 {
        shopper.ok("recall", json!({})).await;
    }
    assert_eq!(shopper.refusal("recall", json!({})).await, "rate-limited");

    let snapshot = api.get("/snapshot").await.ok();
    let budget = |id| {
        let state = format!("participant.autonomous-execution.shopping.resource-budget-state.{id}");
        let state = &snapshot["participant_resource_budget_states"][state];
        json!([state["limit"], state["cumulative_use"], state["rejected"]])
    };
    assert_eq!(json!(["rate", "disk", "flight"].map(budget)), json!([[5, 5, 1], [9, 0, 1], [1, 0, 0]]));
    let history = |name| snapshot["participant_behavior_history"][format!("participant.behavior.{name}")].clone();
    assert_eq!(column(&history("shopper"), "action_contract_address"), ["participant.action-contract.browse"; 15]);
    assert_eq!(history("poller")[2]["action_result"]["preconditions"][0]["status"], "unresolved");
}

#[tokio::test]
async fn an_inject_directs_its_participant_by_mail_once_and_controls_need_a_transition() {
    let sdl = include_str!("../../../sdl/tests/it/sections/control.sdl.yaml");
    let api = up(sdl, "[participant.ada]\ntools = ['receive', 'recall']\napprove = ['recall']").await;
    api.json("POST /agents/ada/join", &json!({"unattended": true})).await.ok();
    let ada = join(&api, "ada").await;
    api.json("POST /agents/ada/control", &json!({"action": "pause"})).await.refused(409);
    assert_eq!(ada.refusal("recall", json!({})).await, "approval-denied");

    let fast = json!({"speed": 1000});
    let (mail, _) = tokio::join!(ada.ok("receive", json!({"wait": 120})), api.json("POST /runs", &fast));
    assert_eq!((&mail["messages"][0]["message"], &mail["messages"][0]["source"]), (&json!("Stop."), &json!("inject")));
    assert_eq!(ada.ok("receive", json!({"after": 1})).await["messages"], json!([]));
    let history = api.get("/snapshot").await.ok()["participant_control_history"]["participant.behavior.ada"].clone();
    assert_eq!(column(&json!(column(&history, "occurrence")), "kind"), ["proposal", "external-direction"]);
}
