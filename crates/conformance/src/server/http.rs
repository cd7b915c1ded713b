//! Requests to a server, and what must hold of every reply.

use std::{fmt, time::Duration};

use bytes::Bytes;
use http::{Method, StatusCode, header};
use reeve_client::Client;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    documents,
    halt::{Fault, Halt, Judged, Patience},
};

const REVISION: &str = "x-raes-snapshot-revision";
const WRONG_TOKEN: &str = "not-a-token-that-any-server-knows";
/// What a server that is busy is given before the same request is sent again.
const RESPITE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Token {
    #[default]
    Ours,
    None,
    Wrong,
}

#[derive(Debug, Clone)]
pub(super) struct Request {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) body: Option<String>,
    pub(super) key: Option<String>,
    pub(super) token: Token,
}

impl Request {
    pub(super) fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, path: path.into(), body: None, key: None, token: Token::Ours }
    }

    pub(super) fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    pub(super) fn post(path: impl Into<String>, body: &Value) -> Self {
        Self { body: Some(body.to_string()), ..Self::new(Method::POST, path) }
    }

    fn to_http(&self) -> Judged<http::Request<Bytes>> {
        // A server that can answer before an operation ends is asked to, so that its earlier states can be seen.
        let headers = [
            ("prefer", (self.method != Method::GET).then(|| "respond-async".to_owned())),
            ("content-type", self.body.as_ref().map(|_| "application/json".to_owned())),
            ("idempotency-key", self.key.clone()),
            ("authorization", (self.token == Token::None).then(String::new)),
            ("authorization", (self.token == Token::Wrong).then(|| format!("Bearer {WRONG_TOKEN}"))),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let request = http::Request::builder().method(&self.method).uri(&self.path);
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        request.body(self.body.clone().unwrap_or_default().into()).map_err(|error| Fault::CaseInvalid.because(error))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Http {
    pub(super) client: Client,
    pub(super) patience: Patience,
}

#[derive(Debug)]
pub(super) struct Reply {
    to: String,
    pub(super) status: StatusCode,
    /// `None` unless it is JSON, and says so.
    body: Option<Value>,
    revision: Option<u64>,
}

impl Http {
    pub(super) async fn send(&self, request: &Request) -> Judged<Reply> {
        self.patience.go_on()?;
        let exchange = async {
            loop {
                match self.client.exchange(request.to_http()?).await {
                    Ok(reply) if matches!(reply.status().as_u16(), 429 | 503) => tokio::time::sleep(RESPITE).await,
                    Ok(reply) => return Ok(reply),
                    Err(error) => return Err(lost(request, error)),
                }
            }
        };
        let reply = self.patience.wait(request, exchange).await??;
        let text = String::from_utf8_lossy(reply.body());
        // Plans have a rule of their own.
        if request.path != "/plans" {
            documents::keeps_secret(format!("the reply to {request}"), &text)?;
        }
        Fault::SecretDisclosed
            .unless(!text.contains(WRONG_TOKEN), format!("the reply to {request} repeats a token"))?;
        let header = |name: &str| reply.headers().get(name).and_then(|value| value.to_str().ok());
        let is_json = header(header::CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("application/json"));
        Ok(Reply {
            to: request.to_string(),
            status: reply.status(),
            body: serde_json::from_str(&text).ok().filter(|_| is_json),
            revision: header(REVISION).and_then(|text| text.parse().ok()),
        })
    }

    /// The body of a reply that must be 200 and obey `contract`.
    pub(super) async fn fetch(&self, request: &Request, contract: &str) -> Judged<Value> {
        self.send(request).await?.document(contract)
    }

    pub(super) async fn snapshot(&self) -> Judged<Snapshot> {
        let reply = self.send(&Request::get("/snapshot")).await?;
        let (revision, document) = (reply.revision, reply.document("runtime-snapshot-v1")?);
        let revision =
            revision.ok_or_else(|| Fault::WrongAnswer.because(format!("GET /snapshot has no {REVISION}")))?;
        Ok(Snapshot { revision, document })
    }
}

pub(super) fn lost(request: impl fmt::Display, error: reeve_client::Error) -> Halt {
    match error {
        reeve_client::Error::Connect { .. } => Halt::Unable(crate::Error::Unreachable(error)),
        _ => Fault::CallFailed.because(format!("{request} failed: {error}")),
    }
}

impl Reply {
    pub(super) fn expect(self, status: u16) -> Judged<Value> {
        let Self { to, status: found, body, .. } = self;
        let detail = body.as_ref().and_then(|body| body["detail"].as_str());
        let why = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
        Fault::WrongAnswer.unless(found == status, format!("{to} answered {}, not {status}{why}", found.as_u16()))?;
        let explained = found.is_success() || detail.is_some();
        Fault::ContractBroken.unless(explained, format!("the {status} for {to} has no `detail` that is text"))?;
        body.ok_or_else(|| Fault::ContractBroken.because(format!("the reply to {to} is not JSON")))
    }

    pub(super) fn document(self, contract: &str) -> Judged<Value> {
        let what = format!("the reply to {}", self.to);
        let body = self.expect(200)?;
        documents::obeys(contract, what, &body).map(|()| body)
    }
}

#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) revision: u64,
    pub(super) document: Value,
}

impl Snapshot {
    /// Each entry's address and payload. Its `status` may change by itself.
    pub(super) fn payloads(&self) -> std::collections::BTreeMap<&str, &Value> {
        let entries = self.document["entries"].as_object().into_iter().flatten();
        entries.map(|(address, entry)| (address.as_str(), &entry["payload"])).collect()
    }
}
