//! `reeve agent chat`.

use std::io::{IsTerminal, Write};

use futures_util::future::OptionFuture;
use reeve_client::{
    Client,
    wire::{
        agents::AgentInfo,
        mail::Letter,
        runner::{Activity, MessageSource, TranscriptQuery, Turn},
    },
};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    cast::{model::Choice, transcript},
    cli::Place,
    exit::{Exit, Failure, Outcome},
    terminal::{self, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Its name in the scenario
    agent: String,
    /// Who you are; each name has a conversation of its own
    #[arg(long = "as", value_name = "NAME", default_value = "human")]
    contact: String,
    #[command(flatten)]
    model: Choice,
}

pub(super) async fn run(place: &Place, client: &Client, args: Args) -> Outcome {
    let mut chosen = args.model.settle().await?;
    chosen.start.listen = true;
    let agent = super::start(place, client, &args.agent, &chosen.start).await?;
    let mut query = TranscriptQuery::of(&agent.id, true);
    transcript::read(client, &agent, |entry| {
        query.after = entry.sequence;
        Ok(())
    })
    .await?;
    let (mut chat, mut lines) =
        (Chat { client, agent, contact: args.contact, query }, BufReader::new(tokio::io::stdin()).lines());
    let unreadable = |error: std::io::Error| Failure::because(Exit::Usage, "cannot read the input", &error);
    loop {
        if terminal::is_attended() {
            let _ = write!(std::io::stderr(), "> ");
        }
        match lines.next_line().await.map_err(unreadable)? {
            Some(line) if line.trim().is_empty() => {}
            Some(line) => chat.exchange(line).await?,
            None => break,
        }
    }
    if chosen.is_scripted() {
        client.dismiss_agent(&args.agent).await?;
    } else {
        let abort = place.command("agent abort", &words::quoted(&args.agent));
        terminal::say(format_args!("It goes on listening; `{abort}` ends the episode."));
    }
    Ok(Exit::Done)
}

struct Chat<'a> {
    client: &'a Client,
    agent: AgentInfo,
    contact: String,
    query: TranscriptQuery,
}

impl Chat<'_> {
    /// A terminal gets the words as they come. Anything else gets only the answer, whole.
    async fn exchange(&mut self, line: String) -> Result<(), Failure> {
        let (name, contact) = (self.agent.participant.clone(), Some(self.contact.clone()));
        let mut events = match std::io::stdout().is_terminal() {
            true => Some(self.client.agent_events(&name).await?),
            false => None,
        };
        let mut letter = Letter::new(line);
        (letter.source, letter.contact) = (Some("cli".into()), contact.clone());
        let position = self.client.send_mail(&name, &letter).await?.cursor;
        let mut shown = String::new();
        let streaming = async {
            while let Some(Ok(Some(event))) = OptionFuture::from(events.as_mut().map(|it| it.next())).await {
                let text = match event.activity {
                    _ if event.contact != contact => continue,
                    Activity::Token { text } => text,
                    Activity::ToolStart { tool, .. } => format!("\n[{tool}]\n"),
                    Activity::Progress { text } => format!("\n[{text}]\n"),
                    _ => continue,
                };
                shown = if text.starts_with("\n[") { String::new() } else { std::mem::take(&mut shown) + &text };
                let _ =
                    write!(std::io::stdout(), "{}", words::harmless(&text)).and_then(|()| std::io::stdout().flush());
            }
            std::future::pending().await
        };
        let answer: String = tokio::select! {
            answer = self.answer(position) => answer?,
            never = streaming => never,
        };
        let rest = answer.strip_prefix(&shown).map_or_else(|| format!("\n{answer}"), str::to_owned);
        terminal::result(words::harmless(&rest))
    }

    /// To the mail at that position of the agent's mailbox.
    async fn answer(&mut self, position: u64) -> Result<String, Failure> {
        let (mut is_heard, mut answer) = (false, String::new());
        loop {
            for entry in self.client.transcript(&self.agent.participant, &self.query).await?.entries {
                self.query.after = entry.sequence;
                match entry.turn {
                    Turn::Ended { reason, detail, .. } => {
                        return Err(Failure::new(Exit::Failed, format!("its episode has ended ({reason}): {detail}")));
                    }
                    Turn::Message { source: MessageSource::Mail, cursor, .. } => is_heard = cursor == Some(position),
                    Turn::Reply(reply) if reply.aside.is_none() => answer = reply.text,
                    Turn::Delivered if is_heard => return Ok(answer),
                    _ => {}
                }
            }
        }
    }
}
