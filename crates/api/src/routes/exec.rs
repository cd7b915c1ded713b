//! Commands in a node: all at once as JSON, or as a stream over a WebSocket.

use std::{
    convert::Infallible,
    future::{pending, ready},
    time::Duration,
};

use aide::NoApi;
use axum::{
    Json,
    body::Bytes,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket, rejection::WebSocketUpgradeRejection},
    },
    http::StatusCode,
};
use futures_util::{
    SinkExt, Stream, StreamExt,
    stream::{self, SplitSink, SplitStream},
};
use reeve_contracts::strict;
use reeve_engine::{Command, Process};
use reeve_wire::{Channel, ExecEnd, ExecRequest, ExecResult, Exit};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, ApiError, BACKEND_FAILURES},
    extract::{Document, Path},
    reply::{Format, Formatted},
    route::Routes,
    translate,
};

/// The most of each output that the JSON route returns.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;
/// A client that has gone is noticed by writing to it, since reading may be held up by a command that does not read.
const PING_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn routes() -> Routes {
    Routes::tagged("nodes")
        .post("/nodes/{node}/exec", collect, "exec", "Run a command in a node, to its end")
        .may_fail(BACKEND_FAILURES)
        .get("/nodes/{node}/exec", stream, "exec_stream", "Run a command in a node, over a WebSocket")
        .may_fail(&[400])
}

#[derive(Deserialize, JsonSchema)]
struct Node {
    node: String,
}

async fn collect(
    State(server): State<Server>,
    caller: Caller<may::Enter>,
    Path(Node { node }): Path<Node>,
    Document(request): Document<ExecRequest>,
) -> Answer<Json<ExecResult>> {
    let Process { mut stdin, stdout, stderr, exit, .. } = start(&caller, &node, &request).await?;
    let feed = async move {
        // A command need not read its input.
        let _ = stdin.write_all(request.stdin.as_bytes()).await;
        drop(stdin);
        pending::<Infallible>().await
    };
    let (exit, stdout, stderr) = tokio::select! {
        never = feed => match never {},
        why = server.dismissal(&caller.actor) => return Err(why.into()),
        ended = async { tokio::join!(exit, head(stdout), head(stderr)) } => ended,
    };
    let exit = translate::exit(exit.map_err(reeve_engine::Error::from)?);
    let ((stdout, stdout_cut), (stderr, stderr_cut)) = (stdout.map_err(lost)?, stderr.map_err(lost)?);
    Ok(Json(ExecResult { exit, stdout, stderr, truncated: stdout_cut || stderr_cut }))
}

/// The start of an output, and whether there was more. The rest is read too, or the command would block.
async fn head(mut output: impl AsyncRead + Unpin) -> io::Result<(String, bool)> {
    let mut kept = Vec::new();
    (&mut output).take(MAX_OUTPUT_BYTES).read_to_end(&mut kept).await?;
    let dropped = io::copy(&mut output, &mut io::sink()).await?;
    Ok((String::from_utf8_lossy(&kept).into_owned(), dropped > 0))
}

struct Upgraded;

impl Format for Upgraded {
    const STATUS: u16 = 101;
    const MEDIA_TYPE: Option<&str> = None;
    const DESCRIPTION: &str = "A WebSocket, on which the protocol of `ExecRequest` is spoken";
    type Item = ();
}

