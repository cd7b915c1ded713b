//! What a program has opened, as the pipes and streams that the trait promises.

use std::{
    io::{self, Cursor},
    sync::Arc,
};

use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use reeve_backend::{
    Error, Hints, LogLine, LogStream, Process, Progress,
    protocol::{
        CHUNK, Call, Chunk, Logged, Output,
        calls::{Next, Read, Wait, Write},
    },
};
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncRead, AsyncReadExt, DuplexStream},
    sync::mpsc,
};
use tokio_util::io::StreamReader;

use crate::connection::Ticket;

async fn ask<C: Call>(opened: &Ticket, call: C) -> Result<C::Answer, Error> {
    opened.connection.call(None, &call, Progress::default()).await
}

/// Kills a command when it is dropped, though its outputs may still be held.
struct Unfinished(Option<Arc<Ticket>>);

impl Unfinished {
    fn finish(mut self) {
        self.0 = None;
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.0.iter().for_each(|opened| opened.cancel());
    }
}

pub(crate) fn process(opened: Ticket) -> Process {
    let opened = Arc::new(opened);
    let (stdin, written) = tokio::io::duplex(CHUNK);
    tokio::spawn(feed(opened.clone(), written));
    let [stdout, stderr] = [Output::Stdout, Output::Stderr].map(|which| output(opened.clone(), which));
    let unfinished = Unfinished(Some(opened.clone()));
    Process::new(stdin, stdout, stderr, async move {
        let exit = ask(&opened, Wait { of: opened.id }).await;
        unfinished.finish();
        exit
    })
}

async fn feed(opened: Arc<Ticket>, mut written: DuplexStream) {
    loop {
        let mut bytes = Vec::with_capacity(CHUNK);
        let is_last = written.read_buf(&mut bytes).await.unwrap_or(0) == 0;
        if ask(&opened, Write { of: opened.id, data: Chunk(bytes) }).await.is_err() || is_last {
            return;
        }
    }
}

/// An output that nobody wants is still read, or the command would wait for ever to write it.
fn output(opened: Arc<Ticket>, output: Output) -> impl AsyncRead {
    let (sender, mut chunks) = mpsc::channel(1);
    tokio::spawn(async move {
        loop {
            match ask(&opened, Read { of: opened.id, output }).await {
                Ok(Chunk(bytes)) if bytes.is_empty() => return,
                Ok(Chunk(bytes)) => _ = sender.send(Ok(Cursor::new(bytes))).await,
                Err(error) => return drop(sender.send(Err(io::Error::other(error))).await),
            }
        }
    });
    StreamReader::new(stream::poll_fn(move |context| chunks.poll_recv(context)))
}

fn items<T: DeserializeOwned + Send>(opened: Ticket) -> impl Stream<Item = Result<T, Error>> {
    let batches = stream::try_unfold(opened, |opened| async move {
        let batch = ask(&opened, Next { of: opened.id }).await?;
        let batch: Vec<_> = batch.iter().map(|item| opened.connection.decode::<Next, T>(item)).collect();
        Ok::<_, Error>((!batch.is_empty()).then(|| (stream::iter(batch), opened)))
    });
    batches.try_flatten()
}

pub(crate) fn logs(opened: Ticket) -> LogStream {
    items(opened).map_ok(|Logged { instance, process, text }| LogLine::new(instance, process, text.into())).boxed()
}

pub(crate) fn hints(opened: Ticket) -> Hints {
    items(opened).scan((), |(), hint| future::ready(hint.ok())).boxed()
}
