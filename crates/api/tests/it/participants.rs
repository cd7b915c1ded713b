//! RAES's routes for participants.

use reeve_contracts::{
    Address, Json, Role,
    episode::{Request, TerminalReason},
    participant::execution::{ExecutionAction, ExecutionControl},
};
use reeve_engine::NewToken;
use serde_json::json;

use crate::support::*;

const ANN: &str = "participant.behavior.ann";

fn ann() -> Address {
    ANN.parse().unwrap()
}

#[tokio::test]
async fn a_client_moves_through_episodes_and_each_view_shows_its_own() {
    let api = Api::new().await;
    let client = api.client().await;
    let odd = "first / 100% é";
    for request in [json!({"initialize": {"episode_id": odd}}), json!({"reset": {}}), json!({"terminate": {}})] {
        let request: Request = Json::new(&request).read().unwrap();
        let id = client.move_episode(&ann(), &request).await.unwrap().operation_id;
        assert_eq!(api.get(&format!("/operations/{id}?wait=60")).await.ok()["state"], "succeeded");
    }

    let status = client.participant_status(&ann()).await.unwrap();
    assert_eq!(status.header.source_snapshot_ref.as_str(), "runtime.snapshot.revision.3");
    assert_eq!(status.episode_state.unwrap().terminal_reason, Some(TerminalReason::Interrupted));
    for (episode, events) in [(odd, 2), (&status.header.episode_id.unwrap(), 3)] {
        assert_eq!(client.episode_history(&ann(), episode).await.unwrap().episode_history.len(), events);
    }
    let query = Json::new(&json!({"view_ref": "map", "episode_id": odd})).read().unwrap();
    assert_eq!(client.participant_context(&ann(), &query).await.unwrap().header.episode_id.as_deref(), Some(odd));
}

