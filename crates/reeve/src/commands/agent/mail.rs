//! `reeve agent mail`.

use clap::Args;
use reeve_client::wire::mail::{Envelope, Letter, MailQuery};

use crate::{
    cli::{Format, Place},
    exit::{Exit, Outcome},
    terminal::{self, words},
};

#[derive(Debug, Args)]
pub(crate) struct Mail {
    /// An agent's name in the scenario or, to read what agents wrote to people, `human`
    mailbox: String,
    /// The message. Without one, the mailbox is printed
    text: Option<String>,
    /// Whom it is from
    #[arg(long = "as", value_name = "NAME", requires = "text")]
    contact: Option<String>,
    /// Print only the messages after this number
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "text")]
    after: u64,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(super) async fn run(place: &Place, Mail { mailbox, text, contact, after, format }: Mail) -> Outcome {
    let (session, mut messages, mut query) = (super::connect(place).await?, Vec::new(), MailQuery::default());
    if let Some(text) = text {
        let mut letter = Letter::new(text);
        (letter.source, letter.contact) = (Some("cli".into()), contact);
        let sent = session.client.send_mail(&mailbox, &letter).await?;
        format.print(&sent, &sent.id)?;
        return Ok(Exit::Done);
    }
    query.after = after;
    loop {
        let page = session.client.mail(&mailbox, &query).await?;
        if page.messages.is_empty() {
            break;
        }
        query.after = page.cursor;
        messages.extend(page.messages);
    }
    let line = |it: &Envelope| {
        words::harmless(&format!("{} {} {}: {}", it.cursor, it.timestamp, it.sender, it.message)).to_string()
    };
    match format {
        Format::Json => terminal::document(&serde_json::json!({"messages": messages, "cursor": query.after}))?,
        Format::Text if messages.is_empty() => terminal::say("There is no mail."),
        Format::Text => terminal::result(messages.iter().map(line).collect::<Vec<_>>().join("\n"))?,
    }
    Ok(Exit::Done)
}
