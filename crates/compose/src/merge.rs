//! Lays one Compose document, or one service, over another.

use crate::{
    Result,
    tree::{Node, Tag, Value},
};

/// The keys whose lists are another way to write a mapping.
const SETTINGS: [&str; 6] = ["args", "depends_on", "environment", "labels", "networks", "sysctls"];
/// The keys whose lists are one value.
const COMMANDS: [&str; 3] = ["command", "entrypoint", "test"];

/// `key` is what both are under. Lists are joined: where two entries mean the same, the translation takes the later.
pub(crate) fn merge(key: &str, mut under: Node, mut over: Node) -> Result<Node> {
    if over.tag.is_some() || COMMANDS.contains(&key) && !over.is_map() {
        return Ok(over);
    }
    for node in [&mut under, &mut over] {
        match &node.value {
            Value::List(_) if SETTINGS.contains(&key) => node.value = Value::Map(node.clone().into_settings()?),
            Value::Text(_) if key == "build" => node.value = Value::Map([("context".into(), node.clone())].into()),
            Value::Text(_) if ["dns", "dns_search", "env_file", "tmpfs"].contains(&key) => {
                node.value = Value::List(vec![node.clone()]);
            }
            _ => {}
        }
    }
    let value = match (under.value, over.value) {
        (Value::Map(mut entries), Value::Map(later)) => {
            for (key, over) in later {
                let merged = match entries.get(&key) {
                    Some(under) => merge(&key, under.clone(), over)?,
                    None => over,
                };
                entries.insert(key, merged);
            }
            Value::Map(entries)
        }
        (Value::List(items), Value::List(later)) => Value::List([items, later].concat()),
        (kept @ (Value::Map(_) | Value::List(_)), Value::Null) => kept,
        (_, value) => value,
    };
    Ok(Node { value, ..over })
}

/// Removes whatever is marked `!reset`.
pub(crate) fn apply_resets(node: &mut Node) {
    if let Value::Map(entries) = &mut node.value {
        entries.retain(|_, entry| entry.tag != Some(Tag::Reset));
        entries.values_mut().for_each(apply_resets);
    }
}