async fn stream(
    State(server): State<Server>,
    caller: Caller<may::Enter>,
    Path(Node { node }): Path<Node>,
    NoApi(upgrade): NoApi<Result<WebSocketUpgrade, WebSocketUpgradeRejection>>,
) -> Answer<Formatted<Upgraded>> {
    let upgrade = upgrade
        .map_err(|_| ApiError::new(StatusCode::BAD_REQUEST, "GET is for a WebSocket; to send JSON, use POST"))?;
    let presence = server.connections.admit().ok_or(reeve_engine::Error::ShuttingDown)?;
    let switch = upgrade.max_message_size(server.limits.max_body_bytes).on_upgrade(async move |socket| {
        let (mut sink, mut source) = socket.split();
        let end = tokio::select! {
            ended = relay(&caller, &node, &mut sink, &mut source) => ended.map_or_else(ExecEnd::from, ExecEnd::Exit),
            why = server.dismissal(&caller.actor) => ApiError::from(why).into(),
        };
        if sink.send(Message::text(reeve_contracts::Json::new(&end).as_str())).await.is_ok() {
            // Closing with input unread would reset the connection, and could lose what was just sent.
            let _ = sink.close().await;
            server
                .connections
                .closing()
                .run_until_cancelled(source.take_while(|next| ready(next.is_ok())).count())
                .await;
        }
        drop(presence);
    });
    Ok(Formatted::new(switch))
}

/// Returning for any reason drops the process, which kills a command that has not ended.
async fn relay(
    caller: &Caller<may::Enter>,
    node: &str,
    sink: &mut SplitSink<WebSocket, Message>,
    source: &mut SplitStream<WebSocket>,
) -> Answer<Exit> {
    let Some(Ok(Message::Text(first))) = source.next().await else {
        return Err(ApiError::unprocessable("the first message must be the command, as JSON text"));
    };
    let request: ExecRequest = strict::from_slice(first.as_bytes())
        .map_err(|why| ApiError::unprocessable(format!("the command is not valid: {why}")))?;
    let Process { stdin, stdout, stderr, exit, .. } = start(caller, node, &request).await?;
    let exit = async { Ok(translate::exit(exit.await.map_err(reeve_engine::Error::from)?)) };
    let output = stream::select(framed(Channel::Stdout, stdout), framed(Channel::Stderr, stderr));
    tokio::select! {
        () = feed(request.stdin.into(), source, stdin) => Err(lost("the client hung up")),
        ended = async { tokio::try_join!(exit, deliver(output, sink)) } => ended.map(|(exit, ())| exit),
    }
}

/// Passes on the client's input, and returns when the client has gone.
async fn feed(first: Bytes, source: &mut SplitStream<WebSocket>, mut stdin: impl AsyncWrite + Unpin) {
    let mut input = source.take_while(|next| ready(next.is_ok())).filter_map(|next| match next {
        Ok(Message::Binary(bytes)) => ready(Some(bytes)),
        _ => ready(None),
    });
    let mut next = Some(first);
    while let Some(bytes) = next {
        // A command that has closed its input goes on all the same.
        if stdin.write_all(&bytes).await.is_err() {
            break;
        }
        next = input.next().await.filter(|bytes| !bytes.is_empty());
    }
    drop(stdin);
    input.count().await;
}

fn framed(channel: Channel, output: impl AsyncRead) -> impl Stream<Item = io::Result<Bytes>> {
    ReaderStream::with_capacity(output, CHUNK_BYTES).map(move |chunk| Ok(channel.frame(&chunk?)))
}

async fn deliver(
    mut output: impl Stream<Item = io::Result<Bytes>> + Unpin,
    sink: &mut SplitSink<WebSocket, Message>,
) -> Answer<()> {
    loop {
        let message = match tokio::time::timeout(PING_INTERVAL, output.next()).await {
            Ok(Some(frame)) => Message::Binary(frame.map_err(lost)?),
            Ok(None) => return Ok(()),
            Err(_) => Message::Ping(Bytes::new()),
        };
        sink.send(message).await.map_err(lost)?;
    }
}

async fn start(caller: &Caller<may::Enter>, node: &str, request: &ExecRequest) -> Answer<Process> {
    let positive = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    let invalid = || ApiError::unprocessable("`timeout_seconds` must be above zero");
    let mut command = Command::new(request.argv.clone());
    command.user.clone_from(&request.user);
    command.timeout = request.timeout_seconds.map(|seconds| positive(seconds).ok_or_else(invalid)).transpose()?;
    Ok(caller.environment.exec(&caller.actor, node, command).await?)
}

fn lost(why: impl std::fmt::Display) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, format!("the command's streams were lost: {why}"))
}
