use std::{collections::BTreeMap, time::Duration};

use reeve_backend_sim::Fault;
use reeve_client::{
    Client, Following,
    wire::{EnvironmentEvent, Happening, Scenario},
};
use reeve_contracts::{OperationId, Role};
use serde_json::{Value, json};

use crate::support::{ASYNC, Api, LAB, column, nodes};

async fn until_end_of(operation: OperationId, stream: &mut Following) -> Vec<EnvironmentEvent> {
    let mut events = Vec::new();
    loop {
        let next = stream.next().await.unwrap();
        let ends = matches!(next.event.happening, Happening::Entered { state } if state.is_terminal());
        let is_last = ends && next.operation_id == operation;
        events.push(next);
        if is_last {
            return events;
        }
    }
}

async fn up(client: &Client, text: &str) -> OperationId {
    client.up(&Scenario::new(text)).await.unwrap().operation_id
}

#[tokio::test]
async fn a_stream_opened_before_its_environment_exists_has_every_event_in_order() {
    let api = Api::new().await;
    let client = api.client().await;
    let mut stream = client.follow(None).await.unwrap();
    let live = async {
        let first = stream.next().await.unwrap();
        let mut events = until_end_of(first.operation_id, &mut stream).await;
        events.insert(0, first);
        events
    };
    let (live, id) = tokio::join!(live, up(&client, LAB));
    let live: Vec<_> = live.into_iter().map(|it| it.event).collect();
    assert_eq!(live, client.events(id, 0).await.unwrap().events);
}

#[tokio::test]
async fn a_stream_resumes_with_no_gap_or_repeat_across_pages_and_operations() {
    let api = Api::new().await;
    let client = api.client().await;
    up(&client.clone().in_environment("other"), LAB).await;
    let built = up(&client, &nodes(300)).await;
    client.wait(built).await.unwrap();
    let removed = client.down().await.unwrap().operation_id;
    client.wait(removed).await.unwrap();

    let whole = until_end_of(removed, &mut client.follow(Some(0)).await.unwrap()).await;
    assert!(whole.len() > 1000 && whole.iter().all(|it| [built, removed].contains(&it.operation_id)));
    let mut broken = client.follow(Some(0)).await.unwrap();
    let start = [broken.next().await.unwrap(), broken.next().await.unwrap()];
    let rest = until_end_of(removed, &mut client.follow(Some(broken.seen())).await.unwrap()).await;
    assert_eq!([&start[..], &rest].concat(), whole);
    assert_eq!(client.follow(None).await.unwrap().seen(), whole.last().unwrap().event.sequence);
}

