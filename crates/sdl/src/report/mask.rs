//! Hides what could be a secret in a line that is shown.
//!
//! This goes by the text alone, because the file may not parse, and what marks a value as secret may be the very
//! thing that is misspelt.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{name, project::Project, sources::Source};

const MASK: &str = "***";

/// The fields that carry a scenario's own data, at any depth below them.
const DATA_FIELDS: &[&str] = &["allowed_values", "default", "material", "parameters", "text", "value"];

/// The fields beside a secret that are safe to show.
const LABEL_FIELDS: &[&str] = &["classification", "reference_id"];

/// The same for a tool's parameter.
const SHAPE_FIELDS: &[&str] = &["description", "items", "required", "type"];

const SECRET_ENDINGS: &[&str] = &["key", "pass", "passphrase", "passwd", "password", "pwd", "secret", "token"];

/// `KEY:` or `KEY=`, and the spaces after it.
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w-]+)["']?\s*[:=]\s*"#).expect("the expression is valid"));

/// Line `number` of `source`, cut off where a secret may begin.
pub(super) fn line(source: &Source, number: usize) -> String {
    let line = source.line(number);
    let opens_data = |above: &str| has_key(above, |key| is_data(key) || (opens_block(above) && is_secret(key)));
    let start = if Project::owns(&source.path) {
        project_secret_start(source, number)
    } else if enclosing(source, number).any(opens_data) {
        Some(data_start(line))
    } else {
        secret_start(line)
    };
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

/// A project's files declare things, so `parameters` and `text` are names there. Only the values of what is named
/// like a secret are hidden, such as the `default` of a parameter `api_key`.
fn project_secret_start(source: &Source, number: usize) -> Option<usize> {
    let (line, mut is_of_a_secret) = (source.line(number), false);
    for above in enclosing(source, number) {
        is_of_a_secret |= has_key(above, is_secret);
        if has_key(above, |key| is_secret(key) && opens_block(above)) {
            return Some(indent(line));
        }
    }
    if is_of_a_secret && KEY.find(line).is_none_or(|key| key.start() != indent(line)) {
        return Some(indent(line));
    }
    KEY.captures_iter(line).find_map(|found| {
        let (key, end) = (&found[1], found.get(0)?.end());
        let is_a_value = is_secret(key) && !line[end..].starts_with('{');
        let is_hidden = is_a_value || (is_of_a_secret && !SHAPE_FIELDS.contains(&key));
        is_of_a_secret |= is_secret(key);
        is_hidden.then_some(end)
    })
}

/// The lines that enclose this one, innermost first.
fn enclosing(source: &Source, number: usize) -> impl Iterator<Item = &str> {
    let mut depth = indent(source.line(number));
    let above = (1..number).rev().map(|number| source.line(number)).filter(|above| !above.trim().is_empty());
    let steps = above.map_while(move |above| {
        let encloses = indent(above) < depth && !above.trim_start().starts_with('#');
        let is_inside_any = depth > 0;
        depth = if encloses { indent(above) } else { depth };
        is_inside_any.then_some(encloses.then_some(above))
    });
    steps.flatten()
}

fn has_key(line: &str, is_it: impl Fn(&str) -> bool) -> bool {
    KEY.captures_iter(line).any(|found| is_it(&found[1]))
}

fn opens_block(line: &str) -> bool {
    line.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>'])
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
