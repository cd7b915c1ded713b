use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::io::ReaderStream;

use crate::{
    Client, Error,
    call::{CHUNK_BYTES, Socket, segment},
};

/// # A node's ports
impl Client {
    /// Connects to a TCP port from inside its node.
    pub async fn connect_to_port(&self, node: &str, port: u16) -> Result<Tunnel, Error> {
        Ok(Tunnel(self.get(format!("/nodes/{}/ports/{port}", segment(node))).websocket().await?))
    }
}

/// A connection to a node's port. Dropping it closes it.
#[derive(Debug)]
pub struct Tunnel(Socket);

impl Tunnel {
    /// Passes bytes between the port and `peer` until both directions have ended. Either may end first.
    pub async fn join(self, peer: impl AsyncRead + AsyncWrite) -> Result<(), Error> {
        let ((mut sink, mut source), (reader, mut writer)) = (self.0.split(), tokio::io::split(peer));
        let (sent, all_sent) = tokio::sync::oneshot::channel();
        let inward = async {
            let mut chunks = ReaderStream::with_capacity(reader, CHUNK_BYTES).chain(stream::iter([Ok(Bytes::new())]));
            while let Some(chunk) = chunks.try_next().await.map_err(Error::disconnected)? {
                sink.send(Message::Binary(chunk)).await.map_err(Error::disconnected)?;
            }
            let _ = sent.send(());
            Ok(())
        };
        let outward = async {
            loop {
                match source.try_next().await.map_err(Error::disconnected)? {
                    Some(Message::Binary(bytes)) if bytes.is_empty() => break,
                    Some(Message::Binary(bytes)) => writer.write_all(&bytes).await.map_err(Error::disconnected)?,
                    Some(_) => {}
                    None => return Err(Error::disconnected("the connection was broken off")),
                }
            }
            writer.shutdown().await.map_err(Error::disconnected)?;
            // The server's pings are read meanwhile, and so is its end.
            tokio::select! {
                _ = all_sent => Ok(()),
                _ = (&mut source).count() => Err(Error::disconnected("the connection was broken off")),
            }
        };
        tokio::try_join!(inward, outward)?;
        // Leaving with a message unread would reset the connection, and could lose what was just sent.
        sink.close().await.map_err(Error::disconnected)?;
        source.count().await;
        Ok(())
    }
}
