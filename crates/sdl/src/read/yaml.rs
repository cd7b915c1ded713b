//! From YAML events to a tree, within the profile `sdl-yaml/v1` and the limits.

use std::{collections::HashMap, ops::Range};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::{scalar, tabs};
use crate::{
    limits::{self, Usage},
    report::{Code, Findings},
    tree::{Entries, Span, Tree, Value},
};

const MERGE_KEY: &str = "<<";

/// An empty file gives `null`.
pub(crate) fn parse(text: &str, file: u32, usage: &mut Usage, findings: &mut Findings) -> Option<Tree> {
    if text.len() > limits::FILE_BYTES {
        let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
        findings.error(Code::Limit, Span::new(file, 0..0), message);
        return None;
    }
    if let Some((at, character)) = text.char_indices().find(|(_, character)| !is_printable(*character)) {
        let message = format!("the file has the control character U+{:04X}", u32::from(character));
        findings.error(Code::Parse, Span::new(file, at..at), message).hint("save it as plain text, in UTF-8");
        return None;
    }
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        text,
        file,
        char_offsets: if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at as u32).collect() },
        quoted: Vec::new(),
        anchors: HashMap::new(),
        aliases: 0,
        aliased_values: 0,
        has_merged: false,
        usage,
        findings,
    };
    let tree = reader.stream()?;
    reader.refuse_tab(text.len()).is_none().then_some(tree)
}

fn is_printable(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}

/// Each method gives `None` after an error that ends the reading.
struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: u32,
    /// The parser counts characters. Empty if each is one byte.
    char_offsets: Vec<u32>,
    /// The quoted and block scalars so far.
    quoted: Vec<Range<usize>>,
    anchors: HashMap<usize, Anchored>,
    aliases: usize,
    aliased_values: usize,
    has_merged: bool,
    usage: &'a mut Usage,
    findings: &'a mut Findings,
}

struct Anchored {
    tree: Tree,
    size: Usage,
    height: usize,
}

impl<'a> Reader<'a> {
    fn stream(&mut self) -> Option<Tree> {
        self.next()?;
        let (Event::DocumentStart(_), start) = self.next()? else {
            return Some(Tree::new(Value::Null, Span::new(self.file, 0..0)));
        };
        let preamble = &self.text[..start.end as usize];
        if let Some((at, _)) = preamble.match_indices('%').find(|(at, _)| *at == 0 || preamble[..*at].ends_with('\n')) {
            return self.fail(Code::Directive, Span::new(self.file, at..at + 1), "a scenario has no YAML directive");
        }
        let (event, span) = self.next()?;
        let tree = self.value(event, span, 1)?;
        self.next()?;
        match self.next()? {
            (Event::StreamEnd, _) => Some(tree),
            (_, span) => self.fail(Code::Parse, span, "a scenario is one YAML document, and a second starts here"),
        }
    }

