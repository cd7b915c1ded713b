//! From JSON to a tree. YAML's reader will not do: it takes neither tabs nor surrogate pairs.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::yaml::insert;
use crate::{
    limits,
    report::{Code, Findings},
    tree::{Entries, Span, Tree, Value},
};

/// Each level reads its text again.
const DEPTH: usize = 16;

/// What goes wrong is reported under `code`.
pub(crate) fn parse(text: &str, file: u32, code: Code, findings: &mut Findings) -> Option<Tree> {
    if text.len() > limits::FILE_BYTES {
        let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
        findings.error(code, Span::new(file, 0..0), message);
        return None;
    }
    let mut reader = Reader { text, file, code, findings };
    let root = reader.read(text)?;
    reader.tree(root, 1)
}

struct Reader<'a> {
    text: &'a str,
    file: u32,
    code: Code,
    findings: &'a mut Findings,
}

impl<'a> Reader<'a> {
    fn tree(&mut self, raw: &'a RawValue, depth: usize) -> Option<Tree> {
        let (text, span) = (raw.get(), self.span(raw.get()));
        if depth > DEPTH {
            self.findings.error(self.code, span, format!("this is nested more than {DEPTH} deep"));
            return None;
        }
        let value = if text.starts_with('[') {
            let items: Vec<&RawValue> = self.read(text)?;
            Value::List(items.into_iter().map(|item| self.tree(item, depth + 1)).collect::<Option<_>>()?)
        } else if text.starts_with('{') {
            let (Members(members), mut entries) = (self.read(text)?, Entries::new());
            for (key, member) in members {
                let entry = Tree { key_span: self.span(key.get()), ..self.tree(member, depth + 1)? };
                insert(&mut entries, self.read(key.get())?, entry, self.findings);
            }
            Value::Map(Box::new(entries))
        } else {
            return Some(Tree::from_json(&self.read(text)?, span));
        };
        Some(Tree::new(value, span))
    }

    /// `part` is a slice of the file's text.
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(self.file, start..start + part.len())
    }

    fn read<T: Deserialize<'a>>(&mut self, part: &'a str) -> Option<T> {
        let refuse = |error: serde_json::Error| {
            let lines_before = part.split_inclusive('\n').take(error.line().saturating_sub(1));
            let at = self.span(part).start as usize + lines_before.map(str::len).sum::<usize>();
            let at = (at + error.column().saturating_sub(1)).min(self.text.trim_end().len());
            let words = error.to_string();
            let why = words.rsplit_once(" at line ").map_or(words.as_str(), |(why, _)| why);
            self.findings.error(self.code, Span::new(self.file, at..at), format!("this is not JSON: {why}"));
        };
        serde_json::from_str(part).map_err(refuse).ok()
    }
}

/// An object's keys and values as they are written, repeated ones included.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
