//! From a template and its values to a script and its environment.

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    MAX_BYTES,
    command::Room,
    lexer::{Lexer, Slot},
    syntax::{Filter, Part, Placeholder},
};
use crate::pipeline::find;

/// Linux takes 128 KiB for one argument, which the script is, and each word lengthens it.
const MAX_WORDS: usize = 2048;

/// What to run. `Debug` shows neither part.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Script {
    /// The author's text, with references to `env`.
    pub text: String,
    pub env: Vec<(String, String)>,
}

impl Script {
    pub fn argv(&self) -> Vec<String> {
        vec!["/bin/sh".into(), "-c".into(), self.text.clone()]
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Script(..)")
    }
}

/// A value that a script cannot be given. The message names it, and never shows it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadArgument(String);

#[derive(Default)]
struct Writer {
    lexer: Lexer,
    text: String,
    values: IndexSet<String>,
    words: usize,
}

pub(super) fn script(parts: &[Part], values: &Value) -> Result<Script, BadArgument> {
    let mut writer = Writer::default();
    writer.write(parts, values)?;
    let Writer { lexer, mut text, values, .. } = writer;
    lexer.finish(&mut text).map_err(|why| BadArgument(why.into()))?;
    Ok(Script { text, env: values.into_iter().enumerate().map(|(index, value)| (variable(index), value)).collect() })
}

fn variable(index: usize) -> String {
    format!("REEVE_ARG_{}", index + 1)
}

impl Writer {
    fn write(&mut self, parts: &[Part], values: &Value) -> Result<(), BadArgument> {
        parts.iter().try_for_each(|part| match part {
            Part::Text(text, _) => self.lexer.text(text, &mut self.text).map_err(|why| BadArgument(why.into())),
            Part::Value(placeholder) => self
                .fill(placeholder, find(values, &placeholder.path))
                .map_err(|why| BadArgument(format!("`{}` {why}", placeholder.path))),
            Part::Choice { path, then, otherwise, .. } => {
                self.write(if is_true(find(values, path)) { then } else { otherwise }, values)
            }
        })
    }

    fn fill(&mut self, placeholder: &Placeholder, value: &Value) -> Result<(), &'static str> {
        let slot = self.lexer.slot(&mut self.text)?;
        let mut words = match (&placeholder.filter, value) {
            (_, Value::Null) => Vec::new(),
            (Some(Filter::Json), _) => vec![value.to_string()],
            (Some(Filter::Join(separator)), Value::Array(items)) => vec![texts(items).join(separator)],
            (_, Value::Array(items)) => texts(items),
            _ => texts(std::slice::from_ref(value)),
        };
        if !matches!(slot, Slot::Bare { room: Room::Any, .. }) {
            words = vec![words.join(" ")];
        }
        let (before, after) = match slot {
            Slot::Comment => return Ok(()),
            Slot::Expanding => ("", ""),
            Slot::SingleQuoted => ("'\"", "\"'"),
            Slot::Bare { guarded, dashed, .. } => {
                let mut exposed = words.iter().skip(guarded.into()).filter(|_| !dashed);
                if exposed.any(|word| word.starts_with('-')) {
                    return Err("starts with `-`, so the program would take it for an option");
                }
                // An empty variable without quotes is no word, and still keeps a `#` after it from starting a comment.
                if words.is_empty() { ("", "") } else { ("\"", "\"") }
            }
        };
        self.lexer.filled(words.last().is_none_or(String::is_empty));
        words.resize(words.len().max(1), String::new());
        let references = words.into_iter().map(|word| Ok(format!("{before}${{{}}}{after}", self.store(word)?)));
        let references = references.collect::<Result<Vec<_>, &str>>()?;
        self.text.push_str(&references.join(" "));
        Ok(())
    }

    fn store(&mut self, value: String) -> Result<String, &'static str> {
        self.words += 1;
        match value {
            _ if value.contains('\0') => Err("has a NUL, which no program can be given"),
            _ if value.len() > MAX_BYTES => Err("is larger than 64 KiB"),
            _ if self.words > MAX_WORDS => Err("makes the command longer than 2,048 words"),
            _ => Ok(variable(self.values.insert_full(value).0)),
        }
    }
}

fn texts(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}

fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(_) => true,
    }
}
