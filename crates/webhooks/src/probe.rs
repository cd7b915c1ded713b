//! Tries a webhook's other end, with the variables of this process.

use reeve_agents::Parcel;
use reeve_engine::now;
use reeve_sdl::{Scenario, project::TestRequest, side_file::Webhook};
use regex_lite::Regex;
use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use serde_json::{Value, json};

use crate::post;

const PING: &str = "ping";

/// Sends its integration's `test` request, and a signed `ping` to its `url`, as far as it has those.
///
/// Gives what each was, with the status that it got or what went wrong.
pub async fn probe(scenario: &Scenario, webhook: &Webhook) -> Vec<(&'static str, Result<String, String>)> {
    let mut results = Vec::new();
    let integration = webhook.integration.as_ref().and_then(|name| scenario.project().integrations.get(name));
    if let Some(test) = integration.and_then(|it| it.test.as_ref()) {
        let sent = async { post::send(test_request(test, webhook)?, test.expect.status).await };
        results.push(("its integration's test", sent.await));
    }
    if let Some(url) = webhook.url.clone() {
        let id = format!("{PING}-{}", now().as_micros());
        let body = json!({"id": id, "event": PING, "at": now(), "data": {}}).to_string();
        let parcel = Parcel { url, header: webhook.header.clone(), secret_env: webhook.secret_env.clone(), body };
        results.push(("a signed ping", post::deliver(parcel, &id, PING).await));
    }
    results.into_iter().map(|(what, result)| (what, result.map(|status| format!("it answered {status}")))).collect()
}

fn test_request(test: &TestRequest, webhook: &Webhook) -> Result<RequestBuilder, String> {
    let fill = |text: &str| fill(text, webhook);
    let method = test.method.as_deref().unwrap_or(if test.body.is_null() { "GET" } else { "POST" });
    let method = Method::from_bytes(method.to_uppercase().as_bytes()).map_err(|_| "its `method` is no HTTP method")?;
    let mut request =
        post::request(method, &fill(test.url.as_ref().or(test.endpoint.as_ref()).ok_or("it has no `url`")?)?)?;
    for (name, value) in &test.headers {
        request = request.header(name, fill(value)?);
    }
    request = match test.auth.as_deref().map(|auth| auth.splitn(3, ':').collect::<Vec<_>>()).as_deref() {
        None => request,
        Some(["bearer", token @ ..]) => request.bearer_auth(fill(&token.join(":"))?),
        Some(["basic", user, password]) => request.basic_auth(fill(user)?, Some(fill(password)?)),
        Some(_) => return Err("its `auth` must be `bearer:TOKEN` or `basic:USER:PASSWORD`".into()),
    };
    if test.body.is_null() {
        return Ok(request);
    }
    // Values go into the texts of the parsed body, so that none can change its shape.
    let mut body = match &test.body {
        Value::String(text) => serde_json::from_str(text).map_err(|_| "its `body` is not JSON")?,
        other => other.clone(),
    };
    let mut waiting = vec![&mut body];
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => *text = fill(text)?,
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => waiting.extend(fields.values_mut()),
            _ => {}
        }
    }
    let is_typed = test.headers.keys().any(|name| name.eq_ignore_ascii_case(CONTENT_TYPE.as_str()));
    Ok(if is_typed { request.body(body.to_string()) } else { request.json(&body) })
}

/// Replaces each `${NAME}`. An integration's file reaches no variable that the side file does not name.
fn fill(text: &str, webhook: &Webhook) -> Result<String, String> {
    let placeholder = Regex::new(r"\$\{(\w+)\}").expect("the expression is valid");
    let (mut filled, mut done) = (String::new(), 0);
    for found in placeholder.find_iter(text) {
        let name = &text[found.start() + 2..found.end() - 1];
        let value = if webhook.config_env.iter().chain([&webhook.secret_env]).any(|it| it == name) {
            std::env::var(name).map_err(|_| format!("it needs {name}, which is not set"))?
        } else {
            let value =
                webhook.config.get(name).ok_or_else(|| format!("`{name}` is in neither `config` nor `config_env`"))?;
            value.as_str().map_or_else(|| value.to_string(), str::to_owned)
        };
        filled.extend([&text[done..found.start()], &value]);
        done = found.end();
    }
    Ok(filled + &text[done..])
}
