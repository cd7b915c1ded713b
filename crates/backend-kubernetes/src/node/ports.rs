//! A connection to a node's port, through the API server.

use std::{net::IpAddr, time::Duration};

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use reeve_backend::{Connection, Error};
use reeve_blueprint::Socket;
use tokio::io::{AsyncWriteExt, copy, duplex, split};
use tokio_util::{
    io::{ReaderStream, StreamReader},
    sync::CancellationToken,
};

use super::Guest;
use crate::{Result, lab::Lab};

const PIPE_BYTES: usize = 64 << 10;
/// The time that the last bytes get to leave.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) async fn connect(lab: &Lab, node: &str, port: u16) -> Result<Connection> {
    let guest = Guest::named(lab, node).await?;
    // The kubelet says only later that it was refused. An image with no shell cannot be asked.
    let answers = |address: &IpAddr| address.is_loopback() || address.is_unspecified();
    let listens = |socket: &Socket| matches!(socket, Socket::Tcp(address, bound) if *bound == port && answers(address));
    if guest.activity(true).await.is_ok_and(|activity| !activity.sockets.iter().any(listens)) {
        return Err(Error::failed(format!("nothing in `{node}` listens on port {port}")));
    }
    let (pods, what) =
        (Api::<Pod>::namespaced(lab.cluster.client.clone(), &lab.namespace), format!("reach port {port}"));
    let mut forwarder = lab.cluster.ask(&what, pods.portforward(guest.pod.name(), &[port])).await?;
    let stream = forwarder.take_stream(port).ok_or_else(|| Error::failed(format!("cannot {what}")))?;
    let ((from_node, mut to_node), (writer, mut written)) = (split(stream), duplex(PIPE_BYTES));
    let dropped = CancellationToken::new();
    let reading = dropped.clone().drop_guard();
    tokio::spawn(async move {
        // The protocol can only end both directions, so the end of the input is not passed on.
        let _ = copy(&mut written, &mut to_node).await;
        dropped.cancelled().await;
        let _ = to_node.shutdown().await;
        tokio::time::sleep(LINGER).await;
        forwarder.abort();
    });
    let chunks = ReaderStream::new(from_node).inspect(move |_| {
        let _ = &reading;
    });
    Ok(Connection::new(StreamReader::new(chunks), writer))
}
