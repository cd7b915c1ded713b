mod runs;

use std::{fmt, io, path::PathBuf, pin::Pin};

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::{HeaderValue, Method, Request, Response, header, request::Builder};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use reeve_contracts::{Json, OperationId, Receipt, RuntimeSnapshot, Status};
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, Lines};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_util::io::StreamReader;

use crate::{
    Connection, Error, ExecInput, ExecOutput,
    transport::{Endpoint, read_json},
    wire::{
        EnvironmentStatus, Environments, Events, ExecRequest, Health, History, LogLine, NewToken, Preview,
        PreviewDetail, Scenario, Standing, Token,
    },
};

/// How long one request for events may wait. Proxies commonly allow a minute.
const EVENT_WAIT_SECONDS: u32 = 25;

/// A client of one environment of one server. Each call makes its own connection, so any may be dropped.
///
/// Mutations return as soon as their operation is durable; follow it with [`events`](Self::events) or
/// [`wait`](Self::wait).
#[derive(Debug, Clone)]
pub struct Client {
    endpoint: Endpoint,
    authorization: Option<HeaderValue>,
    /// What precedes the paths of an environment's routes.
    scope: String,
}

impl Client {
    /// A client of the engine behind a Unix socket, which knows its owner and needs no token.
    pub fn socket(path: impl Into<PathBuf>) -> Self {
        Self { endpoint: Endpoint::Socket(path.into()), authorization: None, scope: String::new() }
    }

