use bytes::Bytes;
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use http::StatusCode;
use tokio_tungstenite::tungstenite::Message;

use crate::{
    Client, Error,
    call::{Socket, segment},
    wire::{Channel, ExecEnd, ExecRequest, ExecResult, Exit, Window},
};

/// A command's standard input.
#[derive(Debug)]
pub struct ExecInput(SplitSink<Socket, Message>);

impl ExecInput {
    /// Sends bytes, and waits while the command is slow to read them. Empty ones do not [close](Self::close) the input.
    pub async fn write(&mut self, bytes: Bytes) -> Result<(), Error> {
        if bytes.is_empty() { Ok(()) } else { self.send(Message::Binary(bytes)).await }
    }

    /// Tells the command that its input has ended.
    pub async fn close(&mut self) -> Result<(), Error> {
        self.send(Message::Binary(Bytes::new())).await
    }

    /// Gives the command's terminal a new size.
    pub async fn resize(&mut self, window: Window) -> Result<(), Error> {
        self.send(Message::text(reeve_contracts::Json::new(&window).as_str())).await
    }

    async fn send(&mut self, message: Message) -> Result<(), Error> {
        self.0.send(message).await.map_err(Error::disconnected)
    }
}

/// What a command does next.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExecEvent {
    /// A chunk, which may end in the middle of a line or a character.
    Output(Channel, Bytes),
    /// Always the last.
    Exited(Exit),
}

/// A command's output and its end. Dropping both this and the [`ExecInput`] kills the command.
#[derive(Debug)]
pub struct ExecOutput(SplitStream<Socket>);

impl ExecOutput {
    /// Waits for more output or for the end. After [`ExecEvent::Exited`] there is nothing to read.
    ///
    /// A command that could not be started is an [`Error::Refused`] here, and not in [`Client::exec`].
    pub async fn next(&mut self) -> Result<ExecEvent, Error> {
        loop {
            let message = self.0.next().await.ok_or_else(|| Error::disconnected("the command's end never came"))?;
            match message.map_err(Error::disconnected)? {
                Message::Binary(frame) => {
                    if let Some((channel, bytes)) = Channel::split(&frame) {
                        return Ok(ExecEvent::Output(channel, bytes));
                    }
                }
                Message::Text(text) => {
                    return match serde_json::from_str(&text).map_err(Error::Malformed)? {
                        ExecEnd::Exit(exit) => Ok(ExecEvent::Exited(exit)),
                        ExecEnd::Error { status, problem, .. } => Err(Error::Refused {
                            status: StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
                            problem: Box::new(problem),
                        }),
                        _ => Err(Error::disconnected("the command ended in a way that this client does not know")),
                    };
                }
                _ => {}
            }
        }
    }
}

/// # Commands in a node
impl Client {
    /// Runs a command in a node to its end, and gives the first MiB of each output as text.
    ///
    /// A command that fails is no error: see [`ExecResult::exit`]. Use [`exec`](Self::exec) for output that is long, or
    /// is not text.
    pub async fn exec_to_end(&self, node: &str, command: &ExecRequest) -> Result<ExecResult, Error> {
        self.post(format!("/nodes/{}/exec", segment(node))).body(command).reply().await
    }

    /// Starts a command in a node, and streams its input and output. [`ExecRequest`] describes the protocol.
    pub async fn exec(&self, node: &str, command: &ExecRequest) -> Result<(ExecInput, ExecOutput), Error> {
        let (sink, source) = self.get(format!("/nodes/{}/exec", segment(node))).websocket().await?.split();
        let mut input = ExecInput(sink);
        input.send(Message::text(reeve_contracts::Json::new(command).as_str())).await?;
        Ok((input, ExecOutput(source)))
    }
}
