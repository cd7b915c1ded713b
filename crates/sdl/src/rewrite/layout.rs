//! Where each part of a YAML text starts and ends. Unlike in a tree, aliases and merge keys stay as written.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

pub(super) struct Node {
    /// The start of the span that a tree gives this.
    pub(super) mark: usize,
    /// Without an anchor before it, or a comment after it.
    pub(super) range: Range<usize>,
    /// The number of its anchor, or 0.
    pub(super) anchor: usize,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Scalar(String, ScalarStyle),
    Alias(usize),
    Collection(Notation, Vec<Member>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Notation {
    /// By indentation.
    Block,
    /// In brackets or braces.
    Flow,
}

/// An entry of a mapping, or an item of a list.
pub(super) struct Member {
    /// From its key or its dash.
    pub(super) range: Range<usize>,
    pub(super) key: Option<Node>,
    pub(super) value: Node,
}

impl Node {
    pub(super) fn members(&self) -> &[Member] {
        if let Kind::Collection(_, members) = &self.kind { members } else { &[] }
    }

    /// The scalar or alias that this ends with.
    pub(super) fn last_leaf(&self) -> &Self {
        self.members().last().map_or(self, |member| member.value.last_leaf())
    }
}

impl Member {
    pub(super) fn is_merge(&self) -> bool {
        matches!(&self.key, Some(Node { kind: Kind::Scalar(key, ScalarStyle::Plain), .. }) if key == "<<")
    }
}

pub(super) struct Layout {
    pub(super) root: Node,
    /// In order. Outside them, `#` starts a comment.
    pub(super) scalars: Vec<Range<usize>>,
}

impl Layout {
    /// `text` must have been read into a tree, which bounds its depth.
    pub(super) fn of(text: &str) -> Option<Self> {
        let offsets = text.char_indices().map(|(offset, _)| offset as u32).collect();
        let mut reader = Reader { parser: Parser::new_from_str(text), text, offsets, scalars: Vec::new(), end: 0 };
        let (_stream, _document, (event, span)) = (reader.next()?, reader.next()?, reader.next()?);
        let root = reader.node(event, span, Notation::Block)?;
        Some(Self { root, scalars: reader.scalars })
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The parser counts characters.
    offsets: Vec<u32>,
    scalars: Vec<Range<usize>>,
    /// Of the last node.
    end: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<(Event<'a>, Range<usize>)> {
        let (event, span) = self.parser.next_event()?.ok()?;
        let offset = |index: usize| self.offsets.get(index).map_or(self.text.len(), |offset| *offset as usize);
        Some((event, offset(span.start.index())..offset(span.end.index())))
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, outer: Notation) -> Option<Node> {
        let anchor = match event {
            Event::Scalar(_, _, anchor, _) | Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => anchor,
            _ => 0,
        };
        let start = if anchor == 0 { span.start } else { self.after_anchor(span.start).min(span.end) };
        let (range, kind) = match event {
            Event::Alias(anchor) => (span.clone(), Kind::Alias(anchor)),
            Event::Scalar(text, ScalarStyle::Plain, 0, _) if text.is_empty() => {
                (self.absent(), Kind::Scalar(String::new(), ScalarStyle::Plain))
            }
            Event::Scalar(text, style, ..) => (self.scalar(start..span.end, style), Kind::Scalar(text.into(), style)),
            event => self.collection(matches!(event, Event::MappingStart(..)), start..span.end, outer)?,
        };
        self.end = range.end;
        Some(Node { mark: span.start, range, anchor, kind })
    }

    fn collection(&mut self, has_keys: bool, opening: Range<usize>, outer: Notation) -> Option<(Range<usize>, Kind)> {
        let is_bracketed = self.text[opening.clone()].starts_with(['[', '{']);
        let notation = if is_bracketed { Notation::Flow } else { outer };
        let mut members = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => break,
                (event, span) if has_keys => members.push(self.entry(event, span, notation)?),
                (event, span) => members.push(self.item(event, span, notation)?),
            }
        }
        let range = match members.first() {
            Some(first) if !is_bracketed => first.range.start..self.end,
            Some(_) => opening.start..self.after_bracket(self.end),
            None => opening.start..self.after_bracket(opening.start + 1),
        };
        Some((range, Kind::Collection(notation, members)))
    }

    fn entry(&mut self, event: Event<'a>, span: Range<usize>, notation: Notation) -> Option<Member> {
        let key = self.node(event, span, notation)?;
        let (event, span) = self.next()?;
        let value = self.node(event, span, notation)?;
        Some(Member { range: key.mark..value.range.end, key: Some(key), value })
    }

    fn item(&mut self, event: Event<'a>, span: Range<usize>, notation: Notation) -> Option<Member> {
        let start = if notation == Notation::Flow { span.start } else { self.dash()? };
        self.end = start + usize::from(notation == Notation::Block);
        let value = self.node(event, span, notation)?;
        Some(Member { range: start..value.range.end, key: None, value })
    }

    /// The next dash, which only a colon, an anchor and comments may precede.
    fn dash(&self) -> Option<usize> {
        let mut at = self.next_token(self.end);
        loop {
            at = match self.text[at..].chars().next()? {
                '-' => return Some(at),
                '&' => self.after_anchor(at),
                other => self.next_token(at + other.len_utf8()),
            };
        }
    }

    /// The place of a value that was left out.
    fn absent(&self) -> Range<usize> {
        let rest = self.text[self.end..].trim_start_matches(' ').strip_prefix(':');
        let end = rest.map_or(self.end, |rest| self.text.len() - rest.len());
        end..end
    }

    /// The parser's span may run on over spaces and a comment.
    fn scalar(&mut self, span: Range<usize>, style: ScalarStyle) -> Range<usize> {
        let end = match style {
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                span.start + quoted_length(&self.text[span.clone()])
            }
            _ => self.text[..span.end].trim_end_matches([' ', '\r', '\n']).len(),
        };
        self.scalars.push_mut(span.start.min(end)..end).clone()
    }

    /// The end of the next bracket. After a final comma, the parser gives the comma's place instead.
    fn after_bracket(&self, from: usize) -> usize {
        let next = self.next_token(from);
        1 + if self.text[next..].starts_with(',') { self.next_token(next + 1) } else { next }
    }

    fn after_anchor(&self, anchor: usize) -> usize {
        let name = self.text[anchor..].find([' ', '\r', '\n', ',', ']', '}']);
        self.next_token(name.map_or(self.text.len(), |length| anchor + length))
    }

    /// The first offset from `at` that is neither blank nor in a comment.
    fn next_token(&self, at: usize) -> usize {
        let mut rest = self.text[at..].trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| !matches!(c, '\r' | '\n')).trim_start();
        }
        self.text.len() - rest.len()
    }
}

/// The length of the quoted scalar that `text` starts with.
fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() {
        at += match (bytes[0], &bytes[at..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => 2,
            (quote, [byte, ..]) if *byte == quote => return at + 1,
            _ => 1,
        };
    }
    bytes.len()
}
