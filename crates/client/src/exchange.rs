use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use http_body_util::{BodyExt, Full, Limited};

use crate::{Client, Error};

const MAX_REPLY_BYTES: usize = 256 << 20;

/// # Any other request
impl Client {
    /// Sends any request and returns its reply whatever the status, for a caller who judges a server.
    ///
    /// The URI is a path under the client's environment. The client's token is sent unless the request has an
    /// `Authorization` of its own; an empty one means none at all.
    pub async fn exchange(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        let unsendable = || Error::Configuration("the request's URI must be a path");
        let mut request = request.map(Full::new);
        let uri = format!("{}{}{}", self.endpoint.base_path(), self.scope, request.uri());
        *request.uri_mut() = uri.parse().map_err(|_| unsendable())?;
        let headers = request.headers_mut();
        headers.insert(header::HOST, HeaderValue::from_str(self.endpoint.host()).map_err(|_| unsendable())?);
        let authorization = headers.remove(header::AUTHORIZATION).or_else(|| self.authorization.clone());
        headers.extend(authorization.filter(|value| !value.is_empty()).map(|value| (header::AUTHORIZATION, value)));

        let (head, body) = self.endpoint.connect().await?.exchange(request).await?.into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(Error::Disconnected)?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }

    /// Passes on an agent's request to `/gateway`. Its own token names its environment, and this client's is not sent.
    #[doc(hidden)]
    pub async fn relay(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        Self { authorization: None, scope: String::new(), ..self.clone() }.exchange(request).await
    }
}
