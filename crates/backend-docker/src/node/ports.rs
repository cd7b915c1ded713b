//! A connection to a node's port, made by a *relay*: a container of the default image in the node's network namespace.
//!
//! So the node's own image needs no program for it.

use std::{future::ready, io};

use bollard::{
    container::LogOutput,
    models::{ContainerCreateBody, ExecConfig, HostConfig},
};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use reeve_backend::{Connection, Error, Progress};
use reeve_blueprint::interior::IDLE;
use tokio::io::{AsyncWriteExt, duplex};
use tokio_util::{
    codec::{FramedRead, FramedWrite, LengthDelimitedCodec},
    io::{ReaderStream, StreamReader},
    sync::CancellationToken,
};

use super::{
    Guest,
    command::{Execution, PIPE_BYTES, attached},
    keeper::incarnation,
};
use crate::{
    Result,
    images::Purpose,
    lab::{ADDRESS, Container, INSTANCE, Lab, SHAPE},
};

const CONNECT: &str = include_str!("../scripts/connect.py");

pub(crate) async fn connect(lab: &Lab, node: &str, port: u16) -> Result<Connection> {
    let guest = Guest::named(lab, node).await?;
    guest.must_run()?;
    let cmd = Some(["python3", "-I", "-S", "-c", CONNECT, &port.to_string()].map(str::to_owned).into());
    let execution = Execution::new(lab, guest.relay().await?.id(), 0, ExecConfig { cmd, ..attached() }).await?;
    let (input, output) = execution.attach().await?;
    let printed = output.try_filter(|chunk| ready(matches!(chunk, LogOutput::StdOut { .. })));
    let printed = StreamReader::new(printed.map_ok(LogOutput::into_bytes).map_err(io::Error::other));
    let mut frames = FramedRead::new(printed, LengthDelimitedCodec::new());
    match frames.next().await {
        Some(Ok(refusal)) if refusal.is_empty() => {}
        Some(Ok(_)) => return Err(Error::failed(format!("nothing in `{node}` listens on port {port}"))),
        _ => {
            let remedy = "name a default image that has `python3`, with `reeve up --backend-option image=REF`";
            return Err(Error::failed("the relay to the node's ports did not start").with_hint(remedy));
        }
    }

    let ((writer, written), dropped) = (duplex(PIPE_BYTES), CancellationToken::new());
    let reading = dropped.clone().drop_guard();
    tokio::spawn(async move {
        let mut frames = FramedWrite::new(input, LengthDelimitedCodec::new());
        frames.send_all(&mut ReaderStream::with_capacity(written, PIPE_BYTES)).await?;
        frames.send(Bytes::new()).await?;
        dropped.cancelled().await;
        frames.into_inner().shutdown().await
    });
    let frames = frames.try_take_while(move |frame| {
        let _ = &reading;
        ready(Ok(!frame.is_empty()))
    });
    Ok(Connection::new(StreamReader::new(frames), writer))
}

impl Guest<'_> {
    /// It is made at the first connection, and goes with the node.
    async fn relay(&self) -> Result<Container> {
        let (lab, name, shape) = (self.lab, format!("{}.Relay", self.name()), incarnation(&self.container));
        let _turn = lab.common.relays.lock().await;
        match lab.container(&name).await? {
            Some(relay) if relay.is_running() && relay.label(SHAPE) == shape => return Ok(relay),
            Some(stale) => lab.remove(stale.id()).await?,
            None => {}
        }
        let labels = [(ADDRESS, self.container.label(ADDRESS)), (INSTANCE, self.name()), (SHAPE, &shape)];
        let host = HostConfig {
            network_mode: Some(format!("container:{}", self.container.id())),
            cap_drop: Some(vec!["ALL".into()]),
            ..Default::default()
        };
        let body = ContainerCreateBody {
            image: lab
                .engine
                .images
                .obtain(&lab.record().default_image, Purpose::Default, &Progress::default())
                .await?
                .id,
            entrypoint: Some(IDLE.map(str::to_owned).into()),
            labels: Some(lab.labels("relay", None, &labels)),
            host_config: Some(host),
            ..Default::default()
        };
        lab.start(&name, lab.create(&name, body).await?).await
    }
}
