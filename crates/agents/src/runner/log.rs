//! An episode's log of turns, and the conversations that it adds up to.

use std::collections::BTreeMap;

use reeve_contracts::Json;
use reeve_engine::{Error, now};
use reeve_store::{Store, Write};
use reeve_wire::{
    gateway::RefusalCode,
    runner::{MessageSource, TranscriptEntry, Turn},
};
use serde_json::json;

use super::{conversation::Conversation, setup::Setup};
use crate::{Agent, gateway::decode};

pub(super) const PAGE: u64 = 200;
const RESTORED: &str = "You were restored from a checkpoint. Your working directory and memory are as they were then. \
    Processes, other files, other nodes, shared state and spent budget were not rewound.";

/// Whom a conversation is with. None is the work on the task.
pub(super) type Contact = Option<String>;

/// It is ahead of the store from [`stage`](Self::stage) until the writes are made. If they fail, read it again.
pub(super) struct Log<'a> {
    agent: &'a Agent,
    setup: &'a Setup,
    length: u64,
    pub(super) conversations: BTreeMap<Contact, Conversation>,
    /// How far the operator's steering has been read.
    pub(super) steered: u64,
    pub(super) replies: u64,
    pub(super) summaries: u64,
}

pub(super) async fn page(
    store: &Store,
    environment: &str,
    agent: &str,
    after: u64,
) -> Result<Vec<TranscriptEntry>, Error> {
    store.turns(environment, agent, after, PAGE).await?.iter().map(decode).collect()
}

/// It tells a later engine that the runner was started. It may be written any number of times.
pub(super) fn first_entry(agent: &Agent) -> Result<Write, Error> {
    let turn = Turn::Started { model: Setup::of_agent(agent)?.voice.name };
    let entry = TranscriptEntry { sequence: 1, at: now(), contact: None, turn };
    Ok(agent.store().add_turn(agent.venue().name(), agent.id(), 1, &Json::new(&entry))?)
}

impl<'a> Log<'a> {
    pub(super) async fn read(agent: &'a Agent, setup: &'a Setup) -> Result<Self, Error> {
        let mut log = Self::of(agent, setup, agent.id(), u64::MAX).await?;
        if log.length == 0 {
            log.append(&None, vec![Turn::Started { model: setup.voice.name.clone() }]).await?;
        }
        Ok(log)
    }

    /// The writes with which a new episode goes on from the first `length` entries of an earlier one.
    pub(super) async fn restore(agent: &Agent, earlier: &str, length: u64) -> Result<Vec<Write>, Error> {
        let setup = Setup::of_agent(agent)?;
        let mut log = Log::of(agent, &setup, earlier, length).await?;
        let mut writes = vec![agent.store().copy_turns(agent.venue().name(), earlier, length, agent.id())];
        let unknown =
            RefusalCode::Indeterminate.because("the checkpoint was taken during this call; it is not run again");
        let contacts: Vec<_> = log.conversations.keys().cloned().collect();
        for contact in &contacts {
            let results = log.conversations[contact].unmade().map(|call| Turn::Result {
                call_id: call.id.clone(),
                tool: call.tool.clone(),
                is_error: true,
                result: json!(unknown),
            });
            writes.extend(log.stage(contact, results.collect())?);
        }
        writes.extend(log.stage(&None, vec![Turn::Restored])?);
        if contacts.contains(&None) {
            writes.extend(log.stage(&None, vec![Turn::message(MessageSource::Runner, RESTORED)])?);
        }
        Ok(writes)
    }

    async fn of(agent: &'a Agent, setup: &'a Setup, owner: &str, most: u64) -> Result<Self, Error> {
        let mut log =
            Self { agent, setup, length: 0, conversations: BTreeMap::new(), steered: 0, replies: 0, summaries: 0 };
        loop {
            let entries = page(agent.store(), agent.venue().name(), owner, log.length).await?;
            entries.iter().take_while(|entry| entry.sequence <= most).for_each(|entry| log.absorb(entry));
            if entries.len() < PAGE as usize || log.length >= most {
                return Ok(log);
            }
        }
    }

    /// The number of the next entry.
    pub(super) fn next(&self) -> u64 {
        self.length + 1
    }

    pub(super) async fn append(&mut self, contact: &Contact, turns: Vec<Turn>) -> Result<(), Error> {
        let writes = self.stage(contact, turns)?;
        self.agent.write(writes).await
    }

    /// For a transaction that has other writes too.
    pub(super) fn stage(&mut self, contact: &Contact, turns: Vec<Turn>) -> Result<Vec<Write>, Error> {
        let stage = |turn| {
            let entry = TranscriptEntry { sequence: self.next(), at: now(), contact: contact.clone(), turn };
            self.absorb(&entry);
            Ok(self.agent.store().add_turn(
                self.agent.venue().name(),
                self.agent.id(),
                entry.sequence,
                &Json::new(&entry),
            )?)
        };
        turns.into_iter().map(stage).collect()
    }

    fn absorb(&mut self, TranscriptEntry { sequence, contact, turn, .. }: &TranscriptEntry) {
        self.length = *sequence;
        match turn {
            Turn::Opened { .. } => {
                self.conversations
                    .insert(contact.clone(), Conversation::new(self.setup.pattern, self.setup.new_mask()));
            }
            Turn::Message { source: MessageSource::Steering, cursor: Some(cursor), .. } => self.steered = *cursor,
            Turn::Reply(_) => self.replies += 1,
            Turn::Trimmed { summary: Some(_), .. } => self.summaries += 1,
            // Each episode has its own steering.
            Turn::Restored => self.steered = 0,
            _ => {}
        }
        if let Some(conversation) = self.conversations.get_mut(contact) {
            conversation.absorb(*sequence, turn);
        }
    }
}
