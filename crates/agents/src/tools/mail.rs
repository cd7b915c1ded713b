//! `send` and `receive`.

use reeve_contracts::Json;
use reeve_engine::{Error, now};
use reeve_sdl::{Scenario, side_file::WebhookEvent};
use reeve_store::Write;
use reeve_wire::{
    gateway::{Refusal, RefusalCode},
    mail::{Envelope, Letter, Mail},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OwnedMutexGuard;

use super::{PAGE, Subject, bad, check_key, check_size, fit_page, inbound, seconds};
use crate::{
    Agent, Builtin, Call, Failure, Shell,
    gateway::{Venue, decode, new_id, quoted, settings_of},
};

const PARENT: &str = "parent";

/// A message that has its place in a mailbox, which stays free for as long as `turn` is held.
pub(super) struct Posting {
    pub(super) envelope: Envelope,
    pub(super) write: Write,
    pub(super) turn: OwnedMutexGuard<()>,
}

/// Who sends a letter, and to whom.
pub(super) struct Addressing<'a> {
    pub(super) sender: &'a str,
    pub(super) recipient: &'a str,
    /// What makes it the same message as an earlier one.
    pub(super) origin: Option<&'a str>,
}

impl Venue {
    pub(super) async fn post(
        &self,
        scenario: &Scenario,
        to: Addressing<'_>,
        letter: Letter,
    ) -> Result<Posting, Failure> {
        let (mailbox, turn) =
            ((self.name(), to.recipient), self.turns.take(Subject::Mailbox(to.recipient.into())).await);
        let (extent, room) =
            (self.store().mail_extent(mailbox).await?, settings_of(scenario, to.recipient).limits.items);
        if extent.newest.saturating_sub(extent.read) >= room as u64 {
            return Err(RefusalCode::MailboxFull
                .because(format!("`{}` has {room} messages that it has not read", to.recipient))
                .into());
        }
        let Letter { message, payload, correlation_id, source, contact, .. } = letter;
        let (id, cursor, sender, recipient) =
            (new_id::<8>("mail")?, extent.newest + 1, to.sender.into(), to.recipient.into());
        let envelope = Envelope {
            id,
            cursor,
            timestamp: now(),
            sender,
            recipient,
            message,
            payload,
            correlation_id,
            source,
            contact,
        };
        let write = self.store().post_mail(mailbox, cursor, to.origin, &Json::new(&envelope))?;
        Ok(Posting { envelope, write, turn })
    }

    pub(super) async fn mail(&self, mailbox: &str, after: u64, limit: u64) -> Result<Mail, Error> {
        let mut found = self.store().mail((self.name(), mailbox), after, limit).await?;
        fit_page(&mut found, |envelope| envelope.as_str().len());
        let messages = found.iter().map(decode).collect::<Result<Vec<Envelope>, _>>()?;
        Ok(Mail { cursor: messages.last().map_or(after, |last| last.cursor), messages })
    }

    /// A cursor from the future would pass over messages that are still to come.
    pub(super) async fn check_cursor(&self, mailbox: &str, after: Option<u64>) -> Result<u64, Failure> {
        let extent = self.store().mail_extent((self.name(), mailbox)).await?;
        let too_far = || bad(format!("`after` is beyond the last message, whose cursor is {}", extent.newest)).into();
        Some(after.unwrap_or(extent.read)).filter(|after| *after <= extent.newest).ok_or_else(too_far)
    }
}

/// Sends a letter from the caller, in the transaction that records the call.
pub(crate) async fn deliver(call: &mut Call, recipient: &str, letter: Letter) -> Result<Envelope, Failure> {
    let agent = call.agent.clone();
    let to = Addressing { sender: agent.name(), recipient, origin: None };
    let Posting { envelope, write, turn } = agent.venue().post(agent.scene().scenario(), to, letter).await?;
    call.write(write);
    agent.announce_mail(&envelope)?.into_iter().for_each(|write| call.write(write));
    call.hold(turn);
    Ok(envelope)
}

impl Agent {
    /// A page of its mail after a cursor. Unlike `receive`, this is no call.
    pub(crate) async fn mail(&self, after: u64) -> Result<Mail, Failure> {
        inbound::Injects::of(self).deliver().await?;
        Ok(self.venue().mail(self.name(), after, PAGE).await?)
    }

    pub(crate) fn mark_read(&self, cursor: u64) -> Write {
        self.store().advance_mail_cursor((self.venue().name(), self.name()), cursor)
    }

