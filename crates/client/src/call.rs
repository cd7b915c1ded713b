//! One request to the API, which is all that a method of [`Client`] has to describe.

use std::{fmt::Display, io, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use http::{Method, Request, Response, StatusCode, header, request::Builder};
use http_body_util::{Full, StreamBody};
use hyper::{
    body::{Frame, Incoming},
    upgrade::Upgraded,
};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reeve_contracts::Json;
use serde::{Serialize, de::DeserializeOwned};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::client::generate_key, protocol::Role},
};

use crate::{
    Client, Error,
    transport::{accepted, read_json},
};

/// How long one request may ask the server to wait. Proxies commonly allow a minute.
pub(crate) const WAIT_SECONDS: u64 = 25;
const THROTTLED_RETRIES: u32 = 5;
/// How much of an upload or a tunnel is read at a time.
pub(crate) const CHUNK_BYTES: usize = 64 << 10;

pub(crate) type Socket = WebSocketStream<TokioIo<Upgraded>>;

#[must_use]
pub(crate) struct Call<'a> {
    client: &'a Client,
    request: Builder,
    scope: &'a str,
    path: String,
    query: Vec<String>,
    body: Bytes,
}

impl Client {
    pub(crate) fn get(&self, path: impl Into<String>) -> Call<'_> {
        self.call(Method::GET, path.into())
    }

    pub(crate) fn post(&self, path: impl Into<String>) -> Call<'_> {
        self.mutation(Method::POST, path.into())
    }

    pub(crate) fn put(&self, path: impl Into<String>) -> Call<'_> {
        self.mutation(Method::PUT, path.into())
    }

    pub(crate) fn delete(&self, path: impl Into<String>) -> Call<'_> {
        self.mutation(Method::DELETE, path.into())
    }

    fn mutation(&self, method: Method, path: String) -> Call<'_> {
        let call = self.call(method, path).header("prefer", "respond-async");
        self.idempotency_key.iter().fold(call, |call, key| call.header("idempotency-key", key))
    }

    fn call(&self, method: Method, path: String) -> Call<'_> {
        let request = Request::builder().method(method).header(header::HOST, self.endpoint.host());
        let request = self.authorization.iter().fold(request, |request, it| request.header(header::AUTHORIZATION, it));
        Call { client: self, request, scope: &self.scope, path, query: Vec::new(), body: Bytes::new() }
    }
}

impl Call<'_> {
    /// For a route that concerns the whole server, and not the client's environment.
    pub(crate) fn server_wide(self) -> Self {
        Self { scope: "", ..self }
    }

    /// Adds a struct's fields, or a list of pairs, to the query. What is `None` is left out.
    pub(crate) fn query(mut self, query: impl Serialize) -> Self {
        let query = serde_urlencoded::to_string(query).expect("a query is flat");
        self.query.extend(Some(query).filter(|query| !query.is_empty()));
        self
    }

    pub(crate) fn header(self, name: &str, value: &str) -> Self {
        Self { request: self.request.header(name, value), ..self }
    }

    pub(crate) fn body(self, body: &impl Serialize) -> Self {
        self.raw_json(Json::new(body).as_str().to_owned().into())
    }

    pub(crate) fn raw_json(self, body: Bytes) -> Self {
        Self { body, ..self.header("content-type", "application/json") }
    }

    /// Sends it, and reads a JSON reply.
    pub(crate) async fn reply<T: DeserializeOwned>(self) -> Result<T, Error> {
        read_json(self.send().await?).await
    }

    /// Sends it on a connection of its own. Any reply but a success or an upgrade is an error.
    ///
    /// A request that was throttled has had no effect, so it is sent again when the server says, a few times.
    pub(crate) async fn send(self) -> Result<Response<Incoming>, Error> {
        let (endpoint, request) = (&self.client.endpoint, self.into_request()?);
        let mut retries = 0..THROTTLED_RETRIES;
        loop {
            let response = endpoint.connect().await?.exchange(request.clone()).await?;
            match pause_asked_by(&response).filter(|_| retries.next().is_some()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return accepted(response).await,
            }
        }
    }

    /// Sends it, once, with a body that is read as it is sent.
    pub(crate) async fn upload(
        self,
        body: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> Result<Response<Incoming>, Error> {
        let (endpoint, request) = (&self.client.endpoint, self.into_request()?);
        let request = request.map(|_| StreamBody::new(body.map_ok(Frame::data)));
        accepted(endpoint.connect().await?.exchange(request).await?).await
    }

    pub(crate) async fn websocket(self) -> Result<Socket, Error> {
        let upgrade = self
            .header("connection", "upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", &generate_key());
        let stream = hyper::upgrade::on(upgrade.send().await?).await.map_err(Error::disconnected)?;
        Ok(WebSocketStream::from_raw_socket(TokioIo::new(stream), Role::Client, None).await)
    }

    pub(crate) fn into_request(self) -> Result<Request<Full<Bytes>>, Error> {
        let Self { client, request, scope, path, query, body } = self;
        let mark = if query.is_empty() { "" } else { "?" };
        let uri = format!("{}{scope}{path}{mark}{}", client.endpoint.base_path(), query.join("&"));
        let unsendable = |_| Error::Configuration("a name is too long for a URL, or a key has a control character");
        request.uri(uri).body(Full::new(body)).map_err(unsendable)
    }
}

fn pause_asked_by(response: &Response<Incoming>) -> Option<Duration> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (response.status() == StatusCode::TOO_MANY_REQUESTS && seconds <= WAIT_SECONDS)
        .then(|| Duration::from_secs(seconds))
}

/// A caller's own text, as one segment of a path.
pub(crate) fn segment(name: impl Display) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(&name.to_string(), RESERVED).to_string()
}
