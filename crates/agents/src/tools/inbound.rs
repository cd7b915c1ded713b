//! Mail from outside: a person's message, or an inject that the scenario addresses to a participant.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use reeve_contracts::{Json, run::RunHappening};
use reeve_engine::{Actor, Commits, Environment, Error, Permission, Scene, Wish};
use reeve_sdl::{
    Scenario,
    model::{DeliveryKind, InjectDelivery},
    side_file::{HookPoint, fits},
};
use reeve_wire::mail::{Envelope, Letter, Mail, MailQuery};
use serde_json::json;

use super::{
    PAGE, Subject, check_key,
    mail::{Addressing, Posting},
};
use crate::{
    Agent, Failure, Gateway,
    gateway::{Venue, decode, name_of, settings_of},
};

pub(super) const HUMAN: &str = "human";
/// Operators read these, and so mark them as read.
const OPERATORS_MAILBOXES: [&str; 2] = [HUMAN, "reviewer"];
const LONGEST_WAIT_SECONDS: u32 = 60;

impl Gateway {
    /// Puts a person's message in a participant's mailbox. With the `key` of an earlier one, it gives that one.
    pub async fn mail(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        mut letter: Letter,
        key: Option<&str>,
    ) -> Result<Envelope, Error> {
        environment.authorize(actor, Permission::Enter, "mail-agent").await?;
        letter.source.get_or_insert_with(|| "api".into());
        letter.contact.get_or_insert_with(|| actor.id().into());
        let names =
            [("source", letter.source.as_deref()), ("contact", letter.contact.as_deref()), ("Idempotency-Key", key)];
        for (field, name) in names.into_iter().chain([("correlation_id", letter.correlation_id.as_deref())]) {
            name.iter().try_for_each(|name| check_key(field, name)).map_err(|why| Error::Malformed(why.detail))?;
        }
        let (venue, name) = (self.venue(environment).await?, name_of(participant).to_owned());
        let origin = key.map(|key| format!("{}:{key}", actor.id()));
        let taken = venue.custody.clone().spawn(async move {
            let scene = venue.scene_with(&name).await?;
            let limit = settings_of(scene.scenario(), &name).limits.item_bytes;
            if Json::new(&(&letter.message, &letter.payload)).as_str().len() as i64 > limit {
                return Err(Error::Malformed(format!("a message with its payload may take {limit} bytes as JSON")));
            }
            let _turn = venue.turns.take(Subject::Inbound(name.clone())).await;
            let to = Addressing { sender: HUMAN, recipient: &name, origin: origin.as_deref() };
            match venue.earlier(&to).await? {
                Some(first) if (&first.message, &first.payload) == (&letter.message, &letter.payload) => Ok(first),
                Some(_) => Err(Error::Conflict("that idempotency key was used for another message".into())),
                None => venue.take_in(scene.scenario(), to, letter).await,
            }
        });
        taken.await
    }

    /// A page of a participant's mailbox, or of `human`'s or `reviewer`'s.
    pub async fn mailbox(
        &self,
        actor: &Actor,
        environment: &Environment,
        mailbox: &str,
        query: MailQuery,
    ) -> Result<Mail, Error> {
        environment.authorize(actor, Permission::Enter, "read-mail").await?;
        let (venue, mailbox) = (self.venue(environment).await?, name_of(mailbox));
        let extent = venue.store().mail_extent((venue.name(), mailbox)).await?;
        if extent.newest == 0 && !OPERATORS_MAILBOXES.contains(&mailbox) {
            venue.scene_with(mailbox).await?;
        }
        if OPERATORS_MAILBOXES.contains(&mailbox) && (extent.read + 1..=extent.newest).contains(&query.after) {
            venue.write(vec![venue.store().advance_mail_cursor((venue.name(), mailbox), query.after)]).await?;
        }
        let mut writes = venue.writes();
        let mut patience =
            std::pin::pin!(tokio::time::sleep(Duration::from_secs(query.wait.min(LONGEST_WAIT_SECONDS).into())));
        loop {
            let mail = venue.mail(mailbox, query.after, PAGE).await?;
            tokio::select! {
                biased;
                () = std::future::ready(()), if !mail.messages.is_empty() => return Ok(mail),
                () = &mut patience => return Ok(mail),
                () = venue.custody.over() => return Ok(mail),
                _ = writes.changed() => {}
            }
        }
    }
}

impl Venue {
    /// The scenario that is up, if it has this agent.
    async fn scene_with(&self, name: &str) -> Result<Arc<Scene>, Error> {
        let scene = self.scene(self.desired().await?).await?;
        let unknown = || Error::NotFound(format!("the scenario has no agent `{name:.128}`"));
        scene.scenario().agents.contains_key(name).then_some(scene).ok_or_else(unknown)
    }

    async fn earlier(&self, to: &Addressing<'_>) -> Result<Option<Envelope>, Error> {
        let Some(origin) = to.origin else { return Ok(None) };
        self.store().mail_from((self.name(), to.recipient), origin).await?.as_ref().map(decode).transpose()
    }

