//! Where a server is, and one HTTP connection to it.

use std::{fmt, io, path::PathBuf};

use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
};

use crate::{Error, wire::Problem};

#[derive(Debug, Clone)]
pub(crate) enum Endpoint {
    Socket(PathBuf),
    Http { host_and_port: String, base_path: String },
}

impl Endpoint {
    pub(crate) fn from_url(url: &str) -> Result<Self, Error> {
        let malformed = || Error::Configuration("a server's URL has the form http://HOST:PORT");
        let url: Uri = url.parse().map_err(|_| malformed())?;
        let host = url.host().filter(|_| url.scheme_str() == Some("http")).ok_or_else(malformed)?;
        Ok(Self::Http {
            host_and_port: format!("{host}:{}", url.port_u16().unwrap_or(80)),
            base_path: url.path().trim_end_matches('/').to_owned(),
        })
    }

    /// The value of the `Host` header.
    pub(crate) fn host(&self) -> &str {
        match self {
            Self::Socket(_) => "localhost",
            Self::Http { host_and_port, .. } => host_and_port,
        }
    }

    /// What precedes every path.
    pub(crate) fn base_path(&self) -> &str {
        match self {
            Self::Socket(_) => "",
            Self::Http { base_path, .. } => base_path,
        }
    }

    pub(crate) async fn connect(&self) -> Result<Connection, Error> {
        let unreachable = |source: io::Error| Error::Connect { server: self.to_string(), source };
        match self {
            Self::Socket(path) => Connection::over(UnixStream::connect(path).await.map_err(unreachable)?).await,
            Self::Http { host_and_port, .. } => {
                let stream = TcpStream::connect(host_and_port).await.map_err(unreachable)?;
                stream.set_nodelay(true).map_err(unreachable)?;
                Connection::over(stream).await
            }
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Http { host_and_port, base_path } => write!(f, "http://{host_and_port}{base_path}"),
        }
    }
}

/// An open connection to a server. Dropping it closes it.
#[derive(Debug)]
pub struct Connection(http1::SendRequest<Full<Bytes>>);

impl Connection {
    async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Self, Error> {
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(Error::disconnected)?;
        // The driver's errors also reach the request that they concern.
        tokio::spawn(driver.with_upgrades());
        Ok(Self(sender))
    }

    /// Sends a request, and turns any answer but a success or an upgrade into [`Error::Refused`].
    pub(crate) async fn send(&mut self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Error> {
        let response = self.0.send_request(request).await.map_err(Error::disconnected)?;
        let status = response.status();
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let problem = read_json(response).await.unwrap_or_else(|_| Problem::new(format!("the server said {status}")));
        Err(Error::Refused { status, problem: Box::new(problem) })
    }
}

pub(crate) async fn read_json<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T, Error> {
    let body = response.into_body().collect().await.map_err(Error::disconnected)?.to_bytes();
    serde_json::from_slice(&body).map_err(Error::Malformed)
}
