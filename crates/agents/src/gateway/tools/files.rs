//! Reading and writing files. The node's own programs do it, as the agent's user, so its permissions hold.

use std::num::NonZeroU64;

use reeve_engine::Exit;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::output::Encoding;
use crate::{Agent, Builtin, Call, Failure, Job, Ran, Shell};

/// Makes `$p` of `$1`, so that no program takes it for an option.
const PATH: &str = r#"case $1 in /*) p=$1 ;; "~" | "~/"*) p=$HOME${1#"~"} ;; *) p=./$1 ;; esac"#;
/// The size goes to stderr. `cat` is there to say why a file cannot be read.
const READ: &str = r#"if [ -f "$p" ] && [ -r "$p" ]; then wc -c <"$p" >&2 && tail -c "+$2" "$p" 2>/dev/null | head -c "$3"
elif [ -r "$p" ] && [ ! -d "$p" ]; then echo "$1: Not a regular file" >&2; exit 1
else cat "$p" >/dev/null; exit 1; fi"#;
const WRITE: &str = r#"[ -d "${p%/*}/" ] || mkdir -p "${p%/*}/" || exit
if [ -z "$2" ]; then cat >"$p"; else { dd bs=1 seek="$2" count=0 conv=notrunc 2>/dev/null && cat; } 1<>"$p"; fi"#;
/// Beyond this, a shell's arithmetic and `dd` differ.
const MAX_OFFSET: u64 = 1 << 53;

fn failed(why: impl Into<String>) -> Failure {
    RefusalCode::Failed.because(why).into()
}

pub(super) fn route(
    agent: &Agent,
    node: Option<&str>,
    path: &str,
    offset: Option<u64>,
) -> Result<Option<Shell>, Refusal> {
    if path.is_empty() || offset > Some(MAX_OFFSET) {
        return Err(RefusalCode::BadArguments.because("`path` is not empty, and `offset` is at most 2^53"));
    }
    agent.shell(node).map(Some)
}

/// Runs a script whose first word is a path. If it fails, the refusal has what it said.
pub(super) async fn on_path(call: &mut Call, script: &str, words: &[&str], stdin: Vec<u8>) -> Result<Ran, Failure> {
    let mut job = Job::script(&format!("{PATH}\n{script}"), words, call.agent.settings().limits.call_time());
    (job.stdin, job.env) = (stdin, vec![("LC_ALL".into(), "C".into())]);
    let ran = call.run(job).await?;
    match ran.stderr.text().trim() {
        _ if ran.exit == Exit::SUCCESS => {}
        "" => return Err(failed(format!("the command behind this tool {}", ran.exit))),
        said => return Err(failed(format!("{said:.1000}"))),
    }
    Ok(ran)
}

/// At most `count` bytes from `offset`, and the file's size.
async fn read(call: &mut Call, path: &str, offset: u64, count: u64) -> Result<(Vec<u8>, u64), Failure> {
    let ran = on_path(call, READ, &[path, &(offset + 1).to_string(), &count.to_string()], Vec::new()).await?;
    let size = ran.stderr.text().trim().parse().map_err(|_| failed(format!("{:.1000}", ran.stderr.text().trim())))?;
    Ok((ran.stdout.kept, size))
}

async fn write(call: &mut Call, path: &str, offset: Option<u64>, content: Vec<u8>) -> Result<Value, Failure> {
    let bytes = content.len();
    on_path(call, WRITE, &[path, &offset.map(|it| it.to_string()).unwrap_or_default()], content).await?;
    Ok(json!({ "path": path, "bytes": bytes }))
}

async fn read_text(call: &mut Call, path: &str) -> Result<String, Failure> {
    let limit = call.agent.settings().limits.kept_bytes as u64;
    let (bytes, size) = read(call, path, 0, limit).await?;
    if size > limit {
        return Err(failed(format!("{path} has {size} bytes, and a file that is edited may have {limit}")));
    }
    String::from_utf8(bytes).map_err(|_| failed(format!("{path} is not UTF-8 text")))
}

