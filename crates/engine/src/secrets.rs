//! Finds a scenario's secret values wherever they turn up: in a payload that is about to be stored, or in what a
//! backend says, which may quote a program's output.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use reeve_contracts::Json;
use serde_json::Value;

pub(crate) const MASK: &str = "[secret]";
const CLASSIFICATION: &str = "secret_fixture";
/// A quote within a JSON string is escaped, so only a member is spelt like this.
const SENSITIVE_CONTENT: &str = r#""sensitive":true"#;
/// A shorter line of a sensitive file, such as a brace, gives nothing away, and would be masked everywhere.
const SHORTEST_SENSITIVE_LINE: usize = 4;

/// The members of a result in which a backend writes what it likes.
const PROSE: [&str; 4] = ["detail", "details", "participant_report", "reason"];

/// `None` if the values are too many to search for, and then any text may hold one.
pub(crate) struct Secrets(Option<AhoCorasick>);

impl Secrets {
    pub(crate) fn of<'a>(payloads: impl Iterator<Item = &'a Json>) -> Self {
        Self::with(payloads, std::iter::empty())
    }

    /// Those that the payloads mark, and those that were generated.
    pub(crate) fn with<'a>(payloads: impl Iterator<Item = &'a Json>, generated: impl Iterator<Item = &'a str>) -> Self {
        let mut values = values_in(payloads);
        generated.for_each(|secret| spellings(&secret.into(), &mut values));
        // The longest, so that one which contains another is masked whole.
        Self(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values).ok())
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|values| values.is_match(text))
    }

    /// Whether a document is stored only under seal: it marks something as secret, or repeats what is marked elsewhere.
    pub(crate) fn must_seal(&self, document: &Json) -> bool {
        marks_secrets(document) || self.occur_in(document.as_str())
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let Some(values) = &self.0 else { return MASK.into() };
        let mut masked = String::new();
        values.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(MASK);
            true
        });
        masked
    }

    /// A result or an event with its free text masked. Its ids and terms stay, or it might not be valid any more.
    pub(crate) fn mask_prose(&self, record: &Json) -> Json {
        let Some(mut record) = self.occur_in(record.as_str()).then(|| record.parse::<Value>().ok()).flatten() else {
            return record.clone();
        };
        self.mask_within(&mut record, false);
        // A workflow says why it ended in its own words, and an episode by a term.
        if let Some(why) = record.get("workflow_status").is_some().then(|| &mut record["terminal_reason"]) {
            self.mask_within(why, true);
        }
        Json::new(&record)
    }

    fn mask_within(&self, part: &mut Value, is_prose: bool) {
        match part {
            Value::String(text) if is_prose => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_within(item, is_prose)),
            Value::Object(members) => {
                for (name, member) in members {
                    self.mask_within(member, is_prose || PROSE.contains(&name.as_str()));
                }
            }
            _ => {}
        }
    }
}

fn marks_secrets(document: &Json) -> bool {
    document.as_str().contains(CLASSIFICATION) || document.as_str().contains(SENSITIVE_CONTENT)
}

/// Each spelling of each secret that payloads mark.
pub(crate) fn values_in<'a>(payloads: impl Iterator<Item = &'a Json>) -> BTreeSet<String> {
    let mut values = BTreeSet::new();
    let marked = payloads.filter(|payload| marks_secrets(payload));
    marked.filter_map(|payload| payload.parse().ok()).for_each(|payload| gather(&payload, &mut values));
    values
}

/// RAES marks a field `F` as secret by `F_classification` or `F_sensitivity`, and `value` also by the bare words.
fn gather(part: &Value, values: &mut BTreeSet<String>) {
    match part {
        Value::Array(items) => items.iter().for_each(|item| gather(item, values)),
        Value::Object(members) => {
            for (mark, _) in members.iter().filter(|(_, member)| *member == CLASSIFICATION) {
                let fields = match mark.rsplit_once('_') {
                    None | Some(("value", _)) => vec!["value", "values"],
                    Some((field, _)) => vec![field],
                };
                fields.into_iter().filter_map(|field| members.get(field)).for_each(|secret| spellings(secret, values));
            }
            if part["sensitive"] == true {
                let lines = part["text"].as_str().unwrap_or_default().lines();
                let telling = lines.filter(|line| line.trim().len() >= SHORTEST_SENSITIVE_LINE);
                telling.for_each(|line| spellings(&line.into(), values));
            }
            members.values().for_each(|member| gather(member, values));
        }
        _ => {}
    }
}

fn spellings(secret: &Value, values: &mut BTreeSet<String>) {
    match secret {
        Value::Array(items) => items.iter().for_each(|item| spellings(item, values)),
        // Output is quoted by the line, so a key of many lines may show only in part.
        Value::String(text) => {
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                let quoted = Value::from(line).to_string();
                values.extend([line.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
            }
        }
        _ => {}
    }
}
