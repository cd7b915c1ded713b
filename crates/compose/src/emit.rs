//! Writes a document as YAML that reads the same in versions 1.1 and 1.2.

use std::fmt::Write;

use serde_json::Value;

const WIDTH: usize = 110;
const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// Leaves out each member that is null, or a list or mapping with nothing in it.
pub(crate) fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(members) => {
            members.values_mut().for_each(prune);
            members.retain(|_, member| match member {
                Value::Array(items) => !items.is_empty(),
                Value::Object(members) => !members.is_empty(),
                other => !other.is_null(),
            });
        }
        _ => {}
    }
}

/// Each declaration has a line of its own, indented by two spaces.
pub(crate) fn yaml(document: &Value) -> String {
    members(document).iter().map(|member| block(member, 0).join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// What leads each member, and its value.
fn members(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (text(key) + ":", member)).collect(),
        _ => Vec::new(),
    }
}

fn block((lead, value): &(String, &Value), depth: usize) -> Vec<String> {
    let (inner, line) = (members(value), format!("{lead} {}", flow(value)));
    let is_flat = inner.iter().all(|(_, member)| !member.is_object() && !member.is_array());
    if inner.is_empty() || (is_flat && 2 * depth + line.len() <= WIDTH) {
        return vec![line];
    }
    let mut lines = inner.iter().flat_map(|member| block(member, depth + 1));
    let first = if lead == "-" { format!("- {}", lines.next().unwrap_or_default()) } else { lead.clone() };
    [first].into_iter().chain(lines.map(|line| format!("  {line}"))).collect()
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(value) => text(value),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| format!("{}: {}", text(key), flow(member)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        other => other.to_string(),
    }
}

fn text(text: &str) -> String {
    let is_tame = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./".contains(letter));
    if is_tame && !KEYWORDS.contains(&text.to_lowercase().as_str()) {
        return text.to_owned();
    }
    // JSON's escapes are YAML's, but YAML needs a few more.
    Value::from(text).to_string().chars().fold(String::new(), |mut quoted, letter| {
        match letter {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(letter));
            }
            _ => quoted.push(letter),
        }
        quoted
    })
}
