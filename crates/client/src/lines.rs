use std::{fmt, io, pin::Pin};

use futures_util::TryStreamExt;
use http::Response;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};
use tokio_util::io::StreamReader;

use crate::Error;

/// A reply that is read a line at a time.
pub(crate) struct Lines(tokio::io::Lines<Pin<Box<dyn AsyncBufRead + Send>>>);

impl Lines {
    pub(crate) async fn next(&mut self) -> Result<Option<String>, Error> {
        self.0.next_line().await.map_err(Error::disconnected)
    }
}

impl From<Response<Incoming>> for Lines {
    fn from(response: Response<Incoming>) -> Self {
        let body: Pin<Box<dyn AsyncBufRead + Send>> =
            Box::pin(StreamReader::new(response.into_body().into_data_stream().map_err(io::Error::other)));
        Self(body.lines())
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").finish_non_exhaustive()
    }
}
