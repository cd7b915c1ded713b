use std::fmt::Write;

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Request},
    response::Response,
};
use futures_util::StreamExt;
use reeve_api::{Limits, Server};
use reeve_backend_sim::{Call, Fault, SimBackend};
use reeve_client::{Client, wire::Token};
use reeve_contracts::Role;
use reeve_engine::{Actor, Config, Engine, NewToken, StateDirectory};
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tower::ServiceExt;

pub(crate) const LAB: &str = "\
name: lab
nodes:
  lan: {type: switch}
  web: {type: compute}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
  web: {links: [lan]}
content:
  motd: {type: file, target: web, path: /etc/motd, text: hello}
";
pub(crate) const MAX_BODY: usize = 1 << 20;
pub(crate) const ASYNC: (&str, &str) = ("prefer", "respond-async");

pub(crate) struct Api {
    pub(crate) server: Server,
    pub(crate) engine: Engine,
    pub(crate) operator: String,
    pub(crate) directory: TempDir,
    pub(crate) sim: SimBackend,
    router: Router,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

impl Reply {
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    /// Checks the status and the shape of an error, and returns its `detail`.
    #[track_caller]
    pub(crate) fn refused(&self, status: u16) -> &str {
        assert_eq!(self.status, status, "{}", self.body);
        self.body["detail"].as_str().unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

impl Api {
    pub(crate) async fn new() -> Self {
        Self::with(|config| config).await
    }

    pub(crate) async fn with(configure: impl FnOnce(Config) -> Config) -> Self {
        let (directory, sim) = (TempDir::new().unwrap(), SimBackend::new());
        let state = StateDirectory::claim(directory.path()).unwrap();
        let engine = Engine::open(state, configure(Config::new("sim", sim.clone()))).await.unwrap();
        let operator =
            engine.create_token(&Actor::owner(), NewToken::new(Role::Operator).named("ada")).await.unwrap().token;
        let mut limits = Limits::default();
        limits.max_body_bytes = MAX_BODY;
        let server = Server::with_limits(engine.clone(), limits);
        Self { router: server.router(), server, engine, operator, directory, sim }
    }

    pub(crate) async fn token(&self, role: Role) -> String {
        self.issue(NewToken::new(role)).await.token
    }

    pub(crate) async fn issue(&self, token: NewToken) -> Token {
        self.engine.create_token(&Actor::owner(), token).await.unwrap()
    }

    /// An operator's, once its second has passed.
    pub(crate) async fn expired_token(&self) -> String {
        let mut brief = NewToken::new(Role::Operator);
        brief.expires_in_seconds = Some(1);
        let token = self.issue(brief).await.token;
        if let Ok(holder) = self.engine.authenticate(&token).await {
            self.engine.lapse_of(&holder).await;
        }
        token
    }

    /// The same engine behind other limits.
    pub(crate) fn limited(self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        change(&mut limits);
        let server = Server::with_limits(self.engine.clone(), limits);
        Self { router: server.router(), server, ..self }
    }

    /// Makes the next call for the node `web` go wrong.
    pub(crate) fn break_web(&self, fault: Fault) {
        self.sim.inject(Call::Apply, &"provision.node.web".parse().unwrap(), fault);
    }

    /// An operator's client, through a real listener.
    pub(crate) async fn client(&self) -> Client {
        self.client_as(&self.operator).await
    }

    pub(crate) async fn client_as(&self, token: &str) -> Client {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        self.server.listen(listener);
        Client::http(&url, token).unwrap()
    }

    async fn answer(&self, route: &str, headers: &[(&str, &str)], body: Body) -> Response {
        let (method, path) = route.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.router.clone().oneshot(request.body(body).unwrap()).await.unwrap()
    }

    /// The operator's request for a stream. Each call of what it returns gives the next piece of text.
    pub(crate) async fn stream(&self, route: &str, headers: &[(&str, &str)]) -> impl AsyncFnMut() -> Option<String> {
        let bearer = format!("Bearer {}", self.operator);
        let reply = self.answer(route, &[&[("authorization", &*bearer)], headers].concat(), Body::empty()).await;
        let mut pieces = reply.into_body().into_data_stream();
        async move || Some(String::from_utf8(pieces.next().await?.unwrap().into()).unwrap())
    }

    /// Sends `METHOD /path` with these headers and no others.
    pub(crate) async fn raw(&self, route: &str, headers: &[(&str, &str)], body: impl Into<Body>) -> Reply {
        let (parts, body) = self.answer(route, headers, body.into()).await.into_parts();
        // A stream may never end.
        let body = match parts.headers["content-type"] == "application/json" {
            true => serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap(),
            false => Value::Null,
        };
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }

    pub(crate) async fn send_as(&self, token: &str, route: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let bearer = format!("Bearer {token}");
        self.raw(route, &[&[("authorization", &*bearer)], headers].concat(), body.to_owned()).await
    }

    pub(crate) async fn send(&self, route: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        self.send_as(&self.operator, route, headers, body).await
    }

    pub(crate) async fn json(&self, route: &str, body: &Value) -> Reply {
        self.send(route, &[("content-type", "application/json")], &body.to_string()).await
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "").await
    }

    /// The status of the operation that a reply admitted.
    pub(crate) async fn status_of(&self, reply: &Reply) -> Value {
        self.get(reply.header("location")).await.ok()
    }
}

/// A scenario of so many bare nodes.
pub(crate) fn nodes(count: usize) -> String {
    (0..count).fold("name: many\nnodes:\n".to_owned(), |mut text, number| {
        writeln!(text, "  n{number}: {{type: compute}}").unwrap();
        text
    })
}

pub(crate) fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

/// One field of each object in a list.
pub(crate) fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[name]).collect()
}
