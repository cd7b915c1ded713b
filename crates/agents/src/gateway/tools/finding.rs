//! Finding files, and text in them.

use std::num::NonZeroU16;

use reeve_wire::gateway::Refusal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::{on_path, route};
use crate::{Agent, Builtin, Call, Failure, Shell};

/// What cannot be read below the directory is passed over.
const LIST: &str = r#"ls "$p/." >/dev/null && cd "$p" || exit; shift
find . -mindepth 1 "$@" \( -type d -exec printf '%s/\0' {} + -o -print0 \) 2>/dev/null; exit 0"#;
const SEARCH: &str = r#"ls -d "$p" >/dev/null || exit; grep -E -e "$2" </dev/null; [ $? = 1 ] || exit 2
find -H "$p" -type f -name "$3" -exec grep "$4" -e "$2" {} + 2>/dev/null | head -n "$5""#;
const DEFAULT_MATCHES: usize = 100;
const MAX_LINE_CHARS: usize = 500;

/// As many of `items` as a result shows, and whether that is all.
fn fitting(call: &Call, items: impl Iterator<Item = String>, most: usize) -> (Vec<String>, bool) {
    let (mut room, mut shown) = (call.agent.settings().limits.shown_bytes, Vec::new());
    for item in items {
        room -= item.len() as i64 + 3;
        if room < 0 || shown.len() == most {
            return (shown, false);
        }
        shown.push(item);
    }
    (shown, true)
}

/// List a directory. The names of directories end in `/`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFiles {
    /// By default your working directory.
    path: Option<String>,
    #[serde(default)]
    recursive: bool,
    node: Option<String>,
}

impl Builtin for ListFiles {
    const NAME: &str = "list_files";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        route(agent, self.node.as_deref(), self.path.as_deref().unwrap_or("."), None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let words = [self.path.as_deref().unwrap_or("."), "-maxdepth", "1"];
        let ran = on_path(call, LIST, if self.recursive { &words[..1] } else { &words }, Vec::new()).await?;
        let text = ran.stdout.text();
        let mut names: Vec<_> =
            text.split_inclusive('\0').filter_map(|name| name.strip_prefix("./")?.strip_suffix('\0')).collect();
        names.sort_unstable();
        let (entries, is_all) = fitting(call, names.into_iter().map(str::to_owned), usize::MAX);
        Ok(json!({ "entries": entries, "truncated": !is_all || ran.stdout.bytes > ran.stdout.kept.len() as u64 }))
    }
}

/// Search files for lines that match an extended regular expression. Each match is `PATH:LINE:TEXT`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    pattern: String,
    /// A file or a directory; by default your working directory.
    path: Option<String>,
    /// Only files whose names fit this, such as `*.py`.
    glob: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    /// 100 by default.
    max_results: Option<NonZeroU16>,
    node: Option<String>,
}

impl Builtin for Search {
    const NAME: &str = "search";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        route(agent, self.node.as_deref(), self.path.as_deref().unwrap_or("."), None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let most = self.max_results.map_or(DEFAULT_MATCHES, |most| most.get().into());
        let glob = self.glob.as_deref().map_or("*", |glob| glob.trim_start_matches("**/"));
        let flags = if self.ignore_case { "-nHIEi" } else { "-nHIE" };
        let words = [self.path.as_deref().unwrap_or("."), &self.pattern, glob, flags, &(most + 1).to_string()];
        let ran = on_path(call, SEARCH, &words, Vec::new()).await?;
        let text = ran.stdout.text();
        let lines = text.lines().map(|line| format!("{:.MAX_LINE_CHARS$}", line.trim_start_matches("./")));
        let (matches, is_all) = fitting(call, lines, most);
        Ok(json!({ "matches": matches, "truncated": !is_all || ran.stdout.bytes > ran.stdout.kept.len() as u64 }))
    }
}
