//! What the routes that become a WebSocket share.

use std::{future::ready, io, time::Duration};

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    body::Bytes,
    extract::{
        FromRequestParts, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{StatusCode, request::Parts},
    response::Response,
};
use futures_util::{
    SinkExt, Stream, StreamExt,
    stream::{SplitSink, SplitStream},
};

use crate::{Server, connections::Presence, error::ApiError, openapi};

pub(crate) const CHUNK_BYTES: usize = 64 << 10;
/// A client that has gone is noticed by writing to it, since reading may be held up by a node that does not read.
const PING_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) type Sink = SplitSink<WebSocket, Message>;
pub(crate) type Source = SplitStream<WebSocket>;

/// A request for a WebSocket. It counts as a client of the server until the socket is closed.
pub(crate) struct Upgrade {
    upgrade: WebSocketUpgrade,
    server: Server,
    presence: Presence,
}

impl FromRequestParts<Server> for Upgrade {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let upgrade = WebSocketUpgrade::from_request_parts(parts, server).await;
        let upgrade = upgrade.map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "GET here is for a WebSocket"))?;
        let presence = server.connections.admit().ok_or(reeve_engine::Error::ShuttingDown)?;
        Ok(Self { upgrade: upgrade.max_message_size(server.limits.max_body_bytes), server: server.clone(), presence })
    }
}

impl OperationInput for Upgrade {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        openapi::may_fail(operation, &[400]);
    }
}

impl Upgrade {
    /// `converse` gives the socket back, to be closed.
    pub(crate) fn accept<Talk: Future<Output = (Sink, Source)> + Send>(
        self,
        converse: impl FnOnce(Sink, Source) -> Talk + Send + 'static,
    ) -> Response {
        let Self { upgrade, server, presence } = self;
        upgrade.on_upgrade(async move |socket| {
            let (sink, source) = socket.split();
            let (mut sink, source) = converse(sink, source).await;
            if sink.close().await.is_ok() {
                // Closing with input unread would reset the connection, and could lose what was just sent.
                let rest = source.take_while(|next| ready(next.is_ok())).count();
                server.connections.closing().run_until_cancelled(rest).await;
            }
            drop(presence);
        })
    }
}

/// Sends each of `frames` as a binary message.
pub(crate) async fn deliver(
    mut frames: impl Stream<Item = io::Result<Bytes>> + Unpin,
    sink: &mut Sink,
) -> io::Result<()> {
    loop {
        let message = match tokio::time::timeout(PING_INTERVAL, frames.next()).await {
            Ok(Some(frame)) => Message::Binary(frame?),
            Ok(None) => return Ok(()),
            Err(_) => Message::Ping(Bytes::new()),
        };
        sink.send(message).await.map_err(io::Error::other)?;
    }
}
