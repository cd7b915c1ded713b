//! What `exec`, `logs` and `watch` leave open, for later calls to take piece by piece.

use std::{io, pin::Pin, sync::Arc};

use futures_util::{
    StreamExt, TryStreamExt,
    future::BoxFuture,
    stream::{self, BoxStream, TryReadyChunksError},
};
use reeve_contracts::Json;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::Mutex,
};

use crate::{
    Error, Exit, Hints, LogLine, LogStream, Process,
    protocol::{CHUNK, Chunk, Done, Logged, Output},
};

/// The most log lines or hints in one answer.
const BATCH: usize = 256;

pub(super) enum Opened {
    Process(Running),
    /// No batch is empty.
    Batches(Mutex<BoxStream<'static, Result<Vec<Json>, Error>>>),
}

/// Each part has its own lock, since all four are awaited at once.
pub(super) struct Running {
    stdin: Mutex<Option<Pin<Box<dyn AsyncWrite + Send>>>>,
    stdout: Mutex<Pin<Box<dyn AsyncRead + Send>>>,
    stderr: Mutex<Pin<Box<dyn AsyncRead + Send>>>,
    exit: Mutex<Option<BoxFuture<'static, Result<Exit, Error>>>>,
}

fn misuse() -> Error {
    Error::failed("the call does not suit what it names")
}

fn broken(error: io::Error) -> Error {
    Error::failed(format!("the command's pipe failed: {error}"))
}

impl Opened {
    pub(super) fn process(Process { stdin, stdout, stderr, exit }: Process) -> Self {
        let (stdin, exit) = (Some(stdin).into(), Some(exit).into());
        Self::Process(Running { stdin, stdout: stdout.into(), stderr: stderr.into(), exit })
    }

    pub(super) fn logs(lines: LogStream) -> Self {
        let item = |LogLine { instance, process, text }| {
            Json::new(&Logged { instance, process, text: String::from_utf8_lossy(&text).into_owned() })
        };
        let batches = lines.map_ok(item).try_ready_chunks(BATCH).flat_map(|batch| {
            stream::iter(match batch {
                Ok(items) => vec![Ok(items)],
                Err(TryReadyChunksError(items, error)) if items.is_empty() => vec![Err(error)],
                Err(TryReadyChunksError(items, error)) => vec![Ok(items), Err(error)],
            })
        });
        Self::Batches(batches.boxed().into())
    }

    pub(super) fn hints(hints: Hints) -> Self {
        Self::Batches(hints.map(|hint| Json::new(&hint)).ready_chunks(BATCH).map(Ok).boxed().into())
    }

    fn running(&self) -> Result<&Running, Error> {
        match self {
            Self::Process(running) => Ok(running),
            Self::Batches(_) => Err(misuse()),
        }
    }

    pub(super) async fn read(self: Arc<Self>, output: Output) -> Result<Chunk, Error> {
        let pipe = match output {
            Output::Stdout => &self.running()?.stdout,
            Output::Stderr => &self.running()?.stderr,
        };
        let mut bytes = Vec::with_capacity(CHUNK);
        pipe.lock().await.read_buf(&mut bytes).await.map_err(broken)?;
        Ok(Chunk(bytes))
    }

    pub(super) async fn write(self: Arc<Self>, Chunk(bytes): Chunk) -> Result<Done, Error> {
        let mut stdin = self.running()?.stdin.lock().await;
        if bytes.is_empty() {
            *stdin = None;
            return Ok(Done);
        }
        let pipe = stdin.as_mut().ok_or_else(misuse)?;
        pipe.write_all(&bytes).await.map_err(broken)?;
        pipe.flush().await.map(|()| Done).map_err(broken)
    }

    pub(super) async fn wait(self: Arc<Self>) -> Result<Exit, Error> {
        let exit = self.running()?.exit.lock().await.take();
        exit.ok_or_else(misuse)?.await
    }

    pub(super) async fn next(self: Arc<Self>) -> Result<Vec<Json>, Error> {
        let Self::Batches(batches) = &*self else { return Err(misuse()) };
        batches.lock().await.next().await.unwrap_or(Ok(Vec::new()))
    }
}