/// Read a file. A long one comes in pages: go on from `next_offset`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    path: String,
    /// In bytes.
    offset: Option<u64>,
    /// The most bytes to read.
    limit: Option<NonZeroU64>,
    encoding: Option<Encoding>,
    node: Option<String>,
}

impl Builtin for ReadFile {
    const NAME: &str = "read_file";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        route(agent, self.node.as_deref(), &self.path, self.offset)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (offset, encoding, limits) =
            (self.offset.unwrap_or(0), self.encoding.unwrap_or_default(), &call.agent.settings().limits);
        let limit = self.limit.map_or(limits.shown_bytes as u64, |it| it.get().min(limits.kept_bytes as u64));
        let (bytes, size) = read(call, &self.path, offset, limit + 1).await?;
        let page = encoding.page(&bytes, limit as usize);
        let end = offset + page.len() as u64;
        let next_offset = (!page.is_empty() && end < size).then_some(end);
        let mut result = json!({ "content": encoding.encode(page), "offset": offset, "bytes": page.len(), "size": size, "next_offset": next_offset });
        if encoding == Encoding::Text && str::from_utf8(page).is_err() {
            result["warning"] = "bytes that are not UTF-8 were replaced; the encoding `base64` keeps them".into();
        }
        Ok(result)
    }
}

/// Write a file, making it and its directories if need be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    path: String,
    content: String,
    /// Write at this byte and keep the rest, instead of replacing the file.
    offset: Option<u64>,
    encoding: Option<Encoding>,
    node: Option<String>,
}

impl Builtin for WriteFile {
    const NAME: &str = "write_file";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        route(agent, self.node.as_deref(), &self.path, self.offset)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let content = self.encoding.unwrap_or_default().decode(self.content)?;
        write(call, &self.path, self.offset, content).await
    }
}

/// Replace a piece of text in a file. It must occur exactly once, unless `replace_all` is set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditFile {
    path: String,
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
    node: Option<String>,
}

impl Builtin for EditFile {
    const NAME: &str = "edit_file";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        if self.old_text.is_empty() {
            return Err(RefusalCode::BadArguments.because("`old_text` is not empty"));
        }
        route(agent, self.node.as_deref(), &self.path, None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let Self { path, old_text, new_text, replace_all, .. } = self;
        let (text, limit) = (read_text(call, &path).await?, call.agent.settings().limits.kept_bytes as usize);
        let count = text.matches(&old_text).count();
        match count {
            0 => return Err(failed(format!("`old_text` does not occur in {path}"))),
            2.. if !replace_all => {
                return Err(failed(format!(
                    "`old_text` occurs {count} times in {path}; give more of it, or set `replace_all`"
                )));
            }
            _ if text.len() - count * old_text.len() + count.saturating_mul(new_text.len()) > limit => {
                return Err(failed(format!("a file that is edited may have {limit} bytes")));
            }
            _ => {}
        }
        let mut result = write(call, &path, None, text.replace(&old_text, &new_text).into()).await?;
        result["replaced"] = count.into();
        Ok(result)
    }
}

/// Apply a unified diff to one file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApplyPatch {
    path: String,
    patch: String,
    node: Option<String>,
}

impl Builtin for ApplyPatch {
    const NAME: &str = reeve_sdl::project::Builtin::ApplyPatch.as_str();

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        route(agent, self.node.as_deref(), &self.path, None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let bad = |why: &dyn std::fmt::Display| {
            RefusalCode::BadArguments.because(format!("`patch` is not a unified diff: {why}"))
        };
        let patch = diffy::Patch::from_str(&self.patch).map_err(|error| bad(&error))?;
        if patch.hunks().is_empty() {
            return Err(bad(&"it has no hunk").into());
        }
        let patched =
            diffy::apply(&read_text(call, &self.path).await?, &patch).map_err(|error| failed(error.to_string()))?;
        write(call, &self.path, None, patched.into()).await
    }
}
