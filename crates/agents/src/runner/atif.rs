//! A transcript in the Agent Trajectory Interchange Format.

use reeve_wire::runner::{ModelReply, ModelUsage, TranscriptEntry, Turn};
use serde_json::{Map, Value, json};

use super::conversation::shown;

const VERSION: &str = "ATIF-v1.8";

pub(super) fn trajectory(participant: &str, episode: &str, entries: &[TranscriptEntry]) -> Value {
    let mut agent = json!({ "name": participant, "version": env!("CARGO_PKG_VERSION") });
    let (mut steps, mut usages, mut ending) = (Vec::<Value>::new(), Vec::new(), None);
    for entry in entries {
        let mut step = match &entry.turn {
            Turn::Started { model } => {
                agent["model_name"] = json!(model);
                continue;
            }
            Turn::Tools { tools } => {
                let tools = tools.iter();
                let functions =
                    tools.map(|it| json!({ "name": it.name, "description": it.description, "parameters": it.schema }));
                agent["tool_definitions"] = functions.map(|it| json!({ "type": "function", "function": it })).collect();
                continue;
            }
            Turn::Result { call_id, is_error, result, .. } => {
                let result =
                    json!({ "source_call_id": call_id, "content": shown(result), "extra": { "is_error": is_error } });
                let results =
                    steps.last_mut().and_then(|step| step.pointer_mut("/observation/results")?.as_array_mut());
                results.into_iter().for_each(|results| results.push(result.clone()));
                continue;
            }
            Turn::Restored => {
                steps.iter_mut().for_each(|step| step["is_copied_context"] = json!(true));
                usages.clear();
                continue;
            }
            Turn::Delivered | Turn::Other => continue,
            Turn::Opened { parts } => {
                let sizes: Map<_, _> = parts.iter().map(|part| (part.source.clone(), json!(part.tokens))).collect();
                let texts: Vec<_> = parts.iter().map(|part| part.text.as_str()).collect();
                json!({ "source": "system", "message": texts.join("\n\n"), "extra": { "parts": sizes } })
            }
            Turn::Message { source, text, .. } => {
                json!({ "source": "user", "message": text, "extra": { "source": source } })
            }
            Turn::Reply(reply) => {
                usages.extend(reply.usage);
                agent_step(reply)
            }
            Turn::Trimmed { .. } => {
                json!({ "source": "system", "message": "The context was trimmed.", "extra": entry.turn })
            }
            Turn::Review(review) => json!({ "source": "system", "message": review.rationale, "extra": entry.turn }),
            Turn::Ended { reason, detail, submission } => {
                ending = Some(json!({ "terminal_reason": reason, "detail": detail, "submission": submission }));
                json!({ "source": "system", "message": format!("The episode ended, {reason}: {detail}") })
            }
        };
        (step["step_id"], step["timestamp"]) = (json!(steps.len() + 1), json!(entry.at));
        entry.contact.iter().for_each(|contact| step["extra"]["contact"] = json!(contact));
        steps.push(step);
    }
    // The format has no trajectory without a step.
    if steps.is_empty() {
        steps.push(json!({ "step_id": 1, "source": "system", "message": "Nothing has happened yet." }));
    }
    let sum = |of: fn(&ModelUsage) -> Option<u64>| usages.iter().filter_map(of).reduce(u64::saturating_add);
    json!({
        "schema_version": VERSION,
        "session_id": episode,
        "agent": agent,
        "final_metrics": {
            "total_prompt_tokens": sum(|it| Some(it.prompt())),
            "total_completion_tokens": sum(|it| Some(it.output)),
            "total_cached_tokens": sum(|it| Some(it.cached)),
            "total_cost_usd": sum(|it| it.micro_usd).map(dollars),
            "total_steps": steps.len(),
        },
        "steps": steps,
        "extra": ending,
    })
}

fn agent_step(reply: &ModelReply) -> Value {
    let mut step = json!({ "source": "agent", "message": reply.text });
    for (key, text) in [("model_name", reply.model.clone()), ("reasoning_content", reply.thinking())] {
        if !text.is_empty() {
            step[key] = json!(text);
        }
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().map(|call| {
            let arguments = if call.arguments.is_object() {
                call.arguments.clone()
            } else {
                json!({ "malformed": call.arguments })
            };
            json!({ "tool_call_id": call.id, "function_name": call.tool, "arguments": arguments })
        });
        (step["tool_calls"], step["observation"]) = (calls.collect(), json!({ "results": [] }));
    }
    if let Some(usage) = reply.usage {
        step["metrics"] = json!({
            "prompt_tokens": usage.prompt(),
            "completion_tokens": usage.output,
            "cached_tokens": usage.cached,
            "cost_usd": usage.micro_usd.map(dollars),
            "extra": { "cache_creation_input_tokens": usage.cache_write, "is_estimated": usage.is_estimated },
        });
    }
    reply.aside.iter().for_each(|aside| step["extra"] = json!({ "aside": aside }));
    step
}

fn dollars(micro_usd: u64) -> f64 {
    micro_usd as f64 / 1e6
}
