//! Commands in a node: all at once as JSON, or as a stream over a WebSocket.

use std::{
    convert::Infallible,
    future::{pending, ready},
    time::Duration,
};

use axum::{
    Json,
    body::Bytes,
    extract::{State, ws::Message},
    http::StatusCode,
};
use futures_util::{SinkExt, Stream, StreamExt, stream};
use reeve_contracts::strict;
use reeve_engine::{Command, Process, Window};
use reeve_wire::{Channel, ExecEnd, ExecRequest, ExecResult, Exit};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::{
    io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::watch::Sender,
};
use tokio_util::io::ReaderStream;

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, ApiError, BACKEND_FAILURES},
    extract::{Document, Path},
    reply::{Format, Formatted},
    route::Routes,
    translate,
    websocket::{CHUNK_BYTES, Sink, Source, Upgrade, deliver},
};

/// The most of each output that the JSON route returns.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const CTRL_D: &[u8] = b"\x04";

pub(super) fn routes() -> Routes {
    Routes::tagged("nodes")
        .post("/nodes/{node}/exec", collect, "exec", "Run a command in a node, to its end")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .get("/nodes/{node}/exec", stream, "exec_stream", "Run a command in a node, over a WebSocket")
        .at_owner()
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Node {
    pub(super) node: String,
}

async fn collect(
    State(server): State<Server>,
    caller: Caller<may::Enter>,
    Path(Node { node }): Path<Node>,
    Document(request): Document<ExecRequest>,
) -> Answer<Json<ExecResult>> {
    if request.terminal.is_some() {
        return Err(ApiError::unprocessable("a terminal needs the WebSocket at this path"));
    }
    let Process { mut stdin, stdout, stderr, exit, .. } =
        caller.environment.exec(&caller.actor, &node, command(&request)?).await?;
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
    upgrade: Upgrade,
) -> Answer<Formatted<Upgraded>> {
    Ok(Formatted::new(upgrade.accept(move |mut sink, mut source| async move {
        let end = tokio::select! {
            ended = relay(&caller, &node, &mut sink, &mut source) => ended.map_or_else(ExecEnd::from, ExecEnd::Exit),
            why = server.dismissal(&caller.actor) => ApiError::from(why).into(),
        };
        let _ = sink.send(Message::text(reeve_contracts::Json::new(&end).as_str())).await;
        (sink, source)
    })))
}

/// Returning for any reason drops the process, which kills a command that has not ended.
async fn relay(
    Caller { actor, environment, .. }: &Caller<may::Enter>,
    node: &str,
    sink: &mut Sink,
    source: &mut Source,
) -> Answer<Exit> {
    let Some(Ok(Message::Text(first))) = source.next().await else {
        return Err(ApiError::unprocessable("the first message must be the command, as JSON text"));
    };
    let request: ExecRequest = strict::from_slice(first.as_bytes())
        .map_err(|why| ApiError::unprocessable(format!("the command is not valid: {why}")))?;
    let window = request.terminal.as_ref().map(|terminal| Sender::new(translate::window(terminal.window)));
    let Process { stdin, stdout, stderr, exit, .. } = match &window {
        Some(window) => environment.exec_on_terminal(actor, node, command(&request)?, window.subscribe()).await?,
        None => environment.exec(actor, node, command(&request)?).await?,
    };
    let exit = async { Ok(translate::exit(exit.await.map_err(reeve_engine::Error::from)?)) };
    let output = stream::select(framed(Channel::Stdout, stdout), framed(Channel::Stderr, stderr));
    let delivery = async { deliver(output, sink).await.map_err(lost) };
    tokio::select! {
        () = feed(request.stdin.into(), source, stdin, window.as_ref()) => Err(lost("the client hung up")),
        ended = async { tokio::try_join!(exit, delivery) } => ended.map(|(exit, ())| exit),
    }
}

/// Passes on the client's input, and the sizes of the terminal if there is one. Returns when the client has gone.
async fn feed(first: Bytes, source: &mut Source, mut stdin: impl AsyncWrite + Unpin, window: Option<&Sender<Window>>) {
    let mut input = source.take_while(|next| ready(next.is_ok())).filter_map(|next| {
        if let (Ok(Message::Text(text)), Some(window)) = (&next, window)
            && let Ok(size) = strict::from_slice(text.as_bytes())
        {
            window.send_replace(translate::window(size));
        }
        ready(if let Ok(Message::Binary(bytes)) = next { Some(bytes) } else { None })
    });
    let mut next = Some(first);
    while let Some(bytes) = next {
        // A command that has closed its input goes on all the same.
        if stdin.write_all(&bytes).await.is_err() {
            break;
        }
        next = input.next().await.filter(|bytes| !bytes.is_empty());
    }
    if window.is_some() {
        let _ = stdin.write_all(CTRL_D).await;
    } else {
        drop(stdin);
    }
    input.count().await;
}

fn framed(channel: Channel, output: impl AsyncRead) -> impl Stream<Item = io::Result<Bytes>> {
    ReaderStream::with_capacity(output, CHUNK_BYTES).map(move |chunk| Ok(channel.frame(&chunk?)))
}

fn command(request: &ExecRequest) -> Answer<Command> {
    let positive = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    let invalid = || ApiError::unprocessable("`timeout_seconds` must be above zero");
    let mut command = Command::new(request.argv.clone());
    command.user.clone_from(&request.user);
    command.timeout = request.timeout_seconds.map(|seconds| positive(seconds).ok_or_else(invalid)).transpose()?;
    command.environment.extend(request.terminal.iter().map(|terminal| ("TERM".to_owned(), terminal.term.clone())));
    Ok(command)
}

fn lost(why: impl std::fmt::Display) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, format!("the command's streams were lost: {why}"))
}
