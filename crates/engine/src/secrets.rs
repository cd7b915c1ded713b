//! Keeps a scenario's secret values out of what a backend says, which may quote a program's output.

use std::cmp::Reverse;

use reeve_contracts::Json;
use serde_json::Value;

const MASK: &str = "[secret]";

/// Longest first, so that one which contains another is masked whole.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn of<'a>(payloads: impl Iterator<Item = &'a Json>) -> Self {
        let mut values = Vec::new();
        payloads.filter_map(|payload| payload.parse().ok()).for_each(|payload| gather(&payload, &mut values));
        values.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        values.dedup();
        Self(values)
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

/// RAES marks a secret by a classification beside its `value`.
fn gather(part: &Value, values: &mut Vec<String>) {
    match part {
        Value::Array(items) => items.iter().for_each(|item| gather(item, values)),
        Value::Object(members) => {
            if members.values().any(|member| member == "secret_fixture")
                && let Some(Value::String(value)) = members.get("value")
            {
                // Output is quoted by the line, so a key of many lines may show only in part.
                values.extend(value.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned));
            }
            members.values().for_each(|member| gather(member, values));
        }
        _ => {}
    }
}
