//! Episodes, which are short operations beside the plans.

use reeve_backend_sim::{Call::Apply, Fault, SimBackend};
use reeve_contracts::{Domain, OperationState, Receipt, Status, episode::Request};
use reeve_engine::{Actor, Error};
use serde_json::{Value, json};

use crate::lab::*;

const ANN: &str = "participant.behavior.ann";

async fn ask(lab: &Lab, verb: &str, body: Value, key: Option<&str>) -> Result<Receipt, Error> {
    let request: Request = serde_json::from_value(json!({verb: body})).unwrap();
    lab.env.move_episode(&Actor::owner(), at(ANN), request, key).await
}

async fn make(lab: &Lab, verb: &str, body: Value) -> Status {
    lab.settle(ask(lab, verb, body, None).await.unwrap()).await
}

async fn current(lab: &Lab) -> (String, u64) {
    let episode = lab.env.episode(&at(ANN)).await.unwrap().unwrap();
    (episode.episode_id, episode.sequence_number)
}

#[track_caller]
fn assert_rejected(status: &Status) {
    assert_eq!((status.state, status.changed_addresses.len()), (OperationState::Failed, 0));
    assert_eq!(status.diagnostics[0].code, "runtime.participant-runtime.rejected");
}

#[test]
fn the_count_of_episodes_outlives_the_engine() {
    let state = tempfile::TempDir::new().unwrap();
    engine_life(state.path(), SimBackend::new(), async |lab| succeeded(make(lab, "initialize", json!({})).await));
    engine_life(state.path(), SimBackend::new(), async |lab| {
        assert_eq!(names(&succeeded(make(lab, "reset", json!({})).await).changed_addresses), [ANN]);
        assert_eq!(current(lab).await, (format!("{ANN}-episode-2"), 1));
    });
}

#[tokio::test]
async fn a_move_that_is_not_legal_fails_and_moves_no_revision() {
    let lab = Lab::new().await;
    assert_rejected(&make(&lab, "terminate", json!({})).await);
    succeeded(make(&lab, "initialize", json!({})).await);
    for verb in ["initialize", "restart"] {
        assert_rejected(&make(&lab, verb, json!({})).await);
    }
    assert_eq!(lab.env.revision().await.unwrap(), 1);
    let long = ask(&lab, "reset", json!({"reason": "x".repeat(1 << 16)}), None).await;
    assert!(matches!(long, Err(Error::Malformed(_))));
}

#[tokio::test]
async fn no_id_is_used_twice() {
    let (lab, third) = (Lab::new().await, format!("{ANN}-episode-3"));
    succeeded(make(&lab, "initialize", json!({"episode_id": third})).await);
    succeeded(make(&lab, "reset", json!({})).await);
    assert_rejected(&make(&lab, "reset", json!({"episode_id": third})).await);
    succeeded(make(&lab, "reset", json!({})).await);
    assert_eq!(current(&lab).await, (format!("{ANN}-episode-4"), 2));
}

#[tokio::test]
async fn one_key_does_not_serve_two_routes_whose_bodies_are_equal() {
    let (lab, body) = (Lab::new().await, json!({"reason": "again"}));
    succeeded(make(&lab, "initialize", json!({})).await);
    let first = ask(&lab, "reset", body.clone(), Some("key")).await.unwrap();
    assert_eq!(ask(&lab, "reset", body.clone(), Some("key")).await.unwrap(), first);
    assert!(matches!(ask(&lab, "restart", body, Some("key")).await, Err(Error::Conflict(_))));
    succeeded(lab.settle(first).await);
    assert_eq!(current(&lab).await.1, 1);
}

#[tokio::test]
async fn of_racing_first_episodes_one_begins() {
    let lab = Lab::new().await;
    let statuses = futures_util::future::join_all((0..8).map(|_| make(&lab, "initialize", json!({})))).await;
    assert_eq!(statuses.iter().filter(|status| status.state == OperationState::Succeeded).count(), 1);
}

#[tokio::test]
async fn a_move_neither_waits_for_a_build_nor_makes_a_plan_stale() {
    let lab = Lab::new().await;
    let plans = lab.plans(&shop()).await;
    succeeded(make(&lab, "initialize", json!({})).await);
    succeeded(lab.settle(lab.submit(&plans[&Domain::Provisioning]).await).await);

    let reviewed = lab.env.revision().await.unwrap();
    succeeded(make(&lab, "reset", json!({})).await);
    lab.sim.inject(Apply, &at(PAGE), Fault::HangBefore);
    let edit = desired(&shop_with(&["content", "page", "text"], json!("closed")));
    let build = lab.env.up(&Actor::owner(), edit, Some(reviewed), None).await.unwrap().operation_id;
    lab.until_called(build, Apply, PAGE).await;
    succeeded(make(&lab, "terminate", json!({})).await);
    assert_eq!(lab.env.operation(build).await.unwrap().status.state, OperationState::Running);
}

#[tokio::test]
async fn a_declared_agent_begins_only_when_its_nodes_are_ready() {
    let (lab, mut scenario) = (Lab::new().await, shop());
    scenario["entities"] = json!({"team": {"role": "red"}});
    let access = json!({"shell": {"target_ref": "nodes.db", "channel": "ssh"}});
    scenario["agents"] =
        json!({"ann": {"entity": "team", "starting_accounts": ["admin"], "interactive_access": access}});
    for node in [DB, WEB] {
        lab.up(&scenario).await;
        lab.sim.destroy(&at(node)).unwrap();
        let status = make(&lab, "initialize", json!({})).await;
        assert_rejected(&status);
        assert!(status.diagnostics[0].message.contains(node));
    }
    lab.up(&scenario).await;
    succeeded(make(&lab, "initialize", json!({})).await);
    lab.sim.destroy(&at(DB)).unwrap();
    succeeded(make(&lab, "terminate", json!({})).await);
}

#[tokio::test]
async fn a_declared_agent_begins_only_when_its_starting_assertions_are_true() {
    let (lab, mut scenario) = (Lab::new().await, crate::admission::drill());
    scenario["agents"] = json!({"ann": {"entity": "team", "starting_assertions": ["ready"]}});
    for (polarity, state) in [("negative", OperationState::Failed), ("positive", OperationState::Succeeded)] {
        scenario["assertions"]["ready"] = json!({"proposition": "there", "role": "precondition", "polarity": polarity});
        lab.up(&scenario).await;
        let status = make(&lab, "initialize", json!({})).await;
        assert_eq!(status.state, state, "{status:?}");
        assert!(status.diagnostics.first().is_none_or(|why| why.message.contains("assertion.ready is false")));
    }
}
