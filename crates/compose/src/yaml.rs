//! From YAML to a tree, with anchors and `<<` resolved as Compose resolves them.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use crate::{
    Place, Result,
    tree::{Entries, Node, Tag, Value},
};

const MAX_DEPTH: usize = 64;
/// What a file may come to once its aliases are filled in: each value counts one, and one more for every 64 bytes.
const MAX_WEIGHT: usize = 500_000;

/// Each document of the file that begins at `start`.
pub(crate) fn parse(text: &str, start: &Place) -> Result<Vec<Node>> {
    documents(text, start).map_err(|error| match no_break_space(text, start) {
        Some(place) => place.error("this is a no-break space, as text from a web page has; YAML needs a plain one"),
        None => error,
    })
}

/// The first that stands in an indent or after a key.
fn no_break_space(text: &str, start: &Place) -> Option<Place> {
    text.lines().zip(1..).find_map(|(line, number)| {
        let (before, _) = line.split_once('\u{a0}')?;
        let is_layout = before.trim().is_empty() || before.ends_with([':', '-']);
        is_layout.then(|| start.at(number, before.chars().count() + 1))
    })
}

fn documents(text: &str, start: &Place) -> Result<Vec<Node>> {
    let mut reader = Reader { parser: Parser::new_from_str(text), start, anchors: HashMap::new(), weight: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, place) => documents.push(reader.node(event, place, 0)?),
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    start: &'a Place,
    /// Each with its weight.
    anchors: HashMap<usize, (Node, usize)>,
    weight: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Place)> {
        let place = |marker: &Marker| self.start.at(marker.line(), marker.col() + 1);
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, place(&span.start))),
            Some(Err(error)) => Err(place(error.marker()).error(format!("this is not YAML: {}", error.info()))),
            None => Err(self.start.error("the file ends too soon")),
        }
    }

    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Node> {
        let before = self.weight;
        self.charge(1, depth, &place)?;
        let (value, anchor, tag) = match event {
            Event::Alias(anchor) => {
                let found = self.anchors.get(&anchor).cloned();
                let (node, weight) = found.ok_or_else(|| place.error("this alias is inside what it stands for"))?;
                self.charge(weight, depth + height(&node), &place)?;
                return Ok(Node { place, ..node });
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.charge(text.len() / 64, depth, &place)?;
                let is_null = style == ScalarStyle::Plain && ["", "~", "null", "Null", "NULL"].contains(&&*text);
                (if is_null { Value::Null } else { Value::Text(text.into_owned()) }, anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => (self.list(depth)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.map(depth)?, anchor, tag),
            _ => return Err(place.error("a value is missing")),
        };
        let tag = match tag.as_ref().map(|tag| tag.suffix.as_str()) {
            Some("reset") => Some(Tag::Reset),
            Some("override") => Some(Tag::Override),
            _ => None,
        };
        let node = Node { value, place, tag };
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.weight - before));
            self.charge(self.weight - before, depth, &node.place)?;
        }
        Ok(node)
    }

    fn charge(&mut self, weight: usize, depth: usize, place: &Place) -> Result<()> {
        self.weight += weight;
        if depth > MAX_DEPTH {
            return Err(place.error(format!("this is nested more than {MAX_DEPTH} deep")));
        }
        if self.weight > MAX_WEIGHT {
            return Err(place.error(format!("with its aliases filled in, the file has more than {MAX_WEIGHT} values")));
        }
        Ok(())
    }

    fn list(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items)),
                (event, place) => items.push(self.node(event, place, depth + 1)?),
            }
        }
    }

    /// A mapping's own keys win over those that `<<` brings, and of those the first wins.
    fn map(&mut self, depth: usize) -> Result<Value> {
        let (mut own, mut merged) = (Entries::new(), Entries::new());
        loop {
            let (event, place) = self.next()?;
            if event == Event::MappingEnd {
                merged.extend(own);
                return Ok(Value::Map(merged));
            }
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = self.node(event, place, depth + 1)?;
            let (event, place) = self.next()?;
            let node = Node { place: key.place.clone(), ..self.node(event, place, depth + 1)? };
            if is_merge {
                let sources = if node.is_map() { vec![node] } else { node.into_items()? };
                for source in sources {
                    source.into_entries()?.into_iter().for_each(|(key, node)| _ = merged.entry(key).or_insert(node));
                }
            } else if let Some(first) = own.insert(key.read("a name", |_| key.text().ok())?.to_owned(), node) {
                return Err(key.place.error(format!("this key is also on line {}", first.place.line)));
            }
        }
    }
}

fn height(node: &Node) -> usize {
    match &node.value {
        Value::List(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Map(entries) => 1 + entries.values().map(height).max().unwrap_or(0),
        Value::Null | Value::Text(_) => 0,
    }
}
