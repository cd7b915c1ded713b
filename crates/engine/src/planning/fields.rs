//! Which fields of a resource an edit changed. No secret value is shown.

use reeve_contracts::Json;
use reeve_wire::FieldChange;
use serde_json::Value;

use crate::secrets::Secrets;

/// A longer value is not shown, nor is one of several lines.
const MAX_SHOWN_BYTES: usize = 48;

pub(super) fn changed(before: &Json, after: &Json, secrets: &Secrets) -> Vec<FieldChange> {
    let former = Secrets::of([before].into_iter());
    let [before, after] = [before, after].map(|payload| payload.parse::<Value>().unwrap_or_default()["spec"].take());
    let mut changes = Vec::new();
    compare(&before, &after, &mut Vec::new(), &mut changes);
    let is_secret = |value: &str| former.occur_in(value) || secrets.occur_in(value);
    for change in &mut changes {
        change.values.take_if(|(before, after)| is_secret(before) || is_secret(after));
    }
    changes
}

fn compare<'a>(before: &'a Value, after: &'a Value, path: &mut Vec<&'a str>, changes: &mut Vec<FieldChange>) {
    if before == after {
        return;
    }
    let (Some(old), Some(new)) = (members(before), members(after)) else {
        // A file's text is never shown: it may be sensitive, and is rarely short.
        let values =
            shown(before).zip(shown(after)).filter(|_| !matches!(path.last(), Some(&("text" | "value_commitment"))));
        // These wrappers are the payload's, not the scenario's.
        let written = path.iter().enumerate().filter(|(depth, name)| {
            !(**name == "value_commitment"
                || *depth == 0 && path.len() > 1 && matches!(**name, "node" | "infrastructure" | "template"))
        });
        changes.push(FieldChange { path: written.map(|(_, name)| *name).collect::<Vec<_>>().join("."), values });
        return;
    };
    let found = changes.len();
    let names: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).copied().collect();
    for name in names {
        let [before, after] = [&old, &new].map(|members| members.get(name).copied().unwrap_or(&Value::Null));
        path.push(name);
        compare(before, after, path, changes);
        path.pop();
    }
    if changes.len() == found && before.is_array() {
        changes.push(FieldChange { path: format!("the order of {}", path.last().unwrap_or(&"a list")), values: None });
    }
}

/// An object's members, or the items of a list in which each has a name of its own.
fn members(value: &Value) -> Option<std::collections::BTreeMap<&str, &Value>> {
    match value {
        Value::Object(members) => Some(members.iter().map(|(name, member)| (name.as_str(), member)).collect()),
        Value::Array(items) if !items.is_empty() => {
            let named = items.iter().map(|item| Some((item["name"].as_str().or(item["path"].as_str())?, item)));
            named.collect::<Option<std::collections::BTreeMap<_, _>>>().filter(|named| named.len() == items.len())
        }
        _ => None,
    }
}

fn shown(value: &Value) -> Option<String> {
    let text = match value {
        Value::Null => "none".to_owned(),
        Value::String(text) if text.is_empty() => "none".to_owned(),
        Value::String(text) => text.clone(),
        Value::Object(_) => return None,
        other => other.to_string(),
    };
    (text.len() <= MAX_SHOWN_BYTES && !text.contains(char::is_control)).then_some(text)
}