#[tokio::test]
async fn each_mistake_has_the_status_that_raes_gives_it() {
    let api = Api::new().await;
    api.get(&format!("/participants/{ANN}/status")).await.refused(404);
    api.send(&format!("POST /participants/{ANN}/episodes/initialize"), &[], "").await.ok();
    let cases = [
        ("POST /participants/Ann/episodes/initialize", "", 409),
        ("POST /participants/ANN/episodes/terminate", r#"{"terminal_reason": "bored"}"#, 400),
        ("POST /participants/ANN/episodes/terminate", r#"{"detail": 7}"#, 422),
        ("POST /participants/ANN/episodes/reset", r#"{"surprise": 1}"#, 422),
        ("POST /participant-executions/any/control", r#"{"action": "nap", "expected_generation": 0}"#, 422),
        ("GET /participants/Ann/status", "", 404),
        ("GET /participants/ANN/episodes/absent/history", "", 404),
        ("GET /participants/ANN/context", "", 422),
        ("GET /participants/ANN/context?view_ref=", "", 409),
        ("GET /participants/ANN/context?view_ref=map&episode_id=absent", "", 404),
        ("GET /participant-executions/any", "", 404),
    ];
    for (route, body, status) in cases {
        assert_eq!(api.send(&route.replace("ANN", ANN), &[], body).await.status, status, "{route} {body}");
    }
}

#[tokio::test]
async fn control_of_what_is_not_there_is_refused() {
    let api = Api::new().await;
    let pause = ExecutionControl::new(ExecutionAction::Pause, 0, None);
    let receipt = api.client().await.control_execution("any", &pause).await.unwrap();
    assert_eq!((receipt.accepted, receipt.diagnostics[0].code.as_str()), (false, "runtime.control-plane.rejected"));
    api.get(&format!("/operations/{}", receipt.operation_id)).await.refused(404);

    let intent = json!({
        "kind": "handoff", "completion_evidence_ref": "x", "declaration_ref": "x", "episode_id": "x",
        "client_correlation_id": "x", "policy_revision": "x", "expected_state_revision": 0,
        "provenance_refs": ["x"], "evidence_refs": ["x"], "object_marking_refs": ["x"], "limitation_refs": ["x"],
    });
    let bound = api.issue(NewToken::new(Role::Operator).controlling(ann(), "lead")).await.token;
    for (token, participant, status) in
        [(&api.operator, ANN, 403), (&bound, "participant.behavior.bo", 403), (&bound, ANN, 409)]
    {
        let route = format!("POST /participants/{participant}/control-occurrences");
        api.send_as(token, &route, &[], &intent.to_string()).await.refused(status);
    }
}

const SUPERVISED: &str = "
name: supervised
nodes: {desk: {type: compute}}
entities: {staff: {role: blue}}
agents:
  ann: &agent {entity: staff, authority_anchors: [staff], operating_scope: [desk]}
  lead: *agent
behavior_specifications:
  shift:
    semantic_version: '2'
    participant_refs: [ann]
    authority_scope_refs: [desk]
    behavior_mode: mixed-control
    mixed_control:
      participant_ref: ann
      policy_revision: '2'
      order_strategy: total-effective-order
      initial_state_ref: alone
      dispositions: {duplicate: idempotent-if-equivalent, concurrent: order-then-revalidate, stale: &no reject-no-state-change,
                     revoked: *no, late: *no, conflict: *no}
      controller_states:
        alone: {controller_ref: self, STATE}
        led: {controller_ref: lead, STATE}
      transitions:
        give: {transition_kind: handoff, from_state_ref: alone, to_state_ref: led, completion_evidence_refs: [desk],
               expected_state_revision: 0, resulting_state_revision: 1, effective_order: 1, COMMON}
";

#[tokio::test]
async fn of_racing_intents_the_policy_accepts_one_and_records_all() {
    let api = Api::new().await;
    let sdl = SUPERVISED
        .replace("STATE", "authority_basis_refs: [staff], scope_refs: [desk], authority_status: active, COMMON")
        .replace("COMMON", "policy_revision: '2', valid_from_order: 0, valid_until_order: 9, evidence_refs: [desk]");
    api.json("PUT /scenario", &json!({"sdl": sdl, "stand_in": true})).await.ok();
    let intent = json!({
        "kind": "handoff", "completion_evidence_ref": "x", "episode_id": "one", "client_correlation_id": "x",
        "declaration_ref": "participant.behavior-specification.shift.control-transition.give",
        "policy_revision": "2", "expected_state_revision": 0,
        "provenance_refs": ["x"], "evidence_refs": ["x"], "object_marking_refs": ["x"], "limitation_refs": ["x"],
    });
    let (route, intent) = (format!("POST /participants/{ANN}/control-occurrences"), intent.to_string());
    let lead = api.issue(NewToken::new(Role::Operator).controlling(ann(), "participant.behavior.lead")).await.token;
    api.send_as(&lead, &route, &[], &intent).await.refused(409);

    let own = api.issue(NewToken::new(Role::Operator).controlling(ann(), ANN)).await.token;
    let send = async |key| api.status_of(&api.send_as(&own, &route, &[("idempotency-key", key)], &intent).await).await;
    let (first, second) = tokio::join!(send("a"), send("b"));
    assert_eq!(send("a").await, first, "a key replays");
    let (won, lost) = if first["state"] == "succeeded" { (first, second) } else { (second, first) };
    assert_eq!((&won["state"], &won["context"]["run_scope"]), (&json!("succeeded"), &json!("run:one")));
    assert!(
        column(&lost["diagnostics"], "code").contains(&&json!("runtime.participant-control.stale-state")),
        "{lost}"
    );

    let history = &api.get("/snapshot").await.ok()["participant_control_history"][ANN];
    let occurrences = json!(column(history, "occurrence"));
    assert_eq!(column(&occurrences, "disposition"), ["accepted", "rejected"]);
    assert_eq!(occurrences[0]["controlled_scope_refs"], json!(["provision.node.desk"]));
}
