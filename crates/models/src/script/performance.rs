//! Which turn of a script a request is due, and whether the request is as that turn expects.

use serde_json::Value;

use super::{
    Script, Turn,
    heard::{Heard, Line, tokens},
};
use crate::Usage;

/// Characters in each piece of a stream. It is small, so that words are split as real models split them.
const PIECE: usize = 5;
/// A long text comes in longer pieces.
const MOST_PIECES: usize = 50;

/// A turn, as it is played for one request.
#[derive(Debug)]
pub(super) struct Performance<'a> {
    pub(super) turn: &'a Turn,
    /// From 1, counting each repeat.
    pub(super) number: u64,
    pub(super) usage: Option<Usage>,
    pub(super) model: &'a str,
}

impl Script {
    /// The error says how the request differs from the script.
    pub(super) fn cue<'a>(&'a self, heard: &'a Heard) -> Result<Performance<'a>, String> {
        heard.check_form().map_err(|why| format!("the request is malformed: {why}"))?;
        let (prompt, room) = (heard.tokens(), heard.max_tokens.unwrap_or(0));
        if let Some(window) = self.context_tokens.filter(|window| prompt.saturating_add(room) > *window) {
            return Err(format!("{prompt} tokens, and {room} for the reply, do not fit a window of {window}"));
        }
        let (turns, played) = (self.turns_for(heard)?, played(heard));
        let number = played.saturating_add(1);
        let turn = nth(turns, played).ok_or_else(|| format!("the script has no turn {number}"))?;
        let signed = heard.lines.iter().rev().find_map(|line| match line {
            Line::Assistant { signature, .. } => Some(signature.as_deref()),
            _ => None,
        });
        let thought = played.checked_sub(1).and_then(|last| nth(turns, last)).is_some_and(|it| it.thinking.is_some());
        if thought && signed.flatten().is_some_and(|it| it != signature(played)) {
            return Err(format!("turn {number}: the last turn's thinking did not come back with its signature"));
        }
        self.check(turn, heard).map_err(|why| format!("turn {number}: {why}"))?;

        let said = turn.thinking.iter().chain([&turn.text]).map(String::len);
        let output = tokens(said.chain(turn.calls.iter().map(|call| written(&call.arguments).len())).sum());
        let mut usage = turn.usage.unwrap_or(Usage::new(prompt, output));
        usage.output = usage.output.min(heard.max_tokens.unwrap_or(u64::MAX));
        Ok(Performance { turn, number, usage: (!turn.omit_usage).then_some(usage), model: &heard.model })
    }

    fn turns_for(&self, heard: &Heard) -> Result<&[Turn], String> {
        let is_told = |wanted: &String| {
            let is_in = |line: &Line| matches!(line, Line::User(text) if text.contains(wanted));
            heard.system.contains(wanted) || heard.lines.iter().any(is_in)
        };
        match self.conversations.iter().find(|conversation| conversation.when.iter().all(is_told)) {
            Some(conversation) => Ok(&conversation.turns),
            None if self.turns.is_empty() => Err("no conversation's `when` is in the request".into()),
            None => Ok(&self.turns),
        }
    }

    fn check(&self, turn: &Turn, heard: &Heard) -> Result<(), String> {
        let has = |wanted: &&String| heard.texts().any(|text| text.contains(*wanted));
        let news = heard.lines.rsplit(Line::is_assistants).next().unwrap_or_default();
        let is_new = |wanted: &&String| news.iter().any(|line| line.text().contains(*wanted));
        let lacking = turn.expect.iter().find(|it| !has(it)).or(turn.expect_new.iter().find(|it| !is_new(it)));
        if let Some(wanted) = lacking {
            let last: String = news.last().map_or("", Line::text).chars().take(300).collect();
            return Err(format!("the request lacks {wanted:?}; its last message begins {last:?}"));
        }
        if let Some(tool) = turn.expect_tools.iter().find(|tool| !heard.tools.contains(tool)) {
            return Err(format!("the tool `{tool}` is not offered"));
        }
        let forbidden = self.forbid.iter().chain(&turn.forbid).find(has);
        forbidden.map_or(Ok(()), |text| Err(format!("the request has {text:?}, which is forbidden")))
    }
}

impl Performance<'_> {
    /// Each call's id, tool and arguments.
    pub(super) fn calls(&self) -> impl Iterator<Item = (String, &str, &Value)> {
        let calls = self.turn.calls.iter().zip(1..);
        calls.map(|(call, index)| (format!("turn_{}_{index}", self.number), call.tool.as_str(), &call.arguments))
    }

    pub(super) fn id(&self) -> String {
        format!("scripted-{}", self.number)
    }

    /// Chooses among a protocol's words for why the turn ended.
    pub(super) fn ending<'a>(&self, [cut_short, calling, done]: [&'a str; 3]) -> &'a str {
        match self.turn {
            Turn { cut_short: true, .. } => cut_short,
            Turn { calls, .. } if calls.is_empty() => done,
            _ => calling,
        }
    }
}

/// How many turns the conversation has had. A call's id has its turn's number, which outlives the trimming of history.
fn played(heard: &Heard) -> u64 {
    let number = |id: &String| id.strip_prefix("turn_")?.split('_').next()?.parse().ok();
    heard.lines.iter().fold(0, |played: u64, line| match line {
        Line::Assistant { calls, .. } => calls.first().and_then(number).unwrap_or(played.saturating_add(1)),
        _ => played,
    })
}

fn nth(turns: &[Turn], mut index: u64) -> Option<&Turn> {
    turns.iter().find(|turn| index.checked_sub(turn.repeat.map_or(1, u64::from)).map(|rest| index = rest).is_none())
}

pub(super) fn signature(turn: u64) -> String {
    format!("signature-{turn}")
}

pub(super) fn written(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

pub(super) fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters.chunks(PIECE.max(characters.len() / MOST_PIECES)).map(String::from_iter).collect()
}
