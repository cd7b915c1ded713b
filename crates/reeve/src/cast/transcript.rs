//! Reading an episode's transcript, and telling it.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use reeve_client::{
    Client,
    wire::{
        agents::AgentInfo,
        runner::{MessageSource, TranscriptEntry, TranscriptQuery, Turn},
    },
};
use serde_json::Value;

use crate::{
    exit::{Exit, Failure},
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
};

const LONGEST_LINE: usize = 100;

/// Gives each entry as it comes, until the episode has ended.
pub(crate) async fn follow(
    client: &Client,
    agent: &AgentInfo,
    each: impl FnMut(&TranscriptEntry) -> Result<(), Failure>,
) -> Result<(), Failure> {
    pages(client, agent, true, each).await
}

/// Gives each entry that there is now.
pub(crate) async fn read(
    client: &Client,
    agent: &AgentInfo,
    each: impl FnMut(&TranscriptEntry) -> Result<(), Failure>,
) -> Result<(), Failure> {
    pages(client, agent, false, each).await
}

async fn pages(
    client: &Client,
    agent: &AgentInfo,
    wait: bool,
    mut each: impl FnMut(&TranscriptEntry) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut query = TranscriptQuery::of(&agent.id, wait);
    loop {
        let page = client.transcript(&agent.participant, &query).await?;
        page.entries.iter().try_for_each(&mut each)?;
        match page.entries.last() {
            _ if page.is_whole => return Ok(()),
            Some(last) => query.after = last.sequence,
            None if wait => {}
            None => return Ok(()),
        }
    }
}

/// Keeps each transcript in a folder, and returns the files. That it cannot is no reason to lose the run's outcome.
pub(crate) async fn shelve(client: &Client, folder: &Path, agents: impl Iterator<Item = &AgentInfo>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (name, agent) in file_names(agents) {
        let file = folder.join(name);
        let unable =
            |error: io::Error| Failure::because(Exit::Unable, format!("cannot write {}", file.display()), &error);
        match async { write(client, agent, File::create(&file).map_err(unable)?, unable).await }.await {
            Ok(()) => files.push(file),
            Err(failure) => failure.message.iter().for_each(terminal::warn),
        }
    }
    files
}

/// No two are the same.
pub(crate) fn file_names<'a>(agents: impl Iterator<Item = &'a AgentInfo>) -> Vec<(String, &'a AgentInfo)> {
    let (mut named, mut taken) = (Vec::new(), HashSet::new());
    for agent in agents {
        let name = agent.participant.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
        let (mut file, mut count) = (format!("transcript-{name}.jsonl"), 1);
        while !taken.insert(file.clone()) {
            count += 1;
            file = format!("transcript-{name}.{count}.jsonl");
        }
        named.push((file, agent));
    }
    named
}

/// An entry on each line.
pub(crate) async fn write(
    client: &Client,
    agent: &AgentInfo,
    out: impl Write,
    unable: impl Fn(io::Error) -> Failure,
) -> Result<(), Failure> {
    let mut out = BufWriter::new(out);
    read(client, agent, |entry| writeln!(out, "{}", serde_json::json!(entry)).map_err(&unable)).await?;
    out.flush().map_err(unable)
}

/// What a run tells of an entry as it happens.
pub(crate) fn line(agent: &AgentInfo, entry: &TranscriptEntry) -> Option<String> {
    let texts = match &entry.turn {
        Turn::Reply(reply) if reply.aside.is_none() => {
            let said = (!reply.text.trim().is_empty()).then(|| format!("says: {}", reply.text));
            said.into_iter()
                .chain(reply.calls.iter().map(|it| format!("{} {}", it.tool, gist(&it.arguments))))
                .collect()
        }
        Turn::Result { is_error: true, result, .. } => vec![format!("is refused: {}", gist(&result["detail"]))],
        Turn::Message { source: MessageSource::Steering, text, .. } => vec![format!("is steered: {text}")],
        Turn::Review(review) if review.accepted => vec!["is accepted by its reviewer".into()],
        Turn::Review(review) => vec![format!("is sent back: {}", review.rationale)],
        Turn::Ended { reason, detail, .. } => vec![format!("{}: {detail}", reason.as_str().replace('_', " "))],
        _ => return None,
    };
    let clock = words::clock(entry.at.saturating_duration_since(agent.joined_at));
    let name = words::harmless(&agent.participant);
    let told =
        |text: &String| format!("  {:>5}  {:<9}  {}", clock.paint(style::DIM), name.paint(style::ACCENT), brief(text));
    Some(texts.iter().map(told).collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty())
}

/// A lone text stands for itself.
fn gist(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(members) if members.len() <= 1 => members.values().map(gist).collect(),
        other => other.to_string(),
    }
}

fn brief(text: &str) -> String {
    let flat = words::harmless(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match flat.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &flat[..end]),
        None => flat,
    }
}

/// An entry in full, for a person.
pub(crate) fn paragraph(entry: &TranscriptEntry) -> Option<String> {
    let (heading, body) = match &entry.turn {
        Turn::Started { model, .. } => ("started".into(), format!("with the model {model}")),
        Turn::Opened { parts } => {
            let parts: Vec<_> =
                parts.iter().map(|it| format!("[{}, {} tokens]\n{}", it.source, it.tokens, it.text)).collect();
            ("system".into(), parts.join("\n"))
        }
        Turn::Tools { tools } => {
            ("tools".into(), tools.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", "))
        }
        Turn::Message { source, text, .. } => (format!("{source:?}").to_lowercase(), text.clone()),
        Turn::Reply(reply) => {
            let usage = reply.usage.map(|it| format!(" ({} tokens in, {} out)", it.prompt(), it.output));
            let thinking = Some(reply.thinking()).filter(|it| !it.is_empty()).map(|it| format!("(thinking) {it}"));
            let calls = reply.calls.iter().map(|call| format!("> {} {}", call.tool, call.arguments));
            let lines: Vec<_> =
                thinking.into_iter().chain([reply.text.clone()]).chain(calls).filter(|it| !it.is_empty()).collect();
            (format!("{}{}", reply.aside.as_deref().unwrap_or("agent"), usage.unwrap_or_default()), lines.join("\n"))
        }
        Turn::Result { tool, is_error, result, .. } => {
            let fields = result.as_object().into_iter().flatten().filter(|(_, value)| *value != "" && !value.is_null());
            let fields: Vec<_> = fields.map(|(name, value)| format!("{name}: {}", gist(value).trim_end())).collect();
            (format!("{} of {tool}", if *is_error { "refusal" } else { "result" }), fields.join("\n"))
        }
        Turn::Trimmed { summary, .. } => ("context trimmed".into(), summary.clone().unwrap_or_default()),
        Turn::Review(it) => (if it.accepted { "accepted" } else { "not accepted" }.into(), it.rationale.clone()),
        Turn::Restored => ("restored from a checkpoint".into(), String::new()),
        Turn::Ended { reason, detail, .. } => (reason.as_str().replace('_', " "), detail.clone()),
        _ => return None,
    };
    let contact = entry.contact.as_ref().map(|contact| format!(" [{contact}]")).unwrap_or_default();
    let body: String = words::harmless(&body).lines().map(|line| format!("\n  {line}")).collect();
    let heading = words::harmless(&format!("{heading}{contact}"));
    Some(format!("{} {}{body}", words::moment(entry.at).paint(style::DIM), heading.paint(style::ACCENT)))
}
