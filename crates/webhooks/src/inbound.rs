//! A request that comes in: its signature first, then whether its body is news, and only then what it says.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reeve_agents::WEBHOOK_SOURCE;
use reeve_contracts::{Digest, Json};
use reeve_engine::{Actor, Custody, Environment, EnvironmentName, Error, now};
use reeve_sdl::{
    model::Map,
    pipeline::{InputTemplate, yaml_text},
    side_file::Webhook,
};
use reeve_store::HeardRecord;
use reeve_wire::{mail::Letter, pipelines::NewPipelineRun, webhooks::WebhookReceipt};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::{Webhooks, lock, signature::Secret};

pub const MAX_BODY_BYTES: usize = 1 << 20;
const DAY: Duration = Duration::from_secs(86_400);

/// One for each environment that has been asked while something was up in it.
#[derive(Debug, Default)]
pub(crate) struct Doors(Mutex<HashMap<EnvironmentName, Arc<Door>>>);

#[derive(Debug, Default)]
struct Door {
    /// The tables of the scenario with that digest, so that a stranger cannot have it compiled again and again.
    tables: tokio::sync::Mutex<Option<(Digest, Map<Webhook>)>>,
    /// Held while a body is acted on, so that its twin waits for the result.
    turn: tokio::sync::Mutex<()>,
}

/// A body that its webhook's secret has signed. Only [`Webhooks::verify`] makes one.
#[derive(Debug)]
pub struct Verified {
    custody: Custody,
    door: Arc<Door>,
    name: String,
    webhook: Webhook,
    body: Vec<u8>,
}

/// Why a request is turned away. It is for the audit trail: the sender must not learn which it was.
#[derive(Debug)]
pub struct Refusal(pub String);

impl Webhooks {
    pub async fn verify(
        &self,
        environment: &Environment,
        name: &str,
        headers: &HeaderMap,
        body: Vec<u8>,
    ) -> Result<Result<Verified, Refusal>, Error> {
        let unknown = || Ok(Err(Refusal("no webhook of that name takes requests".into())));
        let record = self.engine().store().environment(environment.name().as_str()).await?;
        let Some(scenario) = record.and_then(|record| record.desired) else {
            lock(&self.doors.0).remove(environment.name());
            return unknown();
        };
        let door = lock(&self.doors.0).entry(environment.name().clone()).or_default().clone();
        let custody = environment.custody().await?;
        let found = {
            let mut tables = door.tables.lock().await;
            if tables.as_ref().is_none_or(|(digest, _)| *digest != scenario) {
                *tables = Some((scenario, custody.scene(scenario).await?.scenario().side_file().webhook.clone()));
            }
            tables.as_ref().and_then(|(_, tables)| tables.get(name)).filter(|it| it.takes_requests()).cloned()
        };
        let Some(webhook) = found else { return unknown() };
        let why = match (Secret::from_variable(&webhook.secret_env), headers.get(&webhook.header)) {
            (Err(why), _) => why,
            (_, None) => format!("the request has no `{}`", webhook.header),
            (Ok(secret), Some(signature)) => {
                if secret.has_signed(&body, signature.as_bytes()) {
                    return Ok(Ok(Verified { custody, door, name: name.to_owned(), webhook, body }));
                }
                "the signature is not that of the body".to_owned()
            }
        };
        Ok(Err(Refusal(format!("webhook `{name}`: {why}"))))
    }

    /// Acts on a body once, however often it comes within a day.
    pub async fn receive(&self, request: Verified) -> Result<WebhookReceipt, Error> {
        let webhooks = self.clone();
        // A sender who hangs up must not leave it half done.
        request.custody.clone().spawn(async move { webhooks.receive_once(request).await }).await
    }

    async fn receive_once(&self, request: Verified) -> Result<WebhookReceipt, Error> {
        let Verified { custody, door, name, body, .. } = &request;
        let payload: Value = serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
            .map_err(|error| Error::Malformed(format!("the body is not JSON: {error}")))?;
        let (store, environment) = (custody.store(), custody.environment().name().as_str());
        let (key, digest, _turn) = ((environment, name.as_str()), store.keyed_digest(body), door.turn.lock().await);
        let yesterday = now().saturating_sub(DAY);
        let mut heard = match store.heard_body(key, digest).await?.filter(|heard| heard.received_at >= yesterday) {
            Some(HeardRecord { result: Some(result), .. }) => {
                return result.parse().map_err(|_| Error::Store("a webhook's earlier result cannot be read".into()));
            }
            Some(unfinished) => unfinished,
            None => {
                let heard = HeardRecord { received_at: now(), result: None };
                let forget = store.forget_heard_bodies(environment, yesterday);
                custody.write(vec![forget, store.put_heard_body(key, digest, &heard)]).await?;
                heard
            }
        };
        // The same after a crash, and another on a later day.
        let once = format!("{WEBHOOK_SOURCE}{name}:{}:{}", digest.hex(), heard.received_at.as_micros());
        let receipt = self.act(&request, payload, &once).await?;
        heard.result = Some(Json::new(&receipt));
        custody.write(vec![store.put_heard_body(key, digest, &heard)]).await.map(|()| receipt)
    }

    async fn act(&self, request: &Verified, payload: Value, key: &str) -> Result<WebhookReceipt, Error> {
        let (Verified { name, webhook, .. }, environment) = (request, request.custody.environment());
        let (values, actor) = (json!({"payload": payload}), Actor::runner());
        let render = |template: &Option<InputTemplate>| template.as_ref().map(|it| it.render(&values));
        if !webhook.when.iter().all(|condition| condition.holds(&values)) {
            return Ok(WebhookReceipt::Ignored {});
        }
        if let Some(pipeline) = &webhook.pipeline {
            let mut run = NewPipelineRun::new(pipeline, render(&webhook.input).unwrap_or(payload));
            (run.node, run.user, run.directory) =
                (webhook.node.clone(), webhook.user.clone(), webhook.directory.clone());
            let started = self.pipelines.start(&actor, environment, run, Some(key)).await?;
            return Ok(WebhookReceipt::Started { run_id: started.run_id });
        }
        let text =
            |value: Value| if value.is_number() || value.is_boolean() { value.to_string() } else { yaml_text(&value) };
        let mut letter =
            Letter::new(render(&webhook.message).map_or_else(|| format!("A request to the webhook `{name}`."), text));
        letter.payload = webhook.message.is_none().then_some(payload);
        letter.source = Some(format!("{WEBHOOK_SOURCE}{name}"));
        letter.contact =
            Some(render(&webhook.contact).map(text).filter(|it| !it.is_empty()).unwrap_or_else(|| name.clone()));
        let participant = webhook.participant.as_deref().unwrap_or_default();
        let mailed = self.pipelines.gateway().mail(&actor, environment, participant, letter, Some(key)).await?;
        Ok(WebhookReceipt::Mailed { mail_id: mailed.id })
    }
}
