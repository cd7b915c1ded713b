//! The scripted model's routes.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Fault, Script, anthropic, openai, performance::Performance};
use crate::{Api, Usage, provider::RETRY_HEADER};

const MOST_REQUEST_BYTES: usize = 32 << 20;
/// What OpenAI's and Anthropic's own clients call [`RETRY_HEADER`].
const THEIR_RETRY_HEADER: &str = "x-stainless-retry-count";

/// A request, and what became of it.
#[derive(Debug, Serialize)]
pub struct Exchange {
    /// Null if it was not JSON.
    pub request: Value,
    /// The turn that it was due, from 1.
    pub turn: Option<u64>,
    /// Whether it got one of the turn's faults.
    pub fault: bool,
    pub usage: Option<Usage>,
    /// How it differed from the script. It was refused with these words.
    pub mismatch: Option<String>,
}

struct Stage {
    script: Script,
    observer: Box<dyn Fn(Exchange) + Send + Sync>,
    /// By the hash of a request: how many faults it has had, from a client that does not count its attempts.
    faulted: Mutex<HashMap<u64, usize>>,
    hasher: RandomState,
}

/// Serves under `/v1` until it is dropped. `observer` sees each exchange before its answer is sent.
pub async fn serve(
    script: Script,
    listener: TcpListener,
    observer: impl Fn(Exchange) + Send + Sync + 'static,
) -> io::Result<()> {
    let stage = Stage { script, observer: Box::new(observer), faulted: Mutex::default(), hasher: RandomState::new() };
    let speaking = |api| post(move |State(stage), headers, body| answer(stage, api, headers, body));
    let router = Router::new()
        .route("/v1/chat/completions", speaking(Api::OpenAi))
        .route("/v1/messages", speaking(Api::Anthropic))
        .route("/v1/models", get(models))
        .fallback(async || refusal(StatusCode::NOT_FOUND, "the routes are /v1/chat/completions and /v1/messages"))
        .layer(DefaultBodyLimit::max(MOST_REQUEST_BYTES))
        .with_state(Arc::new(stage));
    axum::serve(listener, router).await
}

async fn models(State(stage): State<Arc<Stage>>, headers: HeaderMap) -> Response {
    if !stage.admits(&headers) {
        return refusal(StatusCode::UNAUTHORIZED, "the key is not the script's");
    }
    Json(json!({ "object": "list", "data": [{ "id": "scripted", "object": "model" }] })).into_response()
}

async fn answer(stage: Arc<Stage>, api: Api, headers: HeaderMap, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let heard = match api {
        Api::OpenAi => openai::hear(&request),
        Api::Anthropic => anthropic::hear(&request),
    };
    let exchange = Exchange { request, turn: None, fault: false, usage: None, mismatch: None };
    let cued = match &heard {
        _ if !stage.admits(&headers) => Err((StatusCode::UNAUTHORIZED, "the key is not the script's".into())),
        Err(why) => Err((StatusCode::BAD_REQUEST, format!("the request is malformed: {why}"))),
        Ok(heard) => stage.script.cue(heard).map_err(|why| (StatusCode::BAD_REQUEST, why)),
    };
    let performance = match cued {
        Ok(performance) => performance,
        Err((status, why)) => {
            let response = refusal(status, &why);
            (stage.observer)(Exchange { mismatch: Some(why), ..exchange });
            return response;
        }
    };
    let fault = stage.fault_due(&performance.turn.faults, &headers, &body);
    let usage = performance.usage.filter(|_| fault.is_none());
    (stage.observer)(Exchange { turn: Some(performance.number), fault: fault.is_some(), usage, ..exchange });
    if performance.turn.delay_ms > 0 {
        tokio::time::sleep(Duration::from_millis(performance.turn.delay_ms)).await;
    }
    perform(&performance, api, heard.as_ref().is_ok_and(|heard| heard.is_streamed), fault)
}

fn perform(performance: &Performance<'_>, api: Api, is_streamed: bool, fault: Option<Fault>) -> Response {
    let mut parts = match (api, is_streamed) {
        (Api::OpenAi, true) => openai::stream(performance),
        (Api::Anthropic, true) => anthropic::stream(performance),
        (Api::OpenAi, false) => vec![openai::whole(performance).to_string()],
        (Api::Anthropic, false) => vec![anthropic::whole(performance).to_string()],
    };
    match fault {
        Some(Fault::Status(status)) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            let pause = performance.turn.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
            return (pause, refusal(status, "the script has a fault here")).into_response();
        }
        Some(Fault::Cut) => parts.truncate(parts.len() / 2),
        Some(Fault::BadJson) => parts[0] = parts[0].replacen('{', "{,", 1),
        None => {}
    }
    let content_type = if is_streamed { "text/event-stream" } else { "application/json" };
    ([(header::CONTENT_TYPE, content_type)], parts.concat()).into_response()
}

/// Both protocols' clients can read it.
fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "type": "error", "error": { "type": "scripted_error", "message": message } })))
        .into_response()
}

impl Stage {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name)?.to_str().ok();
        let given = text("x-api-key").or_else(|| text("authorization")?.strip_prefix("Bearer "));
        self.script.key.as_deref().is_none_or(|key| given == Some(key))
    }

    fn fault_due(&self, faults: &[Fault], headers: &HeaderMap, body: &Bytes) -> Option<Fault> {
        let counted = [RETRY_HEADER, THEIR_RETRY_HEADER].into_iter().find_map(|name| headers.get(name));
        if let Some(retries) = counted.and_then(|count| count.to_str().ok()?.parse::<usize>().ok()) {
            return faults.get(retries).copied();
        }
        let (key, mut faulted) =
            (self.hasher.hash_one(body), self.faulted.lock().unwrap_or_else(PoisonError::into_inner));
        let retries = faulted.remove(&key).unwrap_or(0);
        let fault = *faults.get(retries)?;
        faulted.insert(key, retries + 1);
        Some(fault)
    }
}
