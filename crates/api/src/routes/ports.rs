//! A TCP connection to a node's port, over a WebSocket.

use std::{io, num::NonZeroU16};

use axum::{
    body::Bytes,
    extract::{State, ws::Message},
};
use futures_util::{StreamExt, stream};
use reeve_engine::Connection;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::Path,
    reply::{Format, Formatted},
    route::Routes,
    websocket::{CHUNK_BYTES, Source, Upgrade, deliver},
};

pub(super) fn routes() -> Routes {
    Routes::tagged("nodes")
        .get("/nodes/{node}/ports/{port}", connect, "connect_to_port", "Connect to a TCP port, from inside its node")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
}

#[derive(Deserialize, JsonSchema)]
struct Port {
    node: String,
    port: NonZeroU16,
}

struct Tunnel;

impl Format for Tunnel {
    const STATUS: u16 = 101;
    const MEDIA_TYPE: Option<&str> = None;
    const DESCRIPTION: &str = "A WebSocket, whose binary messages are the connection's bytes. An empty one ends its \
        direction, and the client closes the socket once both have ended";
    type Item = ();
}

async fn connect(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Port { node, port }): Path<Port>,
    upgrade: Upgrade,
) -> Answer<Formatted<Tunnel>> {
    let Connection { reader, writer, .. } = environment.connect(&actor, &node, port.get()).await?;
    Ok(Formatted::new(upgrade.accept(move |mut sink, mut source| async move {
        let output = ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(stream::iter([Ok(Bytes::new())]));
        tokio::select! {
            _ = deliver(output.chain(stream::pending()), &mut sink) => {}
            _ = feed(&mut source, writer) => {}
            _ = server.dismissal(&actor) => {}
        }
        (sink, source)
    })))
}

/// Returns when the client has gone. A node that takes no more may still have an answer on its way.
async fn feed(source: &mut Source, mut node: impl AsyncWrite + Unpin) {
    let mut written = io::Result::Ok(());
    while let Some(Ok(message)) = source.next().await {
        if let (Message::Binary(bytes), Ok(())) = (message, &written) {
            written = if bytes.is_empty() { node.shutdown().await } else { node.write_all(&bytes).await };
        }
    }
}
