use reeve_backend_sim::Fault;
use reeve_client::wire::{Happening, Scenario};
use reeve_contracts::OperationState;
use serde_json::json;

use crate::support::{ASYNC, Api, LAB, keys, nodes};

#[tokio::test]
async fn a_raes_client_plans_submits_and_finds_the_operation_ended() {
    let api = Api::new().await;
    let planned = api.json("POST /plans", &json!({"sdl": LAB})).await;
    assert_eq!(planned.header("x-raes-snapshot-revision"), "0");

    let submitted = api.json("POST /operations/provisioning", &planned.ok()["provisioning"]).await;
    assert_eq!(api.status_of(&submitted).await["state"], "succeeded");
    let snapshot = api.get("/snapshot").await;
    assert_eq!(snapshot.header("x-raes-snapshot-revision"), "1");
    assert_eq!(
        keys(&snapshot.ok()["entries"]),
        ["provision.content.motd", "provision.network.lan", "provision.node.web"]
    );
}

#[tokio::test]
async fn a_previewed_plan_is_not_thereby_authorized() {
    let api = Api::new().await;
    let preview = api.send("POST /scenario/preview?detail=plans", &[], LAB).await.ok();
    api.json("POST /operations/provisioning", &preview["plans"]["provisioning"]).await.refused(403);
}

#[tokio::test]
async fn a_refusal_is_a_receipt_with_nothing_to_poll() {
    let api = Api::new().await;
    let reply = api.json("PUT /scenario", &json!({"sdl": LAB, "base_revision": 7})).await;
    assert!(!reply.headers.contains_key("location"));
    let receipt = reply.ok();
    assert_eq!(receipt["accepted"], false);
    api.get(&format!("/operations/{}", receipt["operation_id"].as_str().unwrap())).await.refused(404);
}

#[tokio::test]
async fn a_key_returns_its_first_receipt_and_serves_no_other_request() {
    let api = Api::new().await;
    let key = [("idempotency-key", "once")];
    let first = api.send("PUT /scenario", &key, LAB).await.ok();
    assert_eq!(api.send("PUT /scenario", &key, LAB).await.ok(), first);
    api.send("DELETE /scenario", &key, "").await.refused(409);
}

#[tokio::test]
async fn respond_async_answers_while_the_operation_runs_and_reads_do_not_wait() {
    let api = Api::new().await;
    api.break_web(Fault::HangBefore);
    let up = api.send("PUT /scenario", &[("prefer", "wait=5, Respond-Async")], LAB).await;
    assert!(["accepted", "running"].contains(&api.status_of(&up).await["state"].as_str().unwrap()));
    assert_eq!(api.get("/snapshot").await.ok()["entries"], json!({}));

    let down = api.send("DELETE /scenario", &[], "").await;
    assert_eq!(api.status_of(&down).await["state"], "succeeded");
    assert_ne!(api.status_of(&up).await["state"], "running");
}

#[tokio::test]
async fn a_queued_operation_can_be_cancelled_and_a_full_queue_says_to_retry() {
    let api = Api::with(|mut config| {
        config.queue_depth = 2;
        config
    })
    .await;
    api.break_web(Fault::HangBefore);
    api.send("PUT /scenario", &[ASYNC], LAB).await.ok();
    let queued = api.send("POST /operations/evaluation", &[ASYNC], "{}").await;

    let excess = api.send("POST /operations/evaluation", &[ASYNC], "{}").await;
    excess.refused(503);
    assert_eq!(excess.header("retry-after"), "1");

    let cancelled = api.send(&format!("POST {}/cancel", queued.header("location")), &[], "").await;
    assert_eq!(cancelled.ok()["state"], "cancelled");
}

#[tokio::test]
async fn events_tell_what_failed_where_and_what_that_stopped() {
    let api = Api::new().await;
    api.break_web(Fault::FailBefore);
    let client = api.client().await;
    let id = client.up(&Scenario::new(LAB)).await.unwrap().operation_id;
    assert_eq!(client.wait(id).await.unwrap().state, OperationState::Failed);

    let page = client.events(id, 0).await.unwrap();
    let ends = page.events.iter().filter_map(|event| match (&event.happening, &event.address) {
        (Happening::Settled { .. }, Some(address)) => Some(format!("{address} settled")),
        (Happening::Failed(fault), Some(address)) => Some(format!("{address} failed at {}", fault.place.as_ref()?)),
        (Happening::Skipped { because }, Some(address)) => Some(format!("{address} needs {}", because.as_ref()?)),
        _ => None,
    });
    assert_eq!(
        ends.collect::<Vec<_>>(),
        [
            "provision.network.lan settled",
            "provision.node.web failed at scenario.sdl.yaml:4:3",
            "provision.content.motd needs provision.node.web",
        ]
    );
    let after = client.events(id, page.next).await.unwrap();
    assert!(page.ended && after.ended && after.events.is_empty());
}

#[tokio::test]
async fn a_long_journal_comes_in_pages_with_no_gap_or_repeat() {
    let api = Api::new().await;
    let client = api.client().await;
    let id = client.up(&Scenario::new(nodes(300))).await.unwrap().operation_id;
    client.wait(id).await.unwrap();

    let first = client.events(id, 0).await.unwrap();
    let second = client.events(id, first.next).await.unwrap();
    assert!(!first.ended && second.ended);
    let events = [first.events, second.events].concat();
    assert!(events.is_sorted_by(|earlier, later| earlier.sequence < later.sequence));
    assert_eq!(events.iter().filter(|event| matches!(event.happening, Happening::Settled { .. })).count(), 300);
}

#[tokio::test]
async fn history_is_paged_newest_first() {
    let api = Api::new().await;
    let mut made = Vec::new();
    for _ in 0..3 {
        made.insert(0, api.send("POST /operations/evaluation", &[], "{}").await.ok()["operation_id"].take());
    }
    let client = api.client().await;
    let first = client.history(None, 2).await.unwrap();
    let second = client.history(first.next, 2).await.unwrap();
    let listed = first.operations.iter().chain(&second.operations).map(|entry| json!(entry.status.operation_id));
    assert_eq!((listed.collect::<Vec<_>>(), second.next), (made, None));
}
