//! Output that is too long to show: its start and end are shown, and the rest is kept for `read_output`.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reeve_engine::Exit;
use reeve_store::Store;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Builtin, Call, Capture, Failure, Ran};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Encoding {
    #[default]
    Text,
    Base64,
}

impl Encoding {
    pub(super) fn decode(self, text: String) -> Result<Vec<u8>, Refusal> {
        match self {
            Self::Text => Ok(text.into()),
            Self::Base64 => BASE64_STANDARD
                .decode(text)
                .map_err(|error| RefusalCode::BadArguments.because(format!("this is not base64: {error}"))),
        }
    }

    pub(super) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Text => String::from_utf8_lossy(bytes).into_owned(),
            Self::Base64 => BASE64_STANDARD.encode(bytes),
        }
    }

    /// The first `limit` bytes or, of text that goes on, a few less, so that the next page begins with a character.
    pub(super) fn page(self, bytes: &[u8], limit: usize) -> &[u8] {
        let starts_character = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
        let end = limit.min(bytes.len());
        let boundary = (end.saturating_sub(3).max(1)..=end).rev().find(starts_character).filter(|_| self == Self::Text);
        &bytes[..boundary.unwrap_or(end)]
    }
}

impl Call {
    /// What `exec` answers.
    pub(crate) fn report(&mut self, ran: &Ran) -> Result<Value, Failure> {
        let shown = self.agent.settings().limits.shown_bytes as u64;
        let mut result = json!({
            "exit_code": match ran.exit {
                Exit::Code(code) => Some(code),
                Exit::Signal(signal) => Some(128 + signal),
                _ => None,
            },
            "stdout": self.show("stdout", &ran.stdout)?,
            "stderr": self.show("stderr", &ran.stderr)?,
            "stdout_bytes": ran.stdout.bytes,
            "stderr_bytes": ran.stderr.bytes,
            "truncated": ran.stdout.bytes.max(ran.stderr.bytes) > shown,
            "started_at": ran.started_at,
            "ended_at": ran.ended_at,
        });
        if let Exit::Signal(signal) = ran.exit {
            result["signal"] = signal.into();
        }
        Ok(result)
    }

    /// As much of `stream` as a result shows. If that is not all of it, it is kept.
    pub(crate) fn show(&mut self, stream: &str, output: &Capture) -> Result<String, Failure> {
        let (agent, name) = (self.agent.clone(), format!("{}.{stream}", self.id));
        let shown = agent.settings().limits.shown_bytes as usize;
        if output.bytes <= shown as u64 {
            return Ok(output.text().into_owned());
        }
        for (part, bytes) in (0..).zip(output.kept.chunks(Store::BLOB_PART_BYTES)) {
            self.write(agent.store().put_blob_part((agent.venue().name(), agent.id(), &name), part, bytes)?);
        }
        let head = Encoding::Text.page(&output.kept, shown / 2);
        let last = [&output.kept[output.kept.len().saturating_sub(shown / 2)..], &output.tail].concat();
        let last = &last[last.len().saturating_sub(shown / 2)..];
        let tail = &last[last.iter().take(3).take_while(|byte| *byte & 0xC0 == 0x80).count()..];
        let (cut, id, offset) = (output.bytes - (head.len() + tail.len()) as u64, &self.id, head.len());
        let mark = format!("[{cut} bytes cut; read_output has them: call_id {id}, stream {stream}, offset {offset}]");
        Ok(format!("{}\n{mark}\n{}", String::from_utf8_lossy(head), String::from_utf8_lossy(tail)))
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Stream {
    #[default]
    Stdout,
    Stderr,
}

/// Read a page of an earlier call's output that was cut.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadOutput {
    call_id: String,
    stream: Option<Stream>,
    /// In bytes.
    offset: Option<u64>,
    /// The most bytes to read.
    limit: Option<std::num::NonZeroU64>,
    encoding: Option<Encoding>,
}

impl Builtin for ReadOutput {
    const NAME: &str = "read_output";
    const IS_ATOMIC: bool = true;

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        const PART: u64 = Store::BLOB_PART_BYTES as u64;
        let (agent, offset, encoding) = (&call.agent, self.offset.unwrap_or(0), self.encoding.unwrap_or_default());
        let limits = &agent.settings().limits;
        let limit = self.limit.map_or(limits.shown_bytes as u64, |it| it.get().min(limits.kept_bytes as u64)) as usize;
        let name = match self.stream.unwrap_or_default() {
            Stream::Stdout => format!("{:.64}.stdout", self.call_id),
            Stream::Stderr => format!("{:.64}.stderr", self.call_id),
        };
        let blob = (agent.venue().name(), agent.id(), name.as_str());
        let (mut bytes, skipped) = (Vec::new(), (offset % PART) as usize);
        for part in offset / PART.. {
            let Some(more) = agent.store().blob_part(blob, part).await? else { break };
            bytes.extend(more);
            if bytes.len() > skipped + limit {
                break;
            }
        }
        if bytes.is_empty() && agent.store().blob_part(blob, 0).await?.is_none() {
            return Err(RefusalCode::Failed.because("no call of yours with that id had that stream cut").into());
        }
        let bytes = bytes.get(skipped..).unwrap_or_default();
        let page = encoding.page(bytes, limit);
        let next_offset = (page.len() < bytes.len()).then(|| offset + page.len() as u64);
        Ok(
            json!({ "content": encoding.encode(page), "offset": offset, "bytes": page.len(), "next_offset": next_offset }),
        )
    }
}
