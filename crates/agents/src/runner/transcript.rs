//! Reading an episode: from the runner's log, or for an outside agent from the log of calls.

use std::{collections::BTreeMap, time::Duration};

use reeve_engine::{Actor, Environment, Error, Permission, Scene};
use reeve_store::{AgentRecord, CallFilter};
use reeve_wire::{
    agents::{Driver, Ending},
    gateway::Answer,
    runner::{
        ConversationSummary, Conversations, ModelCall, ModelReply, Transcript, TranscriptEntry, TranscriptQuery, Turn,
    },
};
use serde_json::Value;

use super::{atif, log};
use crate::{
    Gateway,
    gateway::{Enrolment, Venue, decode, mask_within, name_of},
};

/// Proxies commonly allow a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

impl Gateway {
    /// The scenario's secrets are masked.
    pub async fn transcript(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        query: &TranscriptQuery,
    ) -> Result<Transcript, Error> {
        environment.authorize(actor, Permission::Enter, "read a transcript").await?;
        let venue = self.venue(environment).await?;
        let (mut writes, mut at_work) = (venue.writes(), self.runners().at_work.subscribe());
        let mut record = find(&venue, participant, query.agent.as_deref()).await?;
        let mut patience = std::pin::pin!(tokio::time::sleep(LONGEST_WAIT));
        loop {
            let is_over = record.ended_at.is_some() && !at_work.borrow_and_update().contains(&record.id);
            let page = read(&venue, &record, query.after, is_over).await?;
            if !query.wait || page.is_whole || !page.entries.is_empty() {
                return Ok(page);
            }
            tokio::select! {
                _ = writes.changed() => {}
                _ = at_work.changed() => {}
                () = &mut patience => return Ok(page),
                () = venue.custody.over() => return Err(Error::ShuttingDown),
            }
            record = find(&venue, participant, Some(&record.id)).await?;
        }
    }

    /// A whole transcript, as ATIF.
    pub async fn trajectory(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        agent: Option<&str>,
    ) -> Result<Value, Error> {
        let whole = self.whole_transcript(actor, environment, participant, agent).await?;
        Ok(atif::trajectory(name_of(participant), &whole.episode_id, &whole.entries))
    }

    /// Of the latest episode.
    pub async fn conversations(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<Conversations, Error> {
        let mut found = BTreeMap::new();
        for TranscriptEntry { contact, at, turn, .. } in
            self.whole_transcript(actor, environment, participant, None).await?.entries
        {
            if matches!(turn, Turn::Opened { .. }) {
                found.insert(
                    contact.clone(),
                    ConversationSummary { contact: contact.clone(), entries: 0, began_at: at, last_at: at },
                );
            }
            found.entry(contact).and_modify(|it| (it.entries, it.last_at) = (it.entries + 1, at));
        }
        Ok(Conversations { conversations: found.into_values().collect() })
    }

    async fn whole_transcript(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        agent: Option<&str>,
    ) -> Result<Transcript, Error> {
        environment.authorize(actor, Permission::Enter, "read a transcript").await?;
        let venue = self.venue(environment).await?;
        let (record, mut entries) = (find(&venue, participant, agent).await?, Vec::<TranscriptEntry>::new());
        // Held, so that each page finds it made.
        let _scene = venue.scene(record.scenario).await?;
        loop {
            let page =
                read(&venue, &record, entries.last().map_or(0, |it| it.sequence), record.ended_at.is_some()).await?;
            let is_last = page.is_whole || page.entries.is_empty();
            entries.extend(page.entries);
            if is_last {
                return Ok(Transcript { entries, ..page });
            }
        }
    }
}

async fn find(venue: &Venue, participant: &str, agent: Option<&str>) -> Result<AgentRecord, Error> {
    let name = name_of(participant);
    let record = match agent {
        Some(id) => venue.store().agent(venue.name(), id).await?.filter(|record| record.participant == name),
        None => venue.store().latest_agent(venue.name(), name).await?,
    };
    record.ok_or_else(|| {
        Error::NotFound(format!("`{name}` has had no {}episode", if agent.is_some() { "such " } else { "" }))
    })
}

async fn read(venue: &Venue, record: &AgentRecord, after: u64, is_over: bool) -> Result<Transcript, Error> {
    let Enrolment { episode_id, driver, .. } = decode(&record.enrolment)?;
    let mut entries = match driver {
        Driver::Runner => log::page(venue.store(), venue.name(), &record.id, after).await?,
        _ => calls(venue, record, after).await?,
    };
    let is_whole = is_over && entries.len() < log::PAGE as usize;
    if let Some(ending) = record.ending.as_ref().filter(|_| is_whole) {
        let Ending { reason, detail, at, submission, .. } = decode(ending)?;
        let (sequence, turn) = (
            entries.last().map_or(after, |it| it.sequence).saturating_add(1),
            Turn::Ended { reason, detail, submission },
        );
        entries.push(TranscriptEntry { sequence, at, contact: None, turn });
    }
    if !entries.is_empty() {
        let scene = venue.scene(record.scenario).await?;
        entries.iter_mut().for_each(|entry| mask(&scene, &mut entry.turn));
    }
    Ok(Transcript { episode_id, entries, is_whole })
}

/// Two entries for each call, as far as the first that still runs.
async fn calls(venue: &Venue, record: &AgentRecord, after: u64) -> Result<Vec<TranscriptEntry>, Error> {
    let (participant, agent) = (record.participant.as_str(), Some(record.id.as_str()));
    let filter = CallFilter { participant, agent, tool: None, after: after.saturating_sub(1) / 2, limit: log::PAGE };
    let mut entries = Vec::new();
    for (number, call) in venue.store().calls(venue.name(), filter).await? {
        let calls = vec![ModelCall { id: call.id.clone(), tool: call.tool.clone(), arguments: decode(&call.request)? }];
        let turn = Turn::Reply(ModelReply { calls, ..ModelReply::default() });
        entries.push(TranscriptEntry { sequence: number * 2, at: call.started_at, contact: None, turn });
        let Some(answer) = call.outcome.as_ref().map(decode::<Answer>).transpose()? else { break };
        let turn = Turn::Result {
            call_id: call.id,
            tool: call.tool,
            is_error: answer.refusal().is_some(),
            result: answer.shown(),
        };
        entries.push(TranscriptEntry { sequence: number * 2 + 1, at: answer.ended_at, contact: None, turn });
    }
    entries.retain(|entry| entry.sequence > after);
    Ok(entries)
}

fn mask(scene: &Scene, turn: &mut Turn) {
    let (texts, values): (Vec<&mut String>, Vec<&mut Value>) = match turn {
        Turn::Opened { parts } => (parts.iter_mut().map(|part| &mut part.text).collect(), Vec::new()),
        Turn::Message { text, .. } => (vec![text], Vec::new()),
        Turn::Reply(it) => {
            (vec![&mut it.text], it.calls.iter_mut().map(|call| &mut call.arguments).chain(&mut it.reasoning).collect())
        }
        Turn::Result { result, .. } => (Vec::new(), vec![result]),
        Turn::Trimmed { summary, .. } => (Vec::from_iter(summary), Vec::new()),
        Turn::Review(it) => (it.required_artifacts.iter_mut().chain([&mut it.rationale]).collect(), Vec::new()),
        Turn::Ended { detail, submission, .. } => (vec![detail], Vec::from_iter(submission)),
        Turn::Started { .. } | Turn::Tools { .. } | Turn::Delivered | Turn::Restored | Turn::Other => return,
    };
    texts.into_iter().for_each(|text| *text = scene.mask(text));
    values.into_iter().for_each(|value| mask_within(scene, value));
}
