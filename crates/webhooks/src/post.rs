//! One request to a receiver. No message here quotes a URL, which is often a secret.

use std::{error::Error, time::Duration};

use reeve_agents::Parcel;
use reqwest::{Method, RequestBuilder, StatusCode, Url, header::CONTENT_TYPE};

use crate::signature::Secret;

const PATIENCE: Duration = Duration::from_secs(10);

/// It follows no redirect.
pub(crate) fn request(method: Method, url: &str) -> Result<RequestBuilder, String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("its URL is no `http` or `https` URL")?;
    let client = reeve_models::http_client(&url).map_err(explain)?;
    Ok(client.request(method, url).timeout(PATIENCE).header("user-agent", "reeve"))
}

/// `expected` is by default any success.
pub(crate) async fn send(request: RequestBuilder, expected: Option<i64>) -> Result<StatusCode, String> {
    let status = request.send().await.map_err(explain)?.status();
    match expected {
        Some(expected) if expected == i64::from(status.as_u16()) => Ok(status),
        Some(expected) => Err(format!("it answered {status}, and not {expected}")),
        None if status.is_success() => Ok(status),
        None if status.is_redirection() => Err(format!("it answered {status}, and no redirect is followed")),
        None => Err(format!("it answered {status}")),
    }
}

/// Signs with the secret as it is now, so that a new one holds for what is still waiting.
pub(crate) async fn deliver(parcel: Parcel, id: &str, event: &str) -> Result<StatusCode, String> {
    let signature = Secret::from_variable(&parcel.secret_env)?.sign(parcel.body.as_bytes());
    let request = request(Method::POST, &parcel.url)?
        .header(CONTENT_TYPE, "application/json")
        .header("x-reeve-delivery", id)
        .header("x-reeve-event", event)
        .header(parcel.header, signature);
    send(request.body(parcel.body), None).await
}

fn explain(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("it did not answer in {} s", PATIENCE.as_secs());
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    format!("the request failed: {}", causes.last().map(ToString::to_string).unwrap_or_default())
}
