//! The reads of the OCI distribution API, with its token authentication.

use std::{cell::OnceCell, io::Read, sync::Arc, time::Duration};

use base64::prelude::*;
use reeve_contracts::Digest;
use reeve_sdl::registry::Wanted;
use regex_lite::Regex;
use serde::Deserialize;
use ureq::{
    Agent, Body, Proxy,
    http::{Response, StatusCode, header},
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{METADATA_BYTES, PullError, parse};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const PAGES_OF_TAGS: usize = 100;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// For one repository.
pub(super) struct Client<'a> {
    wanted: &'a Wanted,
    /// The value of an `Authorization` header that has the user's login.
    login: Option<String>,
    /// The one that the registry last asked for.
    authorization: Option<String>,
    agent: OnceCell<Agent>,
}

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Client<'a> {
    pub(super) fn new(wanted: &'a Wanted, login: Option<&String>) -> Self {
        let login = login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login)));
        Self { wanted, login, authorization: None, agent: OnceCell::new() }
    }

    pub(super) fn tags(&mut self) -> Result<Vec<String>, PullError> {
        let (mut tags, mut query) = (Vec::new(), String::new());
        for _ in 0..PAGES_OF_TAGS {
            let response = self.get(&format!("tags/list{query}"), "such repository")?;
            // Only the query of the next page is taken, so that no link leads the token elsewhere.
            let next = capture(text(&response, header::LINK), r#"<[^?>]*(\?[^>]*)>\s*;\s*rel="?next"#);
            tags.extend(parse::<Tags>(&body(response, METADATA_BYTES)?, "list of tags")?.tags.unwrap_or_default());
            let Some(next) = next else { return Ok(tags.into_iter().filter(|tag| is_tag(tag)).collect()) };
            query = next;
        }
        Err(PullError::Malformed(format!("it has more than {PAGES_OF_TAGS} pages of tags")))
    }

    /// By a tag or a digest.
    pub(super) fn manifest(&mut self, reference: &str) -> Result<Vec<u8>, PullError> {
        body(self.get(&format!("manifests/{reference}"), &format!("manifest {reference}"))?, METADATA_BYTES)
    }

    pub(super) fn blob(&mut self, digest: Digest, size: u64) -> Result<Vec<u8>, PullError> {
        body(self.get(&format!("blobs/{digest}"), &format!("blob {digest}"))?, size)
    }

    fn get(&mut self, path: &str, what: &str) -> Result<Response<Body>, PullError> {
        let scheme = if self.is_in_the_clear() { "http" } else { "https" };
        let url = format!("{scheme}://{}/v2/{}/{path}", self.wanted.registry, self.wanted.repository);
        let mut response = self.send(&url, &[], self.authorization.as_deref())?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.authorization = Some(self.answer(text(&response, header::WWW_AUTHENTICATE))?);
            response = self.send(&url, &[], self.authorization.as_deref())?;
        }
        successful(response, what)
    }

    /// The authorization that a challenge asks for.
    fn answer(&self, challenge: &str) -> Result<String, PullError> {
        if !challenge.to_ascii_lowercase().starts_with("bearer ") {
            return self.login.clone().ok_or(PullError::Denied);
        }
        let parameter = |name| capture(challenge, &format!(r#"(?i)\b{name}="([^"]*)""#));
        let realm = parameter("realm").ok_or(PullError::Denied)?;
        let scope = ("scope", format!("repository:{}:pull", self.wanted.repository));
        let query: Vec<_> =
            parameter("service").map(|service| ("service", service)).into_iter().chain([scope]).collect();
        let response = successful(self.send(&realm, &query, self.login.as_deref())?, "token service")?;
        let Grant { token, access_token } = parse(&body(response, METADATA_BYTES)?, "token")?;
        token.or(access_token).map(|token| format!("Bearer {token}")).ok_or(PullError::Denied)
    }

    /// A redirection is followed without the authorization.
    fn send(
        &self,
        url: &str,
        query: &[(&str, String)],
        authorization: Option<&str>,
    ) -> Result<Response<Body>, PullError> {
        let mut request = self.agent.get_or_init(|| self.new_agent()).get(url).query_pairs(query.iter().cloned());
        if let Some(authorization) = authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        request.call().map_err(|error| PullError::Unreachable(error.to_string()))
    }

    #[expect(deprecated, reason = "the provider with post-quantum key exchange needs aws-lc, a long C build")]
    fn new_agent(&self) -> Agent {
        let roots = rustls_native_certs::load_native_certs().certs;
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(!self.is_in_the_clear())
            .proxy(Proxy::try_from_env().filter(|_| !self.is_loopback()))
            .http_status_as_error(false)
            .user_agent(concat!("reeve/", env!("CARGO_PKG_VERSION")))
            .accept(format!("{MANIFEST_TYPE}, */*"))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT))
            .timeout_global(Some(DOWNLOAD_TIMEOUT));
        config.build().into()
    }

    fn is_in_the_clear(&self) -> bool {
        self.wanted.policy.allow_insecure_http || self.is_loopback()
    }

    fn is_loopback(&self) -> bool {
        matches!(self.wanted.registry.split_once(':'), Some(("localhost" | "127.0.0.1", _)))
    }
}

fn successful(response: Response<Body>, what: &str) -> Result<Response<Body>, PullError> {
    match response.status() {
        StatusCode::OK => Ok(response),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(PullError::Denied),
        StatusCode::NOT_FOUND => Err(PullError::Missing(what.to_owned())),
        status => Err(PullError::Unreachable(format!("it reports {status}"))),
    }
}

fn body(response: Response<Body>, limit: u64) -> Result<Vec<u8>, PullError> {
    let mut bytes = Vec::new();
    let read = response.into_body().into_reader().take(limit + 1).read_to_end(&mut bytes);
    if read.map_err(|error| PullError::Unreachable(error.to_string()))? as u64 > limit {
        return Err(PullError::Untrusted(format!("the registry sent more than the {limit} bytes that it may")));
    }
    Ok(bytes)
}

fn text(response: &Response<Body>, name: header::HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn capture(text: &str, expression: &str) -> Option<String> {
    Some(Regex::new(expression).ok()?.captures(text)?.get(1)?.as_str().to_owned())
}

fn is_tag(tag: &str) -> bool {
    !tag.is_empty() && !tag.starts_with('.') && tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
}