#[tokio::test]
async fn last_event_id_wins_over_the_query_and_must_name_an_event() {
    let api = Api::new().await;
    api.send("POST /operations/evaluation", &[], "{}").await.ok();
    let mut text = api.stream("GET /events?after=0", &[("last-event-id", "2")]).await;
    assert_eq!(text().await.unwrap(), "id: 2\n\n");
    let third = text().await.unwrap();
    assert!(third.starts_with("id: 3\ndata: {") && third.contains(r#""state":"succeeded""#), "{third}");
    api.send("GET /events", &[("last-event-id", "4")], "").await.refused(409);
    api.send("GET /events", &[("last-event-id", "x")], "").await.refused(422);
}

#[tokio::test]
async fn a_stream_ends_with_its_token_and_with_its_server() {
    let api = Api::new().await;
    let (mut revoked, client) = (api.stream("GET /events", &[]).await, api.client().await);
    assert!(revoked().await.is_some());
    let own = client.tokens().await.unwrap().tokens.remove(0);
    let mut other = api.client_as(&api.token(Role::Auditor).await).await.follow(None).await.unwrap();
    client.revoke_token(&own.id).await.unwrap();
    assert_eq!(revoked().await, None);
    // As a connection would. A read that it left halfway would keep the store from closing.
    drop(revoked);
    assert!(tokio::time::timeout(Duration::from_millis(50), other.next()).await.is_err());
    api.server.shutdown().await;
    assert!(other.next().await.is_err());
}

#[tokio::test]
async fn a_long_poll_answers_when_the_operation_ends_or_its_time_is_up() {
    let api = Api::new().await;
    api.break_web(Fault::HangBefore);
    let hung = api.send("PUT /scenario", &[ASYNC], LAB).await;
    let poll = async |seconds| api.get(&format!("{}?wait={seconds}", hung.header("location"))).await.ok();
    assert!(["accepted", "running"].contains(&poll(1).await["state"].as_str().unwrap()));
    let (ended, _) = tokio::join!(poll(60), api.send("DELETE /scenario", &[], ""));
    assert!(["cancelled", "indeterminate"].contains(&ended["state"].as_str().unwrap()), "{ended}");
}

#[tokio::test]
async fn operations_are_filtered_before_they_are_paged() {
    let api = Api::new().await;
    api.break_web(Fault::FailBefore);
    api.send("PUT /scenario", &[], LAB).await.ok();
    api.send("POST /operations/evaluation", &[], "{}").await.ok();
    api.send_as(&api.token(Role::Backend).await, "POST /operations/orchestration", &[], "{}").await.ok();
    for (query, domains) in [
        ("state=failed&limit=1", &["provisioning"][..]),
        ("kind=evaluation", &["evaluation"]),
        ("actor=ada", &["evaluation", "provisioning"]),
        ("actor=ada&kind=orchestration", &[]),
    ] {
        let page = api.get(&format!("/operations?{query}")).await.ok();
        let found: Vec<_> = column(&page["operations"], "status").iter().map(|status| &status["domain"]).collect();
        assert!(found == domains && page["next"].is_null(), "{query}: {page}");
    }
}

#[tokio::test]
async fn each_revision_and_each_version_of_an_address_stays_readable() {
    let api = Api::new().await;
    let mut snapshots = vec![api.get("/snapshot").await.ok()];
    for (route, text) in [("PUT", LAB), ("PUT", &LAB.replace("compute}", "compute, description: new}")), ("DELETE", "")]
    {
        api.send(&format!("{route} /scenario"), &[], text).await.ok();
        snapshots.push(api.get("/snapshot").await.ok());
    }
    for (revision, snapshot) in snapshots.iter().enumerate() {
        let earlier = api.get(&format!("/snapshot?revision={revision}")).await;
        assert_eq!(earlier.header("x-raes-snapshot-revision"), revision.to_string());
        assert_eq!(&earlier.ok(), snapshot);
    }
    api.get("/snapshot?revision=4").await.refused(404);
    assert!(api.get("/snapshot?revision=x").await.refused(422).starts_with("the query is not valid: revision: "));

    let web = "provision.node.web";
    let versions = async |limit: u64| api.get(&format!("/resources/{web}/history?limit={limit}")).await.ok();
    // A limit that is out of range is taken for the nearest that is not.
    assert_eq!(versions(0).await, versions(1).await);
    assert_eq!(versions(1001).await, versions(1000).await);
    let first = api.get(&format!("/resources/{web}/history?limit=2")).await.ok();
    assert_eq!(column(&first["versions"], "action"), ["delete", "update"]);
    assert_eq!(column(&first["versions"], "entry"), [&Value::Null, &snapshots[2]["entries"][web]]);
    let oldest = &api.get(&format!("/resources/{web}/history?before={}", first["next"])).await.ok()["versions"][0];
    assert_eq!((&oldest["revision"], &oldest["actor"]), (&json!(1), &json!("ada")));
    let mut provenance = snapshots[1]["realization_provenance"].as_array().unwrap().clone();
    provenance.retain(|it| it["address"] == web);
    assert!(!provenance.is_empty() && oldest["provenance"] == json!(provenance));
    api.get("/resources/provision.node.other/history").await.refused(404);
}

#[tokio::test]
async fn the_summary_counts_what_the_snapshot_holds() {
    let api = Api::new().await;
    let scored = LAB.to_owned() + "workflows: {drill: {start: done, steps: {done: {type: end}}}}";
    for text in [&nodes(3), &scored] {
        assert_eq!(api.status_of(&api.send("PUT /scenario", &[], text).await).await["state"], "succeeded");
    }
    let (summary, snapshot) = (api.get("/apparatus/operational-summary").await.ok(), api.get("/snapshot").await.ok());
    for field in ["status", "resource_type", "domain"] {
        let mut counts = BTreeMap::<_, u64>::new();
        for entry in snapshot["entries"].as_object().unwrap().values() {
            *counts.entry(entry[field].as_str().unwrap()).or_default() += 1;
        }
        let mut counted = summary["resources"][format!("by_{field}")].as_object().unwrap().clone();
        counted.retain(|_, count| count != 0);
        assert_eq!(json!(counted), json!(counts));
    }
    let surfaces = summary["runtime_surfaces"].as_object().unwrap();
    for (field, count) in surfaces.iter().filter(|(field, _)| *field != "time_model_clocks") {
        let items = |value: &Value| value.as_array().map_or(1, Vec::len);
        let held = snapshot[field].as_object().map_or(items(&snapshot[field]), |map| map.values().map(items).sum());
        assert_eq!(*count, held, "{field}");
    }
    assert!(surfaces.len() == 16 && surfaces["orchestration_results"] == 1 && surfaces["realization_provenance"] != 0);
}

#[tokio::test]
async fn metrics_count_by_route_and_environment_and_hold_no_text_of_a_caller() {
    let api = Api::new().await;
    api.send("PUT /environments/lab/scenario", &[], LAB).await.ok();
    for route in ["GET /operations/mine", "GET /environments/mine/operations/mine", "MINE /mine"] {
        api.send(route, &[], "").await.refused(404);
    }
    let metrics = api.client().await.metrics().await.unwrap();
    for line in [
        r#"reeve_resources{environment="lab"} 3"#,
        r#"reeve_operations{environment="lab",state="succeeded"} 1"#,
        r#"reeve_http_requests_total{method="GET",route="/operations/{id}",status="404"} 2"#,
        r#"reeve_http_request_duration_seconds_count{method="PUT",route="/scenario"} 1"#,
        "reeve_http_connections 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.to_lowercase().contains("mine"));
}

#[tokio::test]
async fn an_environment_that_never_existed_reads_as_an_empty_one_and_is_not_made() {
    let api = Api::new().await;
    for route in ["status", "scenario", "snapshot", "operations", "audit", "runs"] {
        api.get(&format!("/environments/alhpa/{route}")).await.ok();
    }
    assert_eq!(api.get("/environments").await.ok(), json!({"environments": []}));
}

#[tokio::test]
async fn the_reference_and_the_docs_explain_every_word_for_a_request() {
    let api = Api::new().await;
    let document = api.get("/openapi.json").await.ok();
    let described =
        document["components"]["schemas"]["HistoryEntry"]["properties"]["request"]["description"].to_string();
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/api.md")).unwrap();
    for word in reeve_engine::Request::ALL.iter().map(|word| format!("`{word}`")) {
        assert!(described.contains(&word) && page.contains(&word), "{word}");
    }
}