    /// Answers a message by the way that it came, in one transaction with `writes`.
    pub(crate) async fn reply(&self, to: &Envelope, text: &str, mut writes: Vec<Write>) -> Result<(), Failure> {
        let mut letter = Letter::new(text);
        (letter.correlation_id, letter.source, letter.contact) =
            (Some(to.id.clone()), to.source.clone(), to.contact.clone());
        let recipient = if to.source.is_some() { inbound::HUMAN } else { &to.sender };
        let to = Addressing { sender: self.name(), recipient, origin: None };
        let Posting { envelope, write, turn: _turn } = self.venue().post(self.scene().scenario(), to, letter).await?;
        writes.push(write);
        writes.extend(self.announce_mail(&envelope)?);
        Ok(self.write(writes).await?)
    }

    /// Only what is for people leaves the environment.
    fn announce_mail(&self, envelope: &Envelope) -> Result<Vec<Write>, Error> {
        if envelope.recipient != inbound::HUMAN {
            return Ok(Vec::new());
        }
        self.gateway().announce((self.environment(), self.scene()), WebhookEvent::Mail, || json!(envelope))
    }
}

/// Send a message to another agent, to `human`, or to `parent` if you were delegated to. It waits in their mailbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Send {
    #[serde(alias = "recipient")]
    to: String,
    message: String,
    /// Any JSON to go with it.
    payload: Option<Value>,
    /// Ties it to an earlier message, whose `id` this usually is.
    correlation_id: Option<String>,
    /// For `human`: the `contact` of the message that you answer.
    contact: Option<String>,
}

impl Send {
    /// A delegate may always write to its delegator.
    fn mailbox<'a>(&'a self, agent: &'a Agent) -> Result<&'a str, Refusal> {
        let edges = agent.settings().talks_to.iter().map(String::as_str).filter(|edge| *edge != PARENT);
        let mut known: Vec<_> = edges.map(|edge| (edge, edge)).collect();
        known.extend(agent.parent().map(|parent| (PARENT, parent.name())));
        known.iter().find(|(name, _)| *name == self.to).map(|(_, mailbox)| *mailbox).ok_or_else(|| {
            let names = quoted(known.iter().map(|(name, _)| name));
            RefusalCode::NotGranted.because(match names.as_str() {
                "" => "there is nobody whom you may write to".to_owned(),
                _ => format!("you may write only to {names}"),
            })
        })
    }
}

impl Builtin for Send {
    const NAME: &str = "send";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        self.mailbox(agent)?;
        self.correlation_id.iter().try_for_each(|id| check_key("correlation_id", id))?;
        self.contact.iter().try_for_each(|contact| check_key("contact", contact))?;
        check_size(agent, "a message with its payload", &(&self.message, &self.payload)).map(|()| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (mailbox, mut letter) = (self.mailbox(&call.agent)?.to_owned(), Letter::new(self.message));
        (letter.payload, letter.correlation_id, letter.contact) = (self.payload, self.correlation_id, self.contact);
        let Envelope { id, timestamp, recipient, .. } = deliver(call, &mailbox, letter).await?;
        Ok(json!({"id": id, "timestamp": timestamp, "recipient": recipient}))
    }
}

/// Read your mailbox, oldest first. Give the answer's `cursor` as `after` next time, or you get the same messages again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Receive {
    /// Marks the messages up to this cursor as read. By default, the furthest that you have given.
    after: Option<u64>,
    /// Seconds to wait if there is no message. By default 0.
    wait: Option<f64>,
    /// The most messages to get; at most 100.
    limit: Option<std::num::NonZeroU64>,
}

impl Builtin for Receive {
    const NAME: &str = "receive";
    const IS_ATOMIC: bool = true;

    fn route(&self, _: &Agent) -> Result<Option<Shell>, Refusal> {
        seconds("wait", self.wait).map(|_| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, limit) = (call.agent.clone(), self.limit.map_or(PAGE, |limit| limit.get().min(PAGE)));
        let (venue, mut writes, mut injects) = (agent.venue(), agent.writes(), inbound::Injects::of(&agent));
        let after = venue.check_cursor(agent.name(), self.after).await?;
        let deadline = tokio::time::Instant::now() + seconds("wait", self.wait)?;
        match self.after.zip(self.wait) {
            // What it has read must make room for what it waits for.
            Some(_) => agent.write(vec![agent.mark_read(after)]).await?,
            None => call.write(agent.mark_read(after)),
        }
        loop {
            injects.deliver().await?;
            let mail = venue.mail(agent.name(), after, limit).await?;
            let news = async {
                tokio::select! { _ = writes.changed() => {}, () = injects.may_have_fired() => {} }
            };
            let patience = deadline.saturating_duration_since(tokio::time::Instant::now());
            if !mail.messages.is_empty() || patience.is_zero() || call.wait(patience, news).await?.is_none() {
                return Ok(json!(mail));
            }
        }
    }
}
