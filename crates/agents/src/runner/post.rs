//! The agent's mail and memory, as the runner reads them. None of it is a call, or needs a tool to be offered.

use reeve_engine::Error;
use reeve_store::Write;
use reeve_wire::mail::Envelope;
use serde_json::json;

use super::{context::flatten, history::tokens};
use crate::{Agent, Failure, tools::memory};

pub(super) struct Letter {
    pub(super) cursor: u64,
    pub(super) contact: String,
    pub(super) text: String,
}

/// Waits for mail that neither this episode nor an earlier one has read.
pub(super) async fn next_letter(agent: &Agent) -> Result<Letter, Failure> {
    let (mut writes, mut commits) = (agent.writes(), agent.venue().custody.commits());
    let read = agent.store().mail_extent((agent.venue().name(), agent.name())).await?.read;
    let Envelope { cursor, sender, contact, source, message, payload, .. } = loop {
        if let Some(envelope) = agent.mail(read).await?.messages.into_iter().next() {
            break envelope;
        }
        // A run's commit may be that of an inject, which becomes mail.
        agent
            .while_live(async {
                tokio::select! { _ = writes.changed() => {}, () = commits.next() => {} }
            })
            .await?;
    };
    let contact = contact.filter(|_| source.is_some()).unwrap_or_else(|| format!("agent:{sender}"));
    let mut lines = vec![format!("Mail from {contact}:"), message];
    payload.iter().for_each(|payload| flatten("payload", payload, &mut lines));
    Ok(Letter { cursor, contact, text: lines.join("\n") })
}

/// Answers the mail at that cursor, in one transaction with `writes`.
pub(super) async fn answer(agent: &Agent, letter: u64, text: &str, writes: Vec<Write>) -> Result<(), Failure> {
    match agent.mail(letter.saturating_sub(1)).await?.messages.first().filter(|it| it.cursor == letter) {
        Some(envelope) => agent.reply(envelope, text, writes).await,
        // Retention has taken it.
        None => Ok(agent.write(writes).await?),
    }
}

/// A text for each item, as far as they fit in that many tokens.
pub(super) async fn memories(agent: &Agent, mut room: u64) -> Result<Vec<String>, Error> {
    let mut items = Vec::new();
    let keep = |item: memory::Item| {
        let mut lines = Vec::new();
        flatten(&item.key, &json!(item)["content"], &mut lines);
        let text = lines.join("\n");
        if let Some(left) = room.checked_sub(tokens(&text)) {
            room = left;
            items.push(text);
        }
    };
    memory::each(agent, keep).await.map(|()| items)
}
