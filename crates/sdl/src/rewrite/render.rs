//! Writes values that a text does not have yet.

use serde_json::Value as Json;

use super::read;
use crate::tree::{Tree, Value};

const INDENT: &str = "  ";

/// A member to write: its key, unless it is in a list, and its value.
pub(super) type Addition<'a> = (Option<&'a str>, &'a Tree);

pub(super) fn members(tree: &Tree) -> impl Iterator<Item = Addition<'_>> {
    let entries = tree.entries().into_iter().flatten().map(|(key, value)| (Some(key.as_str()), value));
    entries.chain(tree.items().into_iter().flatten().map(|item| (None, item)))
}

/// Without quotes, if it means the same so in any place.
pub(super) fn text(text: &str) -> String {
    let is_tame = text.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./".contains(c));
    if is_tame && read(text).is_some_and(|tree| tree.text() == Some(text)) { text.to_owned() } else { quoted(text) }
}

pub(super) fn quoted(text: &str) -> String {
    Json::from(text).to_string()
}

/// On one line. `source` is the text that the tree's spans are in.
pub(super) fn flow(tree: &Tree, source: &str) -> String {
    let inside = || members(tree).map(|member| flow_member(member, source)).collect::<Vec<_>>().join(", ");
    match &tree.value {
        Value::Text(value) => text(value),
        Value::List(_) => format!("[{}]", inside()),
        Value::Map(_) => format!("{{{}}}", inside()),
        // A number keeps its base.
        _ => match source.get(tree.span.start as usize..tree.span.end as usize) {
            Some(written) if written.starts_with(|c: char| c.is_ascii_digit()) => written.to_owned(),
            _ => tree.to_json().to_string(),
        },
    }
}

pub(super) fn flow_member((key, value): Addition<'_>, source: &str) -> String {
    key.map(|key| text(key) + ": ").unwrap_or_default() + &flow(value, source)
}

/// As lines, the first not indented.
pub(super) fn block_member((key, value): Addition<'_>, source: &str) -> Vec<String> {
    let lead = key.map_or_else(|| "-".to_owned(), |key| text(key) + ":");
    if !members(value).any(|(key, inner)| key.is_some() || inner.entries().is_some()) {
        return vec![format!("{lead} {}", flow(value, source))];
    }
    let mut inner = members(value).flat_map(|member| block_member(member, source));
    let first = if key.is_some() { lead } else { format!("{lead} {}", inner.next().unwrap_or_default()) };
    [first].into_iter().chain(inner.map(|line| format!("{INDENT}{line}"))).collect()
}

/// A whole document, for a tree that was read from no text.
pub(crate) fn block(tree: &Tree) -> String {
    let lines: Vec<_> = members(tree).flat_map(|member| block_member(member, "")).collect();
    (if lines.is_empty() { flow(tree, "") } else { lines.join("\n") }) + "\n"
}
