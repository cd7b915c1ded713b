use std::fmt::Write;

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Request},
};
use reeve_api::Server;
use reeve_backend_sim::{Call, Fault, SimBackend};
use reeve_client::Client;
use reeve_contracts::Role;
use reeve_engine::{Actor, Config, Engine, StateDirectory};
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
    sim: SimBackend,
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
        let operator = engine.create_token(&Actor::owner(), Role::Operator, Some("ada")).await.unwrap();
        let server = Server::new(engine.clone()).with_max_body(MAX_BODY);
        Self { router: server.router(), server, engine, operator, directory, sim }
    }

    pub(crate) async fn token(&self, role: Role) -> String {
        self.engine.create_token(&Actor::owner(), role, None).await.unwrap()
    }

    /// Makes the next call for the node `web` go wrong.
    pub(crate) fn break_web(&self, fault: Fault) {
        self.sim.inject(Call::Apply, &"provision.node.web".parse().unwrap(), fault);
    }

    /// An operator's client, through a real listener.
    pub(crate) async fn client(&self) -> Client {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        self.server.listen(listener);
        Client::http(&url, &self.operator).unwrap()
    }

    /// Sends `METHOD /path` with these headers and no others.
    pub(crate) async fn raw(&self, route: &str, headers: &[(&str, &str)], body: impl Into<Body>) -> Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (parts, body) = self.router.clone().oneshot(request.body(body.into()).unwrap()).await.unwrap().into_parts();
        let body = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).unwrap();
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
