//! `reeve model`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Write,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use clap::Subcommand;
use futures_util::future::join_all;
use reeve_client::wire::runner::{MessageSource, ModelReply, Models, TranscriptEntry, Turn};
use reeve_models::{
    Call, Reasoning, Speech, Usage,
    script::{self, Exchange, Script},
};
use serde_json::json;

use crate::{
    cast::model::{HOW_TO_NAME, listen, read_script},
    cli::{self, Format, Place, examples},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    source::{self, Source},
    terminal::{self, Table, style, words},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Model {
    /// Show the models that a side file names, and whether each answers; exit 5 if one does not
    #[command(after_help = examples!("reeve model list", "reeve model list lab.sdl.yaml"))]
    List {
        /// A scenario, in place of the one that is up
        file: Option<PathBuf>,
        #[command(flatten)]
        report: cli::Report,
    },
    /// Serve a scripted model, in both protocols, until interrupted; exit 5 if a request differed from the script
    #[command(after_help = examples!("reeve model serve fix.toml", "reeve model serve --replay transcript-oncall.jsonl"))]
    Serve {
        /// The turns to play
        #[arg(required_unless_present = "replay")]
        script: Option<PathBuf>,
        /// Say again what the model of this transcript said
        #[arg(long, value_name = "TRANSCRIPT", conflicts_with = "script")]
        replay: Option<PathBuf>,
        /// A port, or a loopback address with one; port 0 takes any that is free
        #[arg(long, value_name = "[ADDRESS:]PORT", default_value = "127.0.0.1:8080", value_parser = loopback)]
        listen: SocketAddr,
        /// Append each request, and what became of it, to this file as a line of JSON
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
    },
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address = cli::address(text).ok().filter(|address| address.ip().is_loopback());
    address.ok_or("write a port, or a loopback address and a port, such as 127.0.0.1:8080")
}

pub(crate) async fn run(place: &Place, command: Model, interrupt: &Interrupt) -> Outcome {
    match command {
        Model::List { file, report } => list(place, file.as_deref(), report.format).await,
        Model::Serve { script, replay, listen, log } => {
            let script = match replay {
                Some(transcript) => replay_of(&transcript)?,
                None => read_script(&script.unwrap_or_default())?,
            };
            serve(script, listen, log.as_deref(), interrupt).await
        }
    }
}

async fn list(place: &Place, file: Option<&Path>, format: Format) -> Outcome {
    let mut found = Models::default();
    if let Some(file) = file {
        let scenario = Source::read(file)?.load(&reeve_sdl::Parameters::new())?;
        let probes = scenario.side_file().model.iter().map(|(name, model)| reeve_agents::runner::probe(name, model));
        found.models = awaiting("the models", join_all(probes)).await;
    } else if let Some(session) = place.connect_if_used().await? {
        let models = awaiting("the models", session.client.models()).await;
        session.close().await;
        found = models?;
    }
    let mut table = Table::with_headings(["NAME", "API", "URL", "MODEL", "ANSWERS"]);
    for it in &found.models {
        let answer = it.problem.as_ref().map_or((style::GOOD, "yes".into()), |why| (style::BAD, format!("no: {why}")));
        let [api, url, model] = [format!("{:?}", it.api).to_lowercase(), it.base_url.clone(), it.model.clone()]
            .map(|it| (style::PLAIN, it));
        table.push([(style::ACCENT, it.name.clone()), api, url, model, answer]);
    }
    match format {
        Format::Json => terminal::document(&found)?,
        Format::Text if found.models.is_empty() => {
            terminal::say("No model is configured.");
            terminal::hint(HOW_TO_NAME);
        }
        Format::Text => terminal::result(table)?,
    }
    Ok(if found.models.iter().any(|model| model.problem.is_some()) { Exit::No } else { Exit::Done })
}

async fn serve(script: Script, address: SocketAddr, log: Option<&Path>, interrupt: &Interrupt) -> Outcome {
    let open = |file: &Path| {
        let opened = File::options().create(true).append(true).open(file).map(Mutex::new);
        opened.map_err(|error| Failure::because(Exit::Unable, format!("cannot write {}", file.display()), &error))
    };
    let (log, mismatches) = (log.map(open).transpose()?, Arc::new(AtomicUsize::new(0)));
    let counter = mismatches.clone();
    let observer = move |exchange: Exchange| {
        if let Some(log) = &log {
            let line = format!("{}\n", json!(exchange));
            let written = log.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
            written.unwrap_or_else(|error| terminal::warn(format_args!("cannot write the log: {error}")));
        }
        if let Some(why) = exchange.mismatch {
            counter.fetch_add(1, Ordering::Relaxed);
            terminal::warn(words::harmless(&why));
        }
    };
    let (interrupted, terminated, (listener, url)) =
        (interrupt.defer(), engine::termination()?, listen(address).await?);
    terminal::say(format_args!("Serving a scripted model at {url} until interrupted."));
    terminal::result(url)?;
    tokio::select! {
        served = script::serve(script, listener, observer) => {
            served.map_err(|error| Failure::because(Exit::Unable, "cannot serve", &error))?;
        }
        () = interrupted.cancelled() => {}
        _ = terminated => {}
    }
    match mismatches.load(Ordering::Relaxed) {
        0 => Ok(Exit::Done),
        count => Err(Failure::new(Exit::No, format!("{} differed from the script", words::count(count, "request")))),
    }
}

fn replay_of(file: &Path) -> Result<Script, Failure> {
    let refused = |why: String| {
        Failure::new(Exit::Refused, why).with_hint("`reeve agent transcript NAME --format jsonl` writes a transcript")
    };
    let bytes = source::read_named(file)?;
    let (mut openings, mut conversations) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    let text = String::from_utf8_lossy(&bytes);
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(it, _)| !it.trim().is_empty()) {
        let entry: TranscriptEntry =
            serde_json::from_str(line).map_err(|error| refused(format!("{}:{number}: {error}", file.display())))?;
        match entry.turn {
            Turn::Message { source: MessageSource::Mail, text, .. } => {
                openings.entry(entry.contact).or_insert(text);
            }
            Turn::Reply(reply) => {
                // A review, a summary and each contact have a conversation of their own.
                let when = reply.aside.clone().or_else(|| openings.get(&entry.contact).cloned());
                conversations.entry(when).or_default().push(said(reply));
            }
            _ => {}
        }
    }
    if conversations.is_empty() {
        return Err(refused(format!("{} has no reply to replay", file.display())));
    }
    let mut script = Script::default();
    conversations.into_iter().for_each(|(when, replies)| script.replay(Vec::from_iter(when), replies));
    Ok(script)
}

fn said(reply: ModelReply) -> (Speech, Option<Usage>) {
    let mut speech = Speech::default();
    speech.reasoning.push(Reasoning::Text { text: reply.thinking(), signature: None });
    speech.text = reply.text;
    speech.calls = reply.calls.into_iter().map(|call| Call::new(call.id, call.tool, call.arguments)).collect();
    let usage = reply.usage.filter(|it| !it.is_estimated).map(|it| {
        let mut usage = Usage::new(it.input, it.output);
        (usage.cached, usage.cache_write) = (it.cached, it.cache_write);
        usage
    });
    (speech, usage)
}
