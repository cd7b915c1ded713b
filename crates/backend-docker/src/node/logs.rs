//! What a node's processes have written, from the Engine's log of its container.

use bollard::{container::LogOutput, query_parameters::LogsOptions};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use reeve_backend::{Error, LogLine, LogStream};
use reeve_blueprint::{
    LOG_PAUSE, follow_all,
    interior::{LogReader, Memory},
    last_words, poured,
};
use tokio::sync::mpsc;

use super::{Guest, NODE_ROLE};
use crate::{
    Result,
    engine::{Answer, says},
    lab::{INSTANCE, Lab, NODE, ROLE, label},
};

const LINES: usize = 10_000;
/// Enough to hold one process's last words among those of the others.
const COMPLAINTS: usize = 200;
/// How many lines may wait for a slow reader. The rest wait in the Engine's log.
const WAITING_LINES: usize = 64;

fn is_stderr(record: &LogOutput) -> bool {
    matches!(record, LogOutput::StdErr { .. })
}

impl Guest<'_> {
    fn log(&self, memory: &Memory, options: LogsOptions) -> LogStream {
        let mut reader = LogReader::new(self.name(), !self.has_main());
        memory.add_secrets_to(&mut reader.mask);
        let records = self.lab.docker().logs(self.container.id(), Some(options));
        let lines = records.map(Some).chain(stream::iter([None])).map(move |record| match record {
            Some(record) => record.doing("read a node's log").map(|it| reader.read(is_stderr(&it), it.as_ref())),
            None => Ok(reader.finish()),
        });
        lines.map_ok(|lines| stream::iter(lines).map(Ok)).try_flatten().boxed()
    }

    /// The end of what one process wrote to stderr. A log driver that cannot be read has none.
    pub(super) async fn last_complaints(&self, memory: &Memory, process: &str) -> Vec<u8> {
        let options = LogsOptions { stderr: true, tail: COMPLAINTS.to_string(), ..Default::default() };
        last_words(self.log(memory, options), process).await
    }
}

async fn instances(lab: Lab, node: Option<String>) -> Result<Vec<String>> {
    let mut containers = lab.containers(&[(ROLE, NODE_ROLE)]).await?;
    if let Some(name) = node {
        containers.retain(|it| [INSTANCE, NODE].iter().any(|key| label(&it.labels, key) == name));
        containers.first().ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))?;
    }
    let mut instances: Vec<_> = containers.iter().map(|it| label(&it.labels, INSTANCE).to_owned()).collect();
    instances.sort();
    Ok(instances)
}

fn last_lines() -> LogsOptions {
    LogsOptions { stdout: true, stderr: true, tail: LINES.to_string(), ..Default::default() }
}

pub(crate) async fn logs(lab: Lab, node: Option<&str>) -> Result<LogStream> {
    let instances = instances(lab.clone(), node.map(str::to_owned)).await?;
    Ok(stream::iter(instances).then(move |instance| log_of(lab.clone(), instance)).try_flatten().boxed())
}

async fn log_of(lab: Lab, instance: String) -> Result<LogStream> {
    let Some(guest) = Guest::find(&lab, &instance).await? else { return Ok(stream::empty().boxed()) };
    Ok(guest.log(&*guest.interior().memory().await?, last_lines()))
}

pub(crate) async fn follow_logs(lab: Lab, node: Option<&str>) -> Result<LogStream> {
    let (listed, node) = (lab.clone(), node.map(str::to_owned));
    let roster = move || instances(listed.clone(), node.clone());
    let endless_log_of = move |instance| {
        poured(WAITING_LINES, |lines| {
            Follower { lines, container: String::new(), latest: None }.run(lab.clone(), instance)
        })
    };
    follow_all(roster, endless_log_of).await
}

/// Follows one instance. The Engine ends a log's stream whenever its container stops.
struct Follower {
    lines: mpsc::Sender<Result<LogLine>>,
    /// The container that was last read, and the time of its latest record.
    container: String,
    latest: Option<Timestamp>,
}

impl Follower {
    /// Returns only if the log cannot be read at all.
    async fn run(mut self, lab: Lab, instance: String) -> Result<()> {
        loop {
            if let Ok(Some(guest)) = Guest::find(&lab, &instance).await {
                self.read_on(&guest).await?;
            }
            tokio::time::sleep(LOG_PAUSE).await;
        }
    }

    async fn read_on(&mut self, guest: &Guest<'_>) -> Result<()> {
        if self.container != guest.container.id() {
            (self.container, self.latest) = (guest.container.id().to_owned(), None);
        }
        let (seen, mut reader) = (self.latest, LogReader::new(guest.name(), !guest.has_main()));
        let mut options = LogsOptions { follow: true, timestamps: true, ..last_lines() };
        if let Some(seen) = seen {
            (options.since, options.tail) = (seen.as_second().try_into().unwrap_or_default(), "all".into());
        }
        let mut records = guest.lab.docker().logs(guest.container.id(), Some(options));
        while let Some(record) = records.next().await {
            let record = match record {
                Err(fault) if says(&fault, "does not support reading") => return Err(fault).doing("read a node's log"),
                Err(_) => return Ok(()),
                Ok(record) => record,
            };
            let (at, text) = dated(record.as_ref());
            if at.is_some() && at <= seen {
                continue;
            }
            // An edit may have given the node another secret.
            let Ok(()) = guest.interior().memory().await.map(|it| it.add_secrets_to(&mut reader.mask)) else {
                return Ok(());
            };
            self.latest = self.latest.max(at);
            self.send(reader.read(is_stderr(&record), text)).await;
        }
        self.send(reader.finish()).await;
        Ok(())
    }

    async fn send(&self, lines: Vec<LogLine>) {
        for line in lines {
            let _ = self.lines.send(Ok(line)).await;
        }
    }
}

/// The time that leads a record, and the rest.
fn dated(record: &[u8]) -> (Option<Timestamp>, &[u8]) {
    let mut parts = record.splitn(2, |byte| *byte == b' ');
    let at = parts.next().and_then(|time| str::from_utf8(time).ok()?.parse().ok());
    (at, parts.next().filter(|_| at.is_some()).unwrap_or(record))
}
