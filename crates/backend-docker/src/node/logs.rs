//! What a node's processes have written, from the Engine's log of its container.

use aho_corasick::{AhoCorasick, MatchKind};
use bollard::query_parameters::LogsOptions;
use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Error, LogLine, LogStream};

use super::{Guest, NODE_ROLE, memory::Memory};
use crate::{
    Result,
    engine::Answer,
    lab::{INSTANCE, Lab, NODE, ROLE, label},
};

const LINES: usize = 10_000;
/// Enough to hold one process's last words among those of the others.
const COMPLAINTS: usize = 200;
const MASK: &[u8] = b"[redacted]";

impl Memory {
    pub(super) fn masked(&self, text: &[u8]) -> Vec<u8> {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        match AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(secrets) {
            Ok(secrets) => secrets.replace_all_bytes(text, &vec![MASK; secrets.patterns_len()]),
            Err(_) => MASK.to_vec(),
        }
    }
}

impl Guest<'_> {
    /// The last lines, each with its process's name.
    async fn log(&self, memory: &Memory, options: LogsOptions) -> Result<Vec<(String, Vec<u8>)>> {
        let chunks = self.lab.docker().logs(self.container.id(), Some(options));
        let text = chunks.map_ok(|chunk| chunk.into_bytes().to_vec()).try_concat().await.doing("read a node's log")?;
        let text = memory.masked(&text);
        let lines = text.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        let named = lines.map(|line| match line.iter().position(|byte| *byte == b'\t').filter(|_| !self.has_main()) {
            Some(tab) => (String::from_utf8_lossy(&line[..tab]).into_owned(), line[tab + 1..].to_vec()),
            None => ("main".to_owned(), line.to_vec()),
        });
        Ok(named.collect())
    }

    /// The end of what one process wrote to stderr. A log driver that cannot be read has none.
    pub(super) async fn last_complaints(&self, memory: &Memory, process: &str) -> Result<Vec<u8>> {
        let options = LogsOptions { stderr: true, tail: COMPLAINTS.to_string(), ..Default::default() };
        let lines = self.log(memory, options).await.unwrap_or_default();
        Ok(lines.into_iter().filter(|(name, _)| name == process).map(|(_, line)| line).collect::<Vec<_>>().join(&b'\n'))
    }
}

pub(crate) async fn logs(lab: &Lab, node: Option<&str>) -> Result<LogStream> {
    let mut containers = lab.containers(&[(ROLE, NODE_ROLE)]).await?;
    if let Some(name) = node {
        containers.retain(|it| [INSTANCE, NODE].iter().any(|key| label(&it.labels, key) == name));
        containers.first().ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))?;
    }
    let mut instances: Vec<_> = containers.iter().map(|it| label(&it.labels, INSTANCE).to_owned()).collect();
    instances.sort();
    let lab = lab.clone();
    let lines = stream::iter(instances).then(move |instance| lines_of(lab.clone(), instance));
    Ok(lines.map_ok(|lines| stream::iter(lines).map(Ok)).try_flatten().boxed())
}

async fn lines_of(lab: Lab, instance: String) -> Result<Vec<LogLine>> {
    let Some(guest) = Guest::find(&lab, &instance).await? else { return Ok(Vec::new()) };
    let options = LogsOptions { stdout: true, stderr: true, tail: LINES.to_string(), ..Default::default() };
    let memory = guest.memory().await?.clone();
    let lines = guest.log(&memory, options).await?;
    Ok(lines.into_iter().map(|(process, text)| LogLine::new(&instance, process, text)).collect())
}
