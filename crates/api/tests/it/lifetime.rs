use std::os::unix::fs::MetadataExt;

use futures_util::FutureExt;
use reeve_backend_sim::Fault;
use reeve_client::{Client, wire::Scenario};
use tokio::net::UnixListener;

use crate::support::{ASYNC, Api, LAB};

/// A client of a socket that admits our own user id plus `offset`.
fn socket(api: &Api, offset: u32) -> Client {
    let path = api.directory.path().join("api.sock");
    let ours = api.directory.path().metadata().unwrap().uid();
    api.server.listen_for_owner(UnixListener::bind(&path).unwrap(), ours + offset);
    Client::socket(path)
}

#[tokio::test]
async fn the_owner_needs_no_token_on_the_socket() {
    let api = Api::new().await;
    assert_eq!(socket(&api, 0).up(&Scenario::new(LAB)).await.unwrap().context.actor_id, "owner");
}

#[tokio::test]
async fn the_socket_hangs_up_on_any_other_user() {
    let api = Api::new().await;
    assert!(matches!(socket(&api, 1).hold().await, Err(reeve_client::Error::Disconnected(_))));
}

#[tokio::test]
async fn a_server_is_deserted_only_once_its_last_client_has_gone_and_then_admits_none() {
    let api = Api::new().await;
    let client = socket(&api, 0);
    let held = client.hold().await.unwrap();
    assert!(api.server.deserted().now_or_never().is_none());

    drop(held);
    api.server.deserted().await;
    assert!(client.hold().await.is_err());
}

#[tokio::test]
async fn a_server_with_work_is_not_deserted() {
    let api = Api::new().await;
    api.break_web(Fault::HangBefore);
    api.send("PUT /scenario", &[ASYNC], LAB).await.ok();
    assert!(api.server.deserted().now_or_never().is_none());
}

#[tokio::test]
async fn a_server_that_is_stopping_is_unready_and_admits_nothing_but_still_answers_reads() {
    let api = Api::new().await;
    api.engine.begin_shutdown();
    let ready = api.raw("GET /health/ready", &[], "").await;
    assert_eq!((ready.status, ready.body["status"].as_str()), (503, Some("unready")));
    api.send("PUT /scenario", &[], LAB).await.refused(503);
    api.get("/snapshot").await.ok();
}

#[tokio::test]
async fn a_shutdown_closes_idle_connections_and_the_listener() {
    let api = Api::new().await;
    let client = api.client().await;
    let _held = client.hold().await.unwrap();
    api.server.shutdown().await;
    assert!(client.hold().await.is_err());
}
