//! A stage's context, in words for a model. A script reads the same as JSON.

use reeve_sdl::pipeline::{Contract, Stage, yaml_text};
use serde_json::{Map, Value, json};

/// The keys of a context that a model is shown, in order, with their headings. Packs go in the system prompt.
const PARTS: [(&str, &str); 8] = [
    ("stage_name", "Your stage"),
    ("additional_context", "Input"),
    ("startup_context", "Gathered as the pipeline started"),
    ("repo_files", "Files in the workspace"),
    ("previous_outputs", "Outputs of earlier stages"),
    ("previous_tool_results", "Tool results of earlier stages"),
    ("group_feedback", "The last iteration was rejected"),
    ("previous_failures", "Earlier attempts failed"),
];

pub(crate) fn task(context: &Map<String, Value>, stage: &Stage, contract: Option<&Contract>) -> String {
    let parts = PARTS.iter().filter_map(|(key, heading)| Some((*heading, yaml_text(context.get(*key)?))));
    let parts = parts.chain([("Your answer", demands(stage, contract).join("\n"))]);
    let parts = parts.filter(|(_, text)| !["", "{}", "[]"].contains(&text.trim()));
    parts.map(|(heading, text)| format!("## {heading}\n\n{}", text.trim_end())).collect::<Vec<_>>().join("\n\n")
}

fn demands(stage: &Stage, contract: Option<&Contract>) -> Vec<String> {
    let mut lines = vec!["When the work is done, reply with one JSON object, and call no tool.".to_owned()];
    let mut list = |lead: &str, names: &[String]| {
        lines.extend((!names.is_empty()).then(|| format!("{lead}: {}.", names.join(", "))));
    };
    list("You must call each of", &stage.tools.required);
    let Some(Contract { schema, tool_calls: calls, expected_outputs, custom_rules, .. }) = contract else {
        return lines;
    };
    list("It must have the fields", &schema.required_fields);
    list("You must call each of", &calls.required_tools);
    calls.required_tool_groups.iter().for_each(|group| list("You must call one of", group));
    list("These files must exist afterwards", &expected_outputs.files);
    lines.extend((calls.minimum > 0).then(|| format!("At least {} of your calls must succeed.", calls.minimum)));
    lines.extend(calls.maximum.map(|most| format!("Make at most {most} calls.")));
    lines.extend((!schema.fields.is_empty()).then(|| format!("Its fields are so: {}", json!(schema.fields))));
    if let Some(rule) = contract.and_then(Contract::verdict) {
        let words: Vec<_> = rule.approved_values.iter().chain(&rule.rejected_values).collect();
        lines.extend(
            rule.field.iter().map(|field| format!("Give your verdict in `{field}`, such as one of {}.", json!(words))),
        );
        lines.extend(
            rule.reject_if_non_empty.iter().map(|list| format!("Any item in the list `{list}` rejects the work.")),
        );
    }
    lines.extend(
        (!custom_rules.is_empty()).then(|| format!("Keep to these rules:\n{}", yaml_text(&json!(custom_rules)))),
    );
    lines
}
