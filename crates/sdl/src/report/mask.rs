//! Hides what could be a secret in a line that is shown.
//!
//! This goes by the text alone, because the file may not parse, and what marks a value as secret may be the very
//! thing that is misspelt.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{name, sources::Source};

const MASK: &str = "***";

/// The fields that carry a scenario's own data, at any depth below them.
const DATA_FIELDS: &[&str] = &["allowed_values", "default", "material", "parameters", "text", "value"];

/// The fields beside a secret that are safe to show.
const LABEL_FIELDS: &[&str] = &["classification", "reference_id"];

const SECRET_ENDINGS: &[&str] = &["key", "pass", "passphrase", "passwd", "password", "pwd", "secret", "token"];

/// `KEY:` or `KEY=`, and the spaces after it.
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w-]+)["']?\s*[:=]\s*"#).expect("the expression is valid"));

/// Line `number` of `source`, cut off where a secret may begin.
pub(super) fn line(source: &Source, number: usize) -> String {
    let line = source.line(number);
    let start = if is_inside_data(source, number) { Some(data_start(line)) } else { secret_start(line) };
    match start.map(|start| line.split_at(start)) {
        Some((shown, hidden)) if !hidden.is_empty() => format!("{shown}{MASK}"),
        _ => line.to_owned(),
    }
}

fn secret_start(line: &str) -> Option<usize> {
    KEY.captures_iter(line)
        .find(|found| is_data(&found[1]) || is_secret(&found[1]))
        .map(|found| found.get(0).map_or(0, |all| all.end()))
}

/// Where to cut a line that lies under a data field.
fn data_start(line: &str) -> usize {
    let indent = indent(line);
    match KEY.captures(line).and_then(|found| Some((found.get(0)?, found.get(1)?.as_str()))) {
        Some((all, key)) if all.start() == indent && LABEL_FIELDS.contains(&key) => {
            secret_start(line).unwrap_or(line.len())
        }
        Some((all, key)) if all.start() == indent && is_data(key) => all.end(),
        _ => indent,
    }
}

/// Whether a data field opens on a line that encloses this one.
fn is_inside_data(source: &Source, number: usize) -> bool {
    let mut depth = indent(source.line(number));
    for above in (1..number).rev().map(|number| source.line(number)).filter(|above| !above.trim().is_empty()) {
        if depth == 0 {
            break;
        }
        if indent(above) < depth && !above.trim_start().starts_with('#') {
            let opens_block = above.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']);
            if KEY.captures_iter(above).any(|found| is_data(&found[1]) || (opens_block && is_secret(&found[1]))) {
                return true;
            }
            depth = indent(above);
        }
    }
    false
}

/// The column of a line's first key: after its spaces, and the dash of a list item.
fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t', '-']).len()
}

fn is_data(key: &str) -> bool {
    let key = name::folded(key);
    DATA_FIELDS.contains(&&*key) || name::nearest(&key, ["value", "default"]).is_some()
}

fn is_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending))
}
