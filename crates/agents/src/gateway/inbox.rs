//! Asking a person. An item is open only while its call waits.

use reeve_contracts::Json;
use reeve_engine::{Actor, Environment, Error, Permission, now};
use reeve_sdl::side_file::WebhookEvent;
use reeve_store::{InboxRecord, Write};
use reeve_wire::{
    agents::{Decision, Inbox, InboxItem, InboxQuery, Question},
    gateway::RefusalCode,
};

use super::{Agent, Call, Failure, Gateway, Venue, decode, new_id};

const CLOSED_SHOWN: u64 = 1000;
const MAX_ANSWER_BYTES: usize = 256 << 10;

/// Closes an item whose call has gone away.
struct Withdrawal(Option<(Agent, String)>);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if let Some((agent, id)) = self.0.take() {
            drop(agent.clone().venue().custody.spawn(async move { agent.venue().close_item(&id, None).await }));
        }
    }
}

impl Call {
    /// Opens an item and waits for its decision. `None` if nobody gives one.
    pub(crate) async fn ask(&self, question: Question) -> Result<Option<Decision>, Failure> {
        let (agent, opened_at) = (&self.agent, now());
        let is_moot = agent.client().unattended || matches!(question, Question::Escalation { is_fatal: true, .. });
        let item = InboxItem {
            id: new_id::<4>("item")?,
            participant: agent.name().to_owned(),
            agent: agent.id().to_owned(),
            call_id: self.id.clone(),
            question: agent.masked(&question)?,
            opened_at,
            closed_at: is_moot.then_some(opened_at),
            decision: None,
            decided_by: None,
        };
        let (venue, mut writes) = (agent.venue(), agent.writes());
        let mut withdrawal = Withdrawal((!is_moot).then(|| (agent.clone(), item.id.clone())));
        let place = (venue.environment(), agent.scene());
        let mut opening = agent.gateway().announce(place, WebhookEvent::InboxOpened, || serde_json::json!(item))?;
        opening.push(venue.put_item(&item)?);
        venue.write(opening).await?;
        let decided = async {
            while venue.item(&item.id).await?.closed_at.is_none() && writes.changed().await.is_ok() {}
            Ok::<_, Error>(())
        };
        self.wait(agent.settings().limits.person_time(), decided).await?.transpose()?;
        let (item, _) = venue.close_item(&item.id, None).await?;
        withdrawal.0 = None;
        Ok(item.decision)
    }

    pub(crate) async fn seek_approval(&self) -> Result<(), Failure> {
        let digest = self.agent.store().keyed_digest(Json::new(&(&self.tool, &self.arguments)).as_str().as_bytes());
        let question = Question::Approval { tool: self.tool.clone(), arguments: self.arguments.clone(), digest };
        let why = match self.ask(question).await? {
            Some(Decision::Approve {}) => return Ok(()),
            Some(Decision::Deny { reason: Some(reason) }) => format!("a person denied this call: {reason}"),
            Some(_) => "a person denied this call".into(),
            None => "this call needs a person's approval, and nobody is available".into(),
        };
        Err(RefusalCode::ApprovalDenied.because(why).into())
    }
}

impl Agent {
    /// The calls that asked them went with an earlier engine.
    pub(super) async fn close_questions(&self) -> Result<(), Error> {
        for item in self.store().inbox(self.venue().name(), false, u64::MAX).await? {
            let item: InboxItem = decode(&item)?;
            if item.agent == self.id() {
                self.venue().close_item(&item.id, None).await?;
            }
        }
        Ok(())
    }

    fn masked(&self, question: &Question) -> Result<Question, Error> {
        let mut question = question.clone();
        let mask = |text: &mut String| *text = self.scene().mask(text);
        match &mut question {
            Question::Approval { arguments, .. } => mask_within(self.scene(), arguments),
            Question::Escalation { error_type, description, recovery_attempts, .. } => {
                [error_type, description].into_iter().chain(recovery_attempts).for_each(mask);
            }
            _ => return Err(Error::Internal("a kind of question is not masked".into())),
        }
        Ok(question)
    }
}

