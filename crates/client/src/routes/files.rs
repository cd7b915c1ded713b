use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::{BodyDataStream, BodyExt};
use hyper::body::Incoming;
use tokio::io::AsyncRead;
use tokio_util::io::ReaderStream;

use crate::{
    Client, Error,
    call::{CHUNK_BYTES, segment},
};

/// # A node's files
impl Client {
    /// One file of a node, or `./` and all that is below it if `path` is a directory.
    pub async fn read_files(&self, node: &str, path: &str) -> Result<Archive, Error> {
        let reply = self.get(format!("/nodes/{}/files", segment(node))).query([("path", path)]).send().await?;
        Ok(Archive(reply.into_body().into_data_stream()))
    }

    /// Unpacks a tar archive, of any size, in a directory that the node has.
    pub async fn write_files(
        &self,
        node: &str,
        directory: &str,
        archive: impl AsyncRead + Send + 'static,
    ) -> Result<(), Error> {
        let call = self.put(format!("/nodes/{}/files", segment(node))).query([("path", directory)]);
        let call = call.header("content-type", "application/x-tar");
        call.upload(ReaderStream::with_capacity(archive, CHUNK_BYTES)).await.map(drop)
    }
}

/// A tar archive, read as it is asked for. A node made it, so treat it as hostile.
#[derive(Debug)]
pub struct Archive(BodyDataStream<Incoming>);

impl Archive {
    /// The next chunk. The archive is whole only once this has returned `None`.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        self.0.try_next().await.map_err(Error::disconnected)
    }
}
