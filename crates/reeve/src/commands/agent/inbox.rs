//! `reeve inbox`.

use clap::{Args, Subcommand};
use reeve_client::wire::agents::{Decision, InboxItem, InboxQuery, Question};

use crate::{
    cli::{Format, Place, examples},
    exit::{Exit, Failure, Outcome},
    terminal::{self, style, style::Paint, words},
};

#[derive(Debug, Args)]
pub(crate) struct Inbox {
    #[command(subcommand)]
    reply: Option<Reply>,
    /// Also what has been closed
    #[arg(long)]
    all: bool,
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Debug, Subcommand)]
enum Reply {
    /// Answer an agent's question
    #[command(after_help = examples!("reeve inbox answer item-3f9c2a7b 'Use release 2.'"))]
    Answer {
        /// The item, as `reeve inbox` shows it
        id: String,
        /// What the agent is told
        text: String,
    },
    /// Let a call run, with the arguments that were shown
    #[command(after_help = examples!("reeve inbox approve item-3f9c2a7b"))]
    Approve {
        /// The item, as `reeve inbox` shows it
        id: String,
    },
    /// Refuse a call
    #[command(after_help = examples!("reeve inbox deny item-3f9c2a7b --reason 'Not the books.'"))]
    Deny {
        /// The item, as `reeve inbox` shows it
        id: String,
        /// What the agent is told
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

pub(crate) async fn run(place: &Place, Inbox { reply, all, format }: Inbox) -> Outcome {
    if all && reply.is_some() {
        return Err(Failure::new(Exit::Usage, "--all is for listing the inbox"));
    }
    let session = super::connect(place).await?;
    let (id, decision) = match reply {
        Some(Reply::Answer { id, text }) => (id, Decision::Answer { text }),
        Some(Reply::Approve { id }) => (id, Decision::Approve {}),
        Some(Reply::Deny { id, reason }) => (id, Decision::Deny { reason }),
        None => {
            let mut query = InboxQuery::default();
            query.all = all;
            let inbox = session.client.inbox(query).await?;
            match format {
                Format::Json => terminal::document(&inbox)?,
                Format::Text if inbox.items.is_empty() => terminal::say("No agent is waiting for a person."),
                Format::Text => terminal::result(inbox.items.iter().map(show).collect::<Vec<_>>().join("\n"))?,
            }
            return Ok(Exit::Done);
        }
    };
    let item = session.client.decide(&id, &decision).await?;
    format.print(&item, show(&item))?;
    Ok(Exit::Done)
}

/// All that an agent wrote is indented, so none of it can pass for another item. Nothing is cut: it is what is approved.
fn show(item: &InboxItem) -> String {
    let (asks, said) = match &item.question {
        Question::Approval { tool, arguments, .. } => (format!("asks to call {tool}"), format!("{arguments:#}")),
        Question::Escalation { error_type, description, recovery_attempts, is_fatal } => {
            let tried: String = recovery_attempts.iter().map(|attempt| format!("\ntried: {attempt}")).collect();
            (
                (if *is_fatal { "gave up" } else { "asks for help" }).to_owned(),
                format!("{error_type}: {description}{tried}"),
            )
        }
        _ => ("asks something that this version cannot show".to_owned(), String::new()),
    };
    let state = match (&item.decision, item.closed_at) {
        (Some(Decision::Approve {}), _) => "approved",
        (Some(Decision::Deny { .. }), _) => "denied",
        (Some(_), _) => "answered",
        (None, Some(_)) => "closed unanswered",
        (None, None) => "waiting",
    };
    let heading =
        words::harmless(&format!("{} {asks}, at {} UTC: {state}", item.participant, words::moment(item.opened_at)));
    let said: String = words::harmless(&said).lines().map(|line| format!("\n    {line}")).collect();
    format!("{}  {heading}{said}", words::harmless(&item.id).paint(style::ACCENT))
}