    /// A client of the server at an `http://` URL.
    pub fn http(url: &str, token: &str) -> Result<Self, Error> {
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Error::Configuration("the token has a character that no token has"))?;
        authorization.set_sensitive(true);
        Ok(Self { endpoint: Endpoint::from_url(url)?, authorization: Some(authorization), scope: String::new() })
    }

    /// Addresses the environment of this name instead of the default one.
    #[must_use]
    pub fn in_environment(self, name: &str) -> Self {
        Self { scope: format!("/environments/{}", escaped(name)), ..self }
    }

    /// Opens a connection that the server has answered on. An on-demand engine stays for as long as it is open.
    pub async fn hold(&self) -> Result<Connection, Error> {
        let mut connection = self.endpoint.connect().await?;
        let request = without_body(self.server_request(Method::GET, "/health/live"))?;
        read_json::<Health>(connection.send(request).await?).await?;
        Ok(connection)
    }

    /// What [`up`](Self::up) would do now. Nothing is recorded.
    pub async fn preview(&self, scenario: &Scenario, detail: PreviewDetail) -> Result<Preview, Error> {
        self.call(with_body(self.request(Method::POST, &format!("/scenario/preview?detail={detail}")), scenario)?).await
    }

    /// Makes a scenario the desired one, and admits the operation that builds it.
    pub async fn up(&self, scenario: &Scenario) -> Result<Receipt, Error> {
        self.call(with_body(self.mutation(Method::PUT, "/scenario"), scenario)?).await
    }

    /// Cancels whatever is under way, and admits the operation that removes everything.
    pub async fn down(&self) -> Result<Receipt, Error> {
        self.call(without_body(self.mutation(Method::DELETE, "/scenario"))?).await
    }

    pub async fn operation(&self, id: OperationId) -> Result<Status, Error> {
        self.get(&format!("/operations/{id}")).await
    }

    /// An operation's events after the one numbered `after`. It waits a while for the first, and may return none.
    pub async fn events(&self, id: OperationId, after: u64) -> Result<Events, Error> {
        self.get(&format!("/operations/{id}/events?after={after}&wait={EVENT_WAIT_SECONDS}")).await
    }

    /// Waits for an operation to end.
    pub async fn wait(&self, id: OperationId) -> Result<Status, Error> {
        let mut page = self.events(id, 0).await?;
        while !page.ended {
            page = self.events(id, page.next).await?;
        }
        self.operation(id).await
    }

    /// Asks an operation to start nothing new. It ends once what is in flight has settled.
    pub async fn cancel(&self, id: OperationId) -> Result<Status, Error> {
        self.call(without_body(self.request(Method::POST, &format!("/operations/{id}/cancel")))?).await
    }

    pub async fn snapshot(&self) -> Result<RuntimeSnapshot, Error> {
        self.get("/snapshot").await
    }

    /// What is on record about the environment.
    pub async fn standing(&self) -> Result<Standing, Error> {
        self.get("/scenario").await
    }

    /// Has the backend look at the environment now.
    pub async fn status(&self) -> Result<EnvironmentStatus, Error> {
        self.get("/status").await
    }

    /// Up to `limit` operations, newest first. `before` is the [`History::next`] of the page that precedes.
    pub async fn history(&self, before: Option<u64>, limit: u32) -> Result<History, Error> {
        let before = before.map(|cursor| format!("&before={cursor}")).unwrap_or_default();
        self.get(&format!("/operations?limit={limit}{before}")).await
    }

    /// Starts a command in a node.
    pub async fn exec(&self, node: &str, command: &ExecRequest) -> Result<(ExecInput, ExecOutput), Error> {
        let upgrade = self
            .request(Method::GET, &format!("/nodes/{}/exec", escaped(node)))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        crate::exec::start(self.send(without_body(upgrade)?).await?, command).await
    }

    /// What the processes of one node, or of all, have written so far.
    pub async fn logs(&self, node: Option<&str>) -> Result<Logs, Error> {
        let query = node.map(|node| format!("?node={}", escaped(node))).unwrap_or_default();
        let response = self.send(without_body(self.request(Method::GET, &format!("/logs{query}")))?).await?;
        let body: Pin<Box<dyn AsyncBufRead + Send>> =
            Box::pin(StreamReader::new(response.into_body().into_data_stream().map_err(io::Error::other)));
        Ok(Logs(body.lines()))
    }

    pub async fn create_token(&self, token: &NewToken) -> Result<Token, Error> {
        self.call(with_body(self.server_request(Method::POST, "/tokens"), token)?).await
    }

    pub async fn environments(&self) -> Result<Environments, Error> {
        self.call(without_body(self.server_request(Method::GET, "/environments"))?).await
    }

    fn server_request(&self, method: Method, path: &str) -> Builder {
        let (host, base_path) = self.endpoint.host_and_base_path();
        let request = Request::builder().method(method).uri(format!("{base_path}{path}")).header(header::HOST, host);
        self.authorization.iter().fold(request, |request, value| request.header(header::AUTHORIZATION, value))
    }

    fn request(&self, method: Method, path: &str) -> Builder {
        self.server_request(method, &format!("{}{path}", self.scope))
    }

    fn mutation(&self, method: Method, path: &str) -> Builder {
        self.request(method, path).header("prefer", "respond-async")
    }

    async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Error> {
        self.endpoint.connect().await?.send(request).await
    }

    async fn call<T: DeserializeOwned>(&self, request: Request<Full<Bytes>>) -> Result<T, Error> {
        read_json(self.send(request).await?).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.call(without_body(self.request(Method::GET, path))?).await
    }
}

fn escaped(name: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, RESERVED)
}

fn without_body(request: Builder) -> Result<Request<Full<Bytes>>, Error> {
    request.body(Full::default()).map_err(|_| Error::Configuration("a name is too long for a URL"))
}

fn with_body(request: Builder, body: &impl Serialize) -> Result<Request<Full<Bytes>>, Error> {
    let body = Full::from(Json::new(body).as_str().to_owned());
    Ok(without_body(request.header(header::CONTENT_TYPE, "application/json"))?.map(|_| body))
}

/// The lines of a log, read as they are asked for.
pub struct Logs(Lines<Pin<Box<dyn AsyncBufRead + Send>>>);

impl Logs {
    pub async fn next(&mut self) -> Result<Option<LogLine>, Error> {
        let line = self.0.next_line().await.map_err(Error::disconnected)?;
        line.map(|line| serde_json::from_str(&line).map_err(Error::Malformed)).transpose()
    }
}

impl fmt::Debug for Logs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Logs").finish_non_exhaustive()
    }
}
