//! Where a server is, and one HTTP connection to it.

use std::{fmt, io, path::PathBuf, time::Duration};

use bytes::Bytes;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use hyper::{
    body::{Body, Incoming},
    client::conn::http1,
};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
};

use crate::{Error, Trust, tls::Tls};

/// How long reaching a server may take, its TLS handshake included.
const CONNECT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) enum Endpoint {
    Socket(PathBuf),
    Http { host_and_port: String, base_path: String, tls: Option<Tls> },
}

impl Endpoint {
    pub(crate) fn from_url(url: &str, trust: Option<Trust>) -> Result<Self, Error> {
        let malformed = || Error::Configuration("a server's URL has the form http://HOST:PORT or https://HOST:PORT");
        let url: Uri = url.parse().map_err(|_| malformed())?;
        let host = url.host().ok_or_else(malformed)?;
        let (tls, usual_port) = match (url.scheme_str(), trust) {
            (Some("https"), trust) => (Some(Tls::new(host, trust.unwrap_or_else(Trust::system))?), 443),
            (Some("http"), None) => (None, 80),
            (Some("http"), Some(_)) => return Err(Error::Configuration("an authority is of use only with https://")),
            _ => return Err(malformed()),
        };
        // `Uri` takes a port that is no `u16` for none at all, which would send the token to another service.
        let after_host =
            url.authority().and_then(|authority| authority.as_str().rsplit('@').next()?.strip_prefix(host));
        let port = if matches!(after_host, Some("" | ":")) { Some(usual_port) } else { url.port_u16() };
        let host_and_port = format!("{host}:{}", port.ok_or_else(malformed)?);
        Ok(Self::Http { host_and_port, base_path: url.path().trim_end_matches('/').to_owned(), tls })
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
        let stream = tokio::time::timeout(CONNECT_PATIENCE, self.open()).await.unwrap_or_else(|late| Err(late.into()));
        Connection::over(stream.map_err(|source| Error::Connect { server: self.to_string(), source })?).await
    }

    async fn open(&self) -> io::Result<Box<dyn Stream>> {
        let (address, tls) = match self {
            Self::Socket(path) => return Ok(Box::new(UnixStream::connect(path).await?)),
            Self::Http { host_and_port, tls, .. } => (host_and_port, tls),
        };
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(match tls {
            Some(tls) => Box::new(tls.secure(stream).await?),
            None => Box::new(stream),
        })
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => path.display().fmt(f),
            Self::Http { host_and_port, base_path, tls } => {
                write!(f, "{}://{host_and_port}{base_path}", if tls.is_some() { "https" } else { "http" })
            }
        }
    }
}

/// An open connection to a server. Dropping it closes it.
#[derive(Debug)]
pub struct Connection(http1::SendRequest<UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>>);

impl Connection {
    async fn over(stream: Box<dyn Stream>) -> Result<Self, Error> {
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(Error::disconnected)?;
        // The driver's errors also reach the request that they concern.
        tokio::spawn(driver.with_upgrades());
        Ok(Self(sender))
    }

    pub(crate) async fn exchange(
        &mut self,
        request: Request<impl Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static>,
    ) -> Result<Response<Incoming>, Error> {
        let request = request.map(|body| body.map_err(Into::into).boxed_unsync());
        self.0.send_request(request).await.map_err(|error| {
            if error.is_parse() {
                Error::Configuration("the server's answer is not HTTP; if it speaks TLS, its URL starts with https://")
            } else {
                Error::disconnected(error)
            }
        })
    }
}

/// Turns any answer but a success or an upgrade into [`Error::Refused`].
pub(crate) async fn accepted(response: Response<Incoming>) -> Result<Response<Incoming>, Error> {
    let status = response.status();
    if status.is_success() || status.is_informational() {
        return Ok(response);
    }
    Err(Error::refused(status, &read_body(response).await.unwrap_or_default()))
}

pub(crate) async fn read_json<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T, Error> {
    serde_json::from_slice(&read_body(response).await?).map_err(Error::Malformed)
}

pub(crate) async fn read_body(response: Response<Incoming>) -> Result<Bytes, Error> {
    Ok(response.into_body().collect().await.map_err(Error::disconnected)?.to_bytes())
}
