use std::path::PathBuf;

use http::HeaderValue;

use crate::{
    Connection, Error, Trust,
    call::segment,
    transport::{Endpoint, accepted, read_json},
    wire::Health,
};

/// A client of one environment of one server. Each call makes its own connection, so any may be dropped.
///
/// Mutations return as soon as their operation is durable; follow it with [`events`](Self::events) or
/// [`wait`](Self::wait). The [crate's page](crate) lists the methods to start from.
#[derive(Debug, Clone)]
pub struct Client {
    pub(crate) endpoint: Endpoint,
    pub(crate) authorization: Option<HeaderValue>,
    /// What precedes the paths of an environment's routes.
    pub(crate) scope: String,
    pub(crate) idempotency_key: Option<String>,
}

/// # Choosing a server
///
/// Nothing is sent, and so no token is checked, until the first call.
impl Client {
    /// A client of the engine behind a Unix socket, which knows its owner and needs no token.
    pub fn socket(path: impl Into<PathBuf>) -> Self {
        Self::new(Endpoint::Socket(path.into()), None)
    }

    /// A client of the server at an `http://` URL, or at an `https://` one that this host's authorities vouch for.
    pub fn http(url: &str, token: &str) -> Result<Self, Error> {
        Self::at(Endpoint::from_url(url, None)?, token)
    }

    /// A client of the server at an `https://` URL, which an authority of `trust` must vouch for.
    pub fn https(url: &str, token: &str, trust: Trust) -> Result<Self, Error> {
        Self::at(Endpoint::from_url(url, Some(trust))?, token)
    }

    fn at(endpoint: Endpoint, token: &str) -> Result<Self, Error> {
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Error::Configuration("the token has a character that no token has"))?;
        authorization.set_sensitive(true);
        Ok(Self::new(endpoint, Some(authorization)))
    }

    fn new(endpoint: Endpoint, authorization: Option<HeaderValue>) -> Self {
        Self { endpoint, authorization, scope: String::new(), idempotency_key: None }
    }

    /// Addresses the environment of this name instead of the default one.
    #[must_use]
    pub fn in_environment(self, name: &str) -> Self {
        Self { scope: format!("/environments/{}", segment(name)), ..self }
    }

    /// A client of the same server's gateway, which holds an agent's token in place of this one's.
    pub fn as_agent(&self, token: &str) -> Result<Self, Error> {
        Self::at(self.endpoint.clone(), token)
    }

    /// A client for one mutation, which is safe to repeat: under the same key it gets its first receipt again.
    #[must_use]
    pub fn with_key(&self, idempotency_key: &str) -> Self {
        Self { idempotency_key: Some(idempotency_key.to_owned()), ..self.clone() }
    }

    /// Opens a connection that the server has answered on. An on-demand engine stays for as long as it is open.
    #[doc(hidden)]
    pub async fn hold(&self) -> Result<Connection, Error> {
        let mut connection = self.endpoint.connect().await?;
        let request = self.get("/health/live").server_wide().into_request()?;
        read_json::<Health>(accepted(connection.exchange(request).await?).await?).await?;
        Ok(connection)
    }
}
