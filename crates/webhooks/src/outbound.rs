//! Empties the outbox: each delivery at least once, and one at a time for each webhook.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use reeve_agents::Courier;
use reeve_engine::{Actor, Backoff, Custody, Engine, Environment, EnvironmentName, Error, Permission, now};
use reeve_store::DeliveryRecord;
use reeve_wire::webhooks::{Deliveries, Delivery, DeliveryState};
use tokio_util::task::AbortOnDropHandle;

use crate::{Webhooks, lock, post};

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_mins(5) };
/// A delivery that fails when it is this old is given up.
const PERSISTENCE: Duration = Duration::from_hours(1);
const LISTED: u64 = 200;

#[derive(Debug, Default)]
pub(crate) struct Rounds(Mutex<HashMap<(EnvironmentName, String), Weak<Round>>>);

/// Locked while a webhook's deliveries are made. Otherwise it has the task that waits until the next is due.
type Round = tokio::sync::Mutex<Option<AbortOnDropHandle<()>>>;

impl Rounds {
    fn of(&self, environment: &Environment, webhook: &str) -> Arc<Round> {
        let mut rounds = lock(&self.0);
        rounds.retain(|_, round| round.strong_count() > 0);
        let known = rounds.entry((environment.name().clone(), webhook.to_owned())).or_default();
        let round = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&round);
        round
    }
}

impl Courier for Rounds {
    /// An attempt keeps an on-demand engine from leaving, and the pause before the next does not.
    fn wake(self: Arc<Self>, engine: &Engine, environment: &Environment, webhook: &str) {
        let (round, engine) = (self.of(environment, webhook), engine.clone());
        let (environment, webhook) = (environment.clone(), webhook.to_owned());
        engine.clone().spawn(async move {
            let mut alarm = round.lock().await;
            let pause = match deliver_due(&environment, &webhook).await {
                Ok(pause) => pause,
                Err(Error::ShuttingDown | Error::TakenOver | Error::NotFound(_)) => None,
                Err(error) => {
                    tracing::warn!(webhook, "cannot read or write its outbox: {error}");
                    Some(BACKOFF.first)
                }
            };
            let kept = round.clone();
            *alarm = pause.map(|pause| {
                AbortOnDropHandle::new(tokio::spawn(async move {
                    if tokio::time::timeout(pause, engine.shutting_down()).await.is_err() {
                        self.wake(&engine, &environment, &webhook);
                    }
                    drop(kept);
                }))
            });
        });
    }
}

/// Gives the time until the next is due, if any is left.
async fn deliver_due(environment: &Environment, webhook: &str) -> Result<Option<Duration>, Error> {
    let custody = environment.custody().await?;
    // The transaction that woke this has ended before one that comes after it.
    custody.write(Vec::new()).await?;
    while let Some(delivery) = custody.store().next_delivery((environment.name().as_str(), webhook)).await? {
        let pause = delivery.due_at.unwrap_or_else(now).saturating_duration_since(now());
        if !pause.is_zero() {
            return Ok(Some(pause));
        }
        tokio::select! {
            biased;
            () = custody.over() => return Err(Error::ShuttingDown),
            attempted = attempt(&custody, delivery) => attempted?,
        }
    }
    Ok(None)
}

async fn attempt(custody: &Custody, mut delivery: DeliveryRecord) -> Result<(), Error> {
    delivery.problem = match delivery.parcel.parse() {
        Ok(parcel) => post::deliver(parcel, &delivery.id, &delivery.event).await.err(),
        Err(_) => Some("it cannot be read; is it a newer Reeve's?".into()),
    };
    delivery.attempts += 1;
    let (at, pause) = (now(), BACKOFF.pause(delivery.attempts.try_into().unwrap_or(u32::MAX)));
    let goes_on = delivery.problem.is_some() && at.saturating_duration_since(delivery.queued_at) < PERSISTENCE;
    delivery.due_at = goes_on.then(|| at.saturating_add(pause));
    if let Some(problem) = delivery.problem.as_ref().filter(|_| !goes_on) {
        tracing::warn!(webhook = delivery.webhook, delivery = delivery.id, "given up: {problem}");
    }
    custody.write(vec![custody.store().put_delivery(custody.environment().name().as_str(), &delivery)?]).await
}

impl Webhooks {
    /// Goes on with the deliveries that another engine left.
    pub async fn take_up(&self) -> Result<(), Error> {
        for (environment, webhook) in self.engine().store().with_due_deliveries().await? {
            let environment = self.engine().environment(environment.parse()?);
            if environment.is_owned() {
                self.rounds.clone().wake(self.engine(), &environment, &webhook);
            }
        }
        Ok(())
    }

    pub async fn deliveries(&self, actor: &Actor, environment: &Environment) -> Result<Deliveries, Error> {
        environment.authorize(actor, Permission::Read, "list-deliveries").await?;
        let describe = |DeliveryRecord { id, webhook, event, queued_at, attempts, due_at, problem, .. }| {
            let state = match (due_at, &problem) {
                (Some(_), _) => DeliveryState::Pending,
                (None, None) => DeliveryState::Delivered,
                (None, Some(_)) => DeliveryState::Abandoned,
            };
            Delivery { id, webhook, event, state, queued_at, attempts, due_at, problem }
        };
        let records = self.engine().store().deliveries(environment.name().as_str(), LISTED).await?;
        Ok(Deliveries { deliveries: records.into_iter().map(describe).collect() })
    }
}
