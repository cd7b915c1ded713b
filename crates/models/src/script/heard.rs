//! A request as the scripted model hears it, in either protocol, and the rules that real servers hold one to.

use serde_json::Value;

/// The scripted model's tokenizer.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Heard {
    pub(super) model: String,
    pub(super) system: String,
    pub(super) lines: Vec<Line>,
    pub(super) tools: Vec<String>,
    pub(super) tool_bytes: usize,
    pub(super) max_tokens: Option<u64>,
    pub(super) is_streamed: bool,
}

#[derive(Debug)]
pub(super) enum Line {
    User(String),
    /// `text` includes the arguments of the calls.
    Assistant {
        text: String,
        calls: Vec<String>,
        signature: Option<String>,
    },
    Result {
        call: String,
        text: String,
    },
}

impl Line {
    pub(super) fn text(&self) -> &str {
        let (Self::User(text) | Self::Assistant { text, .. } | Self::Result { text, .. }) = self;
        text
    }

    pub(super) fn is_assistants(&self) -> bool {
        matches!(self, Self::Assistant { .. })
    }
}

impl Heard {
    /// Reads what both protocols spell alike. `tool_name` is a JSON pointer.
    pub(super) fn begin<'a>(body: &'a Value, tool_name: &str) -> Result<(Self, &'a [Value]), String> {
        let messages = body["messages"].as_array().ok_or("it has no list of `messages`")?;
        let tools = items(&body["tools"]);
        let heard = Self {
            model: body["model"].as_str().ok_or("it names no `model`")?.to_owned(),
            tools: tools.iter().filter_map(|tool| Some(tool.pointer(tool_name)?.as_str()?.to_owned())).collect(),
            tool_bytes: tools.iter().map(|tool| tool.to_string().len()).sum(),
            max_tokens: body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()),
            is_streamed: body["stream"] == true,
            ..Self::default()
        };
        Ok((heard, messages))
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        [self.system.as_str()].into_iter().chain(self.lines.iter().map(Line::text))
    }

    pub(super) fn tokens(&self) -> u64 {
        tokens(self.tool_bytes + self.texts().map(str::len).sum::<usize>())
    }

    pub(super) fn check_form(&self) -> Result<(), String> {
        if !matches!(self.lines.first(), Some(Line::User(_))) {
            return Err("its first message is not the user's".into());
        }
        if self.lines.last().is_some_and(Line::is_assistants) {
            return Err("its last message is the assistant's".into());
        }
        let mut open: Vec<&String> = Vec::new();
        let unanswered = |open: &[&String]| open.first().map_or(Ok(()), |id| Err(format!("call `{id}` has no result")));
        for line in &self.lines {
            match line {
                Line::Result { call, .. } => {
                    let index = open.iter().position(|id| *id == call);
                    open.remove(index.ok_or_else(|| format!("the result of `{call}` follows no such call"))?);
                }
                Line::User(_) => unanswered(&open)?,
                Line::Assistant { calls, .. } => {
                    unanswered(&open)?;
                    open = calls.iter().collect();
                }
            }
        }
        unanswered(&open)
    }
}

pub(super) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Of content that is a string, or a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    let texts = content.as_str().into_iter().chain(items(content).iter().filter_map(|block| block["text"].as_str()));
    texts.collect::<Vec<_>>().join("\n")
}
