//! A run's input: read from a file, made from other values, and shown as text.

use std::{fmt, ops::Range};

use serde_json::Value;

use crate::{
    Bundle, Report,
    decode::{Cx, Decode, Shape},
    limits::Usage,
    read::yaml,
    report::Findings,
    sources::{ROOT, Sources},
    tree::{Span, Tree},
};

/// A value in whose texts `{{PATH}}` stands for another. What a path may begin with is for its user to check.
#[derive(Clone, PartialEq, Eq, serde::Serialize)]
pub struct InputTemplate(Value);

impl InputTemplate {
    pub fn paths(&self) -> Vec<&str> {
        let (mut paths, mut waiting) = (Vec::new(), vec![&self.0]);
        while let Some(value) = waiting.pop() {
            match value {
                Value::String(text) => paths.extend(placeholders(text).map(|(_, path)| path)),
                Value::Array(items) => waiting.extend(items),
                Value::Object(fields) => waiting.extend(fields.values()),
                _ => {}
            }
        }
        paths
    }

    /// A placeholder that is a whole text keeps its value's type. What is put in is never read again.
    pub fn render(&self, values: &Value) -> Value {
        render(&self.0, values)
    }
}

fn render(template: &Value, values: &Value) -> Value {
    match template {
        Value::String(text) => fill(text, values),
        Value::Array(items) => items.iter().map(|item| render(item, values)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), render(field, values))).collect(),
        other => other.clone(),
    }
}

fn fill(text: &str, values: &Value) -> Value {
    let (mut filled, mut done) = (String::new(), 0);
    for (place, path) in placeholders(text) {
        filled.push_str(&text[done..place.start]);
        match find(values, path) {
            value if place.len() == text.trim().len() => return value.clone(),
            Value::Null => {}
            Value::String(value) => filled.push_str(value),
            value => filled.push_str(&value.to_string()),
        }
        done = place.end;
    }
    (filled + &text[done..]).into()
}

fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let rest = text[start..].strip_prefix("{{")?;
        let (inner, after) = rest.split_at(rest.find(['{', '}'])?);
        (after.starts_with("}}") && is_path(inner.trim())).then(|| (start..start + inner.len() + 4, inner.trim()))
    })
}

pub(super) fn is_path(text: &str) -> bool {
    text.split('.').all(|step| !step.is_empty() && step.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
}

/// What a path of keys and indices such as `plan.steps.0` leads to, or else `null`.
pub fn find<'a>(values: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(values, |value, step| match step.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[step],
    })
}

/// Reads a YAML or JSON file.
///
/// # Errors
/// If it is neither.
pub fn read_input(name: &str, text: &str) -> Result<Value, Report> {
    let (sources, mut findings) = (Sources::of(&Bundle::new(name, text)), Findings::default());
    let tree = yaml::parse(sources.get(ROOT).text(), ROOT, &mut Usage::default(), &mut findings);
    tree.filter(|_| findings.errors() == 0).map(|tree| tree.to_json()).ok_or_else(|| Report::new(findings, &sources))
}

/// A text as it is, and any other value as YAML.
pub fn yaml_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => crate::rewrite::block(&Tree::from_json(other, Span::default())),
    }
}

impl Decode for InputTemplate {
    fn shape() -> Shape {
        Shape::Any
    }

    fn decode(tree: &mut Tree, _: &mut Cx<'_>) -> Option<Self> {
        Some(Self(tree.to_json()))
    }
}

impl fmt::Debug for InputTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("InputTemplate(..)")
    }
}
