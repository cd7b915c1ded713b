//! A loopback port for the gateway of an engine that may listen only on a socket, or on another host.

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{Request, StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use reeve_client::{Client, wire::Problem};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::exit::{Exit, Failure};

/// The most that a side file may allow a call. The gateway holds each to its own agent's limit.
const MOST_BYTES: usize = 256 << 20;

/// It passes on nothing but `/gateway`, and adds no authority of its own. It closes when it is dropped.
#[derive(Debug)]
pub(crate) struct Relay {
    pub(crate) url: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Relay {
    pub(crate) async fn open(client: &Client) -> Result<Self, Failure> {
        let unable = |error: std::io::Error| Failure::because(Exit::Unable, "cannot open a port for the agent", &error);
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(unable)?;
        let url = format!("http://{}/gateway", listener.local_addr().map_err(unable)?);
        let router = Router::new().route("/gateway/{*route}", any(pass_on)).layer(DefaultBodyLimit::max(MOST_BYTES));
        let serving = axum::serve(listener, router.with_state(client.clone())).into_future();
        Ok(Self { url, _server: AbortOnDropHandle::new(tokio::spawn(serving)) })
    }
}

async fn pass_on(State(client): State<Client>, head: Parts, body: Bytes) -> Response {
    match client.relay(Request::from_parts(head, body)).await {
        Ok(response) => response.map(Body::from).into_response(),
        Err(error) => (StatusCode::BAD_GATEWAY, Json(Problem::new(error.to_string()))).into_response(),
    }
}
