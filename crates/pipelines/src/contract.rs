//! Holds an output, and the calls that led to it, to a contract. What needs a node is in `work`.

use reeve_agents::original_tool;
use reeve_sdl::{
    model::Map,
    pipeline::{Contract, FieldType, OutputField, RejectionDetection, ToolCalls, find},
    project::Project,
    side_file::fits,
};
use serde_json::Value;

use crate::machine::Rejection;

/// A long list can be wrong in each of its items.
const MOST_PROBLEMS: usize = 20;

/// A reply's JSON: all of it, what a fence holds, or what lies between its outer braces.
pub(crate) fn json_of(reply: &str) -> Option<Value> {
    let between = |first: char, last: char| reply.get(reply.find(first)?..=reply.rfind(last)?);
    let mut fenced: Vec<_> = reply.split("```").skip(1).step_by(2).collect();
    fenced.reverse();
    let fenced = fenced.into_iter().map(|block| block.trim_start_matches(|c: char| c.is_ascii_alphabetic()));
    [reply].into_iter().chain(fenced).chain(between('{', '}')).find_map(|text| serde_json::from_str(text).ok())
}

pub(crate) fn check_output(contract: &Contract, output: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    check_object("", &contract.schema.required_fields, &contract.schema.fields, output, &mut problems);
    if let Some(RejectionDetection { field, reject_if_non_empty: list, .. }) = contract.verdict() {
        let absent = field.as_ref().or(list.as_ref()).filter(|name| find(output, name).is_null());
        problems.extend(absent.map(|name| format!("the output lacks `{name}`")));
        let malformed = list.as_ref().filter(|name| !matches!(find(output, name), Value::Null | Value::Array(_)));
        problems.extend(malformed.map(|name| format!("`{name}` must be of the type array")));
    }
    let mut seen = std::collections::HashSet::new();
    problems.into_iter().filter(|problem| seen.insert(problem.clone())).take(MOST_PROBLEMS).collect()
}

fn check_object(path: &str, required: &[String], fields: &Map<OutputField>, value: &Value, problems: &mut Vec<String>) {
    let within = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let absent = required.iter().filter(|name| value.get(name).is_none());
    problems.extend(absent.map(|name| format!("the output lacks `{}`", within(name))));
    for (name, field) in fields {
        // A field that need not be there may be null.
        if let Some(inner) = value.get(name).filter(|inner| !inner.is_null() || required.contains(name)) {
            check_field(&within(name), field, inner, problems);
        }
    }
}

fn check_field(path: &str, field: &OutputField, value: &Value, problems: &mut Vec<String>) {
    if let Some(wanted) = field.r#type.filter(|wanted| !is_of_type(value, *wanted)) {
        return problems.push(format!("`{path}` must be of the type {wanted}"));
    }
    if !field.r#enum.is_empty() && !field.r#enum.iter().any(|allowed| is_equal(allowed, value)) {
        problems.push(format!("`{path}` must be one of {}", Value::from(field.r#enum.clone())));
    }
    if let Some((item, items)) = field.items.as_ref().zip(value.as_array()) {
        items.iter().enumerate().for_each(|(index, it)| check_field(&format!("{path}.{index}"), item, it, problems));
    }
    check_object(path, &field.required_fields, &field.fields, value, problems);
}

fn is_of_type(value: &Value, wanted: FieldType) -> bool {
    match wanted {
        FieldType::String => value.is_string(),
        FieldType::Number => value.is_number(),
        FieldType::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        FieldType::Boolean => value.is_boolean(),
        FieldType::Array => value.is_array(),
        _ => value.is_object(),
    }
}

fn is_equal(one: &Value, other: &Value) -> bool {
    one == other || (one.is_number() && one.as_f64() == other.as_f64())
}

/// `called` has the tool of each call that succeeded. `required` are the stage's own.
pub(crate) fn check_calls(
    project: &Project,
    rules: Option<&ToolCalls>,
    required: &[String],
    called: &[&str],
) -> Vec<String> {
    let covers = |entry: &String, tool: &str| {
        project.expand(entry).iter().any(|name| fits(name, tool) || fits(original_tool(name), original_tool(tool)))
    };
    let was_called = |entry: &String| called.iter().any(|tool| covers(entry, tool));
    let uncalled = required.iter().chain(rules.iter().flat_map(|it| &it.required_tools)).filter(|it| !was_called(it));
    let mut problems: Vec<_> = uncalled.map(|tool| format!("no call of `{tool}` succeeded")).collect();
    let Some(ToolCalls { minimum, maximum, required_tool_groups, counted_tools, .. }) = rules else { return problems };
    let unmet = required_tool_groups.iter().filter(|group| !group.iter().any(was_called));
    problems.extend(unmet.map(|group| format!("no call of any of `{}` succeeded", group.join("`, `"))));
    let counts = |tool: &&&str| counted_tools.is_empty() || counted_tools.iter().any(|entry| covers(entry, tool));
    let (counted, all) = (called.iter().filter(counts).count() as i64, called.len() as i64);
    if counted < *minimum {
        problems.push(format!("at least {minimum} calls that count must succeed, and {counted} did"));
    }
    if let Some(maximum) = maximum.filter(|maximum| all > *maximum) {
        problems.push(format!("at most {maximum} calls may be made, and {all} were"));
    }
    problems
}

/// Of an output that is valid. Where case alone would decide, it rejects.
pub(crate) fn rejection(rule: &RejectionDetection, output: &Value) -> Option<Rejection> {
    let named = |field: &Option<String>| field.as_ref().map_or(&Value::Null, |name| find(output, name));
    let (verdict, listed) = (named(&rule.field), named(&rule.reject_if_non_empty));
    let is_like = |word: &Value| match word.as_str().zip(verdict.as_str()) {
        Some((word, verdict)) => word.eq_ignore_ascii_case(verdict.trim()),
        None => is_equal(word, verdict),
    };
    let is_approved =
        rule.approved_values.is_empty() || rule.approved_values.iter().any(|word| is_equal(word, verdict));
    let cause = if listed.as_array().is_some_and(|items| !items.is_empty()) {
        format!("`{}` is not empty", rule.reject_if_non_empty.as_deref().unwrap_or_default())
    } else if !is_approved || rule.rejected_values.iter().any(is_like) {
        format!("`{}` is {verdict}", rule.field.as_deref().unwrap_or_default())
    } else {
        return None;
    };
    let reason = named(&rule.summary_field).as_str().filter(|it| !it.trim().is_empty()).map_or(cause, str::to_owned);
    let details = Some(named(&rule.details_field)).filter(|details| !details.is_null()).unwrap_or(listed).clone();
    Some(Rejection { reason, details })
}
