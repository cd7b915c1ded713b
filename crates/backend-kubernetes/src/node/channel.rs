//! One exec, as the frames of its WebSocket.
//!
//! The client's own `AttachedProcess` reads nothing while it waits to send, so it would hang with a command that
//! writes much while much is still to be sent to it. Here the two directions are apart.

use std::{future::ready, pin::Pin};

use futures_util::{Sink, SinkExt, StreamExt, stream::BoxStream};
use kube::{api::AttachParams, core::Request};
use reeve_backend::{Error, Window};
use serde_json::{Value, json};

use crate::{Result, lab::Lab, objects::Kind};

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;
const CLOSE: u8 = 255;
pub(super) const FRAME_BYTES: usize = 32 << 10;

pub(super) struct Input(Pin<Box<dyn Sink<Vec<u8>, Error = Error> + Send>>);

pub(super) struct Output(BoxStream<'static, Vec<u8>>);

pub(super) enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    End(i32),
}

fn lost() -> Error {
    Error::failed("the connection to the node was lost")
}

pub(super) async fn open(lab: &Lab, pod: &str, container: &str, argv: &[&str], tty: bool) -> Result<(Input, Output)> {
    let how = AttachParams::default().container(container).stdin(true).stderr(!tty).tty(tty);
    let request = Request::new(lab.api(Kind::Pod).resource_url()).exec(pod, argv.iter().copied(), &how);
    let connect = async { lab.cluster.client.connect(request.map_err(kube::Error::BuildRequest)?).await };
    let connection = lab.cluster.ask(&format!("enter the pod {pod}"), connect).await?;
    if !connection.supports_stream_close() {
        return Err(Error::host("this API server cannot end a command's input", "use Kubernetes 1.30 or later"));
    }
    let (sink, stream) = connection.into_stream().split();
    let sink = sink.sink_map_err(|_| lost()).with(|frame: Vec<u8>| ready(Ok(frame.into())));
    let messages = stream.scan((), |(), message| ready(message.ok())).filter(|message| ready(message.is_binary()));
    Ok((Input(Box::pin(sink)), Output(messages.map(|message| message.into_data().into()).boxed())))
}

impl Input {
    pub(super) async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(FRAME_BYTES) {
            self.0.send([&[STDIN], chunk].concat()).await?;
        }
        Ok(())
    }

    /// Sends a frame with nothing in it, so that no proxy takes the connection for idle.
    pub(super) async fn nudge(&mut self) -> Result<()> {
        self.0.send(vec![STDIN]).await
    }

    pub(super) async fn resize(&mut self, Window { rows, columns, .. }: Window) -> Result<()> {
        self.0.send([&[RESIZE], json!({ "Height": rows, "Width": columns }).to_string().as_bytes()].concat()).await
    }

    pub(super) async fn close(&mut self) -> Result<()> {
        self.0.send(vec![CLOSE, STDIN]).await
    }
}

impl Output {
    pub(super) async fn next(&mut self) -> Result<Event> {
        loop {
            match self.0.next().await.ok_or_else(lost)?.split_first() {
                Some((&STDOUT, bytes @ [_, ..])) => return Ok(Event::Stdout(bytes.into())),
                Some((&STDERR, bytes @ [_, ..])) => return Ok(Event::Stderr(bytes.into())),
                Some((&STATUS, bytes @ [_, ..])) => return exit_code(bytes).map(Event::End),
                _ => {}
            }
        }
    }
}

fn exit_code(status: &[u8]) -> Result<i32> {
    let status: Value = serde_json::from_slice(status).map_err(|_| lost())?;
    if status["status"] == "Success" {
        return Ok(0);
    }
    let cause = &status["details"]["causes"][0];
    let code = cause["message"].as_str().filter(|_| cause["reason"] == "ExitCode").and_then(|it| it.parse().ok());
    // The runtime leads its reason with every layer that it passed through.
    let why = status["message"].as_str().unwrap_or_default();
    code.ok_or_else(|| Error::failed(format!("{:.400}", why.rsplit("process: ").next().unwrap_or(why))))
}