/// Takes the scenario's secrets out of each text in `value`.
pub fn mask_within(scene: &reeve_engine::Scene, value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(text) => *text = scene.mask(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(|item| mask_within(scene, item)),
        serde_json::Value::Object(fields) => fields.values_mut().for_each(|field| mask_within(scene, field)),
        _ => {}
    }
}

impl Venue {
    fn put_item(&self, item: &InboxItem) -> Result<Write, Error> {
        let InboxItem { id, agent, opened_at, closed_at, .. } = item.clone();
        let record = InboxRecord { id, agent, opened_at, closed: closed_at.is_some(), item: Json::new(item) };
        Ok(self.store().put_inbox_item(self.name(), &record)?)
    }

    async fn item(&self, id: &str) -> Result<InboxItem, Error> {
        let item = self.store().inbox_item(self.name(), id).await?;
        decode(&item.ok_or_else(|| Error::NotFound(format!("the inbox has no item `{id:.64}`")))?)
    }

    /// Returns the item as it now stands, and whether it was this that closed it.
    async fn close_item(&self, id: &str, decided: Option<(&Actor, Decision)>) -> Result<(InboxItem, bool), Error> {
        let _desk = self.desk.lock().await;
        let mut item = self.item(id).await?;
        if item.closed_at.is_some() {
            return Ok((item, false));
        }
        item.closed_at = Some(now());
        (item.decided_by, item.decision) = decided.map(|(actor, decision)| (actor.id().to_owned(), decision)).unzip();
        self.write(vec![self.put_item(&item)?]).await?;
        Ok((item, true))
    }
}

impl Gateway {
    pub async fn inbox(&self, actor: &Actor, environment: &Environment, query: InboxQuery) -> Result<Inbox, Error> {
        environment.authorize(actor, Permission::Enter, "read-inbox").await?;
        let venue = self.venue(environment).await?;
        let mut found = venue.store().inbox(venue.name(), false, u64::MAX).await?;
        if query.all {
            found.extend(venue.store().inbox(venue.name(), true, CLOSED_SHOWN).await?);
        }
        let mut items = found.iter().map(decode).collect::<Result<Vec<InboxItem>, _>>()?;
        items.sort_by_key(|item| item.opened_at);
        Ok(Inbox { items })
    }

    /// Answers a question, or approves or denies a call.
    pub async fn decide(
        &self,
        actor: &Actor,
        environment: &Environment,
        id: &str,
        decision: Decision,
    ) -> Result<InboxItem, Error> {
        environment.authorize(actor, Permission::Enter, "answer-inbox").await?;
        if Json::new(&decision).as_str().len() > MAX_ANSWER_BYTES {
            return Err(Error::Malformed("an answer may take 256 KiB".into()));
        }
        let (venue, actor, id) = (self.venue(environment).await?, actor.clone(), id.to_owned());
        let decided = venue.custody.clone().spawn(async move {
            match (venue.item(&id).await?.question, &decision) {
                (Question::Approval { .. }, Decision::Answer { .. }) => {
                    return Err(Error::Malformed(format!("{id} is to be approved or denied")));
                }
                (Question::Escalation { .. }, Decision::Approve {} | Decision::Deny { .. }) => {
                    return Err(Error::Malformed(format!("{id} is to be answered")));
                }
                _ => {}
            }
            match venue.close_item(&id, Some((&actor, decision.clone()))).await? {
                (item, is_new) if is_new || item.decision == Some(decision) => Ok(item),
                (item, _) if item.decision.is_some() => {
                    Err(Error::Conflict(format!("{id} has been decided otherwise")))
                }
                _ => Err(Error::Conflict(format!("{id} is closed: its call waits no longer"))),
            }
        });
        decided.await
    }
}
