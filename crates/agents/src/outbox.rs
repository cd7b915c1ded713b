//! Puts events in the outbox of each webhook that wants them. Sending them is the job of a layer above.

use std::{fmt, sync::Arc};

use reeve_contracts::Json;
use reeve_engine::{Engine, Environment, Error, Scene, now};
use reeve_sdl::side_file::{Webhook, WebhookEvent};
use reeve_store::{DeliveryRecord, Write};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Gateway,
    gateway::{mask_within, new_id},
};

/// Followed by a webhook's name, the `source` of the mail that it brings.
pub const WEBHOOK_SOURCE: &str = "webhook:";

/// All that it takes to send an event, even once its scenario is gone.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub url: String,
    pub header: String,
    pub secret_env: String,
    pub body: String,
}

impl fmt::Debug for Parcel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Parcel(..)")
    }
}

/// Whoever sends what is in the outbox. It must not hold the gateway.
pub trait Courier: fmt::Debug + Send + Sync {
    /// Called inside the transaction that gives the webhook something to send, so it must not block.
    fn wake(self: Arc<Self>, engine: &Engine, environment: &Environment, webhook: &str);
}

impl Gateway {
    /// What to add to the transaction that records an event. `data` is called only if a webhook wants it.
    pub fn announce(
        &self,
        (environment, scene): (&Environment, &Scene),
        event: WebhookEvent,
        data: impl FnOnce() -> Value,
    ) -> Result<Vec<Write>, Error> {
        let webhooks = scene.scenario().side_file().webhook.iter();
        let mut wanting = webhooks.filter(|(_, it)| it.url.is_some() && it.events.contains(&event)).peekable();
        let Some(mut data) = wanting.peek().map(|_| data()) else { return Ok(Vec::new()) };
        mask_within(scene, &mut data);
        // An answer goes back only by the way that its question came.
        let source = data["source"].as_str().filter(|_| event == WebhookEvent::Mail);
        let is_on_the_way = |name: &str| source.is_none_or(|source| source.strip_prefix(WEBHOOK_SOURCE) == Some(name));
        let mut writes = Vec::new();
        for (name, Webhook { url, header, secret_env, .. }) in wanting.filter(|(name, _)| is_on_the_way(name)) {
            let (id, at) = (new_id::<8>("delivery")?, now());
            let body =
                json!({"id": id, "event": event, "environment": environment.name().as_str(), "at": at, "data": data});
            let (url, header, secret_env) = (url.clone().unwrap_or_default(), header.clone(), secret_env.clone());
            let delivery = DeliveryRecord {
                id,
                webhook: name.clone(),
                event: event.to_string(),
                queued_at: at,
                attempts: 0,
                due_at: Some(at),
                problem: None,
                parcel: Json::new(&Parcel { url, header, secret_env, body: body.to_string() }),
            };
            writes.push(self.engine().store().put_delivery(environment.name().as_str(), &delivery)?);
            let (courier, engine, environment) = (self.courier(), self.engine().clone(), environment.clone());
            writes.push(Write::late(move || {
                courier?.wake(&engine, &environment, &delivery.webhook);
                None
            }));
        }
        Ok(writes)
    }
}