    /// Hooks run on behalf of a live agent, so mail that one must see first cannot wait for an episode.
    async fn take_in(&self, scenario: &Scenario, to: Addressing<'_>, letter: Letter) -> Result<Envelope, Error> {
        let (agent, source) = (self.agent(to.recipient).await?, letter.source.clone().unwrap_or_default());
        let is_screened =
            scenario.side_file().hook.iter().any(|it| it.on == HookPoint::PreInbound && fits(&it.r#match, &source));
        let objection = match &agent {
            Some(agent) => agent.hooks(HookPoint::PreInbound, &source, || json!(letter)).await.objection,
            None => is_screened.then(|| format!("a hook must see this first, and `{}` is in no episode", to.recipient)),
        };
        if let Some(objection) = objection {
            return Err(Error::Conflict(format!("the message was not delivered: {objection}")));
        }
        let Posting { envelope, write, turn } = self.post(scenario, to, letter).await?;
        self.write(vec![write]).await?;
        drop(turn);
        if let Some(agent) = agent {
            let hooked = agent.hooks(HookPoint::PostInbound, &source, || json!(envelope)).await;
            hooked.objection.iter().chain(&hooked.warnings).for_each(|why| tracing::warn!(mail = envelope.id, "{why}"));
        }
        Ok(envelope)
    }
}

/// The scenario's deliveries to one agent. They are taken from the run's log when the agent looks for mail, so a crash
/// loses none, and the engine need not know of mail.
pub(super) struct Injects<'a> {
    agent: &'a Agent,
    deliveries: Vec<(&'a String, &'a InjectDelivery)>,
    commits: Commits,
}

impl<'a> Injects<'a> {
    pub(super) fn of(agent: &'a Agent) -> Self {
        let specifications = agent.scene().scenario().behavior_specifications.values();
        let deliveries = specifications.flat_map(|it| &it.participant_inject_deliveries);
        let deliveries = deliveries.filter(|(_, it)| it.participant_ref == agent.name()).collect();
        Self { agent, deliveries, commits: agent.venue().custody.commits() }
    }

    pub(super) async fn may_have_fired(&mut self) {
        if self.deliveries.is_empty() { std::future::pending().await } else { self.commits.next().await }
    }

    pub(super) async fn deliver(&self) -> Result<(), Failure> {
        let (agent, environment) = (self.agent, self.agent.environment());
        if self.deliveries.is_empty() {
            return Ok(());
        }
        let Some(run) = agent.venue().latest_run().await?.map(|run| run.number) else { return Ok(()) };
        let _turn = agent.venue().turns.take(Subject::Inbound(agent.name().into())).await;
        let (last_run, seen) = &agent.ledger().run_log;
        if last_run.swap(run, Ordering::Relaxed) != run {
            seen.store(0, Ordering::Relaxed);
        }
        loop {
            let events = environment.run_events(run, seen.load(Ordering::Relaxed), Duration::ZERO).await?.events;
            if events.is_empty() {
                return Ok(());
            }
            for event in events {
                if let RunHappening::Inject { inject, problem: None, .. } = &event.happening {
                    for (name, delivery) in self.deliveries.iter().filter(|(_, it)| it.inject_ref == *inject) {
                        match self.hand_over(delivery, &format!("run {run} event {} {name}", event.sequence)).await {
                            Err(Error::Conflict(why)) => tracing::warn!(agent = agent.id(), delivery = name, "{why}"),
                            other => other?,
                        }
                    }
                }
                seen.store(event.sequence, Ordering::Relaxed);
            }
        }
    }

    async fn hand_over(&self, delivery: &InjectDelivery, origin: &str) -> Result<(), Error> {
        let (agent, scenario) = (self.agent, self.agent.scene().scenario());
        let to = Addressing { sender: "scenario", recipient: agent.name(), origin: Some(origin) };
        if agent.venue().earlier(&to).await?.is_some() {
            return Ok(());
        }
        let wish = match delivery.delivery_kind {
            DeliveryKind::ExternalDirection => Some(Wish::Direct),
            DeliveryKind::Intervention => Some(Wish::Intervene),
            _ => None,
        };
        if let Some(wish) = wish {
            agent.mediate(&Actor::runner(), &wish).await?;
        }
        let item = &delivery.result_item_ref;
        let text = scenario.content.get(item.strip_prefix("content.").unwrap_or(item)).and_then(|it| it.text.clone());
        let described = || scenario.injects.get(&delivery.inject_ref).map(|inject| inject.description.clone());
        let mut letter = Letter::new(text.or_else(described).unwrap_or_default());
        letter.payload = Some(json!({"kind": delivery.delivery_kind, "item": item}));
        (letter.source, letter.contact) = (Some("inject".into()), Some(delivery.inject_ref.clone()));
        agent.venue().take_in(scenario, to, letter).await.map(drop)
    }
}
