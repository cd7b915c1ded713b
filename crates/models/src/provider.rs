//! A model behind an HTTP endpoint. Nothing about it is guessed: not its protocol, its URL or its key.

use std::{fmt, net::IpAddr, time::Duration};

use futures_util::StreamExt;
use genai::{
    ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{ChatOptions, ChatResponseFormat, ChatStreamEvent, ToolChoice},
    resolver::{AuthData, Endpoint},
};
use reqwest::Url;
use serde_json::json;

use crate::{Error, Model, Piece, Reply, Request, Watcher, fault::Fault, translate};

/// Counts the attempts before this one, as the providers' own clients do.
pub(crate) const RETRY_HEADER: &str = "x-retry-count";
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// A model on a processor may take this long over a prompt before its first token.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const MOST_REPLY_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Chat completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

pub struct Provider {
    api: Api,
    base_url: Url,
    model: String,
    key: Option<String>,
    http: reqwest::Client,
    genai: genai::Client,
}

impl Provider {
    /// `base_url` is what comes before `chat/completions` or `messages`. Nothing is dialled yet.
    pub fn new(api: Api, base_url: &str, model: &str, key: Option<&str>) -> Result<Self, Error> {
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none();
        let base_url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url.filter(is_plain).ok_or_else(|| {
            Error::Configuration(
                "a model's URL has the form http://HOST/PATH or https://HOST/PATH, with no user".into(),
            )
        })?;
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::Configuration("the model's key has a character that no key has".into()));
        }
        let unable = |error: &dyn fmt::Display| Error::Configuration(format!("cannot make an HTTP client: {error}"));
        let http = http_client(&base_url).map_err(|error| unable(&error))?;
        let genai = genai::Client::builder().with_reqwest(http.clone()).build().map_err(|error| unable(&error))?;
        Ok(Self { api, base_url, model: model.to_owned(), key: key.map(str::to_owned), http, genai })
    }

    /// Asks, once and at no cost, for the list of models, to learn whether the server is there and takes the key.
    pub async fn check(&self) -> Result<(), Error> {
        let request = self.http.get(self.url("models")).timeout(CONNECT_PATIENCE);
        let request = self.headers().into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let fault = match request.send().await.map(|response| response.status()) {
            Ok(status) if status.is_success() => return Ok(()),
            Ok(status) => Fault::lasting(status.to_string()),
            Err(error) => Fault::of_transport(&error),
        };
        Err(Error::Refused { url: self.shown_url(), why: fault.words(self.key.as_deref()) })
    }

    fn url(&self, route: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{route}", url.path().trim_end_matches('/')));
        url
    }

    /// A query may hold a key.
    fn shown_url(&self) -> String {
        format!("{}{}", self.base_url.origin().ascii_serialization(), self.base_url.path())
    }

    fn headers(&self) -> Vec<(String, String)> {
        let headers = match self.api {
            Api::OpenAi => vec![("authorization", self.key.as_ref().map(|key| format!("Bearer {key}")))],
            Api::Anthropic => vec![("x-api-key", self.key.clone()), ("anthropic-version", Some("2023-06-01".into()))],
        };
        headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    fn target(&self, retries: u32) -> ServiceTarget {
        let (adapter, route) = match self.api {
            Api::OpenAi => (AdapterKind::OpenAI, "chat/completions"),
            Api::Anthropic => (AdapterKind::Anthropic, "messages"),
        };
        let mut headers = self.headers();
        headers.push((RETRY_HEADER.into(), retries.to_string()));
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.base_url.as_str()),
            auth: AuthData::RequestOverride { url: self.url(route).into(), headers: headers.into() },
            // `genai` would read the end of a name such as `qwen3-max` as an option. `options` sends the true name.
            model: ModelIden::new(adapter, format!("{}.", self.model)),
        }
    }

    fn options(&self, request: &Request) -> ChatOptions {
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true)
            .with_max_tokens(request.max_tokens)
            .with_extra_body(json!({ "model": self.model }));
        options.temperature = request.temperature;
        options.response_format = request.json.then_some(ChatResponseFormat::JsonMode);
        options.tool_choice = (request.forbids_calls && !request.tools.is_empty()).then_some(ToolChoice::None);
        options
    }

    async fn attempt(&self, request: &Request, retries: u32, watcher: &mut Watcher<'_>) -> Result<Reply, Fault> {
        let (chat, options) = (translate::request(self.api, request), self.options(request));
        let mut stream = self.genai.exec_chat_stream(self.target(retries), chat, Some(&options)).await?.stream;
        let (mut said, mut arguments) = (0, 0);
        while let Some(event) = stream.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => {
                    said += chunk.content.len();
                    watcher(Piece::Text(&chunk.content));
                }
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    said += chunk.content.len();
                    watcher(Piece::Thinking(&chunk.content));
                }
                // Each of these has all the arguments so far.
                ChatStreamEvent::ToolCallChunk(it) => {
                    arguments = it.tool_call.fn_arguments.as_str().map_or(0, str::len)
                }
                ChatStreamEvent::End(end) => return Ok(translate::reply(end)),
                _ => {}
            }
            if said + arguments > MOST_REPLY_BYTES {
                return Err(Fault::lasting(format!("its reply is longer than {} MiB", MOST_REPLY_BYTES >> 20)));
            }
        }
        Err(Fault::passing("its stream ended before the reply did"))
    }
}

#[async_trait::async_trait]
impl Model for Provider {
    async fn reply(&self, request: &Request, watcher: &mut Watcher<'_>) -> Result<Reply, Error> {
        let mut retries = 0;
        loop {
            let fault = match self.attempt(request, retries, watcher).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            let (url, why) = (self.shown_url(), fault.words(self.key.as_deref()));
            let pause = match fault.pause(retries) {
                Some(pause) => pause,
                None if fault.may_pass => return Err(Error::Unavailable { url, attempts: retries + 1, why }),
                None => return Err(Error::Refused { url, why }),
            };
            watcher(Piece::Retry { pause, why: &why });
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("url", &self.shown_url()).field("model", &self.model).finish_non_exhaustive()
    }
}

/// A client for requests to `url`. It follows no redirect, which would carry a key elsewhere.
pub fn http_client(url: &Url) -> reqwest::Result<reqwest::Client> {
    let mut roots = rustls::RootCertStore::empty();
    if url.scheme() == "https" {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but the other provider needs a long C build")]
    let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .read_timeout(LONGEST_SILENCE);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_here = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if is_here { builder.no_proxy() } else { builder }.build()
}
