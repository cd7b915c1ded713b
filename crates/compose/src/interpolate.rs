//! `$NAME`, `${NAME}` and their forms with `-`, `+` and `?`.

use std::collections::BTreeMap;

use crate::{
    Note, Place, Result,
    tree::{Node, Value},
};

const MAX_NESTING: usize = 32;
const MAX_TEXT_BYTES: usize = 1 << 20;

pub(crate) type Variables = BTreeMap<String, String>;

pub(crate) struct Filler<'a> {
    /// The first that has a name gives its value.
    pub layers: &'a [&'a Variables],
    pub notes: &'a mut Vec<Note>,
}

impl Filler<'_> {
    /// Keys are left as they are.
    pub(crate) fn tree(&mut self, node: &mut Node) -> Result<()> {
        match &mut node.value {
            Value::Null => Ok(()),
            Value::Text(text) => self.text(text, &node.place).map(|filled| *text = filled),
            Value::List(items) => items.iter_mut().try_for_each(|item| self.tree(item)),
            Value::Map(entries) => entries.values_mut().try_for_each(|entry| self.tree(entry)),
        }
    }

    pub(crate) fn text(&mut self, text: &str, place: &Place) -> Result<String> {
        self.fill(text, place, 0)
    }

    pub(crate) fn value(&self, name: &str) -> Option<String> {
        self.layers.iter().find_map(|layer| layer.get(name)).cloned()
    }

    fn fill(&mut self, mut rest: &str, place: &Place, depth: usize) -> Result<String> {
        let mut filled = String::new();
        while let Some((plain, after)) = rest.split_once('$') {
            filled.push_str(plain);
            if let Some(inside) = after.strip_prefix('{') {
                let end =
                    closing_brace(inside).ok_or_else(|| place.error("a `${` is not closed; `$$` is a plain `$`"))?;
                filled += &self.expression(&inside[..end], place, depth)?;
                rest = &inside[end + 1..];
            } else if let (name, tail) = split_name(after)
                && !name.is_empty()
            {
                filled += &self.expression(name, place, depth)?;
                rest = tail;
            } else {
                filled.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
            if filled.len() > MAX_TEXT_BYTES {
                return Err(place.error("with its variables filled in, this is longer than 1 MiB"));
            }
        }
        Ok(filled + rest)
    }

    fn expression(&mut self, expression: &str, place: &Place, depth: usize) -> Result<String> {
        let (name, modifier) = split_name(expression);
        let malformed =
            || place.error("a variable is `${NAME}`, or has `:-`, `:+` or `:?` after its name; `$$` is a plain `$`");
        if name.is_empty() || depth > MAX_NESTING {
            return Err(malformed());
        }
        if modifier.is_empty() {
            let unset = || place.note(format!("${{{name}}}"), "it is not set, so it is empty");
            return Ok(self.value(name).unwrap_or_else(|| {
                self.notes.push(unset());
                String::new()
            }));
        }
        let value = self.value(name).filter(|value| !(value.is_empty() && modifier.starts_with(':')));
        let (operator, word) =
            modifier.strip_prefix(':').unwrap_or(modifier).split_at_checked(1).ok_or_else(malformed)?;
        match (operator, value) {
            ("-" | "?", Some(value)) => Ok(value),
            ("-", None) | ("+", Some(_)) => self.fill(word, place, depth + 1),
            ("+", None) => Ok(String::new()),
            ("?", None) => Err(place.error(format!("the variable {name} needs a value. {word}").trim_end())),
            _ => Err(malformed()),
        }
    }
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    text.split_at(if text.starts_with(|first: char| first.is_ascii_digit()) { 0 } else { end })
}

fn closing_brace(inside: &str) -> Option<usize> {
    let mut open = 1;
    let closes = |(at, brace): (usize, &str)| {
        open += if brace == "{" { 1 } else { -1 };
        (open == 0).then_some(at)
    };
    // A default may have a lone `{`.
    inside.match_indices(['{', '}']).find_map(closes).or_else(|| inside.rfind('}'))
}
