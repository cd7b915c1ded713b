use std::{num::NonZeroU32, time::Duration};

use axum::body::Body;
use reeve_api::Rate;
use reeve_contracts::Role;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::support::{Api, Reply};

const SLOW: Rate = Rate { per_second: NonZeroU32::MIN, burst: NonZeroU32::new(3).unwrap() };

/// Repeats a request until it is throttled. Returns how many passed first, and the refusal.
async fn exhaust(api: &Api, token: &str, usual: u16) -> (u64, Reply) {
    for passed in 0..1000 {
        let reply = api.send_as(token, "GET /snapshot", &[], "").await;
        if reply.status != usual {
            return (passed, reply);
        }
    }
    panic!("it was never throttled");
}

#[tokio::test]
async fn a_caller_who_is_too_fast_is_told_when_to_come_back_and_slows_nobody_else() {
    let api = Api::new().await.limited(|limits| limits.callers = SLOW);
    let hasty = api.token(Role::Auditor).await;
    let (passed, refusal) = exhaust(&api, &hasty, 200).await;
    refusal.refused(429);
    assert!(passed >= 3 && refusal.header("retry-after").parse::<u64>().unwrap() >= 1);
    api.get("/snapshot").await.ok();
    api.client_as(&hasty).await.snapshot().await.expect("a client waits as it is told");
}

#[tokio::test]
async fn a_flood_of_strangers_is_throttled_unrecorded_and_shuts_out_no_token() {
    let api = Api::new().await.limited(|limits| limits.strangers = SLOW);
    let (denied, refusal) = exhaust(&api, "reeve_guess", 401).await;
    refusal.refused(429);
    assert_eq!(api.get("/apparatus/operational-summary").await.ok()["audit"]["denied"], denied);
}

#[tokio::test]
async fn only_the_latest_strangers_are_remembered_and_they_push_out_nobody_else() {
    let api = Api::with(|mut config| {
        config.strangers_remembered = 2;
        config
    });
    let api = api.await;
    api.send_as(&api.token(Role::Auditor).await, "DELETE /scenario", &[], "").await.refused(403);
    for route in ["GET /status", "GET /status", "GET /logs", "GET /snapshot"] {
        api.raw(route, &[], "").await.refused(401);
    }
    let trail = api.get("/audit").await.ok();
    let actions: Vec<_> = trail["records"].as_array().unwrap().iter().map(|record| &record["action"]).collect();
    assert_eq!(actions, ["GET /snapshot", "GET /logs", "DELETE /scenario"]);
}

#[tokio::test]
async fn a_body_that_never_ends_is_given_up() {
    let api = Api::new().await.limited(|limits| limits.body_timeout = Duration::from_millis(10));
    let stalled = Body::from_stream(futures_util::stream::pending::<std::io::Result<String>>());
    api.raw("POST /plans", &[("authorization", &format!("Bearer {}", api.operator))], stalled).await.refused(408);
}

#[tokio::test]
async fn headers_that_never_end_lose_their_connection_to_the_next_in_line() {
    let api = Api::new().await.limited(|limits| {
        limits.header_timeout = Duration::from_millis(300);
        limits.connections = 1;
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (mut slow, mut next) = (TcpStream::connect(address).await.unwrap(), TcpStream::connect(address).await.unwrap());
    slow.write_all(b"GET /health/live HTTP/1.1\r\n").await.unwrap();
    next.write_all(b"GET /health/live HTTP/1.1\r\nconnection: close\r\n\r\n").await.unwrap();
    api.server.listen(listener);

    let mut reply = String::new();
    next.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    let left = std::io::Read::read(&mut slow.into_std().unwrap(), &mut [0]);
    assert_eq!(left.unwrap(), 0, "the second was served while the first had the only seat");
}