    fn value(&mut self, event: Event<'a>, span: Span, depth: usize) -> Option<Tree> {
        self.admit_depth(depth, span)?;
        let before = *self.usage;
        let (value, anchor) = match event {
            Event::Scalar(.., Some(_)) | Event::SequenceStart(_, Some(_)) | Event::MappingStart(_, Some(_)) => {
                return self.fail(Code::ExplicitTag, span, "a scenario has no YAML tag, such as `!!str`");
            }
            Event::Alias(anchor) => return self.alias(anchor, span, depth),
            Event::Scalar(text, style, anchor, None) => (self.scalar(text.into_owned(), style, span)?, anchor),
            Event::SequenceStart(anchor, None) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, None) => (self.map(depth)?, anchor),
            _ => return self.fail(Code::Parse, span, "a value is missing"),
        };
        self.charge(Usage { values: 1, bytes: 0 }, span)?;
        let tree = Tree::new(value, span);
        if anchor != 0 {
            let size = Usage { values: self.usage.values - before.values, bytes: self.usage.bytes - before.bytes };
            self.charge(size, span)?;
            self.anchors.insert(anchor, Anchored { tree: tree.clone(), size, height: height(&tree) });
        }
        Some(tree)
    }

    fn scalar(&mut self, text: String, style: ScalarStyle, span: Span) -> Option<Value> {
        if text.len() > limits::SCALAR_BYTES {
            return self.fail(Code::Limit, span, format!("this is longer than {} MiB", limits::SCALAR_BYTES >> 20));
        }
        self.charge(Usage { values: 0, bytes: text.len() }, span)?;
        if style != ScalarStyle::Plain {
            self.quoted.push(span.start as usize..span.end as usize);
            return Some(Value::Text(text));
        }
        scalar::resolve(text).or_else(|| self.fail(Code::NonJsonValue, span, "this number is out of range"))
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Option<Tree> {
        let Some(&Anchored { size, height, .. }) = self.anchors.get(&anchor) else {
            return self.fail(Code::AliasCycle, span, "this alias is inside what it stands for");
        };
        self.aliases += 1;
        self.aliased_values += size.values;
        if self.aliases > limits::ALIASES {
            return self.fail(Code::Limit, span, format!("the file uses more than {} aliases", limits::ALIASES));
        }
        if self.aliased_values > limits::ALIASED_VALUES {
            return self.fail(
                Code::Limit,
                span,
                format!("aliases stand for more than {} values", limits::ALIASED_VALUES),
            );
        }
        self.admit_depth(depth + height - 1, span)?;
        self.charge(size, span)?;
        Some(Tree { span, ..self.anchors.get(&anchor)?.tree.clone() })
    }

    fn list(&mut self, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => {
                    // Most lists are shorter than the room that a vector starts with.
                    items.shrink_to_fit();
                    return Some(Value::List(items));
                }
                (event, span) => items.push(self.value(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Option<Value> {
        let mut entries = Entries::new();
        let mut merged: Option<Tree> = None;
        loop {
            let (event, key_span) = self.next()?;
            if event == Event::MappingEnd {
                return Some(Value::Map(Box::new(self.merge(merged, entries))));
            }
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == MERGE_KEY);
            let key = self.value(event, key_span, depth + 1)?;
            let (event, span) = self.next()?;
            let entry = Tree { key_span, ..self.value(event, span, depth + 1)? };
            match key.value {
                _ if is_merge => {
                    if let Some(first) = merged.replace(entry) {
                        refuse_repeated_key(MERGE_KEY, first.key_span, key_span, self.findings);
                    }
                }
                Value::Text(key) => insert(&mut entries, key, entry, self.findings),
                _ => {
                    let message = format!("a key must be text, but this is {}", key.kind());
                    self.findings.error(Code::KeyType, key_span, message).hint("put it in quotes");
                }
            }
        }
    }

    /// Puts what `<<` stands for before the mapping's own entries. Unlike in plain YAML, no key overrides another.
    fn merge(&mut self, merged: Option<Tree>, own: Entries) -> Entries {
        let Some(merged) = merged else { return own };
        if !std::mem::replace(&mut self.has_merged, true) {
            self.findings.warning(
                Code::NoncanonicalMerge,
                merged.key_span,
                "RAES 5.0.0 reads `<<` only when migrating",
            );
        }
        let mut entries = Entries::new();
        let sources = if let Value::List(sources) = merged.value { sources } else { vec![merged] };
        for source in sources.into_iter().rev() {
            match source.value {
                Value::Map(source) => {
                    source.into_iter().for_each(|(key, it)| insert(&mut entries, key, it, self.findings))
                }
                _ => _ = self.findings.error(Code::Parse, source.span, "`<<` takes a mapping, or a list of them"),
            }
        }
        own.into_iter().for_each(|(key, entry)| insert(&mut entries, key, entry, self.findings));
        entries
    }

    fn next(&mut self) -> Option<(Event<'a>, Span)> {
        match self.parser.next_event()? {
            Ok((event, span)) => Some((event, Span::new(self.file, self.offset(span.start)..self.offset(span.end)))),
            Err(error) => {
                self.refuse_syntax(&error);
                None
            }
        }
    }

    fn refuse_syntax(&mut self, error: &ScanError) {
        let at = self.offset(*error.marker()).min(self.text.trim_end().len());
        // A tab is the likelier cause. The parser's mark may be on the line before it.
        let end_of_next_line = self.text[at..].match_indices('\n').nth(1).map_or(self.text.len(), |(end, _)| at + end);
        if self.refuse_tab(end_of_next_line).is_some() {
            return;
        }
        let finding = self.findings.error(
            Code::Parse,
            Span::new(self.file, at..at),
            format!("this is not YAML: {}", error.info()),
        );
        if self.text[..end_of_next_line].lines().rev().take(4).any(|line| line.contains('\u{a0}')) {
            finding.hint("there is a no-break space (U+00A0) near here; use a plain space");
        } else if error.info().starts_with("invalid indentation") {
            finding.hint("indent the later lines of a value further than its key");
        }
    }

    /// Reports the first stray tab before `end`, and gives its offset.
    fn refuse_tab(&mut self, end: usize) -> Option<usize> {
        let text = Some(&self.text[..end]).filter(|text| text.contains('\t'))?;
        let at = tabs::first_stray(text, &self.quoted)?;
        let finding = self.findings.error(Code::Parse, Span::new(self.file, at..at + 1), "this is a tab");
        finding.hint("use spaces: a tab may stand only in quotes, a block of text or a comment");
        Some(at)
    }

    fn offset(&self, marker: Marker) -> usize {
        if self.char_offsets.is_empty() {
            return marker.index().min(self.text.len());
        }
        self.char_offsets.get(marker.index()).map_or(self.text.len(), |offset| *offset as usize)
    }

    fn admit_depth(&mut self, depth: usize, span: Span) -> Option<()> {
        if depth > limits::DEPTH {
            return self.fail(Code::Limit, span, format!("this is nested more than {} deep", limits::DEPTH));
        }
        Some(())
    }

    fn charge(&mut self, size: Usage, span: Span) -> Option<()> {
        self.usage.add(size).map_or_else(|message| self.fail(Code::Limit, span, message), Some)
    }

    fn fail<T>(&mut self, code: Code, span: Span, message: impl Into<String>) -> Option<T> {
        self.findings.error(code, span, message);
        None
    }
}

fn height(tree: &Tree) -> usize {
    1 + tree.children().map(height).max().unwrap_or(0)
}

/// Adds an entry, unless its key is taken.
pub(super) fn insert(entries: &mut Entries, key: String, entry: Tree, findings: &mut Findings) {
    match entries.entry(key) {
        indexmap::map::Entry::Occupied(it) => {
            refuse_repeated_key(it.key(), it.get().key_span, entry.key_span, findings)
        }
        indexmap::map::Entry::Vacant(slot) => _ = slot.insert(entry),
    }
}

fn refuse_repeated_key(key: &str, first: Span, again: Span, findings: &mut Findings) {
    findings.error(Code::KeyConflict, again, format!("`{key}` is given twice")).also(first, "first here");
}
